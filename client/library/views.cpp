#include "library/views.h"

#include <algorithm>
#include <cstddef>

namespace shaderd::library {
namespace {

// The evaluator's arrays are handed out as they are.
static_assert(sizeof(shaderd_descriptor) <= sizeof(Descriptor));
static_assert(offsetof(shaderd_descriptor, words) == offsetof(Descriptor, words));
static_assert(offsetof(shaderd_descriptor, address) == offsetof(Descriptor, address));
static_assert(offsetof(shaderd_descriptor, size) == offsetof(Descriptor, size));
static_assert(offsetof(shaderd_descriptor, word_count) == offsetof(Descriptor, word_count));
static_assert(offsetof(shaderd_descriptor, poison) == offsetof(Descriptor, poison));
static_assert(sizeof(shaderd_range) == sizeof(AddressRange));
static_assert(sizeof(shaderd_descriptor_range) == sizeof(DescriptorRange));
static_assert(offsetof(shaderd_range, size) == offsetof(AddressRange, size));

static_assert(SHADERD_ERROR_VERSION_MISMATCH == static_cast<int>(ErrorCode::VersionMismatch));
static_assert(SHADERD_BINDING_FAULT_BUFFER == static_cast<int>(BindingKind::FaultBuffer));
static_assert(SHADERD_FEATURE_RESOURCE_MIN_LOD == static_cast<int>(Feature::ResourceMinLod));
static_assert(SHADERD_POISON_BAD_FORMAT == static_cast<int>(Poison::BadFormat));

shaderd_binding view_of(const Binding& binding) {
  return {.kind = static_cast<uint32_t>(binding.kind),
          .set = binding.set,
          .number = binding.number,
          .count = binding.count,
          .first_descriptor = binding.first_descriptor,
          .read = binding.read,
          .written = binding.written,
          .atomic = binding.atomic,
          .formatted = binding.formatted,
          .shape = static_cast<uint32_t>(binding.image.shape),
          .number_class = static_cast<uint32_t>(binding.image.number_class),
          .view_format = static_cast<uint32_t>(binding.image.view_format),
          .mip_views = binding.image.mip_views,
          .samplers = binding.samplers.data(),
          .sampler_count = static_cast<uint32_t>(binding.samplers.size()),
          .comparison = binding.image.comparison || binding.sampler.comparison,
          .nearest = binding.sampler.nearest,
          .ignores_lod = binding.sampler.ignores_lod,
          .integer_border = binding.sampler.integer_border,
          .table = binding.table};
}

template <typename T>
std::vector<const T*> pointers_to(const std::vector<T>& items) {
  std::vector<const T*> pointers;
  pointers.reserve(items.size());
  for (const T& item : items) pointers.push_back(&item);
  return pointers;
}

}  // namespace

VariantView::VariantView(Variant variant, uint64_t content_id) : variant_(std::move(variant)) {
  for (const Binding& binding : variant_.bindings) {
    bindings_.push_back(view_of(binding));
    tables_needed_ = std::max(tables_needed_, binding.table);
    if (binding.kind > BindingKind::Sampler || binding.table != 0) continue;
    const uint64_t descriptors = binding.count / std::max(binding.image.mip_views, 1U);
    descriptors_needed_ = std::max(descriptors_needed_, binding.first_descriptor + descriptors);
  }
  for (const Approximation& approximation : variant_.approximations) {
    approximations_.push_back({approximation.name.c_str(), approximation.detail.c_str()});
  }
  binding_pointers_ = pointers_to(bindings_);
  approximation_pointers_ = pointers_to(approximations_);
  view_ = {.content_id = content_id,
           .spirv = variant_.spirv.data(),
           .spirv_words = variant_.spirv.size(),
           .bindings = binding_pointers_.data(),
           .binding_count = static_cast<uint32_t>(bindings_.size()),
           .push_offset = variant_.push_offset,
           .push_words = variant_.push_words,
           .buffer_alignment = variant_.buffer_alignment,
           .wave_model = static_cast<uint32_t>(variant_.wave_model),
           .subgroup_size = variant_.subgroup_size,
           .wave_model_reason = variant_.wave_model_reason.c_str(),
           .required_features = variant_.required_features.bits,
           .user_data_read = variant_.user_data_read,
           .approximations = approximation_pointers_.data(),
           .approximation_count = static_cast<uint32_t>(approximations_.size())};
  data_needed_ = variant_.push_words;
  if (variant_.constant_fill) view_fill(*variant_.constant_fill);
}

void VariantView::view_fill(const ConstantFill& fill) {
  descriptors_needed_ = std::max(descriptors_needed_, uint64_t{fill.descriptor} + 1);
  for (const auto* values : {&fill.words, &fill.limits}) {
    for (const auto& [source, value, descriptor] : *values) {
      fill_values_.push_back({static_cast<uint32_t>(source), value, descriptor});
      descriptors_needed_ = std::max(descriptors_needed_, uint64_t{descriptor} + 1);
      if (source == DrawValue::Source::Data) data_needed_ = std::max(data_needed_, uint64_t{value} + 1);
    }
  }
  fill_ = {.descriptor = fill.descriptor,
           .element_bytes = fill.element_bytes,
           .formatted = fill.formatted,
           .word_count = static_cast<uint32_t>(fill.words.size()),
           .words = fill_values_.data(),
           .limits = fill_values_.data() + fill.words.size(),
           .limit_count = static_cast<uint32_t>(fill.limits.size())};
  view_.constant_fill = &fill_;
}

size_t VariantView::bytes() const {
  size_t bytes = variant_.spirv.size() * sizeof(uint32_t) + variant_.wave_model_reason.size() +
                 bindings_.size() * (sizeof(Binding) + sizeof(shaderd_binding) + sizeof(void*));
  for (const Approximation& approximation : variant_.approximations) {
    bytes += sizeof approximation + approximation.name.size() + approximation.detail.size();
  }
  return bytes;
}

ErrorView::ErrorView(Error error) : shaderd_error{}, error_(std::move(error)) {
  status = static_cast<shaderd_status>(error_.code);
  message = error_.message.c_str();
  pass = error_.pass.c_str();
  has_offset = error_.offset.has_value();
  has_address = error_.address.has_value();
  offset = error_.offset.value_or(0);
  words = error_.words.data();
  word_count = static_cast<uint32_t>(error_.words.size());
  address = error_.address.value_or(0);
}

size_t ErrorView::bytes() const {
  return error_.message.size() + error_.pass.size() + error_.words.size() * sizeof(uint32_t);
}

}  // namespace shaderd::library
