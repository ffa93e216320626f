#pragma once

#include <cstddef>
#include <vector>

#include "common/error.h"
#include "common/evaluator.h"
#include "common/variant.h"
#include "shaderd/graphics.h"

// The structs of common/ as those of the C interface. A view points into itself, so it stays where it is.
namespace shaderd::library {

shaderd_linkage view_of(const Linkage& linkage);
Linkage linkage_of(const shaderd_linkage& view);

class VariantView {
 public:
  VariantView(Variant variant, uint64_t content_id);
  VariantView(const VariantView&) = delete;

  const shaderd_variant* get() const { return &view_; }
  size_t bytes() const;

  // Whether the draw has every descriptor and push constant that the variant refers to.
  bool is_served_by(const Evaluator& evaluator) const {
    return descriptors_needed_ <= evaluator.descriptors().size() && data_needed_ <= evaluator.data().size() &&
           tables_needed_ <= evaluator.tables().size();
  }

 private:
  void view_fill(const ConstantFill& fill);
  void view_stages();
  void view_vertex(const VertexInterface& vertex);
  shaderd_draw_value view_value(const DrawValue& value);

  uint64_t descriptors_needed_ = 0;
  uint64_t data_needed_ = 0;
  uint32_t tables_needed_ = 0;
  shaderd_constant_fill fill_{};
  std::vector<shaderd_draw_value> fill_values_;
  shaderd_variant view_;
  Variant variant_;
  std::vector<shaderd_binding> bindings_;
  std::vector<const shaderd_binding*> binding_pointers_;
  std::vector<shaderd_approximation> approximations_;
  std::vector<const shaderd_approximation*> approximation_pointers_;
  std::vector<shaderd_module> modules_;
  std::vector<const shaderd_module*> module_pointers_;
  std::vector<shaderd_vertex_attribute> attributes_;
  std::vector<const shaderd_vertex_attribute*> attribute_pointers_;
  // Each holds only if the variant points to it.
  shaderd_linkage reads_{};
  shaderd_linkage writes_{};
  shaderd_vertex_interface vertex_{};
  shaderd_draw_base base_vertex_{};
  shaderd_draw_base base_instance_{};
  shaderd_pixel_effects pixel_{};
  shaderd_mesh_launch mesh_{};
  shaderd_patch_memory patch_memory_{};
};

class ErrorView : public shaderd_error {
 public:
  explicit ErrorView(Error error);
  ErrorView(const ErrorView&) = delete;

  const Error& error() const { return error_; }
  size_t bytes() const;

 private:
  Error error_;
};

// A successful draw. It points into the variant and the evaluator.
inline shaderd_result result_of(const VariantView& variant, const Evaluator& evaluator,
                                uint32_t source = SHADERD_SOURCE_COMPILED) {
  return {.status = SHADERD_OK,
          .source = source,
          .error = nullptr,
          .variant = variant.get(),
          .descriptors = evaluator.descriptors().data(),
          .descriptor_count = static_cast<uint32_t>(evaluator.descriptors().size()),
          .descriptor_stride = sizeof(Descriptor),
          .data = evaluator.data().data(),
          .reads = reinterpret_cast<const shaderd_range*>(evaluator.reads().data()),
          .data_words = static_cast<uint32_t>(evaluator.data().size()),
          .read_count = static_cast<uint32_t>(evaluator.reads().size()),
          .tables = reinterpret_cast<const shaderd_descriptor_range*>(evaluator.tables().data()),
          .table_count = static_cast<uint32_t>(evaluator.tables().size())};
}

inline shaderd_result result_of(const shaderd_error& error, uint32_t source = SHADERD_SOURCE_COMPILED) {
  return {.status = error.status, .source = source, .error = &error};
}

}  // namespace shaderd::library
