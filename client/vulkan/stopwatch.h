#pragma once

#include <array>

#include "vulkan/device.h"

namespace shaderd::vulkan {

// Times commands on the device.
class Stopwatch {
 public:
  // `commands` must be outside a render pass.
  Stopwatch(const Device& device, VkCommandBuffer commands)
      : device_(device),
        pool_(*device, vkCreateQueryPool,
              {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
               .queryType = VK_QUERY_TYPE_TIMESTAMP,
               .queryCount = 2},
              "vkCreateQueryPool") {
    vkCmdResetQueryPool(commands, *pool_, 0, 2);
  }

  void start(VkCommandBuffer commands) const { mark(commands, 0); }
  void stop(VkCommandBuffer commands) const { mark(commands, 1); }

  // Once the commands have run.
  double seconds() const {
    std::array<uint64_t, 2> ticks{};
    check(vkGetQueryPoolResults(*device_, *pool_, 0, 2, sizeof ticks, ticks.data(), sizeof ticks[0],
                                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "vkGetQueryPoolResults");
    return static_cast<double>(ticks[1] - ticks[0]) * device_.limits().timestampPeriod * 1e-9;
  }

 private:
  void mark(VkCommandBuffer commands, uint32_t query) const {
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, *pool_, query);
  }

  const Device& device_;
  Handle<VkQueryPool, vkDestroyQueryPool> pool_;
};

}  // namespace shaderd::vulkan
