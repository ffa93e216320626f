#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "binder/device.h"

namespace shaderd::binder {

// An S#'s four words, and what its binding overrides.
using SamplerKey = std::array<uint32_t, 5>;

// The sampler that a binding needs for one S#. It points into itself.
struct SamplerState {
  SamplerState(const Device& device, const shaderd_binding& binding, const shaderd_descriptor& descriptor);
  SamplerState(const SamplerState&) = delete;

  shaderd_sampler_info guest{sizeof guest};
  VkSamplerReductionModeCreateInfo reduction{VK_STRUCTURE_TYPE_SAMPLER_REDUCTION_MODE_CREATE_INFO};
  VkSamplerCreateInfo info{};
};

// A device may allow only 4,000 samplers, so recorders share them, and each lasts only while one holds it.
// Thread-safe.
class SharedSamplers {
 public:
  using Sampler = std::shared_ptr<const Owned<VkSampler>>;

  explicit SharedSamplers(const Device& device) : device_(device) {}

  Sampler find(const SamplerKey& key, const VkSamplerCreateInfo& info);

 private:
  const Device& device_;
  std::mutex mutex_;
  std::map<SamplerKey, Sampler::weak_type> samplers_;
};

// Those that one recorder holds.
class Samplers {
 public:
  Samplers(const Device& device, SharedSamplers& shared, const shaderd_vk_recorder_options& options)
      : device_(device), shared_(shared), options_(options) {}

  VkSampler find(const shaderd_binding& binding, const shaderd_descriptor& descriptor);
  // After a reset, lets go of those that have not been used since the last call.
  void trim();

 private:
  struct Held {
    SharedSamplers::Sampler sampler;
    bool ask_first;  // the emulator, since the guest's table of borders may have changed
    bool used = false;
  };

  const Device& device_;
  SharedSamplers& shared_;
  const shaderd_vk_recorder_options& options_;
  std::map<SamplerKey, Held> held_;
};

}  // namespace shaderd::binder
