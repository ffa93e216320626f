#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "common/geometry_state.h"
#include "common/pixel_state.h"
#include "common/stage.h"
#include "common/tessellation_state.h"
#include "common/vertex_state.h"

// A request without Protobuf. request.proto says what each field means.
namespace shaderd {

enum class Chip : uint8_t { Gfx1013, Gfx1030 };

// Of a linked program. Any other is all front.
enum class Half : uint8_t { Front, Back };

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
  bool variable_tables = false;

  std::span<const uint32_t> code_of(Half half) const { return half == Half::Front ? code : back_code; }
};

// The words of DrawInputs that say what is launched. Stored plans number them, so add at the end.
enum class LaunchWord : uint32_t {
  ThreadsX,
  ThreadsY,
  ThreadsZ,
  Count,
  InstanceCount,
  IndexAddressLow,
  IndexAddressHigh,
  IndexBytes,
  RestartIndex,
  BaseVertex,
  BaseInstance,
  UserDataAddressLow,
  UserDataAddressHigh,
  End,
};

// What changes from draw to draw, guest memory aside.
struct DrawInputs {
  std::span<const uint32_t> user_data;
  uint64_t code_address = 0;
  std::array<uint32_t, 3> dispatch_threads{};
  DrawRange range{};
  uint64_t back_address = 0;
  std::span<const uint32_t> back_user_data{};
  uint64_t user_data_address = 0;

  uint64_t address_of(Half half) const { return half == Half::Front ? code_address : back_address; }
  // The low and the high word of each half's address in turn.
  uint32_t code_address_word(uint32_t index) const {
    return static_cast<uint32_t>(address_of(static_cast<Half>(index / 2)) >> 32 * (index % 2));
  }

  uint32_t word(LaunchWord which) const {
    switch (which) {
    case LaunchWord::Count: return range.count;
    case LaunchWord::InstanceCount: return range.instance_count;
    case LaunchWord::IndexAddressLow: return static_cast<uint32_t>(range.index_address);
    case LaunchWord::IndexAddressHigh: return static_cast<uint32_t>(range.index_address >> 32);
    case LaunchWord::IndexBytes: return range.index_bytes;
    case LaunchWord::RestartIndex: return range.restart_index;
    case LaunchWord::BaseVertex: return static_cast<uint32_t>(range.base_vertex);
    case LaunchWord::BaseInstance: return range.base_instance;
    case LaunchWord::UserDataAddressLow: return static_cast<uint32_t>(user_data_address);
    case LaunchWord::UserDataAddressHigh: return static_cast<uint32_t>(user_data_address >> 32);
    default: return dispatch_threads[static_cast<uint32_t>(which)];
    }
  }
};

// Numbered as shaderd.v1.Feature.
enum class Feature : uint8_t {
  Float16 = 1,
  Float64,
  Int64,
  BufferInt64Atomics,
  SharedInt64Atomics,
  RobustBufferAccess2,
  SubgroupOperations,
  SubgroupSizeControl,
  BufferDeviceAddress,
  DescriptorIndexing,
  PreserveSpecials32,
  PreserveSpecials64,
  DenormFlush32,
  DenormPreserve32,
  DenormFlush64,
  DenormPreserve64,
  StorageImageWithoutFormat,
  ImageGatherExtended,
  ShaderClock,
  RobustImageAccess2,
  ImageCubeArray,
  StorageImageMultisample,
  ImageInt64Atomics,
  ResourceMinLod,
  FusedMultiplyAdd,
  ImplicitFlush32,
  LockstepSubgroups,
  ClipDistance,
  CullDistance,
  OutputLayer,
  OutputViewport,
  DrawParameters,
  VertexStores,
  TessellationShader,
  TessellationPointSize,
  Demote = 36,
  FragmentBarycentric,
  SampleRateShading,
  StencilExport,
  DualSourceBlend,
  FragmentStores,
  FragmentSubgroupOperations,
  VertexSubgroupOperations,
  GeometryShader,
  FragmentInterlock,
  PostDepthCoverage,
  MeshShader = 48,
  MeshSubgroupOperations,
  MeshSubgroupSizeControl,
  // Released clients set every bit up to 60 in their default target.
  NativeFloatEdges = 61,
  End,
};

struct Features {
  uint64_t bits = 0;  // bit n is the feature numbered n

  static constexpr Features all() { return {(uint64_t{1} << static_cast<int>(Feature::End)) - 2}; }
  constexpr Features without(Feature feature) const {
    return {bits & ~(uint64_t{1} << static_cast<int>(feature))};
  }
  constexpr bool has(Feature feature) const { return (bits >> static_cast<int>(feature) & 1) != 0; }
  constexpr void add(Feature feature) { bits |= uint64_t{1} << static_cast<int>(feature); }
  constexpr void remove(Feature feature) { bits &= ~(uint64_t{1} << static_cast<int>(feature)); }
};

// The defaults describe a current desktop GPU.
struct Target {
  Features features = Features::all().without(Feature::LockstepSubgroups).without(Feature::NativeFloatEdges);
  uint32_t subgroup_size = 32;
  uint32_t min_subgroup_size = 32;
  uint32_t max_subgroup_size = 32;
  uint32_t storage_buffer_alignment = 16;
  uint32_t max_shared_bytes = 64 << 10;
  uint32_t max_group_invocations = 1024;
  uint32_t max_vertex_attributes = 32;
  MeshLimits mesh;
  TessellationLimits tessellation;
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
  std::optional<Linkage> next_stage_reads;
};

}  // namespace shaderd
