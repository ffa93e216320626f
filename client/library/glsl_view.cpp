#include "library/glsl_view.h"

#include <span>

#include "common/wire/convert.h"

namespace shaderd::library {
namespace {

static_assert(SHADERD_GLSL_COMPUTE == int{v1::GLSL_STAGE_COMPUTE});
static_assert(SHADERD_GLSL_IMAGE_BUFFER == int{v1::GLSL_BINDING_KIND_IMAGE_BUFFER});
static_assert(SHADERD_ERROR_LINK_FAILED == static_cast<int>(ErrorCode::LinkFailed));

shaderd_glsl_variable view_variable(const v1::GlslVariable& variable) {
  return {.name = variable.name().c_str(),
          .gl_type = variable.gl_type(),
          .columns = variable.columns(),
          .rows = variable.rows(),
          .array_size = variable.array_size(),
          .stages = variable.stages(),
          .location = variable.location(),
          .component = variable.component(),
          .index = variable.index(),
          .binding = variable.binding(),
          .offset = variable.offset(),
          .array_stride = variable.array_stride(),
          .matrix_stride = variable.matrix_stride(),
          .row_major = variable.row_major(),
          .unit = variable.unit(),
          .top_level_array_size = variable.top_level_array_size(),
          .top_level_array_stride = variable.top_level_array_stride()};
}

shaderd_glsl_binding view_glsl_binding(const v1::GlslBinding& binding) {
  return {.name = binding.name().c_str(),
          .kind = static_cast<uint32_t>(binding.kind()),
          .number = binding.number(),
          .count = binding.count(),
          .stages = binding.stages(),
          .bytes = binding.bytes(),
          .point = binding.point()};
}

}  // namespace

template <typename Items, typename View>
auto GlslView::array_of(const Items& items, View view) {
  const auto array = std::make_shared<std::vector<decltype(view(*items.begin()))>>();
  array->reserve(items.size());
  for (const auto& item : items) array->push_back(view(item));
  arrays_.push_back(array);
  array_bytes_ += std::span(*array).size_bytes();
  return std::span(std::as_const(*array));
}

template <typename Items, typename View>
auto GlslView::pointers_to(const Items& items, View view) {
  return array_of(array_of(items, view), [](const auto& element) { return &element; }).data();
}

shaderd_glsl_names GlslView::view_names(const wire::Repeated<std::string>& names) {
  const auto array = array_of(names, [](const std::string& name) { return name.c_str(); });
  return {array.data(), array.size()};
}

GlslView::GlslView(v1::GlslResponse response) : shaderd_glsl_result{}, response_(std::move(response)) {
  source = response_.cache();
  if (response_.has_error()) {
    error = &error_.emplace(wire::from_proto(response_.error()));
    status = error->status;
  }
  log = response_.log().c_str();
  if (response_.has_reflection()) view_reflection(response_.reflection());
  module_count = response_.modules_size();
  modules = pointers_to(response_.modules(), [](const v1::GlslModule& module) {
    return shaderd_glsl_module{static_cast<uint32_t>(module.stage()), module.spirv().data(),
                               static_cast<size_t>(module.spirv_size())};
  });
  essl_count = response_.essl_size();
  essl = pointers_to(response_.essl(), [&](const v1::EsslSource& stage) {
    const auto names = array_of(stage.names(), [](const v1::GlslSetting& name) {
      return shaderd_glsl_setting{name.name().c_str(), name.value()};
    });
    return shaderd_essl_source{static_cast<uint32_t>(stage.stage()),
                               stage.text().c_str(),
                               {names.data(), names.size()},
                               view_names(stage.feedback_varyings())};
  });
  warnings = view_names(response_.warnings());
}

void GlslView::view_reflection(const v1::GlslReflection& given) {
  const auto view_location = [](const v1::GlslLocation& location) {
    return shaderd_glsl_location{location.uniform(), location.element(), location.offset()};
  };
  const auto count = [](const auto& items) { return static_cast<uint32_t>(items.size()); };
  reflection_ = {.attributes = pointers_to(given.attributes(), view_variable),
                 .outputs = pointers_to(given.outputs(), view_variable),
                 .uniforms = pointers_to(given.uniforms(), view_variable),
                 .feedback = pointers_to(given.feedback(), view_variable),
                 .bindings = pointers_to(given.bindings(), view_glsl_binding),
                 .locations = array_of(given.locations(), view_location).data(),
                 .initial_values = given.initial_values().data(),
                 .feedback_strides = given.feedback_strides().data(),
                 .attribute_count = count(given.attributes()),
                 .output_count = count(given.outputs()),
                 .uniform_count = count(given.uniforms()),
                 .feedback_count = count(given.feedback()),
                 .binding_count = count(given.bindings()),
                 .location_count = count(given.locations()),
                 .default_block_bytes = count(given.initial_values()),
                 .feedback_buffer_count = count(given.feedback_strides())};
  std::copy(given.group_size().begin(), given.group_size().end(), reflection_.group_size);
  reflection = &reflection_;
}

}  // namespace shaderd::library
