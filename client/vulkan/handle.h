#pragma once

#include <vulkan/vulkan_core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace shaderd::vulkan {

// What everything in this library throws.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void check(VkResult result, const char* call) {
  if (result < 0) throw Failure(std::string(call) + " failed with VkResult " + std::to_string(result));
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
