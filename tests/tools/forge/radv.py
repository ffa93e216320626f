"""Reads shader binaries out of a pipeline cache written by RADV 22.3 (Debian 12's)."""

import struct
from dataclasses import dataclass

# Byte offsets into a cached binary.
_FLOAT_MODE, _RSRC2, _INFO = 44, 56, 64
_SET_SLOTS, _DATA_SLOTS = _INFO + 24, _INFO + 88
_PARAMETERS, _VERTEX_STREAMS, _PIXEL_INPUTS = _INFO + 148, _INFO + 372, _INFO + 652
_NGG_FLAGS, _OUTPUTS, _GROUP_THREADS = _INFO + 128, _INFO + 212, _INFO + 232
_GEOMETRY_OUTPUT, _MESH_OUTPUT, _NGG_GROUP = _INFO + 540, _INFO + 768, _INFO + 1196
_PATCHES, _TESSELLATOR, _CONTROL_POINTS = _INFO + 140, _INFO + 624, _INFO + 752
_SIZES, _ENTRY_HEADER = 1304, 200
_FIRST_VARYING = 32
# The varying slots of the primitive id, the layer and the viewport.
_SYSTEM_VARYINGS = (21, 22, 23)
_LDS_SECTION = 0xFF00
STAGES = {0: "vertex", 1: "hull", 2: "domain", 3: "geometry", 4: "pixel", 5: "compute", 7: "mesh"}


@dataclass
class NggGroup:
    vertices: int
    primitives: int
    output_vertices: int
    amplification: int
    item_size: int


@dataclass
class Binary:
    raw: bytes

    def word(self, offset: int) -> int:
        return int(struct.unpack_from("<I", self.raw, offset)[0])

    @property
    def stage(self) -> str:
        return STAGES[self.word(4)]

    @property
    def wave_size(self) -> int:
        return self.raw[_INFO + 19]

    @property
    def float_mode(self) -> int:
        return self.word(_FLOAT_MODE)

    @property
    def rsrc2(self) -> int:
        return self.word(_RSRC2)

    @property
    def lds_bytes(self) -> int:
        return self.word(32) * 512

    @property
    def scratch_bytes(self) -> int:
        return self.word(48) // self.wave_size

    @property
    def pixel_input_ena(self) -> int:
        return self.word(36)

    @property
    def pixel_input_addr(self) -> int:
        return self.word(40)

    @property
    def inline_push_words(self) -> list[int]:
        return bits(struct.unpack_from("<Q", self.raw, _INFO)[0])

    @property
    def vertex_streams(self) -> list[int]:
        return bits(self.word(_VERTEX_STREAMS))

    @property
    def uses_primitive_id(self) -> bool:
        return bool(self.raw[_INFO + 18] or self.raw[_OUTPUTS + 11])

    @property
    def is_passthrough(self) -> bool:
        return bool(self.raw[_NGG_FLAGS + 1])

    @property
    def ngg_group(self) -> NggGroup:
        return NggGroup(*struct.unpack_from("<5I", self.raw, _NGG_GROUP))

    @property
    def group_threads(self) -> int:
        return self.word(_GROUP_THREADS)

    @property
    def invocations(self) -> int:
        return self.word(_GEOMETRY_OUTPUT + 4)

    @property
    def output_primitive(self) -> str:
        topology = self.word(_MESH_OUTPUT if self.stage == "mesh" else _GEOMETRY_OUTPUT)
        return "POINTS" if topology == 0 else "LINES" if topology < 4 else "TRIANGLES"

    @property
    def patches_per_group(self) -> int:
        return self.word(_PATCHES)

    @property
    def output_control_points(self) -> int:
        return self.word(_CONTROL_POINTS)

    @property
    def domain(self) -> str:
        return ("TRIANGLES", "QUADS", "ISOLINES")[self.word(_TESSELLATOR) - 1]

    @property
    def partitioning(self) -> str:
        return {2: "FRACTIONAL_ODD", 3: "FRACTIONAL_EVEN"}.get(self.word(_TESSELLATOR + 4), "INTEGER")

    @property
    def counter_clockwise(self) -> bool:
        return bool(self.raw[_TESSELLATOR + 8])

    @property
    def point_mode(self) -> bool:
        return bool(self.raw[_TESSELLATOR + 9])

    @property
    def output_control(self) -> int:
        """PA_CL_VS_OUT_CNTL."""
        clip, cull, _, _, size, layer, _, viewport = self.raw[_OUTPUTS : _OUTPUTS + 8]
        vectors = (size | layer | viewport) | bool((clip | cull) & 0x0F) << 1 | bool((clip | cull) & 0xF0) << 2
        return clip | cull << 8 | size << 16 | layer << 18 | viewport << 19 | vectors << 21

    def set_slot(self, number: int) -> int:
        """The user data index of a descriptor set's pointer, or -1."""
        return int(struct.unpack_from("b", self.raw, _SET_SLOTS + 2 * number)[0])

    def data_slot(self, kind: int) -> tuple[int, int]:
        """The user data index and word count of another argument; the index is -1 if unused."""
        index, count = struct.unpack_from("bB", self.raw, _DATA_SLOTS + 2 * kind)
        return index, count

    def parameter_of(self, varying: int) -> int:
        return self.raw[_PARAMETERS + varying]

    @property
    def pixel_inputs(self) -> list[tuple[int, bool]]:
        """Each attribute's varying slot, and whether it is flat."""
        flat = self.word(_PIXEL_INPUTS + 8)
        system = [(slot, True) for slot, read in zip(_SYSTEM_VARYINGS, self.raw[_PIXEL_INPUTS - 5 :]) if read]
        locations = enumerate(bits(self.word(_PIXEL_INPUTS)), len(system))
        return system + [(_FIRST_VARYING + location, bool(flat >> i & 1)) for i, location in locations]

    @property
    def code(self) -> list[int]:
        if self.word(0) == 1:
            data = _link(self.raw[self.raw.index(b"\x7fELF") :])
        else:
            size, _, _, _, statistics = struct.unpack_from("<5I", self.raw, _SIZES)
            data = self.raw[_SIZES + 20 + statistics :][:size]
        return list(struct.unpack(f"<{len(data) // 4}I", data))


def bits(mask: int) -> list[int]:
    return [i for i in range(mask.bit_length()) if mask >> i & 1]


def binaries(cache: bytes) -> list[Binary]:
    start = struct.unpack_from("<I", cache)[0]
    found, at = [], start + _ENTRY_HEADER
    for size in struct.unpack_from("<8I", cache, start + 20):
        if size:
            found.append(Binary(cache[at : at + size]))
            if found[-1].word(_SIZES - 8) != size:
                raise ValueError("this pipeline cache is not RADV 22.3's")
            at += size
    return sorted(found, key=lambda binary: binary.stage == "pixel")


def _link(elf: bytes) -> bytes:
    """Lays out LLVM's code and constants, and resolves references to the constants and to LDS."""
    table, count = struct.unpack_from("<Q", elf, 40)[0], struct.unpack_from("<H", elf, 60)[0]
    sections = [struct.unpack_from("<IIQQQQIIQQ", elf, table + 64 * i) for i in range(count)]
    image, placed = bytearray(), {}
    for number, (_, kind, flags, _, offset, size, *_) in enumerate(sections):
        if kind == 1 and flags & 2:
            image += bytes(-len(image) % 16)
            placed[number] = len(image)
            image += elf[offset : offset + size]
    for _, kind, _, _, offset, size, symbols, target, *_ in sections:
        if kind != 9 or target not in placed:
            continue
        for where, info in struct.iter_unpack("<QQ", elf[offset : offset + size]):
            section, value = struct.unpack_from("<HQ", elf, sections[symbols][4] + 24 * (info >> 32) + 6)
            where += placed[target]
            addend = struct.unpack_from("<i", image, where)[0]
            if section == _LDS_SECTION and info & 0xFF == 6:
                continue  # The only LDS symbol is at address 0, so the addend is already right.
            if section not in placed or info & 0xFF not in (10, 11):
                raise ValueError(f"relocation {info & 0xFF} is not handled")
            distance = placed[section] + value + addend - where
            struct.pack_into("<I", image, where, (distance >> 32 if info & 0xFF == 11 else distance) & 0xFFFFFFFF)
    return bytes(image + bytes(-len(image) % 4))
