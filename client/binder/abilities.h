#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "common/features.h"
#include "shaderd/vulkan.h"

namespace shaderd::binder {

// What the rest of the binder has to know of a physical device.
struct Traits {
  PFN_vkGetDeviceProcAddr get_device_proc_addr = nullptr;
  shaderd_target target{};
  VkPhysicalDeviceLimits limits{};
  VkPhysicalDeviceMemoryProperties memory{};
  bool view_min_lod = false;
  bool last_vertex_provokes = false;

  bool has(Feature feature) const { return Features{target.features}.has(feature); }
};

// What a physical device offers, as a target and as the extensions and features that make it true.
class Abilities : public shaderd_vk_abilities {
 public:
  explicit Abilities(const shaderd_vk_abilities_options& options);
  Abilities(const Abilities&) = delete;

  const Traits& traits() const { return traits_; }
  void enable(VkDeviceCreateInfo& info);

 private:
  // A copy of one of Vulkan's structures of features: a header, and then Booleans.
  using Structure = std::vector<uint64_t>;

  Traits traits_;
  std::array<shaderd_binding_layout, 4> layouts_{};
  std::vector<const char*> extensions_;
  std::vector<Structure> structures_;  // chained, from VkPhysicalDeviceFeatures2 on
  // What the last enable() left its argument pointing to.
  std::vector<const char*> lent_extensions_;
  std::vector<Structure> lent_structures_;
};

}  // namespace shaderd::binder
