#include "binder/pipeline_key.h"

#include <algorithm>
#include <bit>

#include "common/caller_struct.h"

namespace shaderd::binder {
namespace {

// The catalogue may also hold what the emulator has noted in a form of its own, or an older binder in
// another.
constexpr uint64_t kDescriptionTag = 0x3164'6e69'6200'0000 | sizeof(shaderd_vk_state);
// A hull program, a domain shader and a pixel shader.
constexpr uint32_t kMostResults = 3;

uint32_t attribute_count(const shaderd_variant& variant) {
  return variant.vertex ? variant.vertex->attribute_count : 0;
}

// Tables of about one length share a pipeline, where the device's limits leave room for that.
uint32_t capacity_of(const Device& device, const shaderd_binding& binding, const shaderd_result& result) {
  const shaderd_target& target = device.target;
  const uint32_t limit = std::min({target.max_stage_storage_buffers, target.max_stage_sampled_images,
                                   target.max_stage_storage_images, target.max_stage_samplers});
  const uint32_t count = extent_of(binding, result).count;
  const uint32_t rounded = std::min(std::bit_ceil(count), std::max(count, binding.count));
  return rounded <= limit / result.variant->binding_count ? rounded : count;
}

}  // namespace

Results results_of(const shaderd_vk_work& work) {
  if (work.result_count == 0 || work.result_count > kMostResults)
    fail(ErrorCode::InvalidRequest, "work.result_count is {}, not from 1 to {}", work.result_count,
         kMostResults);
  const Results results(&required(work.results, "work.results"), work.result_count);
  for (const shaderd_result* result : results) {
    if (const shaderd_status status = required(result, "one of work.results").status; status != SHADERD_OK)
      fail(ErrorCode::InvalidRequest, "one of work.results is {}", shaderd_status_name(status));
  }
  return results;
}

Extent extent_of(const shaderd_binding& binding, const shaderd_result& result) {
  if (binding.table == 0) return {binding.first_descriptor, binding.count};
  if (binding.table > result.table_count)
    fail(ErrorCode::InvalidRequest, "a binding names a table that the result lacks");
  const shaderd_descriptor_range& range = result.tables[binding.table - 1];
  return {range.first, range.count * std::max(binding.mip_views, 1U)};
}

void PipelineKey::append_ids() {
  bytes_.clear();
  append(static_cast<uint64_t>(variants_.size()));
  for (const shaderd_variant* variant : variants_) append(variant->content_id);
  description_start_ = bytes_.size();
}

void PipelineKey::assign(Variants variants, std::string_view description) {
  variants_.assign(variants.begin(), variants.end());
  append_ids();
  bytes_ += description;
}

void PipelineKey::assign(const Device& device, const shaderd_vk_work& work) {
  const Results results = results_of(work);
  variants_.clear();
  for (const shaderd_result* result : results) variants_.push_back(result->variant);
  append_ids();

  append(kDescriptionTag);
  append(uint32_t{work.state != nullptr});
  if (work.state) {
    shaderd_vk_state state = read_struct(work.state, "state");
    state.struct_size = sizeof state;
    append(state);
  }
  inputs_.assign(attribute_count(*variants_[0]), {sizeof(shaderd_vertex_input)});
  for (uint32_t index = 0; index < inputs_.size(); ++index) {
    shaderd_vertex_input& input = inputs_[index];
    shaderd_vertex_input_of(results[0], index, &input);
    append(Description::Fetch{input.vk_format, input.stride, input.per_instance});
  }
  for (const shaderd_result* result : results) {
    for (const shaderd_binding* binding : bindings_of(*result->variant)) {
      if (binding->table != 0) append(capacity_of(device, *binding, *result));
    }
  }
}

std::optional<Description> Description::parse(Variants variants, std::string_view bytes) {
  bool whole = true;
  const auto read = [&](auto& value) {
    const size_t size = bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    whole &= size == sizeof value;
    bytes.remove_prefix(size);
  };
  uint64_t tag = 0;
  uint32_t has_state = 0;
  read(tag);
  read(has_state);
  if (tag != kDescriptionTag || variants.empty()) return std::nullopt;

  Description description{.fetches = std::vector<Fetch>(attribute_count(*variants[0]))};
  if (has_state) read(description.state.emplace());
  for (Fetch& fetch : description.fetches) read(fetch);
  for (const shaderd_variant* variant : variants) {
    for (const shaderd_binding* binding : bindings_of(*variant)) {
      if (binding->table != 0) read(description.capacities.emplace_back());
    }
  }
  return whole && bytes.empty() ? std::optional(std::move(description)) : std::nullopt;
}

}  // namespace shaderd::binder
