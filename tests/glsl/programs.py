"""Programs as people write them. Each draws something that shows whether it was understood."""

from dataclasses import dataclass, field

from llvmpipe import Sources


@dataclass
class Program:
    """A stage is its declarations, a "@", and the body of main."""

    version: str
    frag: str
    vert: str = "@"
    others: dict[str, str] = field(default_factory=dict)
    least_essl: int = 300
    clip_distances: int = 0

    def sources(self) -> Sources:
        """Every vertex shader has `corner`, and passes it on. Every fragment shader has `at`, from 0 to 1."""
        old = self.version in ("100", "110", "120")
        head, body = self.vert.split("@")
        vert = f"{head} {'attribute' if old else 'in'} vec4 corner; @ gl_Position = corner; {body}"
        frag = self.frag.replace(
            "@", "@ highp vec2 at = gl_FragCoord.xy / 32.0;".replace("highp", "" if old else "highp")
        )
        stages = {"vert": vert, **self.others, "frag": frag}
        return {
            stage: f"#version {self.version}\n{text.replace('@', 'void main() {')}\n}}\n".encode()
            for stage, text in stages.items()
        }


def enable(*extensions: str) -> str:
    return "".join(f"#extension GL_{name} : require\n" for name in extensions)


LANGUAGE = {
    "continued lines": Program(
        "120",
        "/* /\\\n */ // one \\\n two\n#define WARM(c) \\\r\n vec4(c, 0.5, 1.0)\n @ gl_Frag\\\nColor = WARM(at);",
    ),
    "macros": Program(
        "110",
        """#define JOIN(a, b) a##b
        #define TWICE(f, x) f(f(x))
        #define HALF(x) (0.5f * x)
        #define gain gain.yx
        #define HAS_JOIN defined(JOIN)
        #if HAS_JOIN && __VERSION__ == 110 && (1 << 4 | 010) - 2 * 3 == 0x12 && __LINE__ == 7 && GL_ARB_draw_buffers
        #undef gain
        uniform vec2 gain, gain_1;
        #define gain gain.yx
        #elif not even an expression
        #error it's not reached
        #endif
        @ gl_FragColor = vec4(TWICE(HALF,
            at), JOIN(gain_, 1) * JOIN(, gain));""",
    ),
    "stray semicolons": Program(
        "330", "; struct S { float x; } ;; out vec4 c; float f(S s) { return s.x; }; @ c = vec4(f(S(at.x)));"
    ),
    "inverse in 1.40": Program("140", "uniform mat2 m; out vec4 c; @ c = vec4(inverse(m) * at, 0, 1);"),
    "rectangles by default": Program("110", "uniform sampler2DRect r; @ gl_FragColor = texture2DRect(r, 8.0 * at);"),
    "rectangles in 1.30": Program("130", "uniform sampler2DRect r; out vec4 c; @ c = texture(r, 8.0 * at);"),
    "old lookups in the core profile": Program(
        "330 core",
        "uniform sampler2D map; uniform sampler2DShadow depth; @ gl_FragColor = texture2D(map, at) * shadow2D(depth, at.xyx);",
    ),
    "later words are the source's own": Program(
        "120",
        enable("ARB_gpu_shader5")
        + """uniform float buffer, smooth, filter; uniform sampler2D texture; varying float patch;
        float inverse(float x) { return 1.0 - x; }
        @ gl_FragColor = texture2D(texture, at) * vec4(inverse(buffer), smooth, fma(filter, patch, 0.5), 1);""",
        "varying float patch; @ patch = corner.x;",
        least_essl=320,
    ),
    "matrices in constants": Program(
        "330",
        """const mat3x2 a = mat3x2(0.1, 0.2, 0.3, 0.4, 0.5, 0.7);
        const mat2 b = a * transpose(a), undo = inverse(matrixCompMult(b, mat2(4, 1, 2, 3)));
        const mat4 big = inverse(mat4(2, 1, 0, 1, 0, 3, 1, 0, 1, 0, 2, 1, 0, 1, 0, 4));
        uniform float sized[int(determinant(mat3(2, 1, 0, 0, 2, 0, 0, 5, 1)))];
        out vec4 c;
        @ const vec2 bent = tanh(asinh(vec2(0.3, 0.6)));
        c = 0.3 + big * vec4(undo * at, bent * sized[3]) * float(sized.length()) / 8.0;""",
    ),
    "bits in constants": Program(
        "430",
        """const uint halves = packHalf2x16(vec2(0.3337, -6e-6));
        const vec4 bytes = unpackSnorm4x8(packSnorm4x8(vec4(-0.4, 0.2, -2, 0.9)));
        const ivec4 bits = ivec4(bitCount(halves), findMSB(-9), bitfieldExtract(0x70, 4, 3), findLSB(bitfieldReverse(6)));
        const vec2 back = unpackHalf2x16(halves) * vec2(1, ldexp(-1.0, 16));
        const float third = uintBitsToFloat(bitfieldInsert(floatBitsToUint(0.25), 0x2aau, 12, 11));
        out vec4 c;
        @ c = at.x < 0.3 ? 0.5 + bytes / 2 : at.x < 0.6 ? (bits + 2) / 32.0 : vec4(back, third, at.y);""",
    ),
    "draw_instanced": Program(
        "120",
        enable("ARB_draw_buffers") + "varying float n; @ gl_FragData[0] = gl_FragData[1] = vec4(at, n, 1);",
        enable("ARB_draw_instanced") + "varying float n; @ n = float(gl_InstanceIDARB); gl_Position.x += n;",
    ),
    "bit functions by extension": Program(
        "130",
        enable("ARB_gpu_shader5", "ARB_shader_bit_encoding", "ARB_shading_language_packing")
        + "out vec4 c; @ c = unpackUnorm4x8(floatBitsToUint(at.x) >> 16) + float(bitCount(int(at.y * 32))) / 8;",
        least_essl=310,
    ),
    "gpu_shader4": Program(
        "120",
        enable("EXT_gpu_shader4")
        + """uniform sampler2DArray texture; uniform sampler2DArrayShadow depth; flat varying unsigned int n;
        varying out vec4 c;
        @ c = texture2DArray(texture, vec3(at, n & 3u)) * shadow2DArray(depth, vec4(at, 1, 0.5))
            + texelFetch2DArray(texture, ivec3(at * textureSize2DArray(texture, 0).xy, 0), 0) / 4;""",
        enable("EXT_gpu_shader4") + "flat varying unsigned int n; @ n = 6u;",
    ),
    "gl_PerVertex redeclared": Program(
        "150", "out vec4 c; @ c = at.xyxy;", "out gl_PerVertex { vec4 gl_Position; }; @ gl_Position.x /= 2;"
    ),
    "gl_FragColor beside an unused output": Program("130", "out vec4 unused; @ gl_FragColor = at.xyxy; return;"),
    "user clip planes": Program(
        "120", "@ gl_FragColor = at.xyxy;", "@ gl_ClipVertex = corner * vec4(2.3, 1.7, 1, 1);", clip_distances=8
    ),
}

LOWERED = {
    "a function named like a built-in": Program(
        "330",
        """out vec4 c; vec2 average(vec2 a) { return a.yx; } float mix(float a) { return a * a; }
        @ c = vec4(average(at), mix(at.x), 1);""",
    ),
    "outputs indexed by a variable": Program(
        "330", "out vec4 layers[3]; @ for (int n = 0; n < 3; ++n) layers[n] = vec4(at, float(n) / 2, 1);"
    ),
    "arrays in interfaces": Program(
        "330",
        """struct S { float w[2]; vec2 v; }; in S s[2]; in B { flat int n; S s; } b[2]; out vec4 c;
        @ c = vec4(s[b[1].n].w[1], s[0].v.y, b[1].s.v.x, b[0].s.w[0]);""",
        """in vec2 ends[2]; in mat2 turns[2]; struct S { float w[2]; vec2 v; }; out S s[2];
        out B { flat int n; S s; } b[2];
        @ for (int n = 0; n < 2; ++n) {
          s[n] = S(float[](ends[n].x, ends[n].y), turns[n] * ends[1 - n] / 3); b[n].n = n; b[n].s = s[n];
        }""",
    ),
    "arrays of arrays through a geometry shader": Program(
        "430",
        "noperspective in vec2 h[2][2]; out vec4 c; @ c = vec4(h[1][0], h[0][1]);",
        "out vec2 g[2][2]; @ g[0][1] = corner.xy; g[1][0] = -corner.yx; gl_Position *= corner.x + 2;",
        {
            "geom": """layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
            in vec2 g[][2][2]; noperspective out vec2 h[2][2];
            @ for (int n = 0; n < 3; ++n) { h = g[n]; gl_Position = gl_in[n].gl_Position; EmitVertex(); }"""
        },
        least_essl=320,
    ),
    "1D textures": Program(
        "330",
        """uniform sampler1D ramp; uniform sampler1DArray ramps; out vec4 c;
        @ c = (textureOffset(ramp, at.x, 1) + textureGradOffset(ramps, vec2(at.y, 1), 0.1, 0.1, -2)
            + texelFetchOffset(ramp, int(at.y * 4), 0, 3)) / 3 * textureSize(ramps, 0).y / textureSize(ramp, 0);""",
    ),
    "images read and written": Program(
        "430",
        """layout(rgba8) uniform image2D canvas[2]; layout(rgba8) readonly uniform image1DArray rows; out vec4 c;
        @ ivec2 texel = ivec2(gl_FragCoord.xy) - ivec2(8);
        c = imageLoad(rows, texel) / imageSize(rows).y;
        imageStore(canvas[1], texel, at.xyxy);
        c += imageLoad(canvas[1], texel) - imageLoad(canvas[0], texel) / 4;""",
        least_essl=310,
    ),
    "doubles": Program(
        "400",
        """uniform float before; uniform dvec3 shift; uniform double gains[2]; uniform dmat2x3 turn; uniform int n;
        struct S { double d; vec2 v; };
        layout(std140, row_major) uniform B { float f; dmat3x2 m; S s[3]; } b;
        flat in dvec4 wide; out vec4 c;
        double f(double x) { return x * 0.75lf; } float f(float x) { return -x; }
        @ S s = b.s[n];
        c = vec4(turn * dvec2(at) * gains[n - 1] + shift * before / 4, f(s.d) + f(s.v.y) / 4);
        if (at.x > 0.5) c = vec4(b.m[n] * at.y, b.m[1][n - 1], wide.w * packDouble2x32(uvec2(0, 0x3fe80000)));""",
        "flat out dvec4 wide; @ wide = dvec4(0.5);",
    ),
    "doubles and offsets in storage": Program(
        "440",
        """layout(std430, binding = 1) buffer Data { layout(offset = 32) uint count; dvec2 pairs[9]; float rest[]; };
        out vec4 c;
        @ c = vec4(0, 0, rest.length() / 128.0, at.y);
        int n = int(gl_FragCoord.x);
        if (n < 9 && int(gl_FragCoord.y) == n) {
          pairs[n] = dvec2(at) + 0.25; atomicOr(count, 0u); c.xy = vec2(pairs[n].yx);
        }""",
        least_essl=310,
    ),
    "noperspective": Program(
        "330",
        "noperspective in vec2 a; in B { noperspective float b; float p; }; out vec4 c; @ c = vec4(a, b, p);",
        """noperspective out vec2 a; out B { noperspective float b; float p; };
        @ a = corner.xy; b = p = -corner.x; gl_Position *= corner.x * 2 + 3;""",
    ),
    "clip distances": Program(
        "330",
        "in float gl_ClipDistance[5]; out vec4 c; @ c = vec4(at, gl_ClipDistance[4], 1);",
        """out float gl_ClipDistance[5];
        @ for (int n = 0; n < 4; ++n) gl_ClipDistance[n] = 0.5 - corner.y * float(n) / 4;
        gl_ClipDistance[4] = corner.x + 0.5;""",
        clip_distances=5,
    ),
    "built-ins through tessellation and geometry": Program(
        "400",
        "out vec4 c; @ c = at.xyxy; c[int(at.x * 4)] = 1;",
        "@ gl_PointSize = 2;",
        {
            "tesc": """layout(vertices = 3) out;
            @ gl_out[gl_InvocationID].gl_Position = gl_in[gl_PatchVerticesIn - 1 - gl_InvocationID].gl_Position;
            gl_TessLevelInner = float[](1, 1); gl_TessLevelOuter = float[](1, 1, 1, 1);""",
            "tese": """layout(triangles) in;
            @ gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
            gl_PointSize = 3;""",
            "geom": """layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
            @ for (int n = 0; n < 3; ++n) {
              gl_Position = gl_in[n].gl_Position; gl_PointSize = 4; gl_ClipDistance[0] = gl_Position.x; EmitVertex();
            }""",
        },
        least_essl=320,
        clip_distances=1,
    ),
    "clip distances through a geometry shader": Program(
        "330",
        "out vec4 c; @ c = at.xyxy;",
        """out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[2]; };
        @ gl_ClipDistance[0] = corner.x; gl_ClipDistance[1] = corner.y + 0.5;""",
        {
            "geom": """layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
            in gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[2]; } gl_in[];
            out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[2]; };
            @ for (int n = 0; n < 3; ++n) {
              for (int d = 0; d < 2; ++d) gl_ClipDistance[d] = gl_in[n].gl_ClipDistance[d];
              gl_Position = gl_in[n].gl_Position;
              EmitVertex();
            }"""
        },
        least_essl=320,
        clip_distances=2,
    ),
    "cull distances": Program(
        "450", "out vec4 c; @ c = at.xyxy;", "@ gl_CullDistance[0] = corner.x + corner.y - 0.5; gl_Position.x *= 0.9;"
    ),
    "gl_Layer in a vertex shader": Program(
        "430",
        "in vec2 place; in B { flat int n; }; out vec4 c; @ c = vec4(place, gl_Layer, n / 4.0);",
        enable("ARB_shader_viewport_layer_array")
        + """out vec2 place; out B { flat int n; };
        @ place = corner.xy; gl_Layer = gl_InstanceID; n = 3; gl_ClipDistance[0] = corner.y + 0.5;""",
        least_essl=320,
        clip_distances=1,
    ),
}
