#pragma once

#include <array>

#include "shaderd/registers.hpp"
#include "shaderd/vulkan.h"

namespace shaderd::binder {

// Resolves the programs of a dispatch or draw in the order that linking needs; docs/binding.md has the steps.
class Linker {
 public:
  explicit Linker(shaderd_client* client);

  shaderd_status resolve(shaderd_shader_table* table, const shaderd_registers* registers, shaderd_draw draw,
                         shaderd_vk_work& work);

 private:
  std::array<client::detail::Handle<shaderd_resolver, shaderd_resolver_destroy>, 3> resolvers_;
  std::array<const shaderd_result*, 3> results_{};
};

}  // namespace shaderd::binder
