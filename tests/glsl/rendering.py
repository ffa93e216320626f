"""Draws a program on llvmpipe, as its source or as its ESSL, with inputs that are made up from its reflection."""

import ctypes
import re
import struct
import zlib
from collections.abc import Iterator
from typing import Any

from llvmpipe import Context, Sources, array

Variable = dict[str, Any]

SIZE, TEXELS, LAYERS, DRAW_BUFFERS = 32, 8, 2, 8
CORNERS = [(-1, -1), (1, -1), (-1, 1), (1, -1), (1, 1), (-1, 1)]

INT, UNSIGNED_BYTE, UNSIGNED_SHORT, FLOAT = 0x1404, 0x1401, 0x1403, 0x1406
TEXTURE_1D, TEXTURE_2D, TEXTURE_3D, RECTANGLE, CUBE = 0xDE0, 0xDE1, 0x806F, 0x84F5, 0x8513
ARRAY_1D, ARRAY_2D, CUBE_FACE, TEXTURE0 = 0x8C18, 0x8C1A, 0x8515, 0x84C0
RGBA, RGBA8, DEPTH_COMPONENT, DEPTH16, READ_WRITE = 0x1908, 0x8058, 0x1902, 0x81A5, 0x88BA
MAG_FILTER, MIN_FILTER, WRAP_S, WRAP_T, COMPARE_MODE = 0x2800, 0x2801, 0x2802, 0x2803, 0x884C
LINEAR, CLAMP_TO_EDGE, COMPARE_TO_TEXTURE = 0x2601, 0x812F, 0x884E
ARRAY_BUFFER, UNIFORM_BUFFER, STORAGE_BUFFER, STATIC_DRAW = 0x8892, 0x8A11, 0x90D2, 0x88E4
FEEDBACK_BUFFER, MAP_READ = 0x8C8E, 1
FRAMEBUFFER, READ_FRAMEBUFFER, ATTACHMENT0, COLOUR_BIT = 0x8D40, 0x8CA8, 0x8CE0, 0x4000
TRIANGLES, PATCHES, CLIP_DISTANCE0, SEAMLESS_CUBES = 4, 14, 0x3000, 0x884F
VERTEX_ARRAY, NORMAL_ARRAY, COLOUR_ARRAY, COORDINATE_ARRAY = 0x8074, 0x8075, 0x8076, 0x8078

# By GL's type. Any other texture stays unbound.
SHADOW_TARGETS = {0x8B61: TEXTURE_1D, 0x8B62: TEXTURE_2D, 0x8B64: RECTANGLE, 0x8DC4: ARRAY_2D}
TARGETS = SHADOW_TARGETS | {0x8B5D: TEXTURE_1D, 0x8B5E: TEXTURE_2D, 0x8B5F: TEXTURE_3D, 0x8B60: CUBE}
TARGETS |= {0x8B63: RECTANGLE, 0x8DC0: ARRAY_1D, 0x8DC1: ARRAY_2D, 0x904C: TEXTURE_1D, 0x904D: TEXTURE_2D}
TARGETS |= {0x9052: ARRAY_1D}
ES_TARGETS = {TEXTURE_1D: TEXTURE_2D, RECTANGLE: TEXTURE_2D, ARRAY_1D: ARRAY_2D}
# As the struct module names each scalar type.
SCALARS = dict.fromkeys([INT, *range(0x8B53, 0x8B5A)], "i") | dict.fromkeys([0x1405, *range(0x8DC6, 0x8DC9)], "I")
SCALARS |= dict.fromkeys([0x140A, *range(0x8FFC, 0x8FFF), *range(0x8F46, 0x8F4F)], "d")
# The fixed-function state that does not start as zero, or as an identity matrix.
GL_DEFAULTS = {"gl_DepthRange.far": 1, "gl_DepthRange.diff": 1, "gl_Fog.density": 1, "gl_Fog.end": 1, "gl_Fog.scale": 1}


def fraction(*key: object) -> float:
    return (zlib.crc32(repr(key).encode()) % 13 + 3) / 16


def values_of(uniform: Variable, element: int) -> list[Any]:
    """By columns. A matrix is near the identity, so that what it transforms stays in view."""
    name, rows = uniform["name"], uniform["rows"]
    noise = [fraction(name, element, n) for n in range(uniform["columns"] * rows)]
    if SCALARS.get(uniform["gl_type"]) in ("i", "I"):
        return [1 + (value > 0.5) for value in noise]
    if uniform["columns"] > 1:
        skew = 0 if name.startswith("gl_") else 1 / 16
        return [(n // rows == n % rows) + skew * value for n, value in enumerate(noise)]
    if name == "gl_ClipPlane":
        return [noise[0] - 0.5, noise[1] - 0.5, 0, 0.25]
    if name.startswith("gl_"):
        return [GL_DEFAULTS.get(name, 0)] * rows
    return [SIZE if re.search("Size$|^view[WH]", name) else value for value in noise]


def elements_of(variable: Variable) -> Iterator[tuple[int, bytes]]:
    for element in range(max(variable["array_size"], 1)):
        yield element, (f"{variable['name']}[{element}]" if variable["array_size"] else variable["name"]).encode()


class Scene:
    def __init__(self, gl: Context, sources: Sources, reflection: dict[str, Any], translated: bool) -> None:
        self.gl, self.sources, self.reflection, self.translated = gl, sources, reflection, translated
        captured = [each["name"] for each in reflection["feedback"]]
        if translated:
            captured = [name for essl in reflection["essl"] for name in essl["feedback_varyings"]]
        self.program = gl.link(sources, captured)
        self.names = {name["value"]: name["name"] for essl in reflection["essl"] for name in essl["names"]}
        self.next_point: dict[str, int] = {}
        gl.UseProgram(self.program)

    def take_point(self, kind: str) -> int:
        self.next_point[kind] = self.next_point.get(kind, -1) + 1
        return self.next_point[kind]

    def make_buffer(self, target: int, contents: bytes) -> int:
        buffer = self.gl.result("GenBuffers", 1)
        self.gl.BindBuffer(target, buffer)
        self.gl.BufferData(target, ctypes.c_ssize_t(len(contents)), contents, STATIC_DRAW)
        return buffer

    def set_attribute(self, attribute: Variable, is_position: bool) -> None:
        gl, name, scalar = self.gl, attribute["name"], SCALARS.get(attribute["gl_type"], "f")
        first = attribute["location"] if self.translated else gl.GetAttribLocation(self.program, name.encode())
        for slot in range(attribute["columns"] * max(attribute["array_size"], 1)):
            rows: list[Any] = [(x, y, 0, 1) for x, y in CORNERS]
            if not is_position:
                rows = [((x + 1) / 2, (y + 1) / 2, fraction(name, slot), 1) for x, y in CORNERS]
            if scalar in "iI":
                self.make_buffer(ARRAY_BUFFER, struct.pack("24i", *(int(value) for row in rows for value in row)))
            else:
                self.make_buffer(ARRAY_BUFFER, struct.pack("24f", *(value for row in rows for value in row)))
            if first >= 0:
                gl.EnableVertexAttribArray(first + slot)
                if scalar in "iI":
                    gl.VertexAttribIPointer(first + slot, 4, INT, 0, None)
                else:
                    gl.VertexAttribPointer(first + slot, 4, FLOAT, 0, 0, None)
            elif name == "gl_Normal":
                gl.EnableClientState(NORMAL_ARRAY)
                gl.NormalPointer(FLOAT, 16, None)
            elif name.startswith("gl_MultiTexCoord"):
                gl.ClientActiveTexture(TEXTURE0 + int(name[-1]))
                gl.EnableClientState(COORDINATE_ARRAY)
                gl.TexCoordPointer(4, FLOAT, 0, None)
            elif name in ("gl_Vertex", "gl_Color"):
                gl.EnableClientState(VERTEX_ARRAY if name == "gl_Vertex" else COLOUR_ARRAY)
                getattr(gl, f"{name[3:]}Pointer")(4, FLOAT, 0, None)

    def set_loose(self, uniform: Variable) -> None:
        scalar, columns, rows = SCALARS.get(uniform["gl_type"], "f"), uniform["columns"], uniform["rows"]
        suffix = "uiv" if scalar == "I" else f"{scalar}v"
        for element, name in elements_of(uniform):
            values = values_of(uniform, element)
            location = self.gl.GetUniformLocation(self.program, name)
            if uniform["name"] == "gl_ClipPlane":
                self.gl.ClipPlane(CLIP_DISTANCE0 + element, array("d", values))
            elif columns > 1:
                shape = columns if columns == rows else f"{columns}x{rows}"
                getattr(self.gl, f"UniformMatrix{shape}{suffix}")(location, 1, 0, array(scalar, values))
            else:
                getattr(self.gl, f"Uniform{rows}{suffix}")(location, 1, array(scalar, values))

    def set_block(self, binding: Variable, members: list[Variable]) -> None:
        contents = bytearray(binding["bytes"] + 256)
        for member in members:
            scalar = SCALARS.get(member["gl_type"], "f")
            for element, _ in elements_of(member):
                for n, value in enumerate(values_of(member, element)):
                    major, minor = divmod(n, member["rows"])[:: -1 if member["row_major"] else 1]
                    offset = member["offset"] + element * member["array_stride"] + major * member["matrix_stride"]
                    struct.pack_into(scalar, contents, offset + minor * struct.calcsize(scalar), value)
        name = self.names.get(binding["number"], "") if self.translated else binding["name"]
        for element in range(binding["count"]):
            if binding["kind"] == "storage_block":
                target, point = STORAGE_BUFFER, binding["point"] + element
                point = self.take_point("storage") if self.translated else point
            else:
                target, point = UNIFORM_BUFFER, self.take_point("uniform")
                full_name = f"{name}[{element}]" if binding["count"] > 1 else name
                index = self.gl.GetUniformBlockIndex(self.program, full_name.encode())
                self.gl.UniformBlockBinding(self.program, index, point)
            self.gl.BindBufferBase(target, point, self.make_buffer(target, bytes(contents)))

    def make_texture(self, gl_type: int, seed: str) -> int:
        gl, shape, shadow = self.gl, TARGETS[gl_type], gl_type in SHADOW_TARGETS
        target = ES_TARGETS.get(shape, shape) if self.translated else shape
        extent = {TEXTURE_1D: [TEXELS], TEXTURE_3D: [TEXELS] * 3, ARRAY_2D: [TEXELS] * 3}.get(target, [TEXELS] * 2)
        if target != shape != RECTANGLE:
            extent[1] = 1
        step = int(fraction(seed) * 16)
        texels = bytes((n // 4 * step * (n % 4 + 1) + 40 * n) % 256 for n in range(4 * TEXELS**3))
        texture = gl.result("GenTextures", 1)
        gl.BindTexture(target, texture)
        getattr(gl, f"TexStorage{len(extent)}D")(target, 1, DEPTH16 if shadow else RGBA8, *extent)
        pixels = (DEPTH_COMPONENT, UNSIGNED_SHORT, texels) if shadow else (RGBA, UNSIGNED_BYTE, texels)
        for face in range(CUBE_FACE, CUBE_FACE + 6) if target == CUBE else [target]:
            getattr(gl, f"TexSubImage{len(extent)}D")(face, 0, *[0] * len(extent), *extent, *pixels)
        settings = {MIN_FILTER: LINEAR, MAG_FILTER: LINEAR, WRAP_S: CLAMP_TO_EDGE, WRAP_T: CLAMP_TO_EDGE}
        for setting, value in (settings | {COMPARE_MODE: COMPARE_TO_TEXTURE * shadow}).items():
            gl.TexParameteri(target, setting, value)
        return texture

    def set_opaque(self, binding: Variable, uniform: Variable) -> None:
        gl, is_image = self.gl, binding["kind"].startswith("image")
        for element, name in elements_of(uniform):
            unit = self.take_point("image" if is_image else "texture")
            own_name = self.names.get(binding["number"], "")
            own_name += f"[{uniform['offset'] + element}]" if binding["count"] > 1 else ""
            gl.Uniform1i(gl.GetUniformLocation(self.program, own_name.encode() if self.translated else name), unit)
            gl.ActiveTexture(TEXTURE0 + (100 if is_image else unit))
            texture = self.make_texture(uniform["gl_type"], name.decode()) if uniform["gl_type"] in TARGETS else 0
            if is_image:
                gl.BindImageTexture(unit, texture, 0, 1, 0, READ_WRITE, RGBA8)

    def set_inputs(self) -> None:
        attributes = self.reflection["attributes"]
        named = [each for each in attributes if re.search("(?i)pos|vertex|corner", each["name"])]
        for attribute in attributes:
            self.set_attribute(attribute, attribute is (named + attributes)[0])
        for place, binding in enumerate(self.reflection["bindings"]):
            members = [each for each in self.reflection["uniforms"] if each["binding"] == place]
            if binding["stages"] == 0:
                continue
            if binding["kind"] == "default_block" and not self.translated:
                for member in members:
                    self.set_loose(member)
            elif binding["kind"].endswith("block"):
                self.set_block(binding, members)
            elif binding["kind"] != "atomic_counters":
                for member in members:
                    self.set_opaque(binding, member)

    def written_buffers(self) -> list[int]:
        buffers: list[int] = []
        for output in self.reflection["outputs"]:
            first = self.gl.GetFragDataLocation(self.program, output["name"].encode())
            first = output["location"] if self.translated or first < 0 else first
            count = DRAW_BUFFERS if output["name"] == "gl_FragColor" else max(output["array_size"], 1)
            buffers += range(first, first + count) if output["stages"] != 0 else []
        return buffers

    def make_targets(self) -> list[int]:
        gl = self.gl
        gl.BindFramebuffer(FRAMEBUFFER, gl.result("GenFramebuffers", 1))
        targets = [gl.result("GenTextures", 1) for _ in range(DRAW_BUFFERS)]
        for buffer, target in enumerate(targets):
            gl.BindTexture(ARRAY_2D, target)
            gl.TexStorage3D(ARRAY_2D, 1, RGBA8, SIZE, SIZE, LAYERS)
            gl.FramebufferTexture(FRAMEBUFFER, ATTACHMENT0 + buffer, target, 0)
        gl.DrawBuffers(DRAW_BUFFERS, array("i", range(ATTACHMENT0, ATTACHMENT0 + DRAW_BUFFERS)))
        gl.Viewport(0, 0, SIZE, SIZE)
        gl.Clear(COLOUR_BIT)
        return targets

    def capture(self) -> bytes:
        """Gives what interleaved transform feedback writes."""
        gl, size = self.gl, len(CORNERS) * self.reflection["feedback_strides"][0]
        self.make_targets()
        self.set_inputs()
        gl.BindBufferBase(FEEDBACK_BUFFER, 0, self.make_buffer(FEEDBACK_BUFFER, bytes(size)))
        gl.BeginTransformFeedback(TRIANGLES)
        gl.DrawArrays(TRIANGLES, 0, len(CORNERS))
        gl.EndTransformFeedback()
        return ctypes.string_at(gl.MapBufferRange(FEEDBACK_BUFFER, None, ctypes.c_ssize_t(size), MAP_READ), size)

    def draw(self, clip_distances: int = 0) -> bytes:
        """Gives both layers of each draw buffer that the program writes, as RGBA8."""
        gl = self.gl
        targets = self.make_targets()
        gl.Enable(SEAMLESS_CUBES)  # as they always are in GLES
        self.set_inputs()
        if not self.translated or any(b"clip_cull_distance" in text for text in self.sources.values()):
            for distance in range(clip_distances):
                gl.Enable(CLIP_DISTANCE0 + distance)
        gl.DrawArraysInstanced(PATCHES if "tese" in self.sources else TRIANGLES, 0, len(CORNERS), 2)

        image = b""
        gl.BindFramebuffer(READ_FRAMEBUFFER, gl.result("GenFramebuffers", 1))
        for buffer in self.written_buffers():
            for layer in range(LAYERS):
                pixels = ctypes.create_string_buffer(4 * SIZE * SIZE)
                gl.FramebufferTextureLayer(READ_FRAMEBUFFER, ATTACHMENT0, targets[buffer], 0, layer)
                gl.ReadPixels(0, 0, SIZE, SIZE, RGBA, UNSIGNED_BYTE, pixels)
                image += pixels.raw
        return image


def is_es(sources: Sources) -> bool:
    return any(re.search(rb"#\s*version\s+(100|3\d0\s+es)", text) for text in sources.values())


def draw(sources: Sources, reflection: dict[str, Any], translated: bool, clip_distances: int = 0) -> bytes:
    with Context(is_es(sources)) as gl:
        return Scene(gl, sources, reflection, translated).draw(clip_distances)


def capture(sources: Sources, reflection: dict[str, Any], translated: bool) -> bytes:
    with Context(is_es(sources)) as gl:
        return Scene(gl, sources, reflection, translated).capture()


def is_same(a: bytes, b: bytes) -> bool:
    """The two compilers may round a channel differently."""
    return a == b or all(abs(x - y) <= 1 for x, y in zip(a, b, strict=True))


def is_plain(image: bytes) -> bool:
    """Whether it has too few colours to show much."""
    return len(set(memoryview(image).cast("I"))) <= 2
