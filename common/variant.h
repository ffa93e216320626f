#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/features.h"
#include "common/geometry_state.h"
#include "common/image_shape.h"
#include "common/pixel_state.h"
#include "common/stage.h"
#include "common/tessellation_state.h"

// A variant without Protobuf. result.proto says what each field means, and numbers the enums.
namespace shaderd {

enum class BindingKind : uint8_t {
  Buffer = 1,
  SampledImage,
  StorageImage,
  Sampler,
  Data,
  Gds,
  PageTable,
  FaultBuffer,
  Workspace,
  PatchMemory = 40,
  PassMemory,
};

enum class ViewFormat : uint8_t {
  Native,
  Srgb,
  Linear,
  R8Uint,
  R16Uint,
  R32Uint,
  R32G32Uint,
  R32G32B32A32Uint,
  R64Uint
};

struct ImageBinding {
  ImageShape shape{};
  NumberClass number_class{};
  ViewFormat view_format = ViewFormat::Native;
  bool comparison = false;
  uint32_t mip_views = 0;
  bool operator==(const ImageBinding&) const = default;
};

struct SamplerBinding {
  bool comparison = false;
  bool nearest = false;
  bool ignores_lod = false;
  bool integer_border = false;
  bool operator==(const SamplerBinding&) const = default;
};

struct Binding {
  BindingKind kind = BindingKind::Buffer;
  uint32_t set = 0;
  uint32_t number = 0;
  uint32_t count = 1;
  uint32_t first_descriptor = 0;
  uint32_t table = 0;
  uint32_t uniform_alignment = 0;
  bool read = false;
  bool written = false;
  bool atomic = false;
  bool formatted = false;
  ImageBinding image;
  SamplerBinding sampler;
  std::vector<uint32_t> samplers;  // ImageBinding.samplers
};

enum class WaveModel : uint8_t { OneLane = 1, FullWave, Partial, Patch };

struct Approximation {
  std::string name;
  std::string detail;
};

struct DrawValue {
  enum class Source : uint32_t { Literal = 1, Data, Buffer };

  Source source = Source::Literal;
  uint32_t value = 0;
  uint32_t descriptor = 0;
  bool operator==(const DrawValue&) const = default;
};

struct ConstantFill {
  uint32_t descriptor = 0;
  uint32_t element_bytes = 0;
  bool formatted = false;
  std::vector<DrawValue> words;
  std::vector<DrawValue> limits;
};

struct VertexAttribute {
  uint32_t location = 0;
  NumberClass number_class{};
  uint32_t components = 0;
  uint32_t descriptor = 0;
  uint32_t format = 0;
  uint32_t offset = 0;
  DrawValue scalar_offset;
  DrawValue per_instance;
  std::optional<uint32_t> semantic;
};

struct DrawBase {
  uint32_t sgpr = 0;
  uint32_t user_data_index = 0;
};

struct VertexInterface {
  std::vector<VertexAttribute> attributes;
  std::optional<DrawBase> base_vertex;
  std::optional<DrawBase> base_instance;
  uint32_t patch_control_points = 0;
};

struct StageModule {
  HostStage stage = HostStage::Compute;
  std::vector<uint32_t> spirv;
};

struct Variant {
  std::vector<uint32_t> spirv;
  std::vector<Binding> bindings;
  uint32_t push_offset = 0;
  uint32_t push_words = 0;
  uint32_t buffer_alignment = 4;
  WaveModel wave_model = WaveModel::OneLane;
  std::string wave_model_reason;
  uint32_t subgroup_size = 0;
  Features required_features;
  std::vector<Approximation> approximations;
  uint64_t user_data_read = 0;
  std::optional<ConstantFill> constant_fill;
  HostStage host_stage = HostStage::Compute;
  std::vector<StageModule> further_modules;
  std::optional<Linkage> reads;
  std::optional<Linkage> writes;
  std::optional<VertexInterface> vertex;
  std::optional<PixelEffects> pixel;
  std::optional<MeshLaunch> mesh;
  std::optional<PatchMemory> patch_memory;
};

}  // namespace shaderd
