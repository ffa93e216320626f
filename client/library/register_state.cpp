// A program's state at entry, from the registers that decide it.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "common/error.h"
#include "library/register_file.h"

namespace shaderd::library {
namespace {

using namespace hardware;

constexpr uint32_t kLdsGranule = 512;
constexpr uint32_t kMergedUserDataBase = 8;

// Values of VGT_PRIMITIVE_TYPE.
enum : uint32_t {
  kPointList = 1,
  kLineList = 2,
  kLineStrip = 3,
  kRectangleList = 7,
  kLineListWithAdjacency = 10,
  kLineStripWithAdjacency = 11,
  kLegacyRectangleList = 17,
};

uint32_t flag_if(bool condition, uint32_t flag) { return condition ? flag : 0; }

bool has_own_output_primitive(const RegisterFile& file) { return file[kGsEn] || file[kGsFastLaunch]; }

bool takes_rectangles(const RegisterFile& file) {
  return file[kVgtPrimitiveType] == kRectangleList || file[kVgtPrimitiveType] == kLegacyRectangleList;
}

bool draws_rectangles(const RegisterFile& file) {
  return has_own_output_primitive(file) ? file[kVgtGsOutPrimType.bits(5, 0)] >= SHADERD_OUTPUT_TRIANGLES
                                        : takes_rectangles(file);
}

// What reaches the rasteriser.
uint32_t primitive_of(const RegisterFile& file) {
  if (has_own_output_primitive(file) || file[kHsEn]) {
    const uint32_t kind =
        file[has_own_output_primitive(file) ? kVgtGsOutPrimType.bits(5, 0) : kVgtTfParam.bits(7, 5)];
    return kind == 0   ? SHADERD_PRIMITIVE_POINTS
           : kind == 1 ? SHADERD_PRIMITIVE_LINES
                       : SHADERD_PRIMITIVE_TRIANGLES;
  }
  switch (file[kVgtPrimitiveType]) {
  case kPointList: return SHADERD_PRIMITIVE_POINTS;
  case kLineList:
  case kLineStrip:
  case kLineListWithAdjacency:
  case kLineStripWithAdjacency: return SHADERD_PRIMITIVE_LINES;
  default: return SHADERD_PRIMITIVE_TRIANGLES;
  }
}

shaderd_compute_state compute_state(const RegisterFile& file, const Program& program) {
  shaderd_compute_state state{
      .struct_size = sizeof state,
      // The three group ids and the size word are in the flags' order.
      .flags = file[program.rsrc2.bits(10, 7)] |
               flag_if(file[kComputeDispatchInitiator.bit(5)], SHADERD_COMPUTE_PARTIAL_GROUPS),
      .lds_bytes = file[program.rsrc2.bits(23, 15)] * kLdsGranule};
  for (uint32_t axis = 0; axis < 3; ++axis)
    state.group_size[axis] = file[(kComputeNumThreadX + axis).bits(15, 0)];
  return state;
}

// Of CB_COLOR_INFO.FORMAT.
uint32_t channel_count(uint32_t format) {
  constexpr uint32_t kOne = 1 << 1 | 1 << 2 | 1 << 4;
  constexpr uint32_t kTwo = 1 << 3 | 1 << 5 | 1 << 11 | 1 << 20 | 1 << 21 | 1 << 22;
  constexpr uint32_t kThree = 1 << 6 | 1 << 7 | 1 << 16 | 1 << 24;
  return kOne >> format & 1 ? 1 : kTwo >> format & 1 ? 2 : kThree >> format & 1 ? 3 : 4;
}

// The attachment's red is taken to be the first channel in memory, and so on.
shaderd_color_target color_target(const RegisterFile& file, uint32_t location) {
  // By the number of channels, then by COMP_SWAP.
  constexpr uint8_t kChannels[4][4][4]{{{0, 1, 2, 3}, {1, 1, 2, 3}, {2, 1, 2, 3}, {3, 1, 2, 3}},
                                       {{0, 1, 2, 3}, {0, 3, 2, 3}, {1, 0, 2, 3}, {3, 0, 2, 3}},
                                       {{0, 1, 2, 3}, {0, 1, 3, 3}, {2, 1, 0, 3}, {3, 1, 0, 3}},
                                       {{0, 1, 2, 3}, {2, 1, 0, 3}, {3, 2, 1, 0}, {3, 0, 1, 2}}};
  constexpr uint32_t kUint = 4;
  constexpr uint32_t kSint = 5;
  const Field info = kCbColor0Info + location * kCbColorStride;
  const uint32_t format = file[info.bits(6, 2)];
  shaderd_color_target target{};
  if (format == 0) return target;
  const uint32_t numbers = file[info.bits(10, 8)];
  target.number_class = numbers == kUint   ? SHADERD_CLASS_UINT
                        : numbers == kSint ? SHADERD_CLASS_SINT
                                           : SHADERD_CLASS_FLOAT;
  std::copy_n(kChannels[channel_count(format) - 1][file[info.bits(12, 11)]], 4, target.channels);
  return target;
}

bool blends_two_sources(const RegisterFile& file) {
  const auto is_second = [&](uint32_t low) {
    const uint32_t factor = file[kCbBlend0Control.bits(low + 4, low)];
    return factor >= 15 && factor <= 18;
  };
  const bool separate_alpha = file[kCbBlend0Control.bit(29)];
  return file[kCbBlend0Control.bit(30)] &&
         (is_second(0) || is_second(8) || (separate_alpha && (is_second(16) || is_second(24))));
}

shaderd_pixel_state pixel_state(const RegisterFile& file, const shaderd_variant* previous) {
  const bool dual_source = blends_two_sources(file);
  shaderd_pixel_state state{
      .struct_size = sizeof state,
      .flags = SHADERD_PIXEL_SHADER_CONTROL | flag_if(dual_source, SHADERD_PIXEL_DUAL_SOURCE) |
               flag_if(file[kSpiBarycCntl.bit(24)], SHADERD_PIXEL_FRONT_FACE_ALL_BITS) |
               flag_if(file[kSpiBarycCntl.bits(17, 16)] == 2, SHADERD_PIXEL_POSITION_AT_SAMPLE) |
               flag_if(file[kDbEqaa.bits(6, 4)], SHADERD_PIXEL_PER_SAMPLE),
      .input_addr = file[kSpiPsInputAddr.bits(15, 0)],
      .input_ena = file[kSpiPsInputEna.bits(15, 0)],
      .input_count = std::min<uint32_t>(file[kSpiPsInControl.bits(5, 0)], std::size(state.inputs)),
      .color_format = file[kSpiShaderColFormat],
      .shader_control = file[kDbShaderControl],
      .primitive = primitive_of(file)};
  for (uint32_t input = 0; input < state.input_count; ++input)
    state.inputs[input] = file[kSpiPsInputCntl + input];

  // Exports are numbered without the gaps between the targets that the shader writes.
  const uint32_t mask = file[kCbShaderMask];
  for (uint32_t location = 0, number = 0; location < std::size(state.targets); ++location) {
    if ((mask >> 4 * location & 15) == 0 && mask >> 4 * location != 0) continue;
    state.targets[number] = color_target(file, dual_source ? 0 : location);
    state.targets[number].skipped_locations = location - number;
    ++number;
  }
  if (previous && previous->writes) {
    state.vertex_clip_distances = previous->writes->clip_distances;
    state.vertex_cull_distances = previous->writes->cull_distances;
  }
  return state;
}

void add_fetch(const shaderd_header* header, shaderd_vertex_state& state) {
  const auto slot = [&](uint32_t number, uint32_t flag, uint32_t& index) {
    if (!header || number >= header->direct_slot_count || header->direct_slots[number] == SHADERD_SLOT_UNUSED)
      return;
    state.flags |= flag;
    index = header->direct_slots[number];
  };
  slot(SHADERD_SLOT_VERTEX_BUFFERS, SHADERD_VERTEX_BUFFER_TABLE, state.buffer_table);
  slot(SHADERD_SLOT_VERTEX_ATTRIBUTES, SHADERD_VERTEX_ATTRIBUTE_TABLE, state.attribute_table);
}

shaderd_vertex_state exporting_state(const RegisterFile& file) {
  shaderd_vertex_state state{.struct_size = sizeof state, .output_control = file[kPaClVsOutCntl]};
  if (primitive_of(file) == SHADERD_PRIMITIVE_POINTS) {
    // Half the width, with four fractional bits.
    const uint32_t width = file[kPaSuPointSize.bits(31, 16)];
    state.point_size = width != 0 ? static_cast<float>(width) / 8 : 1;
  }
  return state;
}

shaderd_tessellator tessellator(const RegisterFile& file) {
  return {.struct_size = sizeof(shaderd_tessellator),
          .domain = file[kVgtTfParam.bits(1, 0)],
          .partitioning = file[kVgtTfParam.bits(4, 2)],
          .topology = file[kVgtTfParam.bits(7, 5)],
          .min_level = std::bit_cast<float>(file[kVgtHosMinTessLevel]),
          .max_level = std::bit_cast<float>(file[kVgtHosMaxTessLevel])};
}

shaderd_hull_state hull_state(const RegisterFile& file, const Program& program) {
  return {.struct_size = sizeof(shaderd_hull_state),
          .input_control_points = file[kVgtLsHsConfig.bits(13, 8)],
          .output_control_points = file[kVgtLsHsConfig.bits(19, 14)],
          .patches_per_group = file[kVgtLsHsConfig.bits(7, 0)],
          .lds_bytes = file[program.rsrc2.bits(26, 18)] * kLdsGranule,
          .off_chip_bytes = (32U << 10) >> file[kVgtHsOffchipParam.bits(10, 9)]};
}

shaderd_geometry_state geometry_state(const RegisterFile& file, const Program& program) {
  shaderd_geometry_state state{
      .struct_size = sizeof state,
      .flags = flag_if(file[kGeMultiPrimIbResetEn], SHADERD_GEOMETRY_PRIMITIVE_RESTART) |
               flag_if(file[kPaSuScModeCntl.bit(19)], SHADERD_GEOMETRY_LAST_VERTEX_PROVOKES),
      // Zero is a list of triangles, which has as many corners as one of rectangles.
      .topology = file[kHsEn] || takes_rectangles(file) ? 0 : file[kVgtPrimitiveType],
      .vertices_per_group = file[kVgtGsOnchipCntl.bits(10, 0)],
      .primitives_per_group = file[kVgtGsOnchipCntl.bits(21, 11)],
      .max_output_vertices = file[kGeMaxOutputPerSubgroup.bits(10, 0)],
      .item_size = file[kVgtEsgsRingItemsize.bits(14, 0)],
      .lds_bytes = file[program.rsrc2.bits(26, 19)] * kLdsGranule};
  if (file[kPrimgenPassthruEn]) state.launch = SHADERD_LAUNCH_PASSTHROUGH;
  if (!has_own_output_primitive(file)) return state;
  state.launch = file[kGsFastLaunch] ? SHADERD_LAUNCH_FAST : SHADERD_LAUNCH_GEOMETRY;
  state.output = std::min<uint32_t>(file[kVgtGsOutPrimType.bits(5, 0)] + 1, SHADERD_OUTPUT_TRIANGLES);
  state.invocations = file[kVgtGsInstanceCnt.bit(0)] ? file[kVgtGsInstanceCnt.bits(8, 2)] : 1;
  state.amplification = std::max(file[kVgtGsMaxVertOut.bits(10, 0)], file[kGeNggSubgrpCntl.bits(8, 0)]);
  return state;
}

void describe_geometry_program(const RegisterFile& file, const Program& program, const shaderd_header* header,
                               StageStates& states, shaderd_shader_info& info) {
  info.vertex = &(states.vertex = exporting_state(file));
  if (file[kHsEn]) {
    info.tessellator = &(states.tessellator = tessellator(file));
    info.geometry = &(states.geometry = geometry_state(file, program));
    return;
  }
  add_fetch(header, states.vertex);
  if (draws_rectangles(file)) states.vertex.flags |= SHADERD_VERTEX_RECTANGLES;
  // A passthrough shader cannot cull or compact, so one plan serves it for every topology.
  if (has_own_output_primitive(file) || !file[kPrimgenPassthruEn])
    info.geometry = &(states.geometry = geometry_state(file, program));
}

void check_header(const shaderd_header& header, uint32_t program) {
  // The four halves are numbered in turn after the whole programs.
  const uint32_t own =
      header.type < SHADERD_HEADER_GEOMETRY_FRONT ? header.type : SHADERD_PROGRAM_GEOMETRY + header.type % 2;
  if (own == program && header.type != SHADERD_HEADER_FETCH) return;
  throw Error{ErrorCode::InvalidRequest,
              fmt::format("a header of type {} is no {} program's", header.type, kPrograms[program].name)};
}

void describe_wave(const RegisterFile& file, const Program& program, const shaderd_header* header,
                   shaderd_shader_info& info) {
  info.wave_size = file[program.wave32] ? 32 : 64;
  info.float_mode = file[program.rsrc1.bits(19, 12)];
  info.mode = SHADERD_MODE_FLOAT_MODE | flag_if(!file[program.rsrc1.bit(21)], SHADERD_MODE_NO_DX10_CLAMP) |
              flag_if(file[program.rsrc1.bit(23)], SHADERD_MODE_IEEE) |
              flag_if(file[program.rsrc1.bit(program.fp16_overflow_bit)], SHADERD_MODE_FP16_OVERFLOW);
  const bool shares_vgprs = info.wave_size == 64 && file[program.shared_vgprs];
  info.first_shared_vgpr = shares_vgprs ? (file[program.rsrc1.bits(5, 0)] + 1) * 4 : 0;

  const uint32_t ring_bytes = file[program.tmpring_size.bits(24, 12)] * 1024 / info.wave_size;
  info.scratch_bytes = header ? header->scratch_bytes : file[program.rsrc2.bit(0)] ? ring_bytes : 0;

  info.user_data_base = program.merged ? kMergedUserDataBase : 0;
  info.user_data_count = file[program.rsrc2.bits(5, 1)];
  if (program.most_user_data == 32) info.user_data_count += 32 * file[program.rsrc2.bit(27)];
  if (info.user_data_count > program.most_user_data) {
    throw Error{ErrorCode::InvalidRequest,
                fmt::format("the {} program's RSRC2 counts {} user SGPRs; it can have {}", program.name,
                            info.user_data_count, program.most_user_data)};
  }
}

}  // namespace

shaderd_geometry_state hull_pass_state(const RegisterFile& registers) {
  return {sizeof(shaderd_geometry_state),
          flag_if(registers[kGeMultiPrimIbResetEn], SHADERD_GEOMETRY_PRIMITIVE_RESTART)};
}

void describe(const RegisterFile& registers, uint32_t program, const shaderd_header* header,
              const shaderd_variant* previous, StageStates& states, shaderd_shader_info& info) {
  const Program& place = program_numbered(program);
  if (header) check_header(*header, program);
  describe_wave(registers, place, header, info);
  info.compute = nullptr;
  info.pixel = nullptr;
  info.vertex = nullptr;
  info.geometry = nullptr;
  info.tessellator = nullptr;
  info.hull = nullptr;
  switch (program) {
  case SHADERD_PROGRAM_COMPUTE: info.compute = &(states.compute = compute_state(registers, place)); break;
  case SHADERD_PROGRAM_PIXEL: info.pixel = &(states.pixel = pixel_state(registers, previous)); break;
  case SHADERD_PROGRAM_GEOMETRY: describe_geometry_program(registers, place, header, states, info); break;
  default:
    info.hull = &(states.hull = hull_state(registers, place));
    info.tessellator = &(states.tessellator = tessellator(registers));
    info.vertex = &(states.vertex = {.struct_size = sizeof states.vertex});
    add_fetch(header, states.vertex);
  }
}

}  // namespace shaderd::library
