// A draw's resources, for callers that do not run the plan themselves.

#include "common/buffer_descriptor.h"
#include "common/host_sampler.h"
#include "common/image_descriptor.h"
#include "common/vertex_input.h"
#include "common/wire/convert.h"
#include "common/wire/struct_codec.h"
#include "shaderd/v1/result.pb.h"

namespace shaderd::wire {
namespace {

// Sets each field from the descriptor's accessor of the same name.
template <typename... Except, typename Message>
void write_decoded(const auto& descriptor, Message& out) {
  for_each_field<Message, field::selectors, Except...>(
      [&]<typename Field>(Field) { Field::set_in(out, Field::get_from(descriptor)); });
  for (unsigned component = 0; component < 4; ++component) out.add_selectors(descriptor.selector(component));
}

void write_buffer(const BufferDescriptor& buffer, v1::BufferDescriptor& out) {
  write_decoded<field::oob_select>(buffer, out);
  out.set_oob_select(static_cast<uint32_t>(buffer.range_check()));
}

void write_image(const ImageDescriptor& image, v1::ImageDescriptor& out) {
  using namespace field;
  write_decoded<texel_bits, vk_format, vk_srgb_format, vk_linear_format, tiling, compressed>(image, out);
  const ImageFormat& texels = image_format(image.format());
  out.set_texel_bits(texels.bits);
  out.set_vk_format(texels.vk_format);
  out.set_vk_srgb_format(texels.vk_srgb_format);
  out.set_vk_linear_format(texels.vk_linear_format);
  out.set_tiling(ImageDescriptor::kTiling.of(image.words));
  out.set_compressed(ImageDescriptor::kCompressed.of(image.words) != 0);
}

}  // namespace

void write_special(Special, const Descriptor& descriptor, v1::Descriptor& out) {
  const std::span words(descriptor.words);
  write_fields<field::words, field::buffer, field::image, field::sampler>(descriptor, out);
  write_value(words.first(descriptor.word_count), *out.mutable_words());
  if (descriptor.poison != Poison::None) return;
  switch (descriptor.kind) {
  case ResourceKind::Buffer:
  case ResourceKind::ScalarBuffer: return write_buffer({words.first<4>()}, *out.mutable_buffer());
  case ResourceKind::Image: return write_image({words}, *out.mutable_image());
  case ResourceKind::Sampler: return write_value(host_sampler(words.first<4>()), *out.mutable_sampler());
  }
}

void to_proto(const Evaluator& evaluator, v1::DrawResources& out) {
  for_each_field<v1::DrawResources, field::vertex_inputs>(
      [&]<typename Field>(Field) { write_field<Field>(Field::get_from(evaluator), out); });
}

void add_vertex_inputs(const v1::VertexInterface& vertex, const Evaluator& evaluator,
                       v1::DrawResources& out) {
  for (const v1::VertexAttribute& message : vertex.attributes()) {
    VertexAttribute attribute;
    read_value(message, attribute);
    write_value(vertex_input(attribute, evaluator.descriptors(), evaluator.data()), *out.add_vertex_inputs());
  }
}

}  // namespace shaderd::wire
