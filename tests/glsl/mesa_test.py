"""shaderd gives Mesa's verdicts, and ESSL that draws on Mesa what the source does."""

import unittest

import mesa
import rendering
from llvmpipe import Sources
from programs import LANGUAGE, LOWERED, Program, enable
from site_test_case import SiteTestCase

GL_RGBA8, GL_R16F = 0x8058, 0x822D


class MesaTest(SiteTestCase):
    def program(self, sources: Sources, *flags: str, expect: int = 0) -> str:
        for stage, text in sources.items():
            (self.site / f"p.{stage}").write_bytes(text)
        files = [f"p.{stage}" for stage in sources]
        return self.shaderctl("program", *files, "-o", "out", *flags, expect=expect).stderr

    def translate(self, sources: Sources, version: int, extensions: str, *flags: str) -> mesa.Translation:
        self.program(sources, "--essl", f"--essl-version={version}", f"--essl-extensions={extensions}", *flags)
        return mesa.read_translation(self.site / "out")

    def check_image(self, program: Program, *translations: mesa.Translation) -> None:
        original = rendering.draw(program.sources(), translations[0][1], False, program.clip_distances)
        self.assertFalse(rendering.is_plain(original))
        for essl, reflection in translations:
            image = rendering.draw(essl, reflection, True, program.clip_distances)
            self.assertTrue(rendering.is_same(original, image), b"".join(essl.values()).decode())

    def test_the_essl_draws_what_the_source_does(self) -> None:
        for name, program in (LANGUAGE | LOWERED).items():
            with self.subTest(name):
                self.check_image(
                    program,
                    self.translate(program.sources(), 320, "all"),
                    self.translate(program.sources(), program.least_essl, "none", "--optimise"),
                )

    def test_an_image_takes_the_callers_format(self) -> None:
        program = Program(
            "420",
            """writeonly uniform image2D canvas; out vec4 c;
            @ imageStore(canvas, ivec2(gl_FragCoord.xy), c = at.xyxy);""",
        )
        for flags, name in {(): b"rgba32f", (f"--essl-image-format=canvas={GL_RGBA8}",): b"rgba8"}.items():
            translation = self.translate(program.sources(), 310, "none", *flags)
            self.assertIn(name + b") uniform writeonly", translation[0]["frag"])
        self.check_image(program, translation)
        narrow = ("--essl", f"--essl-image-format=canvas={GL_R16F}", "--essl-extensions=none")
        self.assertIn("without GL_NV_image_formats", self.program(program.sources(), *narrow, expect=1))

    def test_gl_layer_follows_the_target(self) -> None:
        program = Program(
            "430",
            "out vec4 c; @ c = vec4(at, gl_Layer + 0.5, 1);",
            enable("AMD_vertex_shader_layer") + "@ gl_Layer = 0;",
        )
        single_layer = self.translate(program.sources(), 300, "none")
        self.assertNotIn("geom", single_layer[0])
        self.check_image(program, single_layer, self.translate(program.sources(), 310, "GL_EXT_geometry_shader"))
        lines, _ = self.translate(program.sources(), 320, "none", "--essl-primitive-vertices=2")
        self.assertIn(b"layout(lines) in;", lines["geom"])
        self.assertEqual(mesa.refusal(lines), "")

    def test_lowered_varyings_are_captured_as_written(self) -> None:
        sources = Program(
            "430",
            "noperspective in vec2 linear[2]; in B { float plain; }; out vec4 c; @ c = vec4(linear[1], plain, 1);",
            enable("AMD_vertex_shader_layer")
            + """noperspective out vec2 linear[2]; out B { float plain; };
            @ linear = vec2[](corner.xy, corner.wx); plain = 7; gl_Position *= 2; gl_Layer = 0;""",
        ).sources()
        for target in (300, "none"), (320, "none"), (320, "all"):
            with self.subTest(target):
                essl, reflection = self.translate(sources, *target, "--feedback=plain,linear,gl_Position")
                original = rendering.capture(sources, reflection, translated=False)
                self.assertEqual(memoryview(original).cast("f")[:9].tolist(), [7, -1, -1, 1, -1, -2, -2, 0, 2])
                self.assertEqual(rendering.capture(essl, reflection, translated=True), original)

    def test_a_second_colour_by_extension(self) -> None:
        outputs = "layout(location = 0, index = 0) out vec4 a; layout(location = 0, index = 1) out vec4 b;"
        extensions = enable("ARB_explicit_attrib_location", "ARB_blend_func_extended")
        essl, reflection = self.translate(
            Program("130", f"{extensions}{outputs} @ a = b = at.xyxy;").sources(), 300, "all"
        )
        self.assertEqual([output["index"] for output in reflection["outputs"]], [0, 1])
        self.assertEqual(mesa.refusal(essl), "")

    def test_what_mesa_refuses_is_refused_at_its_line(self) -> None:
        refusals = [
            ("0:5: 'texture'", "120", enable("ARB_draw_instanced") + "\\\n\nvec4 v = texture(gl_InstanceID);"),
            ("0:4: 'floatBitsToInt'", "140", "mat2 m = \\\ninverse(mat2(1)) * \\\nfloatBitsToInt(1.0);"),
            ("0:3: 'gl_Color'", "330", enable("ARB_gpu_shader5") + "vec4 v = gl_Color;"),
            ("0:2: 'bitCount'", "150", "int n = bitCount(1);"),
            ("7:21: 'x'", "120", enable("ARB_gpu_shader5") + "#line 20 7\nint n = x;"),
            ("7:20: 'x'", "330", "#line 20 7\nint n = x;"),
            ("0:4: 'x'", "330", "#define F(a) a\nconst mat2 m = transpose(mat2(1)); int n = F(\nx);"),
            ("0:3: '='", "330", "uniform mat2 u;\nconst mat2 m = transpose(u);"),
            ("0:2: 'sqrt'", "110", "const float k = sqrt(3.0);"),
            ("0:3: 'A'", "330", "#define A 1\n#define A 2\n"),
            ("0:2: '#error' : not here", "330", "#error not here\n"),
            ("0:2: 'if'", "330", "#if 1\n"),
            ("0:2: '1.0'", "330", "#if 1.0\n#endif\n"),
            ("0:2: '##'", "300 es", "#define J(a) a##1\n"),
            ("0:2: '#extension'", "330", enable("ARB_absent")),
            ("0:3: 'GL_ARB_gpu_shader5'", "330", "int n;\n" + enable("ARB_gpu_shader5")),
        ]
        for cause, version, text in refusals:
            with self.subTest(cause):
                sources = {"frag": f"#version {version}\n{text}\nvoid main() {{}}".encode()}
                self.assertNotEqual(mesa.refusal(sources), "")
                self.assertIn(f"ERROR: {cause}", self.program(sources, expect=1))

    def test_links_that_mesa_refuses(self) -> None:
        refusals = {
            "Cannot use both": Program("130", "@ gl_FragColor = gl_FragData[1] = at.xyxy;"),
            "only use one of": Program("150 compatibility", "@", "@ gl_ClipVertex = corner; gl_ClipDistance[0] = 1.0;"),
        }
        for cause, program in refusals.items():
            with self.subTest(cause):
                self.assertNotEqual(mesa.refusal(program.sources()), "")
                self.assertIn(cause, self.program(program.sources(), expect=1))


if __name__ == "__main__":
    unittest.main()
