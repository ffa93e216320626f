"""What `random-shader --with` adds to its integer work. Every result is exact, so any driver gives the same bits.

In a form or a statement, {a} and {b} are integer expressions, {v} is a variable and {condition} is a condition.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Feature:
    scene: str = ""
    extensions: tuple[str, ...] = ()
    declarations: str = ""
    prologue: str = ""
    forms: tuple[str, ...] = ()
    statements: tuple[str, ...] = ()
    # Statements that every invocation must reach together.
    convergent: tuple[str, ...] = ()
    stages: tuple[str, ...] = ("compute", "pixel")


FLOATS = Feature(
    declarations="""\
// Eighths from -16 to 16, so that sums of products need no rounding.
float real(uint a) { return float(int(a) >> 24) * 0.125; }
uint whole(float x) { return uint(int(x * 64.0)); }""",
    forms=(
        "whole(real({a}) * real({b}) - real({v}))",
        "whole(fma(-abs(real({a})), real({b}), 0.5))",
        "whole(clamp(real({a}) * real({b}), 0.0, 1.0))",
        "whole(max(min(real({a}), real({b})), -real({v})) * 2.0)",
        "whole(floor(real({a})) + fract(real({b})) * sign(real({v})))",
        "whole(roundEven(real({a})) - ceil(real({b})) * trunc(real({v})))",
        "whole(ldexp(real({a}), int({b} & 7u) - 3))",
        "whole(mix(real({a}), real({b}), 0.25))",
        "whole(real({a}) < real({b}) ? real({v}) : step(0.5, real({v})))",
        "uint(sqrt(float({a} & 0xfffu) + 0.5))",
        "uint(exp2(float({a} & 15u)) + 0.5)",
        "uint(log2(float({a} & 0xfffu) + 1.5))",
        "packUnorm4x8(unpackUnorm4x8({a}).zxwy)",
        "uint(int(double(int({a}) >> 8) * double({b} >> 26)))",
    ),
)

F16 = Feature(
    extensions=("GL_EXT_shader_explicit_arithmetic_types_float16",),
    declarations="""\
// Halves from -4 to 4.
f16vec2 pair(uint a) { return f16vec2(ivec2(int(a) >> 28, int(a << 16) >> 28)) * 0.5hf; }
uint joined(f16vec2 x) { ivec2 n = ivec2(x * 4.0hf); return uint(n.x + 1021 * n.y); }""",
    forms=(
        "joined(pair({a}) * pair({b}).yx + pair({v}))",
        "joined(max(pair({a}), -pair({b})) - abs(pair({v})).xx)",
        "joined(clamp(pair({a}) * pair({b}), 0.0hf, 1.0hf))",
        "joined(f16vec2(dot(pair({a}), pair({b})), floor(pair({v}).y)))",
        "joined(mix(pair({a}), pair({b}), lessThan(pair({v}), f16vec2(1.0))))",
        "joined(f16vec2(unpackHalf2x16(packHalf2x16(vec2(pair({a}))))))",
    ),
)

SHARED = Feature(
    declarations="shared uint own[4][128];",
    prologue="for (uint i = 0u; i < 4u; ++i) own[i][id] = v0 + i;",
    statements=("own[{a} & 3u][id] = {b};", "{v} += own[{a} & 3u][id];", "{v} ^= atomicAdd(own[{a} & 3u][id], {b});"),
    stages=("compute",),
)

BARRIERS = Feature(
    declarations="shared uint passed[128];",
    convergent=(
        "passed[id] = {a}; barrier(); {v} += passed[{b} & 127u]; barrier();",
        "if (id == (u0 & 127u)) passed[0] = {a}; barrier(); {v} ^= passed[0]; barrier();",
        "passed[id] = 0u; barrier(); if ({condition}) atomicAdd(passed[{a} & 7u], {b}); barrier(); "
        "{v} -= passed[id & 7u]; barrier();",
    ),
    stages=("compute",),
)

ATOMICS = Feature(
    scene="storage(0, 3, uints(32 + 128), check=0)",
    declarations="layout(set = 0, binding = 3) buffer Totals { uint totals[4][8]; uint kept[128]; };",
    # Each row of totals takes one operation, whose order does not matter. A result is used only from a lane's own word.
    statements=(
        "atomicAdd(totals[0][{a} & 7u], {b});",
        "atomicMax(totals[1][{a} & 7u], {b});",
        "atomicXor(totals[2][u0 & 7u], {a});",
        "atomicAnd(totals[3][{a} & 7u], ~(1u << ({b} & 31u)));",
        "{v} += atomicMin(kept[id], {a});",
        "{v} ^= atomicExchange(kept[id], {a});",
        "{v} -= atomicCompSwap(kept[id], {v}, {a});",
    ),
    stages=("compute",),
)


def wave_function(name: str, guest: str, start: str, step: str) -> str:
    """The reference's subgroups are narrower than a wave, so it folds `step` over each lane `i` that takes part."""
    return f"""\
uint {name}(bool takes_part, uint x) {{
  uint id = gl_LocalInvocationIndex, r = 0u;
#ifdef REFERENCE
  lanes[id] = uvec2(takes_part, x);
  barrier();
  r = {start};
  for (uint i = (id | (WAVE - 1u)) + 1u; i-- > (id & ~(WAVE - 1u));)
    if (lanes[i].x != 0u) {{ uint y = lanes[i].y; r = {step}; }}
  barrier();
#else
  if (takes_part) r = {guest};
#endif
  return takes_part ? r : 0u;
}}"""


WAVE_FUNCTIONS = {
    "waveAdd": ("subgroupAdd(x)", "0u", "r + y"),
    "waveMin": ("subgroupMin(x)", "~0u", "min(r, y)"),
    "waveScan": ("subgroupExclusiveAdd(x)", "0u", "i < id ? r + y : r"),
    "waveXorScan": ("subgroupInclusiveXor(x)", "0u", "i <= id ? r ^ y : r"),
    "waveFirst": ("subgroupBroadcastFirst(x)", "0u", "y"),
    "waveCount": ("subgroupBallotBitCount(subgroupBallot((x & 1u) != 0u))", "0u", "r + (y & 1u)"),
    "waveAny": ("uint(subgroupAny((x & 31u) == 0u))", "0u", "r | uint((y & 31u) == 0u)"),
    "waveCluster": ("subgroupClusteredMax(x, 8)", "0u", "i / 8u == id / 8u ? max(r, y) : r"),
}

SUBGROUPS = Feature(
    extensions=tuple(f"GL_KHR_shader_subgroup_{name}" for name in ("arithmetic", "ballot", "clustered", "vote")),
    declarations="\n".join(
        ["shared uvec2 lanes[128];", *(wave_function(name, *parts) for name, parts in WAVE_FUNCTIONS.items())]
    ),
    convergent=tuple(f"{{v}} += {name}({part}, {{a}});" for name in WAVE_FUNCTIONS for part in ("true", "{condition}")),
    stages=("compute",),
)

IMAGES = Feature(
    scene="""\
image(0, 4, "R8G8B8A8_UINT", (8, 8), levels=3, sampler=Sampler())
image(0, 5, "R8G8B8A8_UNORM", (8, 8, 4), type="2d_array", sampler=Sampler(wrap="mirror"))
image(0, 6, "R32_UINT", (16, 8), writable=True, check=0)""",
    declarations="""\
layout(set = 0, binding = 4) uniform usampler2D words;
layout(set = 0, binding = 5) uniform sampler2DArray colours;
layout(set = 0, binding = 6, r32ui) uniform coherent uimage2D canvas;
uint folded(uvec4 texel) { return texel.x + 3u * texel.y + 1021u * texel.z + (texel.w << 20); }
// A quarter of a texel from any edge or centre.
vec2 place(uint a) { return (vec2(a & 15u, a >> 28) - 3.75) / 8.0; }""",
    prologue="ivec2 own_texel = ivec2(id & 15u, id >> 4);",
    forms=(
        "folded(texelFetch(words, ivec2({a} & 1u, {b} & 1u), int({v} % 3u)))",
        "folded(textureLod(words, place({a}), float({b} & 3u)))",
        "packUnorm4x8(textureLodOffset(colours, vec3(place({a}), {b} & 7u), 0.0, ivec2(-2, 1)))",
        "packUnorm4x8(textureGather(colours, vec3(place({a}), {b} & 3u), 1))",
        "uint(textureSize(words, int({a} & 1u)).x)",
    ),
    statements=("imageStore(canvas, own_texel, uvec4({a}));", "imageAtomicAdd(canvas, own_texel, {a});"),
)

DERIVATIVES = Feature(
    convergent=(
        "{v} += uint(int(dFdxFine(float({a} & 0xffffu))));",
        "{v} ^= uint(int(dFdyFine(float({a} >> 16))));",
        "{v} -= uint(fwidthFine(float({a} & 0xffu)));",
    ),
    stages=("pixel",),
)

FEATURES = {
    "floats": FLOATS,
    "f16": F16,
    "shared": SHARED,
    "barriers": BARRIERS,
    "atomics": ATOMICS,
    "subgroups": SUBGROUPS,
    "images": IMAGES,
    "derivatives": DERIVATIVES,
}
