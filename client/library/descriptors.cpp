#include "shaderd/descriptors.h"

#include <algorithm>
#include <cstring>

#include "common/buffer_descriptor.h"
#include "common/host_sampler.h"
#include "common/image_descriptor.h"

namespace {

template <typename Info, typename Decode>
shaderd_status decode_into(const shaderd_descriptor* descriptor, Info* out, Decode decode) {
  if (!descriptor || !out || out->struct_size < sizeof out->struct_size) return SHADERD_ERROR_INVALID_REQUEST;
  Info info = decode(std::span(descriptor->words));
  info.struct_size = out->struct_size;
  std::memcpy(out, &info, std::min<size_t>(info.struct_size, sizeof info));
  return SHADERD_OK;
}

}  // namespace

shaderd_status shaderd_decode_buffer(const shaderd_descriptor* descriptor, shaderd_buffer_info* info) {
  return decode_into(descriptor, info, [](std::span<const uint32_t, 8> words) -> shaderd_buffer_info {
    const shaderd::BufferDescriptor buffer{words.first<4>()};
    return {.stride = buffer.stride(),
            .records = buffer.records(),
            .format = buffer.format(),
            .selectors = {buffer.selector(0), buffer.selector(1), buffer.selector(2), buffer.selector(3)},
            .swizzled = buffer.swizzled(),
            .index_stride = buffer.index_stride(),
            .adds_lane = buffer.adds_lane(),
            .oob_select = static_cast<uint32_t>(buffer.range_check())};
  });
}

shaderd_status shaderd_decode_image(const shaderd_descriptor* descriptor, shaderd_image_info* info) {
  return decode_into(descriptor, info, [](std::span<const uint32_t, 8> words) -> shaderd_image_info {
    using T = shaderd::ImageDescriptor;
    const T image{words};
    const shaderd::ImageFormat& format = shaderd::image_format(image.format());
    return {.shape = static_cast<uint32_t>(image.shape()),
            .format = image.format(),
            .texel_bits = format.bits,
            .vk_format = format.vk_format,
            .vk_srgb_format = format.vk_srgb_format,
            .vk_linear_format = format.vk_linear_format,
            .selectors = {image.selector(0), image.selector(1), image.selector(2), image.selector(3)},
            .width = image.width(),
            .height = image.height(),
            .depth = image.depth(),
            .samples = image.samples(),
            .resource_levels = image.resource_levels(),
            .tiling = T::kTiling.of(words),
            .compressed = T::kCompressed.of(words),
            .first_level = image.first_level(),
            .levels = image.levels(),
            .first_layer = image.first_layer(),
            .layers = image.layers(),
            .min_lod = image.min_lod()};
  });
}

shaderd_status shaderd_decode_sampler(const shaderd_descriptor* descriptor, shaderd_sampler_info* info) {
  return decode_into(descriptor, info, [](std::span<const uint32_t, 8> words) -> shaderd_sampler_info {
    const shaderd::HostSampler sampler = shaderd::host_sampler(words.first<4>());
    return {.mag_filter = sampler.mag_filter,
            .min_filter = sampler.min_filter,
            .mipmap_mode = sampler.mipmap_mode,
            .address_modes = {sampler.address_modes[0], sampler.address_modes[1], sampler.address_modes[2]},
            .mip_lod_bias = sampler.mip_lod_bias,
            .max_anisotropy = sampler.max_anisotropy,
            .compare_op = sampler.compare_op,
            .min_lod = sampler.min_lod,
            .max_lod = sampler.max_lod,
            .reduction_mode = sampler.reduction_mode,
            .border = sampler.border,
            .border_index = sampler.border_index};
  });
}
