#pragma once

#include <vulkan/vulkan_core.h>

#include <string>
#include <utility>
#include <vector>

#include "shaderd/shaderd.hpp"

namespace shaderd::vulkan {

// What everything in this library throws, as the binder does.
using Failure = client::Error;

[[noreturn]] inline void fail(const std::string& message) {
  throw Failure(SHADERD_ERROR_INTERNAL, message.c_str());
}

inline void check(VkResult result, const char* call) {
  if (result < 0) fail(std::string(call) + " failed with VkResult " + std::to_string(result));
}

// Vulkan's two-call idiom. The items start as `blank`.
template <typename T, typename Function, typename... Arguments>
std::vector<T> enumerate(const T& blank, Function function, Arguments... arguments) {
  uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<T> items(count, blank);
  function(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

// Owns one object of a device.
template <typename T, void (*Destroy)(VkDevice, T, const VkAllocationCallbacks*)>
class Handle {
 public:
  Handle() = default;
  Handle(VkDevice device, T object) : device_(device), object_(object) {}
  template <typename Info>
  Handle(VkDevice device, VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, T*),
         const Info& info, const char* call)
      : device_(device) {
    check(create(device, &info, nullptr, &object_), call);
  }
  Handle(Handle&& other) noexcept : device_(other.device_), object_(std::exchange(other.object_, T{})) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(object_, other.object_);
    return *this;
  }
  ~Handle() {
    if (object_) Destroy(device_, object_, nullptr);
  }

  T operator*() const { return object_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  T object_{};
};

}  // namespace shaderd::vulkan
