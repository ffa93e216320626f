#pragma once

#include <cstdint>
#include <span>

#include "common/descriptor.h"
#include "common/variant.h"

namespace shaderd {

// shaderd.v1.VertexInput: one attribute on one draw.
struct VertexInput {
  uint32_t location = 0;
  uint32_t vk_format = 0;
  uint32_t components = 0;
  bool per_instance = false;
  uint64_t address = 0;
  uint64_t size = 0;
  uint32_t stride = 0;
  uint32_t descriptor = 0;
};

// `descriptors` and `data` are the results of the variant's plan.
VertexInput vertex_input(const VertexAttribute& attribute, std::span<const Descriptor> descriptors,
                         std::span<const uint32_t> data);

}  // namespace shaderd
