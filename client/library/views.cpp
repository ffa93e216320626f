#include "library/views.h"

#include <algorithm>
#include <cstddef>

#include "common/vertex_state.h"
#include "common/wire/fields.h"

namespace shaderd::library {
namespace {

// The evaluator's arrays are handed out as they are.
static_assert(sizeof(shaderd_descriptor) <= sizeof(Descriptor));
static_assert(offsetof(shaderd_descriptor, words) == offsetof(Descriptor, words));
static_assert(offsetof(shaderd_descriptor, address) == offsetof(Descriptor, address));
static_assert(offsetof(shaderd_descriptor, size) == offsetof(Descriptor, size));
static_assert(offsetof(shaderd_descriptor, word_count) == offsetof(Descriptor, word_count));
static_assert(offsetof(shaderd_descriptor, poison) == offsetof(Descriptor, poison));
static_assert(offsetof(shaderd_draw_range, restart_index) == offsetof(DrawRange, restart_index));
static_assert(sizeof(shaderd_draw_pass) == sizeof(DrawPass));
static_assert(sizeof(shaderd_range) == sizeof(AddressRange));
static_assert(sizeof(shaderd_descriptor_range) == sizeof(DescriptorRange));
static_assert(offsetof(shaderd_range, size) == offsetof(AddressRange, size));

static_assert(SHADERD_ERROR_VERSION_MISMATCH == static_cast<int>(ErrorCode::VersionMismatch));
static_assert(SHADERD_NO_SGPR == kNoSgpr);
static_assert(SHADERD_BINDING_FAULT_BUFFER == static_cast<int>(BindingKind::FaultBuffer));
static_assert(SHADERD_BINDING_PASS_MEMORY == static_cast<int>(BindingKind::PassMemory));
static_assert(SHADERD_FEATURE_TESSELLATION_POINT_SIZE == static_cast<int>(Feature::TessellationPointSize));
static_assert(SHADERD_FEATURE_NULL_DESCRIPTOR == static_cast<int>(Feature::NullDescriptor));
static_assert(SHADERD_FEATURE_BARRIER_AFTER_EXIT == static_cast<int>(Feature::BarrierAfterExit));
static_assert(SHADERD_FEATURE_MESH_SUBGROUP_SIZE_CONTROL ==
              static_cast<int>(Feature::MeshSubgroupSizeControl));
static_assert(SHADERD_HOST_STAGE_MESH == static_cast<int>(HostStage::Mesh));
static_assert(SHADERD_POISON_BAD_FORMAT == static_cast<int>(Poison::BadFormat));

// Adds to `view` those of a message's fields that are numbers or text.
template <typename Message, typename View>
View with_members(View view, const auto& value) {
  wire::for_each_field<Message>([&](auto name) {
    if constexpr (requires { member(name, value).c_str(); }) {
      member(name, view) = member(name, value).c_str();
    } else if constexpr (requires { wire::number_of(member(name, value)); }) {
      wire::assign(member(name, view), member(name, value));
    }
  });
  return view;
}

shaderd_binding view_of(const Binding& binding) {
  shaderd_binding view{.samplers = binding.samplers.data(),
                       .sampler_count = static_cast<uint32_t>(binding.samplers.size())};
  view = with_members<v1::Binding>(view, binding);
  return binding.kind == BindingKind::Sampler ? with_members<v1::SamplerBinding>(view, binding.sampler)
                                              : with_members<v1::ImageBinding>(view, binding.image);
}

using library::view_of;

auto view_of(const DrawBase& base) { return with_members<v1::DrawBase>(shaderd_draw_base{}, base); }
auto view_of(const PixelEffects& pixel) {
  return with_members<v1::PixelEffects>(shaderd_pixel_effects{}, pixel);
}
auto view_of(const MeshLaunch& mesh) {
  return with_members<v1::MeshLaunch>(
      shaderd_mesh_launch{.passes = reinterpret_cast<const shaderd_draw_pass*>(mesh.passes.data()),
                          .pass_count = static_cast<uint32_t>(mesh.passes.size())},
      mesh);
}
auto view_of(const PatchMemory& memory) {
  return with_members<v1::PatchMemory>(shaderd_patch_memory{}, memory);
}

template <typename T>
std::vector<const T*> pointers_to(const std::vector<T>& items) {
  std::vector<const T*> pointers;
  pointers.reserve(items.size());
  for (const T& item : items) pointers.push_back(&item);
  return pointers;
}

// Keeps the view of something optional, and points to it.
template <typename T, typename View>
const View* view_in(View& storage, const std::optional<T>& value) {
  if (!value) return nullptr;
  storage = view_of(*value);
  return &storage;
}

}  // namespace

shaderd_linkage view_of(const Linkage& linkage) {
  shaderd_linkage view{.struct_size = sizeof view,
                       .locations = linkage.locations,
                       .clip_distances = linkage.clip_distances,
                       .cull_distances = linkage.cull_distances};
  if (linkage.flat_matters) view.flags |= SHADERD_LINKAGE_FLAT_MATTERS;
  if (linkage.point_size) view.flags |= SHADERD_LINKAGE_POINT_SIZE;
  if (linkage.layer) view.flags |= SHADERD_LINKAGE_LAYER;
  if (linkage.viewport) view.flags |= SHADERD_LINKAGE_VIEWPORT;
  for (uint32_t location = 0; location < kParameters; ++location) {
    const ParameterSlot slot = linkage.slots[location];
    view.slots[location] = {slot.parameter, static_cast<uint8_t>(slot.part), slot.flat};
  }
  return view;
}

Linkage linkage_of(const shaderd_linkage& view) {
  Linkage linkage{.locations = view.locations,
                  .flat_matters = (view.flags & SHADERD_LINKAGE_FLAT_MATTERS) != 0,
                  .clip_distances = view.clip_distances,
                  .cull_distances = view.cull_distances,
                  .point_size = (view.flags & SHADERD_LINKAGE_POINT_SIZE) != 0,
                  .layer = (view.flags & SHADERD_LINKAGE_LAYER) != 0,
                  .viewport = (view.flags & SHADERD_LINKAGE_VIEWPORT) != 0};
  for (uint32_t location = 0; location < kParameters; ++location) {
    const shaderd_parameter_slot slot = view.slots[location];
    linkage.slots[location] = {slot.parameter, static_cast<ParameterPart>(slot.part), slot.flat != 0};
  }
  return linkage;
}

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
           .approximations = approximation_pointers_.data(),
           .approximation_count = static_cast<uint32_t>(approximations_.size())};
  view_ = with_members<v1::Variant>(view_, variant_);
  data_needed_ = variant_.push_words;
  if (variant_.constant_fill) view_fill(*variant_.constant_fill);
  view_stages();
}

void VariantView::view_stages() {
  for (const StageModule& module : variant_.further_modules)
    modules_.push_back({static_cast<uint32_t>(module.stage), module.spirv.data(), module.spirv.size()});
  module_pointers_ = pointers_to(modules_);
  view_.further_module_count = static_cast<uint32_t>(modules_.size());
  view_.further_modules = module_pointers_.data();
  view_.reads = view_in(reads_, variant_.reads);
  view_.writes = view_in(writes_, variant_.writes);
  view_.pixel = view_in(pixel_, variant_.pixel);
  view_.mesh = view_in(mesh_, variant_.mesh);
  view_.patch_memory = view_in(patch_memory_, variant_.patch_memory);
  if (variant_.vertex) view_vertex(*variant_.vertex);
}

void VariantView::view_vertex(const VertexInterface& vertex) {
  for (const VertexAttribute& attribute : vertex.attributes) {
    descriptors_needed_ = std::max(descriptors_needed_, uint64_t{attribute.descriptor} + 1);
    const shaderd_vertex_attribute rest{.scalar_offset = view_value(attribute.scalar_offset),
                                        .per_instance = view_value(attribute.per_instance),
                                        .has_semantic = attribute.semantic.has_value(),
                                        .semantic = attribute.semantic.value_or(0)};
    attributes_.push_back(with_members<v1::VertexAttribute>(rest, attribute));
  }
  attribute_pointers_ = pointers_to(attributes_);
  vertex_ = {.attributes = attribute_pointers_.data(),
             .attribute_count = static_cast<uint32_t>(attributes_.size()),
             .base_vertex = view_in(base_vertex_, vertex.base_vertex),
             .base_instance = view_in(base_instance_, vertex.base_instance)};
  vertex_ = with_members<v1::VertexInterface>(vertex_, vertex);
  view_.vertex = &vertex_;
}

shaderd_draw_value VariantView::view_value(const DrawValue& value) {
  descriptors_needed_ = std::max(descriptors_needed_, uint64_t{value.descriptor} + 1);
  if (value.source == DrawValue::Source::Data)
    data_needed_ = std::max(data_needed_, uint64_t{value.value} + 1);
  return {static_cast<uint32_t>(value.source), value.value, value.descriptor};
}

void VariantView::view_fill(const ConstantFill& fill) {
  descriptors_needed_ = std::max(descriptors_needed_, uint64_t{fill.descriptor} + 1);
  for (const auto* values : {&fill.words, &fill.limits}) {
    for (const DrawValue& value : *values) fill_values_.push_back(view_value(value));
  }
  fill_ = {.word_count = static_cast<uint32_t>(fill.words.size()),
           .words = fill_values_.data(),
           .limits = fill_values_.data() + fill.words.size(),
           .limit_count = static_cast<uint32_t>(fill.limits.size())};
  fill_ = with_members<v1::ConstantFill>(fill_, fill);
  view_.constant_fill = &fill_;
}

size_t VariantView::bytes() const {
  size_t bytes = variant_.spirv.size() * sizeof(uint32_t) + variant_.wave_model_reason.size() +
                 bindings_.size() * (sizeof(Binding) + sizeof(shaderd_binding) + sizeof(void*));
  for (const Approximation& approximation : variant_.approximations) {
    bytes += sizeof approximation + approximation.name.size() + approximation.detail.size();
  }
  for (const StageModule& module : variant_.further_modules) bytes += module.spirv.size() * sizeof(uint32_t);
  return bytes + attributes_.size() * (sizeof(VertexAttribute) + sizeof(shaderd_vertex_attribute));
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
