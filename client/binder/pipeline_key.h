#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "binder/layout.h"

namespace shaderd::binder {

using Results = std::span<const shaderd_result* const>;

// Throws unless they are all there and successful.
Results results_of(const shaderd_vk_work& work);

// All that a pipeline takes from a draw besides its variants.
struct Description {
  struct Fetch {
    uint32_t format;
    uint32_t stride;
    uint32_t per_instance;
  };

  // Nothing if the bytes are not a binder's, or do not suit the variants.
  static std::optional<Description> parse(Variants variants, std::string_view bytes);

  std::optional<shaderd_vk_state> state;
  std::vector<Fetch> fetches;        // for each attribute
  std::vector<uint32_t> capacities;  // for each binding with a table
};

// Tells pipelines apart by content: the variants' ids, and then the bytes of a Description, which the
// catalogue keeps too. Used again, it allocates nothing.
class PipelineKey {
 public:
  void assign(const Device& device, const shaderd_vk_work& work);
  void assign(Variants variants, std::string_view description);

  std::string_view bytes() const { return bytes_; }
  std::string_view description() const { return bytes().substr(description_start_); }
  Variants variants() const { return variants_; }
  // Of the work.
  std::span<const shaderd_vertex_input> vertex_inputs() const { return inputs_; }

 private:
  void append_ids();
  template <typename T>
  void append(const T& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  std::string bytes_;
  size_t description_start_ = 0;
  std::vector<const shaderd_variant*> variants_;
  std::vector<shaderd_vertex_input> inputs_;
};

// The elements that a binding has in one draw.
struct Extent {
  uint32_t first_descriptor;
  uint32_t count;
};
Extent extent_of(const shaderd_binding& binding, const shaderd_result& result);

}  // namespace shaderd::binder
