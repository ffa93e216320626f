#include "common/wire/convert.h"

#include <xxhash.h>

#include <bit>

#include "common/request.h"
#include "common/wire/struct_codec.h"
#include "shaderd/v1/result.pb.h"

// Only what does not follow from the fields' names is written here.
namespace shaderd::wire {

static_assert(v1::Feature_MAX < 64);
static_assert(static_cast<int>(ErrorCode::VersionMismatch) == v1::ERROR_CODE_VERSION_MISMATCH);

void read_special(Special, const auto& numbers, Features& out) {
  out = {};
  for (const int number : numbers) {
    if (number != 0 && v1::Feature_IsValid(number)) out.add(static_cast<Feature>(number));
  }
}

void write_special(Special, const Features& features, auto& out) {
  for (int number = 1; number <= v1::Feature_MAX; ++number) {
    if (features.has(static_cast<Feature>(number)) && v1::Feature_IsValid(number))
      out.Add(static_cast<v1::Feature>(number));
  }
}

void read_special(Special, const v1::Target& message, Target& out) {
  out.min_subgroup_size = out.max_subgroup_size =
      message.subgroup_size() != 0 ? message.subgroup_size() : out.subgroup_size;
  read_fields(message, out);
}

void read_special(Special, const v1::Linkage& message, Linkage& out) {
  read_fields<field::slots>(message, out);
  for (const v1::ParameterSlot& given : message.slots()) {
    ParameterSlot slot;
    read_fields<field::location>(given, slot);
    out.add(given.location() % kParameters, slot);
  }
}

void write_special(Special, const Linkage& linkage, v1::Linkage& out) {
  write_fields<field::slots>(linkage, out);
  for (uint32_t location = 0; location < kParameters; ++location) {
    if (!linkage.has(location)) continue;
    v1::ParameterSlot& slot = *out.add_slots();
    slot.set_location(location);
    write_fields<field::location>(linkage.slots[location], slot);
  }
}

void read_special(Special, const v1::PixelInput& input, InputControl& out) {
  out.bits =
      input.has_control() ? input.control() : input.parameter() | (input.flat() ? InputControl::kFlat : 0);
}

void write_special(Special, const InputControl& input, v1::PixelInput& out) { out.set_control(input.bits); }

void read_special(Special, const v1::PixelState& message, PixelState& out) {
  read_fields(message, out);
  out.input_count = std::min<uint32_t>(message.inputs_size(), kPixelAttributes);
}

void write_special(Special, const PixelState& state, v1::PixelState& out) {
  write_fields<field::inputs, field::targets>(state, out);
  write_value(std::span(state.inputs).first(std::min(state.input_count, kPixelAttributes)),
              *out.mutable_inputs());
  // A target that gets no export changes nothing, and so makes no new key.
  write_value(std::span(state.targets).first((std::bit_width(state.color_format) + 3) / 4),
              *out.mutable_targets());
}

void read_special(Special, const v1::Binding& message, Binding& out) {
  read_fields<field::image>(message, out);
  read_fields<field::samplers>(message.image(), out.image);
  read_value(message.image().samplers(), out.samplers);
}

void write_special(Special, const Binding& binding, v1::Binding& out) {
  write_fields<field::image, field::sampler>(binding, out);
  if (binding.kind == BindingKind::Sampler) write_value(binding.sampler, *out.mutable_sampler());
  if (binding.kind != BindingKind::SampledImage && binding.kind != BindingKind::StorageImage) return;
  write_fields<field::samplers>(binding.image, *out.mutable_image());
  write_value(binding.samplers, *out.mutable_image()->mutable_samplers());
}

namespace {

// A request's own fields belong to ShaderInfo, and so to the plan's key, unless they are named here.
void for_each_shader_field(const auto& visit) {
  using namespace field;
  for_each_field<v1::RecompileRequest,
                 // Shared out between the structs, or within them.
                 shader, back, user_data, analysis, compute, vertex, pixel, hull, domain,
                 // The host's.
                 target, layout, options, next_stage_reads,
                 // One draw's or one call's.
                 dispatch_threads, draw_range, indirect_draws, user_data_address, table_misses, memory,
                 unmapped, memory_is_complete, call>(visit);
}

void read_stage(const v1::RecompileRequest& request, ShaderInfo& info) {
  switch (request.stage_case()) {
  case v1::RecompileRequest::STAGE_NOT_SET:
  case v1::RecompileRequest::kCompute: return read_value(request.compute(), info.compute);
  case v1::RecompileRequest::kVertex:
    info.stage = Stage::Vertex;
    return read_value(request.vertex(), info.vertex);
  case v1::RecompileRequest::kPixel:
    info.stage = Stage::Pixel;
    return read_value(request.pixel(), info.pixel);
  case v1::RecompileRequest::kDomain: info.stage = Stage::Domain; return read_fields(request.domain(), info);
  case v1::RecompileRequest::kHull:
    info.stage = Stage::Hull;
    read_fields<field::tessellator, field::local>(request.hull(), info.hull);
    read_value(request.hull().tessellator(), info.tessellator);
    return read_value(request.hull().local(), info.vertex);
  }
}

void write_stage(const ShaderInfo& info, v1::RecompileRequest& out) {
  switch (info.stage) {
  case Stage::Compute: return write_value(info.compute, *out.mutable_compute());
  case Stage::Vertex: return write_value(info.vertex, *out.mutable_vertex());
  case Stage::Pixel: return write_value(info.pixel, *out.mutable_pixel());
  case Stage::Domain: return write_fields(info, *out.mutable_domain());
  case Stage::Hull:
    write_fields<field::tessellator, field::local>(info.hull, *out.mutable_hull());
    write_value(info.tessellator, *out.mutable_hull()->mutable_tessellator());
    return write_value(info.vertex, *out.mutable_hull()->mutable_local());
  }
}

}  // namespace

ShaderInfo shader_info(const v1::RecompileRequest& request) {
  ShaderInfo info;
  for_each_shader_field([&](auto name) { read_field(name, request, info); });
  read_fields<field::address>(request.shader(), info);
  read_fields<field::variable_tables>(request.analysis(), info);
  read_value(request.back().code(), info.back_code);
  info.user_data_count = request.user_data_size();
  read_stage(request, info);
  return info;
}

void to_proto(const ShaderInfo& info, v1::RecompileRequest& out) {
  for_each_shader_field([&]<typename Field>(Field name) { write_field<Field>(member(name, info), out); });
  write_fields<field::address>(info, *out.mutable_shader());
  write_fields<field::variable_tables>(info, *out.mutable_analysis());
  if (!info.back_code.empty()) write_value(info.back_code, *out.mutable_back()->mutable_code());
  out.mutable_user_data()->Resize(static_cast<int>(info.user_data_count), 0);
  write_stage(info, out);
}

DrawInputs draw_inputs(const v1::RecompileRequest& request) {
  DrawInputs draw{.code_address = request.shader().address() & kAddressMask,
                  .back_address = request.back().address() & kAddressMask,
                  .user_data_address = request.user_data_address() & kAddressMask};
  read_value(request.user_data(), draw.user_data);
  read_value(request.back().user_data(), draw.back_user_data);
  if (!request.dispatch_threads().empty()) draw.dispatch_threads = {1, 1, 1};
  read_value(request.dispatch_threads(), draw.dispatch_threads);
  read_value(request.draw_range(), draw.range);
  read_value(request.indirect_draws(), draw.indirect);
  read_value(request.table_misses(), draw.table_misses);
  draw.range.index_address &= kAddressMask;
  return draw;
}

void to_proto(const DrawInputs& draw, v1::RecompileRequest& out) {
  write_value(draw.user_data, *out.mutable_user_data());
  out.mutable_shader()->set_address(draw.code_address);
  out.set_user_data_address(draw.user_data_address);
  if (out.has_back()) {
    out.mutable_back()->set_address(draw.back_address);
    write_value(draw.back_user_data, *out.mutable_back()->mutable_user_data());
  }
  write_value(draw.table_misses, *out.mutable_table_misses());
  out.clear_draw_range();
  if (draw.range != DrawRange()) write_value(draw.range, *out.mutable_draw_range());
  out.clear_indirect_draws();
  if (draw.indirect != IndirectDraws()) write_value(draw.indirect, *out.mutable_indirect_draws());
  out.clear_dispatch_threads();
  if (draw.dispatch_threads != DrawInputs().dispatch_threads)
    write_value(draw.dispatch_threads, *out.mutable_dispatch_threads());
}

// The two options that are left out are for SPIRV-Tools.
HostInfo host_info(const v1::RecompileRequest& request) {
  HostInfo host;
  read_field(field::target(), request, host);
  read_field(field::layout(), request, host);
  read_field(field::next_stage_reads(), request, host);
  read_fields<field::skip_validation, field::optimise>(request.options(), host);
  return host;
}

void to_proto(const HostInfo& host, v1::RecompileRequest& out) {
  write_field<field::target>(host.target, out);
  write_field<field::layout>(host.layout, out);
  write_field<field::next_stage_reads>(host.next_stage_reads, out);
  write_fields<field::skip_validation, field::optimise>(host, *out.mutable_options());
}

void to_proto(const Target& target, v1::Target& out) { write_value(target, out); }
void to_proto(const Linkage& linkage, v1::Linkage& out) { write_value(linkage, out); }

Error from_proto(const v1::Error& message) {
  Error error;
  read_value(message, error);
  if (!v1::ErrorCode_IsValid(message.code())) error.code = ErrorCode::Internal;
  return error;
}

void to_proto(const Error& error, v1::Error& out) { write_value(error, out); }

Variant from_proto(const v1::Variant& message) {
  Variant variant;
  read_fields<field::content_id>(message, variant);
  return variant;
}

void to_proto(const Variant& variant, v1::Variant& out) {
  out.Clear();
  write_fields<field::content_id>(variant, out);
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
  const auto add = [&](const auto& module) {
    id = XXH3_64bits_withSeed(module.data(), module.size() * sizeof(uint32_t), id);
  };
  add(variant.spirv());
  for (const v1::Module& module : variant.further_modules()) add(module.spirv());
  return id;
}

}  // namespace shaderd::wire
