#include "common/wire/convert.h"

#include <xxhash.h>

#include <algorithm>

#include "common/wire/decoded_descriptor.h"
#include "common/wire/geometry.h"
#include "common/wire/pixel.h"
#include "common/wire/stages.h"
#include "common/wire/tessellation.h"
#include "shaderd/v1/result.pb.h"

namespace shaderd::wire {
namespace {

using google::protobuf::RepeatedField;
using google::protobuf::RepeatedPtrField;

static_assert(static_cast<int>(Feature::End) >= v1::Feature_ARRAYSIZE);
static_assert(static_cast<int>(ErrorCode::VersionMismatch) == v1::ERROR_CODE_VERSION_MISMATCH);

std::span<const uint32_t> span_of(const RepeatedField<uint32_t>& words) {
  return {words.data(), static_cast<size_t>(words.size())};
}

template <typename T, typename Range>
void assign(RepeatedField<T>* out, const Range& values) {
  out->Assign(values.begin(), values.end());
}

// Axes that the message leaves out keep their defaults.
template <typename T>
void read_axes(const RepeatedField<T>& values, std::array<T, 3>& out) {
  std::copy_n(values.begin(), std::min(values.size(), 3), out.begin());
}

Features read_features(const RepeatedField<int>& values) {
  Features features;
  for (const int value : values) {
    if (value > 0 && value < static_cast<int>(Feature::End)) features.add(static_cast<Feature>(value));
  }
  return features;
}

void write_features(Features features, RepeatedField<int>* out) {
  out->Clear();
  for (int value = 1; value < static_cast<int>(Feature::End); ++value) {
    if (v1::Feature_IsValid(value) && features.has(static_cast<Feature>(value))) out->Add(value);
  }
}

void write_ranges(std::span<const AddressRange> ranges, RepeatedPtrField<v1::AddressRange>* out) {
  for (const AddressRange& range : ranges) {
    v1::AddressRange& added = *out->Add();
    added.set_address(range.address);
    added.set_size(range.size);
  }
}

Binding read_binding(const v1::Binding& binding) {
  const v1::ImageBinding& image = binding.image();
  const v1::SamplerBinding& sampler = binding.sampler();
  return {
      .kind = static_cast<BindingKind>(binding.kind()),
      .set = binding.set(),
      .number = binding.number(),
      .count = binding.count(),
      .first_descriptor = binding.first_descriptor(),
      .table = binding.table(),
      .read = binding.read(),
      .written = binding.written(),
      .atomic = binding.atomic(),
      .formatted = binding.formatted(),
      .image = {static_cast<ImageShape>(image.shape()), static_cast<NumberClass>(image.number_class()),
                static_cast<ViewFormat>(image.view_format()), image.comparison(), image.mip_views()},
      .sampler = {sampler.comparison(), sampler.nearest(), sampler.ignores_lod(), sampler.integer_border()},
      .samplers = {image.samplers().begin(), image.samplers().end()},
  };
}

void write_binding(const Binding& binding, v1::Binding& out) {
  out.set_kind(static_cast<v1::BindingKind>(binding.kind));
  out.set_set(binding.set);
  out.set_number(binding.number);
  out.set_count(binding.count);
  out.set_first_descriptor(binding.first_descriptor);
  out.set_table(binding.table);
  out.set_read(binding.read);
  out.set_written(binding.written);
  out.set_atomic(binding.atomic);
  out.set_formatted(binding.formatted);
  if (binding.kind == BindingKind::SampledImage || binding.kind == BindingKind::StorageImage) {
    v1::ImageBinding& image = *out.mutable_image();
    image.set_shape(static_cast<v1::ImageShape>(binding.image.shape));
    image.set_number_class(static_cast<v1::NumberClass>(binding.image.number_class));
    image.set_view_format(static_cast<v1::ViewFormat>(binding.image.view_format));
    image.set_comparison(binding.image.comparison);
    image.set_mip_views(binding.image.mip_views);
    assign(image.mutable_samplers(), binding.samplers);
  } else if (binding.kind == BindingKind::Sampler) {
    v1::SamplerBinding& sampler = *out.mutable_sampler();
    sampler.set_comparison(binding.sampler.comparison);
    sampler.set_nearest(binding.sampler.nearest);
    sampler.set_ignores_lod(binding.sampler.ignores_lod);
    sampler.set_integer_border(binding.sampler.integer_border);
  }
}

void write_descriptor(const Descriptor& descriptor, v1::Descriptor& out) {
  assign(out.mutable_words(), std::span(descriptor.words).first(descriptor.word_count));
  out.set_address(descriptor.address);
  out.set_size(descriptor.size);
  out.set_poison(static_cast<v1::Poison>(descriptor.poison));
  write_decoded(descriptor, out);
}

std::vector<DrawValue> read_values(const google::protobuf::RepeatedPtrField<v1::DrawValue>& messages) {
  std::vector<DrawValue> values;
  for (const v1::DrawValue& value : messages)
    values.push_back(
        {static_cast<DrawValue::Source>(value.source()), value.value(), value.descriptor_index()});
  return values;
}

void write_values(std::span<const DrawValue> values, google::protobuf::RepeatedPtrField<v1::DrawValue>* out) {
  for (const DrawValue& value : values) {
    v1::DrawValue& added = *out->Add();
    added.set_source(static_cast<v1::DrawValue::Source>(value.source));
    added.set_value(value.value);
    added.set_descriptor_index(value.descriptor);
  }
}

ConstantFill read_fill(const v1::ConstantFill& fill) {
  return {fill.descriptor_index(), fill.element_bytes(), fill.formatted(), read_values(fill.words()),
          read_values(fill.limits())};
}

void write_fill(const ConstantFill& fill, v1::ConstantFill& out) {
  out.set_descriptor_index(fill.descriptor);
  out.set_element_bytes(fill.element_bytes);
  out.set_formatted(fill.formatted);
  write_values(fill.words, out.mutable_words());
  write_values(fill.limits, out.mutable_limits());
}

void write_compute(const ComputeState& state, v1::ComputeState& out) {
  assign(out.mutable_group_size(), state.group_size);
  assign(out.mutable_group_id_enabled(), state.group_id_enabled);
  out.set_group_size_enabled(state.group_size_enabled);
  out.set_lds_bytes(state.lds_bytes);
  out.set_partial_groups(state.partial_groups);
}

}  // namespace

ShaderInfo shader_info(const v1::RecompileRequest& request) {
  const v1::Shader& shader = request.shader();
  ShaderInfo info;
  info.code = span_of(shader.code());
  info.back_code = span_of(request.back().code());
  info.chip = static_cast<Chip>(shader.chip());
  info.wave_size = shader.wave_size();
  if (shader.has_float_mode()) info.float_mode = shader.float_mode();
  if (shader.has_dx10_clamp()) info.dx10_clamp = shader.dx10_clamp();
  info.ieee_mode = shader.ieee_mode();
  info.fp16_overflow = shader.fp16_overflow();
  info.first_shared_vgpr = shader.first_shared_vgpr();
  info.scratch_bytes = shader.scratch_bytes();
  info.user_data_base = request.user_data_base();
  info.user_data_count = request.user_data_size();
  info.keep_constant_loads = request.analysis().keep_constant_loads();
  info.variable_tables = request.analysis().variable_tables();

  const v1::ComputeState& compute = request.compute();
  read_axes(compute.group_size(), info.compute.group_size);
  read_axes(compute.group_id_enabled(), info.compute.group_id_enabled);
  info.compute.group_size_enabled = compute.group_size_enabled();
  info.compute.lds_bytes = compute.lds_bytes();
  info.compute.partial_groups = compute.partial_groups();
  if (request.has_vertex()) {
    info.stage = Stage::Vertex;
    info.vertex = from_proto(request.vertex());
  }
  if (request.has_pixel()) {
    info.stage = Stage::Pixel;
    info.pixel = from_proto(request.pixel());
  }
  if (request.has_hull()) {
    info.stage = Stage::Hull;
    info.hull = from_proto(request.hull());
    info.tessellator = from_proto(request.hull().tessellator());
    info.vertex = from_proto(request.hull().local());
  }
  if (request.has_domain()) {
    info.stage = Stage::Domain;
    info.tessellator = from_proto(request.domain().tessellator());
    info.vertex = from_proto(request.domain().vertex());
  }
  if (request.has_geometry()) info.geometry = from_proto(request.geometry());
  return info;
}

void to_proto(const ShaderInfo& info, v1::RecompileRequest& out) {
  v1::Shader& shader = *out.mutable_shader();
  assign(shader.mutable_code(), info.code);
  if (!info.back_code.empty()) assign(out.mutable_back()->mutable_code(), info.back_code);
  shader.set_chip(static_cast<v1::Chip>(info.chip));
  shader.set_wave_size(info.wave_size);
  shader.set_float_mode(info.float_mode);
  shader.set_dx10_clamp(info.dx10_clamp);
  shader.set_ieee_mode(info.ieee_mode);
  shader.set_fp16_overflow(info.fp16_overflow);
  shader.set_first_shared_vgpr(info.first_shared_vgpr);
  shader.set_scratch_bytes(info.scratch_bytes);
  out.set_user_data_base(info.user_data_base);
  out.mutable_user_data()->Resize(static_cast<int>(info.user_data_count), 0);
  out.mutable_analysis()->set_keep_constant_loads(info.keep_constant_loads);
  out.mutable_analysis()->set_variable_tables(info.variable_tables);
  if (info.geometry) to_proto(*info.geometry, *out.mutable_geometry());

  switch (info.stage) {
  case Stage::Compute: return write_compute(info.compute, *out.mutable_compute());
  case Stage::Vertex: return to_proto(info.vertex, *out.mutable_vertex());
  case Stage::Pixel: return to_proto(info.pixel, *out.mutable_pixel());
  case Stage::Hull:
    to_proto(info.hull, *out.mutable_hull());
    to_proto(info.tessellator, *out.mutable_hull()->mutable_tessellator());
    return to_proto(info.vertex, *out.mutable_hull()->mutable_local());
  case Stage::Domain:
    to_proto(info.tessellator, *out.mutable_domain()->mutable_tessellator());
    return to_proto(info.vertex, *out.mutable_domain()->mutable_vertex());
  }
}

DrawInputs draw_inputs(const v1::RecompileRequest& request) {
  DrawInputs draw{span_of(request.user_data()), request.shader().address() & kAddressMask};
  if (!request.dispatch_threads().empty()) draw.dispatch_threads = {1, 1, 1};
  read_axes(request.dispatch_threads(), draw.dispatch_threads);
  draw.range = from_proto(request.draw_range());
  draw.back_address = request.back().address() & kAddressMask;
  draw.back_user_data = span_of(request.back().user_data());
  draw.user_data_address = request.user_data_address() & kAddressMask;
  return draw;
}

void to_proto(const DrawInputs& draw, v1::RecompileRequest& out) {
  assign(out.mutable_user_data(), draw.user_data);
  out.mutable_shader()->set_address(draw.code_address);
  out.set_user_data_address(draw.user_data_address);
  if (out.has_back()) {
    out.mutable_back()->set_address(draw.back_address);
    assign(out.mutable_back()->mutable_user_data(), draw.back_user_data);
  }
  out.clear_draw_range();
  if (draw.range != DrawRange()) to_proto(draw.range, *out.mutable_draw_range());
  out.clear_dispatch_threads();
  if (draw.dispatch_threads != DrawInputs().dispatch_threads) {
    assign(out.mutable_dispatch_threads(), draw.dispatch_threads);
  }
}

HostInfo host_info(const v1::RecompileRequest& request) {
  HostInfo host;
  if (request.has_target()) host.target = from_proto(request.target());
  const v1::BindingLayout& layout = request.layout();
  host.layout.set = layout.set();
  host.layout.first_binding = layout.first_binding();
  host.layout.push_offset = layout.push_offset();
  if (layout.has_push_size()) host.layout.push_size = layout.push_size();
  host.fast_math = request.options().fast_math();
  host.force_full_wave = request.options().force_full_wave();
  if (request.has_next_stage_reads()) host.next_stage_reads = from_proto(request.next_stage_reads());
  return host;
}

void to_proto(const HostInfo& host, v1::RecompileRequest& out) {
  to_proto(host.target, *out.mutable_target());
  v1::BindingLayout& layout = *out.mutable_layout();
  layout.set_set(host.layout.set);
  layout.set_first_binding(host.layout.first_binding);
  layout.set_push_offset(host.layout.push_offset);
  layout.set_push_size(host.layout.push_size);
  out.mutable_options()->set_fast_math(host.fast_math);
  out.mutable_options()->set_force_full_wave(host.force_full_wave);
  if (host.next_stage_reads) to_proto(*host.next_stage_reads, *out.mutable_next_stage_reads());
}

Target from_proto(const v1::Target& message) {
  const auto or_else = [](uint32_t value, uint32_t otherwise) { return value != 0 ? value : otherwise; };
  Target target;
  target.features = read_features(message.features());
  target.subgroup_size = or_else(message.subgroup_size(), target.subgroup_size);
  target.min_subgroup_size = or_else(message.min_subgroup_size(), target.subgroup_size);
  target.max_subgroup_size = or_else(message.max_subgroup_size(), target.subgroup_size);
  target.storage_buffer_alignment =
      or_else(message.storage_buffer_alignment(), target.storage_buffer_alignment);
  target.max_shared_bytes = or_else(message.max_shared_bytes(), target.max_shared_bytes);
  target.max_group_invocations = or_else(message.max_group_invocations(), target.max_group_invocations);
  target.max_vertex_attributes = or_else(message.max_vertex_attributes(), target.max_vertex_attributes);
  target.mesh = from_proto(message.mesh());
  target.tessellation = from_proto(message.tessellation());
  return target;
}

void to_proto(const Target& target, v1::Target& out) {
  write_features(target.features, out.mutable_features());
  out.set_subgroup_size(target.subgroup_size);
  out.set_min_subgroup_size(target.min_subgroup_size);
  out.set_max_subgroup_size(target.max_subgroup_size);
  out.set_storage_buffer_alignment(target.storage_buffer_alignment);
  out.set_max_shared_bytes(target.max_shared_bytes);
  out.set_max_group_invocations(target.max_group_invocations);
  out.set_max_vertex_attributes(target.max_vertex_attributes);
  if (target.features.has(Feature::MeshShader)) to_proto(target.mesh, *out.mutable_mesh());
  if (target.features.has(Feature::TessellationShader))
    to_proto(target.tessellation, *out.mutable_tessellation());
}

Error from_proto(const v1::Error& message) {
  Error error{ErrorCode::Internal, message.message(), message.pass()};
  if (message.code() != v1::ERROR_CODE_UNSPECIFIED && v1::ErrorCode_IsValid(message.code())) {
    error.code = static_cast<ErrorCode>(message.code());
  }
  if (message.has_offset()) error.offset = message.offset();
  error.words.assign(message.words().begin(), message.words().end());
  if (message.has_address()) error.address = message.address();
  for (const v1::AddressRange& range : message.missing())
    error.missing.push_back({range.address(), range.size()});
  return error;
}

void to_proto(const Error& error, v1::Error& out) {
  out.set_code(static_cast<v1::ErrorCode>(error.code));
  out.set_message(error.message);
  out.set_pass(error.pass);
  if (error.offset) out.set_offset(*error.offset);
  assign(out.mutable_words(), error.words);
  if (error.address) out.set_address(*error.address);
  write_ranges(error.missing, out.mutable_missing());
}

Variant from_proto(const v1::Variant& message) {
  Variant variant;
  variant.spirv.assign(message.spirv().begin(), message.spirv().end());
  for (const v1::Binding& binding : message.bindings()) variant.bindings.push_back(read_binding(binding));
  variant.push_offset = message.push_offset();
  variant.push_words = message.push_words();
  variant.buffer_alignment = message.buffer_alignment();
  variant.wave_model = static_cast<WaveModel>(message.wave_model());
  variant.wave_model_reason = message.wave_model_reason();
  variant.subgroup_size = message.subgroup_size();
  variant.required_features = read_features(message.required_features());
  for (const v1::Approximation& approximation : message.approximations()) {
    variant.approximations.push_back({approximation.name(), approximation.detail()});
  }
  variant.user_data_read = message.user_data_read();
  if (message.has_constant_fill()) variant.constant_fill = read_fill(message.constant_fill());
  variant.host_stage = static_cast<HostStage>(message.host_stage());
  for (const v1::Module& module : message.further_modules()) {
    variant.further_modules.push_back(
        {static_cast<HostStage>(module.stage()), {module.spirv().begin(), module.spirv().end()}});
  }
  if (message.has_reads()) variant.reads = from_proto(message.reads());
  if (message.has_writes()) variant.writes = from_proto(message.writes());
  if (message.has_vertex()) variant.vertex = from_proto(message.vertex());
  if (message.has_pixel()) variant.pixel = from_proto(message.pixel());
  if (message.has_mesh()) variant.mesh = from_proto(message.mesh());
  if (message.has_patch_memory()) variant.patch_memory = from_proto(message.patch_memory());
  return variant;
}

void to_proto(const Variant& variant, v1::Variant& out) {
  assign(out.mutable_spirv(), variant.spirv);
  for (const Binding& binding : variant.bindings) write_binding(binding, *out.add_bindings());
  out.set_push_offset(variant.push_offset);
  out.set_push_words(variant.push_words);
  out.set_buffer_alignment(variant.buffer_alignment);
  out.set_wave_model(static_cast<v1::WaveModel>(variant.wave_model));
  out.set_wave_model_reason(variant.wave_model_reason);
  out.set_subgroup_size(variant.subgroup_size);
  write_features(variant.required_features, out.mutable_required_features());
  for (const Approximation& approximation : variant.approximations) {
    v1::Approximation& added = *out.add_approximations();
    added.set_name(approximation.name);
    added.set_detail(approximation.detail);
  }
  out.set_user_data_read(variant.user_data_read);
  if (variant.constant_fill) write_fill(*variant.constant_fill, *out.mutable_constant_fill());
  out.set_host_stage(static_cast<v1::HostStage>(variant.host_stage));
  for (const StageModule& module : variant.further_modules) {
    v1::Module& added = *out.add_further_modules();
    added.set_stage(static_cast<v1::HostStage>(module.stage));
    assign(added.mutable_spirv(), module.spirv);
  }
  if (variant.reads) to_proto(*variant.reads, *out.mutable_reads());
  if (variant.writes) to_proto(*variant.writes, *out.mutable_writes());
  if (variant.vertex) to_proto(*variant.vertex, *out.mutable_vertex());
  if (variant.pixel) to_proto(*variant.pixel, *out.mutable_pixel());
  if (variant.mesh) to_proto(*variant.mesh, *out.mutable_mesh());
  if (variant.patch_memory) to_proto(*variant.patch_memory, *out.mutable_patch_memory());
  out.set_content_id(content_id(out));
}

// Hashes field by field, not the serialised message, so that a reader that knows fewer fields than
// the writer still finds the same id.
uint64_t content_id(const v1::Variant& variant) {
  std::vector<uint32_t> layout{variant.push_offset(), variant.push_words(), variant.subgroup_size()};
  for (const v1::Binding& binding : variant.bindings()) {
    layout.insert(layout.end(),
                  {static_cast<uint32_t>(binding.kind()), binding.set(), binding.number(), binding.count()});
  }
  uint64_t id = XXH3_64bits(layout.data(), std::span(layout).size_bytes());
  const auto add = [&](std::span<const uint32_t> module) {
    id = XXH3_64bits_withSeed(module.data(), module.size_bytes(), id);
  };
  add(span_of(variant.spirv()));
  for (const v1::Module& module : variant.further_modules()) add(span_of(module.spirv()));
  return id;
}

void to_proto(const Evaluator& evaluator, v1::DrawResources& out) {
  for (const Descriptor& descriptor : evaluator.descriptors())
    write_descriptor(descriptor, *out.add_descriptors());
  assign(out.mutable_data(), evaluator.data());
  write_ranges(evaluator.reads(), out.mutable_reads());
  for (const auto [first, count] : evaluator.tables()) {
    v1::DescriptorRange& table = *out.add_tables();
    table.set_first(first);
    table.set_count(count);
  }
}

}  // namespace shaderd::wire
