"""`shaderctl program`: GL's rules for linking, the reflection, and the ESSL."""

import json
import subprocess
import unittest
from pathlib import Path
from typing import Any

from site_test_case import BUILD, SiteTestCase

Sources = dict[str, str]

VERTEX = """#version 330 core
// A comment, and a macro.
#define SCALE 2.0
struct Bone { mat3x4 pose; float weight[2]; };
uniform Bone bones[2];
uniform vec3 tint = vec3(1, 2, 3);
layout(location = 2) in vec3 position;
in mat2 basis;
in vec4 unused;
in float bound;
out Shade { vec3 colour; flat int layer; } shade;
out vec2 places[2];
void main() {
  gl_Position = bones[gl_InstanceID].pose * position * SCALE * bones[1].weight[1];
  shade.colour = tint * bound;
  shade.layer = gl_VertexID;
  places = vec2[](basis[0], basis[1]);
}
"""
FRAGMENT = """#version 330 core
struct Material { sampler2D maps[2]; bool lit; };
uniform Material material;
uniform vec3 tint;
layout(std140) uniform Fog { vec3 haze; float depth; } fog;
in Shade { vec3 colour; flat int layer; } received;
in vec2 places[2];
out vec4 colour;
out vec4 weight;
vec4 look_up(Material m) { return m.lit ? texture(m.maps[1], places[1]) : vec4(fog.haze, fog.depth); }
void main() { colour = look_up(material) * vec4(received.colour + tint, received.layer); weight = colour.aaaa; }
"""
PROGRAM = {"vert": VERTEX, "frag": FRAGMENT}
GL_FLOAT_MAT3X4 = 0x8B68
GL_SAMPLER_2D = 0x8B5E


def pair(vertex: str, fragment: str, version: str = "330") -> Sources:
    """Each is declarations, a bar, and the body of main."""
    head = f"#version {version}\n"
    shaders = (head + text.replace("|", "\nvoid main() {") + "}" for text in (vertex, fragment))
    return dict(zip(("vert", "frag"), shaders, strict=True))


def by_name(variables: list[Any]) -> dict[str, Any]:
    return {variable["name"]: variable for variable in variables}


class ProgramTest(SiteTestCase):
    def program(self, sources: Sources, *flags: str, expect: int = 0) -> subprocess.CompletedProcess[str]:
        for stage, text in sources.items():
            (self.site / f"shader.{stage}").write_bytes(text.encode(errors="surrogateescape"))
        return self.shaderctl("program", *(f"shader.{stage}" for stage in sources), "-o", "out", *flags, expect=expect)

    def reflection(self, sources: Sources, *flags: str) -> dict[str, Any]:
        self.program(sources, *flags)
        return dict(json.loads((self.site / "out/reflection.json").read_text()))

    def written(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in (self.site / "out").iterdir()}

    def test_reflection_follows_the_callers_bindings(self) -> None:
        flags = "--attribute bound=0 --attribute position=7 --frag-output weight=0 --frag-index weight=1"
        found = self.reflection(PROGRAM, *flags.split(), "--uniform", "tint=9", "--first-binding", "4")
        attributes = {each["name"]: each["location"] for each in found["attributes"]}
        self.assertEqual(attributes, {"position": 2, "basis": 3, "bound": 0})
        outputs = {each["name"]: (each["location"], each["index"]) for each in found["outputs"]}
        self.assertEqual(outputs, {"colour": (0, 0), "weight": (0, 1)})
        bindings = [(each["name"], each["kind"], each["number"], each["count"]) for each in found["bindings"]]
        expected = [("DefaultBlock", "default_block", 4, 1), ("material.maps", "sampler", 5, 2)]
        self.assertEqual(bindings, [*expected, ("Fog", "uniform_block", 6, 1)])

        uniforms = by_name(found["uniforms"])
        pose = uniforms["bones[1].pose"]
        self.assertEqual((pose["gl_type"], pose["offset"], pose["matrix_stride"]), (GL_FLOAT_MAT3X4, 80, 16))
        self.assertEqual(found["locations"][uniforms["bones[1].weight"]["location"] + 1]["offset"], 80 + 48 + 16)
        self.assertEqual((uniforms["tint"]["location"], uniforms["tint"]["stages"]), (9, 1 << 1 | 1 << 5))
        self.assertEqual(uniforms["material.maps"]["gl_type"], GL_SAMPLER_2D)
        self.assertEqual((uniforms["Fog.depth"]["offset"], uniforms["Fog.depth"]["location"]), (12, -1))

    def test_transform_feedback_captures_parts_and_wholes(self) -> None:
        names = "places[1],gl_SkipComponents1,gl_Position,gl_NextBuffer,Shade.layer"
        found = self.reflection(PROGRAM, "--feedback", names, "--essl")
        places = [(each["name"], each["binding"], each["offset"]) for each in found["feedback"]]
        self.assertEqual(places, [("places[1]", 0, 0), ("gl_Position", 0, 12), ("Shade.layer", 1, 0)])
        self.assertEqual(found["feedback_strides"], [28, 4])
        module = self.call("spirv-dis", "out/vert.spv").stdout
        for decoration in ("Captured1 Offset 12", "Captured1 XfbStride 28", "Captured2 XfbBuffer 1", "%main Xfb"):
            self.assertIn(decoration, module)
        essl = (self.site / "out/vert.essl").read_text()
        self.assertIn(f"{found['essl'][0]['feedback_varyings'][1]} = gl_Position;", essl)

        found = self.reflection(PROGRAM, "--feedback", "places,gl_PointSize", "--separate-feedback")
        self.assertEqual(found["feedback_strides"], [16, 4])
        declared = pair("layout(xfb_buffer = 1, xfb_offset = 8) out vec2 a; | a = vec2(1);", "|", "440")
        found = self.reflection(declared, "--feedback", "ignored", "--essl")
        self.assertEqual((found["feedback"][0]["offset"], found["feedback_strides"]), (8, [0, 16]))

    def test_the_preprocessor_is_gls(self) -> None:
        pragma = "#if defined(__VERSION__) && __VERSION__ == {}\n#pragma STDGL invariant(all)\n#endif\n"
        for version in ("130", "330"):
            self.program(pair(pragma.format(330) + "| gl_Position = vec4(1);", "|", version))
            self.assertEqual("Invariant" in self.call("spirv-dis", "out/vert.spv").stdout, version == "330")
        self.assertIn("invariant(all)", self.program(pair("|", pragma.format(300) + "|", "300 es"), expect=1).stderr)

    def test_essl_passes_the_validator(self) -> None:
        legacy = pair(
            "uniform sampler2D t; | gl_Position = ftransform(); gl_FrontColor = texture2DLod(t, gl_Color.xy, 0.0);",
            "uniform sampler2DShadow s; | gl_FragColor = gl_Color * shadow2D(s, gl_FragCoord.xyz);",
            "120",
        )
        block = "struct Flag { bool on; }; layout(std140) uniform Flags { Flag flag; };"
        twins = pair(
            block + "| Flag own = flag; gl_Position = vec4(own.on);",
            block + "out vec4 c; | c = vec4(flag.on);",
        )
        compute = """#version 430
            layout(local_size_x = 2) in;
            layout(binding = 5) buffer Data { float values[]; };
            layout(binding = 3, r32f) uniform image2D image;
            void main() { values[0] = imageLoad(image, ivec2(0)).x * values.length(); }"""
        programs = [(sources, version) for sources in (PROGRAM, legacy, twins) for version in ("300", "310", "320")]
        for sources, version in [*programs, ({"comp": compute}, "310")]:
            with self.subTest(version=version, sources=sources):
                self.program(sources, "--essl", "--essl-version", version, "--essl-extensions", "none", "--optimise")
                for stage in sources:
                    text = (self.site / f"out/{stage}.essl").read_text()
                    self.assertTrue(text.startswith(f"#version {version} es"))
                    (self.site / f"es.{stage}").write_text(text)
                self.call("glslangValidator", "-l", *(f"es.{stage}" for stage in sources))

    def test_essl_needs_what_the_target_has(self) -> None:
        gather = pair("|", "uniform sampler2D s; out vec4 c; | c = textureGather(s, vec2(0));", "400")
        self.assertIn("unsupported_target", self.program(gather, "--essl", "--essl-version", "300", expect=1).stderr)
        linear = pair("noperspective out vec4 v; | v = vec4(1);", "noperspective in vec4 v; out vec4 c; | c = v;")
        extension = "GL_NV_shader_noperspective_interpolation"
        for offered in ("none", extension):
            self.program(linear, "--essl", "--essl-extensions", offered)
            self.assertEqual(extension in (self.site / "out/frag.essl").read_text(), offered == extension)
        clips = pair("| gl_ClipDistance[0] = 1.0;", "|")
        self.program(clips, "--essl")
        self.assertIn("#extension GL_EXT_clip_cull_distance", (self.site / "out/vert.essl").read_text())

    def test_links_that_gl_refuses(self) -> None:
        reads_u = "out vec4 c; | c = vec4(u);"
        es = "300 es\nprecision mediump float;"
        strip = """#version 330
            layout(points) in; layout(triangle_strip, max_vertices = 129) out; out vec4 u;
            void main() { gl_Position = u = vec4(1); EmitVertex(); }"""
        patches = {
            "tesc": """#version 400
                layout(vertices = 4) out; patch out vec4 p[2];
                void main() { gl_out[gl_InvocationID].gl_Position = p[1] = vec4(1); }"""
        }
        counters = pair("|", "layout(binding = 0) uniform atomic_uint n[3]; | atomicCounterIncrement(n[0]);", "420")
        shares = "#version 430\nlayout(local_size_x = 1) in; shared vec4 s[4097]; void main() { s[0] = s[1]; }"
        refusals = [
            ("which the vertex shader lacks", pair("|", "in float u; " + reads_u), ""),
            ("different types", pair("out vec2 u; |", "in float u; " + reads_u), ""),
            ("different interpolation", pair("out float u; |", "flat in float u; " + reads_u), ""),
            ("different types", pair("uniform int u; |", "uniform float u; " + reads_u), ""),
            ("different initialisers", pair("uniform int u = 1; |", "uniform int u = 2; " + reads_u), ""),
            (
                "different precisions",
                pair("uniform int u; | gl_Position.x = float(u);", "uniform int u; " + reads_u, es),
                "",
            ),
            ("cannot mix", {**pair("|", "|"), "frag": "#version 100\nvoid main() {}"}, ""),
            ("Missing entry point", {"vert": ""}, ""),
            ("cannot link with other stages", {"vert": VERTEX, "comp": "#version 430\nvoid main() {}"}, ""),
            ("overlaps", PROGRAM, "--attribute bound=2"),
            ("both have uniform location 1", PROGRAM, "--uniform bones=0 --uniform tint=1"),
            ("gl_MaxVertexAttribs is 3", PROGRAM, "--limit gl_MaxVertexAttribs=3"),
            ("gl_MaxDrawBuffers is 1", PROGRAM, "--limit gl_MaxDrawBuffers=1"),
            ("gl_MaxTextureImageUnits is 1", PROGRAM, "--limit gl_MaxTextureImageUnits=1"),
            ("gl_MaxVertexUniformComponents is 30", PROGRAM, "--limit gl_MaxVertexUniformComponents=30"),
            ("gl_MaxVaryingComponents is 8", PROGRAM, "--limit gl_MaxVaryingComponents=8"),
            ("gl_MaxDualSourceDrawBuffers", PROGRAM, "--frag-index weight=1 --frag-output weight=1"),
            ("no output 'places[2]'", PROGRAM, "--feedback places[2]"),
            ("captured twice", PROGRAM, "--feedback places,places[0]"),
            ("gl_MaxGeometryTotalOutputComponents is 1024", {**pair("|", "in vec4 u; " + reads_u), "geom": strip}, ""),
            ("gl_MaxTessPatchComponents is 7", patches, "--limit gl_MaxTessPatchComponents=7"),
            ("needs 24, but gl_MaxTessControlTotal", patches, "--limit gl_MaxTessControlTotalOutputComponents=23"),
            ("gl_MaxFragmentAtomicCounters is 2", counters, "--limit gl_MaxFragmentAtomicCounters=2"),
            ("gl_MaxCombinedAtomicCounters is 2", counters, "--limit gl_MaxCombinedAtomicCounters=2"),
            ("gl_MaxComputeSharedMemorySize is 65536", {"comp": shares}, ""),
            ("limit_exceeded", pair("uniform mat4 u[2000000000]; |", "|"), ""),
        ]
        for cause, sources, flags in refusals:
            with self.subTest(cause):
                self.assertIn(cause, self.program(sources, *flags.split(), expect=1).stderr)

    def test_long_sources_compile_or_are_refused_by_name(self) -> None:
        def fragment(body: str, head: str = "") -> Sources:
            return pair("|", f"{head}uniform float u; out float x; | {body}")

        self.program(fragment("if (x < u) x += 1.0;\n" * 3000), "--essl")
        self.program(fragment("x = u" + " + u" * 50000 + ";"), "--essl")
        doubling = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
        refusals = {
            "8192 branches": fragment("if (x < u) x += 1.0;\n" * 8193),
            "fewer that loop or nest": fragment("if (x < u) x = u; else\n" * 600 + ";"),
            "65536 operators": fragment("x = u" + " + u" * 65536 + ";"),
            "1000 nested brackets": fragment(f"x = {'(' * 1000}u{')' * 1000};"),
            "limit of glslang's parser": fragment("x = " * 20000 + "u;"),
            "macros expand to more than": fragment("M40", doubling),
            "nests macro calls": fragment(f"x = {'F(' * 300}u{')' * 300};", "#define F(a) a\n"),
        }
        for cause, sources in refusals.items():
            with self.subTest(cause):
                self.assertRegex(self.program(sources, expect=1).stderr, f"limit_exceeded: .*{cause}")
        self.assertEqual(self.lines("quarantine", "list"), [{"entries": []}])

    def test_bad_input_is_named(self) -> None:
        self.program(PROGRAM)
        broken = {**PROGRAM, "frag": "/* one\n two */\n#version 300 es\n\nvoid main() { \udce9 }"}
        self.assertRegex(self.program(broken, expect=1).stderr, r"shader\.frag: ERROR: 0:5: ")
        self.assertEqual(self.written(), {})
        self.assertIn("to tell its stage", self.program({"txt": VERTEX}, expect=2).stderr)
        self.assertIn("gl_MaxCats", self.program(PROGRAM, "--limit", "gl_MaxCats=9", expect=2).stderr)
        self.assertIn("UTF-16", self.program({"vert": "\udcff\udcfe#\0"}, expect=2).stderr)
        self.assertIn("absent.vert", self.shaderctl("program", "absent.vert", "--compile-only", expect=2).stderr)

    def test_ordinary_files_give_the_same_output(self) -> None:
        es = pair("// A comment\nin vec4 p; | gl_Position = p;", "out lowp vec4 c; | c = \\\nvec4(1);", "300 es")
        for sources in (PROGRAM, es):
            self.program(sources, "--essl")
            clean = self.written()
            for mark, ending, comment in (
                ("", "\r\n", ""),
                ("\ufeff", "\n", "é → 漢"),
                ("\ufeff", "\r\n", "\udce9\udcff"),
            ):
                changed = {
                    stage: mark + text.replace("A comment", comment).replace("\n", ending)
                    for stage, text in sources.items()
                }
                self.program(changed, "--essl")
                self.assertEqual(self.written(), clean)

    def test_a_hit_reaches_no_worker(self) -> None:
        self.program(PROGRAM, "--essl", "--save-case", "case.json")
        self.assertEqual(self.lines("status")[0]["queue"]["completed"], 4)
        self.stop_daemon()
        for level in ("disk", "memory"):
            self.assertEqual(self.lines("replay", "case.json")[0]["requests"][0]["cache"], level)
        self.program(PROGRAM, "--essl")
        self.assertEqual(self.lines("status")[0]["queue"]["completed"], 0)

    def test_only_the_worker_has_glslang(self) -> None:
        for program in ("bin/shaderd-worker", "bin/shaderd", "bin/shaderctl", "lib/libshaderd.so"):
            self.assertEqual(
                b"gl_MaxLights = " in Path(BUILD, program).read_bytes(), program.endswith("worker"), program
            )


if __name__ == "__main__":
    unittest.main()
