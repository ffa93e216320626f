#include "common/vertex_input.h"

#include "common/attribute_format.h"
#include "common/buffer_descriptor.h"
#include "common/guest_memory.h"

namespace shaderd {

VertexInput vertex_input(const VertexAttribute& attribute, std::span<const Descriptor> descriptors,
                         std::span<const uint32_t> data) {
  const auto value_of = [&](DrawValue value) {
    return value.source == DrawValue::Source::Data ? data[value.value] : value.value;
  };
  const Descriptor& descriptor = descriptors[attribute.descriptor];
  const BufferDescriptor buffer{std::span(descriptor.words).first<4>()};
  const AttributeFormat format = attribute_format(attribute.format != 0 ? attribute.format : buffer.format());
  VertexInput input{.location = attribute.location,
                    .vk_format = format.vk_format,
                    .components = format.components,
                    .per_instance = value_of(attribute.per_instance) != 0,
                    .descriptor = attribute.descriptor};
  const uint64_t offset = uint64_t{attribute.offset} + value_of(attribute.scalar_offset);
  if (descriptor.poison != Poison::None || offset >= descriptor.size) return input;
  input.address = (descriptor.address + offset) & kAddressMask;
  input.size = descriptor.size - offset;
  input.stride = buffer.stride();
  return input;
}

}  // namespace shaderd
