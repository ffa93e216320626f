"""What a shader runs on. The `//!` lines of a source file are Python that calls a Scene's methods."""

import itertools
import math
import random
import struct
from dataclasses import dataclass, field

# name: VkFormat, bytes per texel, gfx10 unified format, components
FORMATS = {
    "R8_UNORM": (9, 1, 1, 1),
    "R8_UINT": (13, 1, 5, 1),
    "R8G8_UNORM": (16, 2, 14, 2),
    "R8G8_SNORM": (17, 2, 15, 2),
    "R8G8B8A8_UNORM": (37, 4, 56, 4),
    "R8G8B8A8_SNORM": (38, 4, 57, 4),
    "R8G8B8A8_UINT": (41, 4, 60, 4),
    "R8G8B8A8_SINT": (42, 4, 61, 4),
    "R8G8B8A8_SRGB": (43, 4, 130, 4),
    "A2B10G10R10_UNORM_PACK32": (64, 4, 50, 4),
    "R16_UINT": (74, 2, 11, 1),
    "R16_SFLOAT": (76, 2, 13, 1),
    "R16G16_UNORM": (77, 4, 23, 2),
    "R16G16_SNORM": (78, 4, 24, 2),
    "R16G16_SINT": (82, 4, 28, 2),
    "R16G16_SFLOAT": (83, 4, 29, 2),
    "R16G16B16A16_UNORM": (91, 8, 65, 4),
    "R16G16B16A16_SNORM": (92, 8, 66, 4),
    "R16G16B16A16_UINT": (95, 8, 69, 4),
    "R16G16B16A16_SFLOAT": (97, 8, 71, 4),
    "R32_UINT": (98, 4, 20, 1),
    "R32_SINT": (99, 4, 21, 1),
    "R32_SFLOAT": (100, 4, 22, 1),
    "R32G32_UINT": (101, 8, 62, 2),
    "R32G32_SFLOAT": (103, 8, 64, 2),
    "R32G32B32_SFLOAT": (106, 12, 74, 3),
    "R32G32B32A32_UINT": (107, 16, 75, 4),
    "R32G32B32A32_SINT": (108, 16, 76, 4),
    "R32G32B32A32_SFLOAT": (109, 16, 77, 4),
    "B10G11R11_UFLOAT_PACK32": (122, 4, 36, 3),
    "D32_SFLOAT": (126, 4, 22, 1),
}
# name: VkImageType, VkImageViewType, T# type
IMAGE_TYPES = {"1d": (0, 0, 8), "2d": (1, 1, 9), "3d": (2, 2, 10), "cube": (1, 3, 11), "2d_array": (1, 5, 13)}
# name: VkSamplerAddressMode, S# clamp mode
WRAPS = {"repeat": (0, 0), "mirror": (1, 1), "clamp": (2, 2), "border": (3, 6)}
# name: VkDescriptorType, bytes and alignment in a RADV descriptor set
DESCRIPTORS = {
    "sampler": (0, 16, 16),
    "texture": (1, 96, 32),
    "sampled_image": (2, 64, 32),
    "storage_image": (3, 32, 32),
    "uniform_texels": (4, 16, 16),
    "storage_texels": (5, 16, 16),
    "uniform": (6, 16, 16),
    "storage": (7, 16, 16),
}
# name: VkPrimitiveTopology
TOPOLOGIES = {
    "POINT_LIST": 0,
    "LINE_LIST": 1,
    "LINE_STRIP": 2,
    "TRIANGLE_LIST": 3,
    "TRIANGLE_STRIP": 4,
    "TRIANGLE_FAN": 5,
    "LINE_LIST_WITH_ADJACENCY": 6,
    "LINE_STRIP_WITH_ADJACENCY": 7,
    "TRIANGLE_LIST_WITH_ADJACENCY": 8,
    "TRIANGLE_STRIP_WITH_ADJACENCY": 9,
    "PATCH_LIST": 10,
}
POINTER_MARK = 0xADD2E55E  # vkjob.cpp knows it too


@dataclass
class Sampler:
    linear: bool = False
    wrap: str = "repeat"
    compare: int = 0  # a VkCompareOp; 0 for none


@dataclass
class Resource:
    kind: str
    data: bytes = b""
    check: float | None = None  # None: not compared; 0: bit for bit; else a tolerance on floats
    slot: tuple[int, int] = (0, 0)
    format: str = ""
    type: str = ""
    size: tuple[int, int, int] = (1, 1, 1)
    levels: int = 1
    sampler: Sampler | None = None
    stride: int = 0
    per_instance: bool = False
    address: int = 0


@dataclass
class Draw:
    """Named as in case.proto."""

    vertex_count: int = 3
    instance_count: int = 1
    topology: str = "TRIANGLE_LIST"
    patch_control_points: int = 0
    first_vertex: int = 0
    first_instance: int = 0
    last_vertex_provokes: bool = False
    cull_mode: int = 0


def texel_count(type: str, size: tuple[int, int, int], levels: int) -> int:
    width, height, depth = size
    return sum(
        max(1, width >> n) * max(1, height >> n) * (max(1, depth >> n) if type == "3d" else depth)
        for n in range(levels)
    )


@dataclass
class Scene:
    seed: str
    summary: str = ""
    resources: list[Resource] = field(default_factory=list)
    attributes: list[tuple[int, int, str, int]] = field(default_factory=list)
    left_out: tuple[str, ...] = ()
    family: str = ""
    constants: bytes = b""
    groups: tuple[int, int, int] | None = None
    drawn: Draw = field(default_factory=Draw)
    viewports: list[dict[str, int]] = field(default_factory=list)
    restart: bool = False
    culls_in_shader: bool = False
    reads_draw_index: bool = False

    def __post_init__(self) -> None:
        self.random = random.Random(self.seed)

    # Data.
    def u32(self, *values: int) -> bytes:
        return struct.pack(f"<{len(values)}I", *(value & 0xFFFFFFFF for value in values))

    def f32(self, *values: float) -> bytes:
        return struct.pack(f"<{len(values)}f", *values)

    def uints(self, count: int, limit: int = 1 << 32) -> bytes:
        return self.u32(*(self.random.randrange(limit) for _ in range(count)))

    def floats(self, count: int, low: float = 0, high: float = 1) -> bytes:
        return self.f32(*(self.random.uniform(low, high) for _ in range(count)))

    def halves(self, count: int, low: float = 0, high: float = 1) -> bytes:
        return struct.pack(f"<{count}e", *(self.random.uniform(low, high) for _ in range(count)))

    def blank(self, words: int) -> bytes:
        """A marker value, so that a missing store shows."""
        return self.u32(0xDEADBEEF) * words

    def pointer(self, resource: int, offset: int = 0) -> bytes:
        """The address of a byte of the nth resource, for an 8-aligned place in an unchecked buffer."""
        return struct.pack("<HHI", offset, resource, POINTER_MARK)

    # Resources. Repeating a set and binding makes an array.
    def about(self, summary: str) -> None:
        self.summary = summary

    def without(self, *flavours: str) -> None:
        """Leaves out flavours that cannot be made right; a comment on the line says why."""
        self.left_out += flavours

    def needs_gfx1030(self) -> None:
        """Compiles every flavour for that chip."""
        self.family = "navi21"

    def push(self, data: bytes) -> None:
        self.constants = data.ljust(128, b"\0")

    def uniform(self, set: int, binding: int, data: bytes) -> None:
        self.resources.append(Resource("uniform", data, None, (set, binding)))

    def storage(self, set: int, binding: int, data: bytes, check: float | None = None) -> None:
        self.resources.append(Resource("storage", data, check, (set, binding)))

    def memory(self, data: bytes, check: float | None = None) -> None:
        """A buffer with no descriptor, reached through a pointer."""
        self.resources.append(Resource("memory", data, check))

    def texels(
        self, set: int, binding: int, format: str, data: bytes, writable: bool = False, check: float | None = None
    ) -> None:
        self.resources.append(
            Resource("storage_texels" if writable else "uniform_texels", data, check, (set, binding), format)
        )

    def sampler(self, set: int, binding: int, sampler: Sampler) -> None:
        self.resources.append(Resource("sampler", slot=(set, binding), sampler=sampler))

    def image(
        self,
        set: int,
        binding: int,
        format: str,
        size: tuple[int, ...],
        type: str = "2d",
        levels: int = 1,
        sampler: Sampler | None = None,
        writable: bool = False,
        data: bytes | None = None,
        check: float | None = None,
        smooth: bool = False,
    ) -> None:
        """A combined texture if it has a sampler, a storage image if writable, else a sampled image."""
        width, height, depth = (*size, 1, 1)[:3]
        count = texel_count(type, (width, height, depth), levels)
        if smooth:
            data = self._waves(format, type, (width, height, depth), levels)
        kind = "storage_image" if writable else "texture" if sampler else "sampled_image"
        self.resources.append(
            Resource(
                kind,
                data or self._noise(format, count),
                check,
                (set, binding),
                format,
                type,
                (width, height, depth),
                levels,
                sampler,
            )
        )

    def vertices(self, data: bytes, stride: int, *attributes: tuple[int, str, int], per_instance: bool = False) -> None:
        """A vertex stream; each attribute is a location, a format and an offset."""
        stream = sum(resource.kind == "vertices" for resource in self.resources)
        self.attributes += [(stream, *attribute) for attribute in attributes]
        self.resources.append(Resource("vertices", data, stride=stride, per_instance=per_instance))

    def indices(self, values: list[int], width: int = 2, restart: bool = False) -> None:
        """Makes the draw indexed. With `restart`, -1 starts a new strip or fan."""
        data = b"".join((value % (1 << 8 * width)).to_bytes(width, "little") for value in values)
        self.resources.append(Resource("indices", data + bytes(-len(data) % 4), stride=width))
        self.restart = restart

    def indirect(self, *draws: tuple[int, ...], count: int | None = None, padding: int = 0) -> None:
        """Makes the draw indirect, with these arguments. A `count` lies in memory too, and stops them early."""
        arguments = [self.u32(*draw) + self.blank(padding) for draw in draws]
        self.resources.append(Resource("arguments", b"".join(arguments), stride=len(arguments[0])))
        if count is not None:
            self.resources.append(Resource("draw_count", self.u32(count)))

    def find(self, kind: str) -> Resource | None:
        return next((resource for resource in self.resources if resource.kind == kind), None)

    def target(
        self,
        width: int = 16,
        height: int = 16,
        format: str = "R32G32B32A32_SFLOAT",
        check: float = 1e-3,
        layers: int = 1,
    ) -> None:
        self.resources.append(
            Resource(
                "target",
                bytes(width * height * layers * FORMATS[format][1]),
                check,
                format=format,
                type="2d" if layers == 1 else "2d_array",
                size=(width, height, layers),
            )
        )

    def viewport(self, x: int, y: int, width: int, height: int) -> None:
        """Adds one. With none, there is one over the whole target."""
        self.viewports.append({"x": x, "y": y, "width": width, "height": height})

    def ngg_culling(self) -> None:
        """Lets the compiler cull primitives in the vertex shader."""
        self.culls_in_shader = True

    def dispatch(self, x: int = 1, y: int = 1, z: int = 1) -> None:
        self.groups = (x, y, z)

    def draw(
        self,
        vertices: int = 3,
        instances: int = 1,
        topology: str = "TRIANGLE_LIST",
        patch_control_points: int = 0,
        first_vertex: int = 0,
        first_instance: int = 0,
        last_vertex_provokes: bool = False,
        cull_mode: int = 0,
    ) -> None:
        """A mesh shader's `vertices` are its groups."""
        bases = (first_vertex, first_instance)
        self.drawn = Draw(vertices, instances, topology, patch_control_points, *bases, last_vertex_provokes, cull_mode)

    def _noise(self, format: str, count: int) -> bytes:
        _, size, _, components = FORMATS[format]
        if format.endswith("32_SFLOAT"):
            return self.floats(count * components)
        if format.endswith("16_SFLOAT"):
            return self.halves(count * components)
        return self.random.randbytes(count * size)

    def _waves(self, format: str, type: str, size: tuple[int, int, int], levels: int) -> bytes:
        """One slow, tiling pattern on every level, so that filter precision and the exact LOD matter little."""
        phases = [[self.random.uniform(0, math.tau) for _ in range(3)] for _ in range(FORMATS[format][3])]
        values = []
        for level in range(levels):
            width, height, depth = (max(1, extent >> level) for extent in size)
            depth = depth if type == "3d" else size[2]
            for z, y, x in itertools.product(range(depth), range(height), range(width)):
                point = [(x + 0.5) / width, (y + 0.5) / height, (z + 0.5) / depth]
                if type == "cube":
                    s, t = 2 * point[0] - 1, 2 * point[1] - 1
                    direction = [(1, -t, -s), (-1, -t, s), (s, 1, t), (s, -1, -t), (s, -t, 1), (-s, -t, -1)][z]
                    point = [axis / math.hypot(*direction) / 4 for axis in direction]
                values += [
                    0.5 + 0.15 * sum(math.sin(math.tau * p + phase) for p, phase in zip(point, channel))
                    for channel in phases
                ]
        if format.endswith("SFLOAT"):
            return struct.pack(f"<{len(values)}{'e' if '16' in format else 'f'}", *values)
        if not format.startswith("R8"):
            raise ValueError(f"{format} cannot be smooth")
        return bytes(round(255 * value) for value in values)


def parse(source: str, seed: str) -> Scene:
    scene = Scene(seed, reads_draw_index="gl_DrawID" in source)
    script = "\n".join(line[4:] for line in source.splitlines() if line.startswith("//! "))
    exec(
        script,
        {name: getattr(scene, name) for name in dir(scene) if not name.startswith("_")}
        | {"Sampler": Sampler, "math": math, "struct": struct},
    )
    return scene
