#include "common/wire/validate.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "common/limits.h"
#include "common/request.h"
#include "common/wire/checker.h"
#include "common/wire/convert.h"
#include "common/wire/protocol.h"
#include "shaderd/v1/result.pb.h"

namespace shaderd::wire {
namespace {

constexpr uint32_t kSgprs = 106;
constexpr uint32_t kFirstGeometryUserSgpr = 8;
constexpr uint32_t kMaxSubgroupSize = 128;
constexpr uint32_t kMaxBufferAlignment = 256;
constexpr uint32_t kMaxPushBytes = 4096;
constexpr uint32_t kMaxBindingNumber = 1 << 20;
constexpr int kMaxFeatures = 1024;
constexpr uint32_t kMaxDistances = 16;
constexpr uint32_t kMaxGeometryInvocations = 127;

bool fits_address_space(uint64_t address, uint64_t size) {
  return size <= kAddressMask + 1 - (address & kAddressMask);
}

template <typename Binary>
void check_code(Checker& check, std::string_view name, const Binary& binary) {
  const uint64_t bytes = uint64_t{4} * binary.code_size();
  const std::string field = fmt::format("{}.code", name);
  check.known_fields(name, binary);
  if (bytes == 0) check.fail(ErrorCode::EmptyCode, field + " is empty");
  check.limit(field, bytes, limits::kCodeBytes, "bytes");
  check.require(binary.address() % 4 == 0, "{}.address {:#x} is not a multiple of 4", name, binary.address());
  check.require(fits_address_space(binary.address(), bytes),
                "{} runs past the end of the 48-bit address space", field);
}

void check_back(Checker& check, const v1::RecompileRequest& request) {
  check.require(!request.has_compute() && !request.has_pixel(),
                "back is set, but compute and pixel shaders have no back half");
  check_code(check, "back", request.back());
  const uint64_t words = request.back().user_data_size();
  check.limit("back.user_data", words, limits::kUserDataWords, "words");
  check.require(fits_address_space(request.user_data_address(), 4 * words),
                "back.user_data runs past the end of the 48-bit address space");
}

void check_shader(Checker& check, const v1::Shader& shader) {
  check_code(check, "shader", shader);
  check.require(shader.wave_size() == 32 || shader.wave_size() == 64,
                "shader.wave_size is {}; it must be 32 or 64", shader.wave_size());
  check.require(shader.float_mode() <= 0xff, "shader.float_mode {:#x} has more than 8 bits",
                shader.float_mode());
  check.require(v1::Chip_IsValid(shader.chip()), "shader.chip {} is unknown",
                static_cast<int>(shader.chip()));
  check.limit("shader.scratch_bytes", shader.scratch_bytes(), limits::kScratchBytes, "bytes");
}

void check_compute(Checker& check, const v1::RecompileRequest& request) {
  const v1::ComputeState& compute = request.compute();
  check.known_fields("compute", compute);
  check.require(compute.group_size_size() >= 1 && compute.group_size_size() <= 3,
                "compute.group_size has {} values; it takes x, y and z", compute.group_size_size());
  check.require(compute.group_id_enabled_size() <= 3,
                "compute.group_id_enabled has {} values; it takes x, y and z",
                compute.group_id_enabled_size());
  check.require(request.dispatch_threads_size() <= 3, "dispatch_threads has {} values; it takes x, y and z",
                request.dispatch_threads_size());
  if (check.fault()) return;

  uint64_t threads = 1;
  for (const uint32_t size : compute.group_size()) {
    check.require(size != 0, "compute.group_size has a zero");
    threads *= size;
    check.limit("compute.group_size", threads, limits::kGroupThreads, "threads");
  }
  check.limit("compute.lds_bytes", compute.lds_bytes(), limits::kLdsBytes, "bytes");

  uint64_t sgprs = uint64_t{request.user_data_base()} + request.user_data_size();
  for (const bool enabled : compute.group_id_enabled()) sgprs += enabled ? 1 : 0;
  sgprs += (compute.group_size_enabled() ? 1 : 0) + (request.shader().scratch_bytes() != 0 ? 1 : 0);
  check.require(sgprs <= kSgprs,
                "user_data_base, user_data and the system values need {} SGPRs; there are {}", sgprs, kSgprs);
}

void check_color_target(Checker& check, const v1::ColorTarget& target, uint32_t index) {
  check.known_fields("pixel.targets", target);
  check.require(v1::ColorTarget::Numbers_IsValid(target.numbers()), "pixel.targets[{}].numbers {} is unknown",
                index, static_cast<int>(target.numbers()));
  check.require(target.channels_size() == 0 || target.channels_size() == 4,
                "pixel.targets[{}].channels has {} values; it takes none or four", index,
                target.channels_size());
  for (const uint32_t channel : target.channels())
    check.require(channel < 4, "pixel.targets[{}].channels has {}; the last channel is 3", index, channel);
  check.require(uint64_t{index} + target.skipped_locations() < kColorTargets,
                "pixel.targets[{}].skipped_locations puts it past location 7", index);
}

void check_pixel(Checker& check, const v1::RecompileRequest& request) {
  const v1::PixelState& pixel = request.pixel();
  check.known_fields("pixel", pixel);
  check.limit("pixel.inputs", pixel.inputs_size(), kPixelAttributes, "attributes");
  check.limit("pixel.targets", pixel.targets_size(), kColorTargets, "targets");
  check.limit("pixel.vertex_clip_distances with pixel.vertex_cull_distances",
              uint64_t{pixel.vertex_clip_distances()} + pixel.vertex_cull_distances(), kMaxDistances,
              "distances");
  if (check.fault()) return;

  check.require(pixel.input_addr() <= 0xffff, "pixel.input_addr {:#x} has more than 16 bits",
                pixel.input_addr());
  check.require(v1::PixelState::Primitive_IsValid(pixel.primitive()), "pixel.primitive {} is unknown",
                static_cast<int>(pixel.primitive()));
  for (const v1::PixelInput& input : pixel.inputs()) {
    check.known_fields("pixel.inputs", input);
    check.require(input.has_control() || input.parameter() <= InputControl::kParameter,
                  "pixel.inputs names parameter {}; the last is 31", input.parameter());
  }
  for (int index = 0; index < pixel.targets_size(); ++index)
    check_color_target(check, pixel.targets(index), index);

  const PixelState state = shader_info(request).pixel;
  uint32_t locations = 0;
  for (uint32_t index = 0; index < kColorTargets && !check.fault(); ++index) {
    if (state.format_of(index) == ExportFormat::None) continue;
    check.require(state.format_of(index) <= ExportFormat::RGBA32,
                  "pixel.color_format gives export {} the reserved format {}", index,
                  static_cast<int>(state.format_of(index)));
    check.require((locations >> state.location_of(index) & 1) == 0,
                  "pixel.targets sends two exports to location {}", state.location_of(index));
    locations |= 1U << state.location_of(index);
  }
  const uint64_t sgprs = uint64_t{request.user_data_base()} + request.user_data_size() + 1;
  check.require(sgprs <= kSgprs,
                "user_data_base, user_data and the primitive mask need {} SGPRs; there are {}", sgprs,
                kSgprs);
}

void check_geometry(Checker& check, const v1::RecompileRequest& request) {
  using State = v1::GeometryState;
  const State& state = request.geometry();
  check.known_fields("geometry", state);
  check.require(request.has_vertex() || request.has_domain() || request.has_hull(),
                "geometry is set, but none of vertex, domain and hull is");
  check.require(State::Launch_IsValid(state.launch()), "geometry.launch {} is unknown",
                static_cast<int>(state.launch()));
  check.require(State::Topology_IsValid(state.topology()), "geometry.topology {} is unknown",
                static_cast<int>(state.topology()));
  check.require(State::Output_IsValid(state.output()), "geometry.output {} is unknown",
                static_cast<int>(state.output()));
  constexpr uint32_t kMost = GeometryState::kMaxGroupSize;
  check.limit("geometry.vertices_per_group", state.vertices_per_group(), kMost, "vertices");
  check.limit("geometry.primitives_per_group", state.primitives_per_group(), kMost, "primitives");
  check.limit("geometry.invocations", state.invocations(), kMaxGeometryInvocations, "invocations");
  check.limit("geometry.amplification", state.amplification(), kMost, "lanes");
  check.limit("geometry.max_output_vertices", state.max_output_vertices(), kMost, "vertices");
  check.limit("geometry.max_output_primitives", state.max_output_primitives(), kMost, "primitives");
  check.limit("geometry.item_size", state.item_size(), limits::kLdsBytes / 4, "dwords");
  check.limit("geometry.lds_bytes", state.lds_bytes(), limits::kLdsBytes, "bytes");
}

void check_draw_range(Checker& check, const v1::DrawRange& range) {
  check.known_fields("draw_range", range);
  const uint32_t bytes = range.index_bytes();
  check.require(bytes <= 2 || bytes == 4, "draw_range.index_bytes is {}; it must be 0, 1, 2 or 4", bytes);
  check.require(bytes == 0 || range.index_address() % bytes == 0,
                "draw_range.index_address {:#x} is not a multiple of {}", range.index_address(), bytes);
}

void check_indirect_draws(Checker& check, const v1::IndirectDraws& draws) {
  check.known_fields("indirect_draws", draws);
  check.require((draws.address() | draws.count_address() | draws.stride()) % 4 == 0,
                "the addresses and the stride of indirect_draws must be multiples of 4");
}

void check_vertex(Checker& check, const v1::RecompileRequest& request, const v1::VertexState& vertex) {
  check.known_fields("vertex", vertex);
  check.known_fields("vertex.fetch", vertex.fetch());
  const uint64_t sgprs = uint64_t{request.user_data_base()} + request.user_data_size();
  check.require(sgprs <= kSgprs, "user_data_base and user_data need {} SGPRs; there are {}", sgprs, kSgprs);
  check.require(request.user_data().empty() || request.user_data_base() >= kFirstGeometryUserSgpr,
                "user_data_base is {}, but a vertex shader's user data comes after its {} system SGPRs",
                request.user_data_base(), kFirstGeometryUserSgpr);
  check.require(std::isfinite(vertex.point_size()) && vertex.point_size() >= 0,
                "vertex.point_size is {}; it must be finite and not negative", vertex.point_size());

  const auto written = [&](std::string_view field, uint32_t sgpr) {
    check.require(
        !names_sgpr(sgpr) || (vertex.indirect() && sgpr >= request.user_data_base() && sgpr < sgprs),
        "vertex.{} is {}, which is no user SGPR of an indirect draw", field, sgpr);
  };
  written("base_vertex_sgpr", vertex.base_vertex_sgpr());
  written("base_instance_sgpr", vertex.base_instance_sgpr());
  written("draw_index_sgpr", vertex.draw_index_sgpr());

  const auto pointer = [&](std::string_view field, uint32_t index) {
    check.require(uint64_t{index} + 2 <= static_cast<uint64_t>(request.user_data_size()),
                  "vertex.fetch.{} is {}, but user_data has {} words and a pointer takes two", field, index,
                  request.user_data_size());
  };
  if (vertex.has_fetch()) pointer("buffer_table", vertex.fetch().buffer_table());
  if (vertex.fetch().has_attribute_table()) pointer("attribute_table", vertex.fetch().attribute_table());
}

void check_tessellator(Checker& check, const v1::RecompileRequest& request, const v1::Tessellator& state) {
  using State = v1::Tessellator;
  check.known_fields("tessellator", state);
  check.require(State::Domain_IsValid(state.domain()), "tessellator.domain {} is unknown",
                static_cast<int>(state.domain()));
  check.require(State::Partitioning_IsValid(state.partitioning()), "tessellator.partitioning {} is unknown",
                static_cast<int>(state.partitioning()));
  check.require(State::Topology_IsValid(state.topology()), "tessellator.topology {} is unknown",
                static_cast<int>(state.topology()));
  check.require(state.topology() == State::TOPOLOGY_POINTS ||
                    (state.topology() == State::TOPOLOGY_LINES) == (state.domain() == State::DOMAIN_ISOLINES),
                "tessellator.topology is {}, which {} cannot give", State::Topology_Name(state.topology()),
                State::Domain_Name(state.domain()));
  const Tessellator levels = shader_info(request).tessellator;
  check.require(levels.min_level >= 0 && levels.min_level <= levels.max_level &&
                    levels.max_level <= Tessellator::kMaxLevel,
                "tessellator.min_level is {} and max_level is {}; they must be in order, from 0 to {}",
                levels.min_level, levels.max_level, Tessellator::kMaxLevel);
}

void check_hull(Checker& check, const v1::RecompileRequest& request) {
  check.known_fields("hull", request.hull());
  check_vertex(check, request, request.hull().local());
  check_tessellator(check, request, request.hull().tessellator());
  check.require(!request.hull().local().rectangles(), "hull.local.rectangles is set, but patches are drawn");
  const HullState hull = shader_info(request).hull;
  check.require(request.hull().input_control_points() != 0 && request.hull().output_control_points() != 0,
                "hull.input_control_points and hull.output_control_points must both be set");
  check.limit("hull.input_control_points", hull.input_control_points, HullState::kMaxControlPoints, "points");
  check.limit("hull.output_control_points", hull.output_control_points, HullState::kMaxControlPoints,
              "points");
  check.limit("hull.patches_per_group", uint64_t{hull.patches_per_group} * hull.threads_per_patch(),
              HullState::kMaxGroupThreads, "threads in its patches");
  check.limit("hull.lds_bytes", hull.lds_bytes, limits::kLdsBytes, "bytes");
  check.limit("hull.off_chip_bytes", hull.off_chip_bytes, HullState::kMaxOffChipBytes, "bytes");
}

void check_domain(Checker& check, const v1::RecompileRequest& request) {
  const v1::VertexState& vertex = request.domain().vertex();
  check.known_fields("domain", request.domain());
  check_vertex(check, request, vertex);
  check_tessellator(check, request, request.domain().tessellator());
  check.require(!vertex.has_fetch() && !vertex.rectangles() && !vertex.indirect(),
                "domain.vertex takes only output_control and point_size");
}

void check_linkage(Checker& check, std::string_view name, const v1::Linkage& linkage) {
  uint32_t locations = 0;
  for (const v1::ParameterSlot& slot : linkage.slots()) {
    check.require(slot.location() < kParameters && slot.parameter() < kParameters,
                  "{} has parameter {} at location {}; both must be below {}", name, slot.parameter(),
                  slot.location(), kParameters);
    check.require(v1::ParameterPart_IsValid(slot.part()), "{} has the unknown part {}", name,
                  static_cast<int>(slot.part()));
    if (check.fault()) return;
    check.require((locations >> slot.location() & 1) == 0, "{} has location {} twice", name, slot.location());
    locations |= 1U << slot.location();
  }
}

void check_stage(Checker& check, const v1::RecompileRequest& request) {
  switch (request.stage_case()) {
  case v1::RecompileRequest::kCompute: return check_compute(check, request);
  case v1::RecompileRequest::kVertex: return check_vertex(check, request, request.vertex());
  case v1::RecompileRequest::kHull: return check_hull(check, request);
  case v1::RecompileRequest::kDomain: return check_domain(check, request);
  case v1::RecompileRequest::kPixel: return check_pixel(check, request);
  case v1::RecompileRequest::STAGE_NOT_SET:
    return check.require(false, "the request has no stage: set compute, vertex, hull, domain or pixel");
  }
}

void check_memory(Checker& check, const v1::RecompileRequest& request) {
  check.limit("memory", request.memory_size(), limits::kMemoryRegions, "regions");
  check.limit("unmapped", request.unmapped_size(), limits::kMemoryRegions, "ranges");
  if (check.fault()) return;

  uint64_t bytes = 0;
  for (int i = 0; i < request.memory_size(); ++i) {
    const v1::MemoryRegion& region = request.memory(i);
    bytes += region.data().size();
    check.require(fits_address_space(region.address(), region.data().size()),
                  "memory[{}] runs past the end of the 48-bit address space", i);
  }
  check.limit("memory", bytes, limits::kMemoryBytes, "bytes");
  for (int i = 0; i < request.unmapped_size(); ++i) {
    check.require(fits_address_space(request.unmapped(i).address(), request.unmapped(i).size()),
                  "unmapped[{}] runs past the end of the 48-bit address space", i);
  }
}

// Unknown features and target fields are let through: a module need not use all that its host can do.
void check_host(Checker& check, const v1::RecompileRequest& request) {
  check.known_fields("layout", request.layout());
  check.known_fields("options", request.options());
  check.limit("target.features", request.target().features_size(), kMaxFeatures, "values");
  check_linkage(check, "next_stage_reads", request.next_stage_reads());

  const HostInfo host = host_info(request);
  const auto power_of_two = [&](std::string_view field, uint32_t value, uint32_t most) {
    check.require(std::has_single_bit(value) && value <= most,
                  "target.{} is {}; it must be a power of two up to {}", field, value, most);
  };
  const Target& target = host.target;
  power_of_two("subgroup_size", target.subgroup_size, kMaxSubgroupSize);
  power_of_two("min_subgroup_size", target.min_subgroup_size, kMaxSubgroupSize);
  power_of_two("max_subgroup_size", target.max_subgroup_size, kMaxSubgroupSize);
  power_of_two("storage_buffer_alignment", target.storage_buffer_alignment, kMaxBufferAlignment);
  power_of_two("uniform_buffer_alignment", target.uniform_buffer_alignment, kMaxBufferAlignment);
  check.require(target.min_subgroup_size <= target.max_subgroup_size,
                "target.min_subgroup_size {} is above target.max_subgroup_size {}", target.min_subgroup_size,
                target.max_subgroup_size);

  const BindingLayout& layout = host.layout;
  check.require(layout.push_offset % 4 == 0, "layout.push_offset {} is not a multiple of 4",
                layout.push_offset);
  check.require(layout.push_size % 4 == 0, "layout.push_size {} is not a multiple of 4", layout.push_size);
  check.limit("layout.push_offset with layout.push_size", uint64_t{layout.push_offset} + layout.push_size,
              kMaxPushBytes, "bytes");
  check.limit("layout.first_binding", layout.first_binding, kMaxBindingNumber, "bindings before it");
}

bool takes_descriptors(v1::BindingKind kind) {
  return kind == v1::BINDING_KIND_BUFFER || kind == v1::BINDING_KIND_SAMPLED_IMAGE ||
         kind == v1::BINDING_KIND_STORAGE_IMAGE || kind == v1::BINDING_KIND_SAMPLER;
}

}  // namespace

std::optional<Error> validate(const v1::RecompileRequest& request) {
  Checker check(ErrorCode::InvalidRequest);
  check_call(check, request.call());
  check.known_fields("the request", request);
  check.known_fields("analysis", request.analysis());
  check_shader(check, request.shader());
  if (request.has_back()) check_back(check, request);
  check.limit("user_data", request.user_data_size(), limits::kUserDataWords, "words");
  if (request.has_geometry()) check_geometry(check, request);
  check_draw_range(check, request.draw_range());
  check_indirect_draws(check, request.indirect_draws());
  check_stage(check, request);
  check_memory(check, request);
  check_host(check, request);
  return check.fault();
}

std::optional<Error> validate(const v1::Variant& variant) {
  Checker check(ErrorCode::Internal);
  const auto check_module = [&](std::string_view name, v1::HostStage stage, const auto& words) {
    check.require(is_spirv(words), "{} is not a SPIR-V module", name);
    check.require(v1::HostStage_IsValid(stage), "{} is for the unknown stage {}", name,
                  static_cast<int>(stage));
  };
  check_module("variant.spirv", variant.host_stage(), variant.spirv());
  for (const v1::Module& module : variant.further_modules())
    check_module("one of variant.further_modules", module.stage(), module.spirv());
  check_linkage(check, "variant.reads", variant.reads());
  check_linkage(check, "variant.writes", variant.writes());
  for (const v1::Binding& binding : variant.bindings()) {
    check.require(binding.kind() != v1::BINDING_KIND_UNSPECIFIED && v1::BindingKind_IsValid(binding.kind()),
                  "binding {} has the unknown kind {}", binding.number(), static_cast<int>(binding.kind()));
    check.require(binding.count() != 0, "binding {} has no elements", binding.number());
    if (binding.kind() != v1::BINDING_KIND_SAMPLED_IMAGE && binding.kind() != v1::BINDING_KIND_STORAGE_IMAGE)
      continue;
    const v1::ImageBinding& image = binding.image();
    check.require(v1::ImageShape_IsValid(image.shape()) && v1::NumberClass_IsValid(image.number_class()) &&
                      v1::ViewFormat_IsValid(image.view_format()) &&
                      binding.count() % std::max(image.mip_views(), 1U) == 0,
                  "binding {} describes no known kind of image", binding.number());
    for (const uint32_t sampler : image.samplers()) {
      check.require(sampler < static_cast<uint32_t>(variant.bindings_size()),
                    "binding {} is paired with a sampler that the variant lacks", binding.number());
    }
  }
  check.require(
      variant.wave_model() != v1::WAVE_MODEL_UNSPECIFIED && v1::WaveModel_IsValid(variant.wave_model()),
      "variant.wave_model {} is unknown", static_cast<int>(variant.wave_model()));
  check.require(std::has_single_bit(variant.buffer_alignment()),
                "variant.buffer_alignment {} is not a power of two", variant.buffer_alignment());
  for (const int feature : variant.required_features()) {
    check.require(v1::Feature_IsValid(feature), "variant.required_features has the unknown value {}",
                  feature);
  }
  if (const v1::MeshLaunch& mesh = variant.mesh(); variant.has_mesh()) {
    check.require(mesh.first_vertices() != 0 && mesh.further_vertices() != 0 && mesh.repeats() != 0,
                  "variant.mesh gives groups that take no vertices");
    for (const v1::DrawPass& pass : mesh.passes()) {
      check.require(pass.module_index() <= static_cast<uint32_t>(variant.further_modules_size()),
                    "a pass names module {}, which the variant lacks", pass.module_index());
    }
  }
  if (const v1::PatchMemory& memory = variant.patch_memory(); variant.has_patch_memory()) {
    check.require(memory.patches_per_slot() != 0 && memory.slot_bytes() != 0,
                  "variant.patch_memory has empty slots");
  }
  check.require(variant.content_id() == content_id(variant), "variant.content_id does not match its content");
  return check.fault();
}

std::optional<Error> validate_against_plan(const v1::Variant& variant, size_t descriptors,
                                           size_t data_words) {
  Checker check(ErrorCode::Internal);
  for (const v1::Binding& binding : variant.bindings()) {
    const uint64_t end =
        uint64_t{binding.first_descriptor()} + binding.count() / std::max(binding.image().mip_views(), 1U);
    check.require(!takes_descriptors(binding.kind()) || binding.table() != 0 || end <= descriptors,
                  "binding {} needs {} descriptors, but the plan yields {}", binding.number(), end,
                  descriptors);
  }
  const auto is_known = [&](const v1::DrawValue& value) {
    return value.source() == v1::DrawValue::SOURCE_LITERAL ||
           (value.source() == v1::DrawValue::SOURCE_DATA && value.value() < data_words);
  };
  for (const v1::VertexAttribute& attribute : variant.vertex().attributes()) {
    check.require(attribute.descriptor_index() < descriptors && is_known(attribute.scalar_offset()) &&
                      is_known(attribute.per_instance()),
                  "attribute {} needs more than the plan yields", attribute.location());
  }
  check.require(variant.push_words() <= data_words, "variant.push_words is {}, but the plan yields {}",
                variant.push_words(), data_words);
  return check.fault();
}

}  // namespace shaderd::wire
