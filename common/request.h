#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "common/chip.h"
#include "common/draw_inputs.h"
#include "common/geometry_state.h"
#include "common/pixel_state.h"
#include "common/stage.h"
#include "common/target.h"
#include "common/tessellation_state.h"
#include "common/vertex_state.h"

// A request without Protobuf. request.proto says what each field means, and each member has its field's name.
namespace shaderd {

struct ComputeState {
  std::array<uint32_t, 3> group_size{1, 1, 1};
  std::array<bool, 3> group_id_enabled{};
  bool group_size_enabled = false;
  uint32_t lds_bytes = 0;
  bool partial_groups = false;

  uint32_t threads() const { return group_size[0] * group_size[1] * group_size[2]; }
};

// All that a plan depends on, guards aside.
struct ShaderInfo {
  std::span<const uint32_t> code;
  std::span<const uint32_t> back_code;  // empty unless the program is linked
  Chip chip = Chip::Gfx1013;
  uint32_t wave_size = 64;
  uint32_t float_mode = 0xc0;
  bool dx10_clamp = true;
  bool ieee_mode = false;
  bool fp16_overflow = false;
  uint32_t first_shared_vgpr = 0;
  uint32_t scratch_bytes = 0;
  uint32_t user_data_base = 0;
  uint32_t user_data_count = 0;
  Stage stage = Stage::Compute;
  ComputeState compute;
  VertexState vertex;
  PixelState pixel;
  std::optional<GeometryState> geometry;
  HullState hull;
  Tessellator tessellator;
  bool keep_constant_loads = false;
  bool debug_info = false;

  uint32_t waves_in_group() const { return (compute.threads() + wave_size - 1) / wave_size; }
  std::span<const uint32_t> code_of(Half half) const { return half == Half::Front ? code : back_code; }
};

struct BindingLayout {
  uint32_t set = 0;
  uint32_t first_binding = 0;
  uint32_t push_offset = 0;
  uint32_t push_size = 128;
};

// All that a variant depends on besides its plan and specialisation.
struct HostInfo {
  Target target;
  BindingLayout layout;
  bool fast_math = false;
  bool force_full_wave = false;
  uint32_t loop_limit = 0;
  std::optional<Linkage> next_stage_reads;
};

}  // namespace shaderd
