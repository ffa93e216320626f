#pragma once

#include <optional>

#include "execution/snippet.h"

namespace shaderd::test {

// The start of a vertex shader as games have it. It leaves EXEC on for the vertices, and overwrites s0 and
// s1.
inline const std::string kNggPrologue = R"(
    s_bfe_u32 s0, s2, 0x9000c
    s_bfe_u32 s1, s2, 0x90016
    s_lshl_b32 s1, s1, 12
    s_or_b32 m0, s1, s0
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    s_bfe_u32 s0, s3, 0x80008
    s_sub_u32 s0, 64, s0
    s_lshr_b64 exec, -1, s0
    exp prim v0, off, off, off done
    s_and_b32 s0, s3, 0xff
    s_sub_u32 s0, 64, s0
    s_lshr_b64 exec, -1, s0
)";

// For vertices 0 to 2, the corners of a front-facing triangle that covers the viewport: the position (x, y,
// 0, 1) in v[20:23], and in v[24:25] coordinates that run from 0 to 1 across and down. It exports nothing.
inline const std::string kCoveringTriangle = R"(
    v_and_b32 v24, 2, v5
    v_and_b32 v25, 1, v5
    v_lshlrev_b32 v25, 1, v25
    v_cvt_f32_u32 v24, v24
    v_cvt_f32_u32 v25, v25
    v_fma_f32 v20, v24, 2.0, -1.0
    v_fma_f32 v21, v25, 2.0, -1.0
    v_mov_b32 v22, 0
    v_mov_b32 v23, 1.0
)";

// A draw with shaders in assembly. Write the half that the test is about, and leave the other:
//
//   Drawing drawing;
//   drawing.pixel.source = "v_mov_b32 v2, 0.5\n exp mrt0 v2, v2, v2, v2 done vm";
//   const uint64_t colours = drawing.target();
//   CHECK(drawing.run().floats(colours) == std::vector(4 * 4 * 4, 0.5F));
//
// Each snippet's `shader` holds its stage's state, and its input() and output() work as in a dispatch.
struct Drawing {
  explicit Drawing(uint32_t wave_size = 64, uint32_t width = 4, uint32_t height = 4, uint32_t layers = 1);

  // Each adds a target, and returns its address. An empty format skips a location.
  uint64_t target(const std::string& format = "R32G32B32A32_SFLOAT");
  uint64_t depth();    // D32_SFLOAT
  uint64_t stencil();  // S8_UINT
  // Makes the draw an indexed one, of all of these.
  void indices(std::span<const uint32_t> values, uint32_t bytes = 2);

  Outcome run(const RunOptions& options = {}) const;
  void to_case(v1::Case& out) const;

  // User data starts at s8. At first: the covering triangle, with (its coordinates, 0, 1) as parameter 0.
  // With a `domain`, set its stage to Stage::Hull.
  Snippet vertex;
  std::optional<Snippet> domain;
  // At first: I and J at the centre are in v0 and v1, and it exports attribute 0 as four 32-bit values.
  Snippet pixel;
  bool has_pixel_shader = true;
  uint32_t vertex_count = 3;
  uint32_t instance_count = 1;
  // More of case.proto's Draw in text form, such as "topology: POINT_LIST depth { clear: 1 compare_op: 1 }".
  std::string state;

 private:
  uint64_t add_target(const std::string& field, const std::string& format);

  uint32_t width_;
  uint32_t height_;
  uint32_t layers_;
  std::vector<std::string> parts_;  // of the Draw, as text
};

// A snippet for Drawing::domain.
Snippet domain_snippet(std::string source, uint32_t wave_size = 64);

}  // namespace shaderd::test
