#include "binder/samplers.h"

#include <algorithm>

namespace shaderd::binder {
namespace {

VkBorderColor border_colour(const shaderd_sampler_info& info, bool integer) {
  switch (info.border) {
  case SHADERD_BORDER_OPAQUE_BLACK:
    return integer ? VK_BORDER_COLOR_INT_OPAQUE_BLACK : VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK;
  case SHADERD_BORDER_OPAQUE_WHITE:
    return integer ? VK_BORDER_COLOR_INT_OPAQUE_WHITE : VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE;
  default: return integer ? VK_BORDER_COLOR_INT_TRANSPARENT_BLACK : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK;
  }
}

SamplerKey key_of(const shaderd_binding& binding, const shaderd_descriptor& descriptor) {
  const int overrides =
      binding.comparison | binding.nearest << 1 | binding.ignores_lod << 2 | binding.integer_border << 3;
  const uint32_t* words = descriptor.words;
  return {words[0], words[1], words[2], words[3], static_cast<uint32_t>(overrides)};
}

}  // namespace

SamplerState::SamplerState(const Device& device, const shaderd_binding& binding,
                           const shaderd_descriptor& descriptor) {
  shaderd_decode_sampler(&descriptor, &guest);
  info = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
          .addressModeU = static_cast<VkSamplerAddressMode>(guest.address_modes[0]),
          .addressModeV = static_cast<VkSamplerAddressMode>(guest.address_modes[1]),
          .addressModeW = static_cast<VkSamplerAddressMode>(guest.address_modes[2]),
          .compareEnable = binding.comparison,
          .compareOp = static_cast<VkCompareOp>(guest.compare_op),
          .maxLod = VK_LOD_CLAMP_NONE,
          .borderColor = border_colour(guest, binding.integer_border)};
  if (!binding.nearest) {
    info.magFilter = static_cast<VkFilter>(guest.mag_filter);
    info.minFilter = static_cast<VkFilter>(guest.min_filter);
    info.mipmapMode = static_cast<VkSamplerMipmapMode>(guest.mipmap_mode);
    info.maxAnisotropy = std::min(guest.max_anisotropy, device.limits.maxSamplerAnisotropy);
    info.anisotropyEnable = info.maxAnisotropy > 1;
    reduction.reductionMode = static_cast<VkSamplerReductionMode>(guest.reduction_mode);
    if (guest.reduction_mode != 0 && !binding.comparison) info.pNext = &reduction;
  }
  if (!binding.ignores_lod) {
    const float most = device.limits.maxSamplerLodBias;
    info.mipLodBias = std::clamp(guest.mip_lod_bias, -most, most);
    info.minLod = guest.min_lod;
    info.maxLod = guest.max_lod;
  }
}

SharedSamplers::Sampler SharedSamplers::find(const SamplerKey& key, const VkSamplerCreateInfo& info) {
  const std::lock_guard lock(mutex_);
  if (Sampler sampler = samplers_[key].lock()) return sampler;
  std::erase_if(samplers_, [](const auto& entry) { return entry.second.expired(); });
  auto sampler = std::make_shared<const Owned<VkSampler>>(SHADERD_CREATE(device_, Sampler, info));
  samplers_[key] = sampler;
  return sampler;
}

VkSampler Samplers::find(const shaderd_binding& binding, const shaderd_descriptor& descriptor) {
  const SamplerKey key = key_of(binding, descriptor);
  auto held = held_.find(key);
  if (held == held_.end() || held->second.ask_first) {
    const SamplerState state(device_, binding, descriptor);
    const bool asks = state.guest.border == SHADERD_BORDER_FROM_TABLE && options_.find_sampler;
    VkSampler theirs = asks ? options_.find_sampler(options_.context, state.guest.border_index, &state.info)
                            : VK_NULL_HANDLE;
    if (theirs) return theirs;
    if (held == held_.end()) held = held_.emplace(key, Held{shared_.find(key, state.info), asks}).first;
  }
  held->second.used = true;
  return **held->second.sampler;
}

void Samplers::trim() {
  std::erase_if(held_, [](const auto& entry) { return !entry.second.used; });
  for (auto& [key, held] : held_) held.used = false;
}

}  // namespace shaderd::binder
