#include "common/wire/decoded_descriptor.h"

#include "common/buffer_descriptor.h"
#include "common/host_sampler.h"
#include "shaderd/v1/result.pb.h"

namespace shaderd::wire {
namespace {

void write(const BufferDescriptor& buffer, v1::BufferDescriptor& out) {
  out.set_stride(buffer.stride());
  out.set_records(buffer.records());
  out.set_format(buffer.format());
  for (unsigned component = 0; component < 4; ++component) out.add_selectors(buffer.selector(component));
  out.set_swizzled(buffer.swizzled());
  out.set_index_stride(buffer.index_stride());
  out.set_adds_lane(buffer.adds_lane());
  out.set_oob_select(static_cast<uint32_t>(buffer.range_check()));
}

void write(const ImageDescriptor& image, v1::ImageDescriptor& out) {
  const ImageFormat& format = image_format(image.format());
  out.set_shape(static_cast<v1::ImageShape>(image.shape()));
  out.set_format(image.format());
  out.set_texel_bits(format.bits);
  out.set_vk_format(format.vk_format);
  out.set_vk_srgb_format(format.vk_srgb_format);
  out.set_vk_linear_format(format.vk_linear_format);
  for (unsigned component = 0; component < 4; ++component) out.add_selectors(image.selector(component));
  out.set_width(image.width());
  out.set_height(image.height());
  out.set_depth(image.depth());
  out.set_samples(image.samples());
  out.set_resource_levels(image.resource_levels());
  out.set_tiling(ImageDescriptor::kTiling.of(image.words));
  out.set_compressed(ImageDescriptor::kCompressed.of(image.words) != 0);
  out.set_first_level(image.first_level());
  out.set_levels(image.levels());
  out.set_first_layer(image.first_layer());
  out.set_layers(image.layers());
  out.set_min_lod(image.min_lod());
}

void write(const HostSampler& sampler, v1::SamplerDescriptor& out) {
  out.set_mag_filter(sampler.mag_filter);
  out.set_min_filter(sampler.min_filter);
  out.set_mipmap_mode(sampler.mipmap_mode);
  for (const uint32_t mode : sampler.address_modes) out.add_address_modes(mode);
  out.set_mip_lod_bias(sampler.mip_lod_bias);
  out.set_max_anisotropy(sampler.max_anisotropy);
  out.set_compare_op(sampler.compare_op);
  out.set_min_lod(sampler.min_lod);
  out.set_max_lod(sampler.max_lod);
  out.set_reduction_mode(sampler.reduction_mode);
  out.set_border(sampler.border);
  out.set_border_index(sampler.border_index);
}

}  // namespace

void write_decoded(const Descriptor& descriptor, v1::Descriptor& out) {
  if (descriptor.poison != Poison::None) return;
  const std::span words(descriptor.words);
  switch (descriptor.kind) {
  case ResourceKind::Buffer:
  case ResourceKind::ScalarBuffer: return write(BufferDescriptor{words.first<4>()}, *out.mutable_buffer());
  case ResourceKind::Image: return write(ImageDescriptor{words}, *out.mutable_image());
  case ResourceKind::Sampler: return write(host_sampler(words.first<4>()), *out.mutable_sampler());
  }
}

}  // namespace shaderd::wire
