"""Lays a scene out in guest memory, with hardware descriptors, and builds each stage's request."""

import base64
import re
import struct
from typing import Any

import ngg
import tessellation
from radv import Binary
from scene import DESCRIPTORS, FORMATS, IMAGE_TYPES, POINTER_MARK, WRAPS, Resource, Sampler, Scene

# The compiled code forms table pointers from 32 bits of user data and the constant 0xffff8000.
TABLES, DATA, CODE, SCRATCH = 0x8000_0010_0000, 0x2_1000_0000, 0x3_0000_0000, 0x4_0000_0000
SWIZZLE_ENABLE = 1 << 31
PUSH_POINTER, PUSH_INLINE, CULLING, VIEWPORT, GRID_OR_STREAMS, DRAW_BASES = 1, 2, 7, 8, 11, 12
FIRST_USER_SGPR = 8
COLOR_FORMATS = {"R32G32B32A32": 9, "R32G32": 2, "R32": 1}


def region(address: int, data: bytes) -> dict[str, Any]:
    return {"address": str(address), "data": base64.b64encode(data).decode()}


def _swizzle(format: str) -> int:
    selects = ([4, 5, 6, 7][: FORMATS[format][3]] + [0, 0, 0])[:4]
    if FORMATS[format][3] < 4:
        selects[3] = 1
    return sum(select << 3 * i for i, select in enumerate(selects))


def buffer_descriptor(resource: Resource) -> bytes:
    stride, records, control = 0, len(resource.data), 0xFAC | 22 << 12 | 3 << 28
    if resource.kind == "vertices":
        stride, control = resource.stride, 0xFAC | 20 << 12 | 1 << 28
    elif resource.format:
        stride, control = FORMATS[resource.format][1], _swizzle(resource.format) | FORMATS[resource.format][2] << 12
    return struct.pack("<QII", resource.address | stride << 48, records // (stride or 1), control | 1 << 24)


def image_descriptor(resource: Resource) -> bytes:
    width, height, depth = (extent - 1 for extent in resource.size)
    type = "2d_array" if resource.type == "cube" and resource.kind == "storage_image" else resource.type
    last = resource.levels - 1
    return struct.pack(
        "<8I",
        resource.address >> 8 & 0xFFFFFFFF,
        resource.address >> 40 | FORMATS[resource.format][2] << 20 | (width & 3) << 30,
        width >> 2 | height << 14 | 1 << 31,
        _swizzle(resource.format) | last << 16 | IMAGE_TYPES[type][2] << 28,
        depth,
        last << 4 | 4 << 20,
        0,
        0,
    )


def sampler_descriptor(sampler: Sampler) -> bytes:
    clamp, linear = WRAPS[sampler.wrap][1], int(sampler.linear)
    return struct.pack(
        "<4I", clamp * 0o111 | sampler.compare << 12, 15 << 20, linear << 20 | linear << 22 | (1 + linear) << 26, 0
    )


def descriptor(resource: Resource) -> bytes:
    words = image_descriptor(resource) if resource.type else buffer_descriptor(resource) if resource.data else b""
    if resource.sampler:
        words = words.ljust(80 if words else 0, b"\0") + sampler_descriptor(resource.sampler)
    return words.ljust(DESCRIPTORS[resource.kind][1], b"\0")


class Guest:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.memory: list[dict[str, Any]] = []
        self._next = {TABLES: TABLES, DATA: DATA}
        for resource in scene.resources:
            if resource.data:
                resource.address = self._allocate(DATA, len(resource.data))
        for resource in scene.resources:
            if resource.data:
                self.memory.append(region(resource.address, self._with_addresses(resource.data)))
        tables: dict[int, bytes] = {}
        for resource in sorted((r for r in scene.resources if r.kind in DESCRIPTORS), key=lambda r: r.slot):
            table = tables.get(resource.slot[0], b"")
            tables[resource.slot[0]] = table + bytes(-len(table) % DESCRIPTORS[resource.kind][2]) + descriptor(resource)
        self.sets = {number: self._place(TABLES, table) for number, table in tables.items()}

    def _allocate(self, heap: int, size: int) -> int:
        address = self._next[heap]
        self._next[heap] += (size // 4096 + 2) * 4096
        return address

    def _place(self, heap: int, data: bytes) -> int:
        address = self._allocate(heap, len(data))
        # Merged scalar loads may run a little past the end of a table.
        self.memory.append(region(address, data + bytes(64)))
        return address

    def _with_addresses(self, data: bytes) -> bytes:
        """Replaces each Scene.pointer with the guest address that it stands for."""
        patched = bytearray(data)
        for mark in re.finditer(re.escape(struct.pack("<I", POINTER_MARK)), data):
            if (at := mark.start() - 4) % 8 == 0:
                offset, number = struct.unpack_from("<HH", data, at)
                struct.pack_into("<Q", patched, at, self.scene.resources[number].address + offset)
        return bytes(patched)

    def _follows_hull(self, binary: Binary) -> bool:
        return self.scene.drawn.topology == "PATCH_LIST" and binary.stage in ("domain", "geometry")

    def _fetches(self, binary: Binary) -> bool:
        """Whether it starts with a vertex shader."""
        return binary.stage in ("vertex", "hull", "geometry") and not self._follows_hull(binary)

    def user_data(self, binary: Binary) -> list[int]:
        words = [0] * (binary.rsrc2 >> 1 & 31)

        def put(index: int, *values: int) -> None:
            words[index : index + len(values)] = [value & 0xFFFFFFFF for value in values]

        if binary.scratch_bytes:
            if binary.stage != "compute":
                raise ValueError("scratch is only set up for compute shaders")
            put(0, SCRATCH, SCRATCH >> 32 | SWIZZLE_ENABLE)
        for number, address in self.sets.items():
            if binary.set_slot(number) >= 0:
                put(binary.set_slot(number), address)
        if (index := binary.data_slot(PUSH_POINTER)[0]) >= 0:
            put(index, self._place(TABLES, self.scene.constants))
        if (index := binary.data_slot(PUSH_INLINE)[0]) >= 0:
            put(
                index,
                *(struct.unpack_from("<I", self.scene.constants, 4 * word)[0] for word in binary.inline_push_words),
            )
        if (index := binary.data_slot(CULLING)[0]) >= 0:
            put(index, ngg.culling_settings(self.scene))
        if (index := binary.data_slot(VIEWPORT)[0]) >= 0:
            put(index, *ngg.viewport(self.scene))
        index, count = binary.data_slot(DRAW_BASES)
        if index >= 0 and self._fetches(binary):
            put(index, *(self.scene.drawn.first_vertex, self.scene.drawn.first_instance)[:count])
        elif index >= 0 and binary.stage == "mesh":
            put(index, 0, self.scene.drawn.vertex_count, 1, 1)
        index, count = binary.data_slot(GRID_OR_STREAMS)
        if index >= 0 and self._fetches(binary):
            streams = [resource for resource in self.scene.resources if resource.kind == "vertices"]
            put(index, self._place(TABLES, b"".join(buffer_descriptor(streams[n]) for n in binary.vertex_streams)))
        elif index >= 0 and count == 3:
            put(index, *self.scene.groups or ())
        elif index >= 0:
            address = self._place(TABLES, struct.pack("<3I", *self.scene.groups or ()))
            put(index, address, address >> 32)
        return words

    def requests(self, binaries: list[Binary], group_size: list[int]) -> list[dict[str, Any]]:
        requests = []
        for number, binary in enumerate(binaries):
            shader = {
                "code": binary.code,
                "address": str(CODE + number * 0x100000),
                "wave_size": binary.wave_size,
                "float_mode": binary.float_mode,
                "scratch_bytes": binary.scratch_bytes,
            }
            request: dict[str, Any] = {"shader": shader, "user_data": self.user_data(binary)}
            if binary.stage == "compute":
                request["compute"] = {
                    "group_size": group_size,
                    "group_id_enabled": [bool(binary.rsrc2 >> bit & 1) for bit in (7, 8, 9)],
                    "group_size_enabled": bool(binary.rsrc2 >> 10 & 1),
                    "lds_bytes": binary.lds_bytes,
                }
            elif binary.stage == "pixel":
                request["pixel"] = self._pixel_state(binaries[number - 1], binary)
            elif binary.stage == "hull" or self._follows_hull(binary):
                request |= self._tessellation_state(binary, binaries[1])
            else:
                request |= {"user_data_base": FIRST_USER_SGPR, "vertex": self._vertex_state(binary)}
                if ngg.needs_group(binary):
                    request["geometry"] = ngg.geometry_state(self.scene, binary)
            requests.append(request)
        return requests

    def _vertex_state(self, binary: Binary) -> dict[str, Any]:
        state = {"output_control": binary.output_control} if binary.output_control else {}
        index, count = binary.data_slot(DRAW_BASES)
        if self.scene.find("arguments") and self._fetches(binary) and index >= 0:
            names = ["base_vertex_sgpr", *["draw_index_sgpr"] * self.scene.reads_draw_index, "base_instance_sgpr"]
            state |= {"indirect": True} | {name: FIRST_USER_SGPR + index + n for n, name in enumerate(names[:count])}
        return state

    def _tessellation_state(self, binary: Binary, domain: Binary) -> dict[str, Any]:
        request: dict[str, Any] = {
            "user_data_base": FIRST_USER_SGPR,
            "user_data_address": str(self._place(TABLES, tessellation.ring_table())),
        }
        if binary.stage == "hull":
            request["hull"] = tessellation.hull_state(self.scene, binary, domain)
            if local := self._vertex_state(binary):
                request["hull"]["local"] = local
        else:
            request["domain"] = {"tessellator": tessellation.tessellator(domain), "vertex": self._vertex_state(domain)}
        if ngg.needs_group(domain):
            is_hull = binary.stage == "hull"
            request["geometry"] = (
                {"primitive_restart": self.scene.restart} if is_hull else ngg.geometry_state(self.scene, domain)
            )
        return request

    def _pixel_state(self, vertex: Binary, pixel: Binary) -> dict[str, Any]:
        inputs = [{"parameter": vertex.parameter_of(varying), "flat": flat} for varying, flat in pixel.pixel_inputs]
        if any(entry["parameter"] > 31 for entry in inputs):
            raise ValueError("a varying is constant or never written")
        formats = [_color_format(r.format) for r in self.scene.resources if r.kind == "target"]
        primitive = ngg.drawn_primitive(self.scene, vertex)
        return ({} if primitive == "TRIANGLES" else {"primitive": primitive}) | {
            "input_addr": pixel.pixel_input_addr,
            "input_ena": pixel.pixel_input_ena,
            "inputs": inputs,
            "front_face_all_bits": True,
            "color_format": sum(code << 4 * i for i, code in enumerate(formats)),
        }


def _color_format(format: str) -> int:
    channels, kind = format.split("_")[:2]
    if channels in COLOR_FORMATS:
        return COLOR_FORMATS[channels]
    if kind in ("UINT", "SINT"):
        return 7 if kind == "UINT" else 8
    return {"UNORM": 5, "SNORM": 6}.get(kind, 4) if "16" in channels else 4
