#include "vulkan/draw_state.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "shaderd/v1/case.pb.h"

namespace shaderd::vulkan {
namespace {

uint32_t at_most(uint32_t most, uint32_t value, const char* name) {
  if (value > most) throw Failure(fmt::format("draw.{} is {}; the limit is {}", name, value, most));
  return value;
}

VkPrimitiveTopology topology_of(const v1::Draw& draw) {
  switch (draw.topology()) {
  case v1::Draw::TRIANGLE_LIST: return VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST;
  case v1::Draw::TRIANGLE_STRIP: return VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP;
  case v1::Draw::TRIANGLE_FAN: return VK_PRIMITIVE_TOPOLOGY_TRIANGLE_FAN;
  case v1::Draw::POINT_LIST: return VK_PRIMITIVE_TOPOLOGY_POINT_LIST;
  case v1::Draw::LINE_LIST: return VK_PRIMITIVE_TOPOLOGY_LINE_LIST;
  case v1::Draw::LINE_STRIP: return VK_PRIMITIVE_TOPOLOGY_LINE_STRIP;
  case v1::Draw::RECTANGLE_LIST:
  case v1::Draw::PATCH_LIST: return VK_PRIMITIVE_TOPOLOGY_PATCH_LIST;
  case v1::Draw::LINE_LIST_WITH_ADJACENCY: return VK_PRIMITIVE_TOPOLOGY_LINE_LIST_WITH_ADJACENCY;
  case v1::Draw::LINE_STRIP_WITH_ADJACENCY: return VK_PRIMITIVE_TOPOLOGY_LINE_STRIP_WITH_ADJACENCY;
  case v1::Draw::TRIANGLE_LIST_WITH_ADJACENCY: return VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST_WITH_ADJACENCY;
  case v1::Draw::TRIANGLE_STRIP_WITH_ADJACENCY: return VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP_WITH_ADJACENCY;
  default: throw Failure(fmt::format("draw.topology {} is unknown", static_cast<int>(draw.topology())));
  }
}

template <typename Test>
VkCompareOp compare_op(const Test& test, const char* name) {
  if (!test.has_compare_op()) return VK_COMPARE_OP_ALWAYS;
  return static_cast<VkCompareOp>(at_most(VK_COMPARE_OP_ALWAYS, test.compare_op(), name));
}

VkClearValue clear_colour(const v1::Draw& draw, const TexelFormat& format) {
  VkClearValue clear{};
  for (int channel = 0; channel < std::min(draw.clear_color_size(), 4); ++channel) {
    const float value = draw.clear_color(channel);
    if (format.is_integer()) {
      clear.color.uint32[channel] = static_cast<uint32_t>(std::llround(value));
    } else {
      clear.color.float32[channel] = value;
    }
  }
  return clear;
}

VkImageAspectFlags aspect_of(const TexelFormat& format) {
  if (format.format == VK_FORMAT_S8_UINT) return VK_IMAGE_ASPECT_STENCIL_BIT;
  return format.name.starts_with('D') ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}

}  // namespace

DrawState::DrawState(const Device& device, const v1::Draw& draw, const shaderd_variant& first)
    : device_(device), draw_(draw) {
  describe_framebuffer();
  // A mesh shader puts the guest's provoking vertex first.
  describe_rasteriser(draw.last_vertex_provokes() && !first.mesh);
  describe_depth_and_stencil();
  describe_blending();
  assembly_ = {.sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
               .topology = topology_of(draw),
               .primitiveRestartEnable = draw.indices().restart()};
  const uint32_t points = first.vertex ? first.vertex->patch_control_points : 0;
  if (draw.patch_control_points() != 0 && draw.patch_control_points() != points) {
    throw Failure(fmt::format("draw.patch_control_points is {}, but the shader takes {}",
                              draw.patch_control_points(), points));
  }
}

void DrawState::describe_framebuffer() {
  std::optional<std::array<uint32_t, 3>> size;
  const auto target_of = [&](const v1::Image& image, VkImageAspectFlags aspect, const char* role) {
    const TexelFormat* format = find_format(image.format());
    if (!format || aspect_of(*format) != aspect) {
      throw Failure(fmt::format("\"{}\", at {:#x}, is no format for a {} target", image.format(),
                                image.address(), role));
    }
    const std::array own{std::max(image.width(), 1U), std::max(image.height(), 1U),
                         std::max(image.depth(), 1U)};
    if (size && *size != own)
      throw Failure(fmt::format("the target at {:#x} differs in size from the others", image.address()));
    size = own;
    return Framebuffer::Target{image.address(), format};
  };

  at_most(device_.limits().maxColorAttachments, draw_.targets_size(), "targets' length");
  for (const v1::Image& image : draw_.targets()) {
    Framebuffer::Target& target = framebuffer_.colours.emplace_back();
    if (!image.format().empty()) {
      target = target_of(image, VK_IMAGE_ASPECT_COLOR_BIT, "colour");
      target.clear = clear_colour(draw_, *target.format);
    }
    formats_.push_back(target.format ? target.format->format : VK_FORMAT_UNDEFINED);
  }
  if (draw_.has_depth()) {
    framebuffer_.depth = target_of(draw_.depth().target(), VK_IMAGE_ASPECT_DEPTH_BIT, "depth");
    framebuffer_.depth.clear.depthStencil.depth = std::clamp(draw_.depth().clear(), 0.0F, 1.0F);
    if (draw_.has_stencil() && framebuffer_.depth.format->format != VK_FORMAT_D32_SFLOAT)
      throw Failure("a depth target beside a stencil target has to be D32_SFLOAT");
  }
  if (draw_.has_stencil()) {
    framebuffer_.stencil = target_of(draw_.stencil().target(), VK_IMAGE_ASPECT_STENCIL_BIT, "stencil");
    framebuffer_.stencil.clear.depthStencil.stencil = draw_.stencil().clear();
  }
  if (!size) {
    if (draw_.viewports().empty()) throw Failure("the draw has neither a target nor a viewport");
    const v1::Draw::Viewport& first = draw_.viewports(0);
    const auto edge = [](float start, float length) {
      return static_cast<uint32_t>(std::max(std::lround(std::max(start, start + length)), 1L));
    };
    size = {edge(first.x(), first.width()), edge(first.y(), first.height()), 1};
  }
  const VkPhysicalDeviceLimits& limits = device_.limits();
  framebuffer_.extent = {at_most(limits.maxFramebufferWidth, (*size)[0], "targets' width"),
                         at_most(limits.maxFramebufferHeight, (*size)[1], "targets' height")};
  framebuffer_.layers = at_most(limits.maxFramebufferLayers, (*size)[2], "targets' depth");
  const uint32_t samples = std::max(draw_.samples(), 1U);
  if (!std::has_single_bit(samples) || !(samples & limits.framebufferNoAttachmentsSampleCounts))
    throw Failure(fmt::format("the device cannot draw with {} samples", samples));
  framebuffer_.samples = static_cast<VkSampleCountFlagBits>(samples);
  rendering_ = {.sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                .colorAttachmentCount = static_cast<uint32_t>(formats_.size()),
                .pColorAttachmentFormats = formats_.data(),
                .depthAttachmentFormat = framebuffer_.depth_format(),
                .stencilAttachmentFormat = framebuffer_.stencil_format()};
}

void DrawState::describe_rasteriser(bool last_vertex_provokes) {
  const VkExtent2D extent = framebuffer_.extent;
  for (const v1::Draw::Viewport& viewport : draw_.viewports())
    viewports_.push_back({viewport.x(), viewport.y(), viewport.width(), viewport.height(), 0, 1});
  if (viewports_.empty())
    viewports_.push_back({0, 0, static_cast<float>(extent.width), static_cast<float>(extent.height), 0, 1});
  const uint32_t count = at_most(device_.limits().maxViewports, viewports_.size(), "viewports' length");
  scissors_.assign(count, {{}, extent});
  viewport_ = {.sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
               .viewportCount = count,
               .pViewports = viewports_.data(),
               .scissorCount = count,
               .pScissors = scissors_.data()};

  if (last_vertex_provokes && !device_.lets_last_vertex_provoke())
    throw Failure("the device lacks provokingVertexLast");
  provoking_ = {.sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_PROVOKING_VERTEX_STATE_CREATE_INFO_EXT,
                .provokingVertexMode = VK_PROVOKING_VERTEX_MODE_LAST_VERTEX_EXT};
  rasterisation_ = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
      .pNext = last_vertex_provokes ? &provoking_ : nullptr,
      .cullMode = at_most(VK_CULL_MODE_FRONT_AND_BACK, draw_.cull_mode(), "cull_mode"),
      .frontFace = draw_.clockwise_is_front() ? VK_FRONT_FACE_CLOCKWISE : VK_FRONT_FACE_COUNTER_CLOCKWISE,
      .lineWidth = 1};
  multisample_ = {.sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                  .rasterizationSamples = framebuffer_.samples,
                  .alphaToCoverageEnable = draw_.alpha_to_coverage()};
}

void DrawState::describe_depth_and_stencil() {
  const VkStencilOpState stencil{.passOp = VK_STENCIL_OP_REPLACE,
                                 .compareOp = compare_op(draw_.stencil(), "stencil.compare_op"),
                                 .compareMask = 0xff,
                                 .writeMask = 0xff,
                                 .reference = draw_.stencil().reference()};
  depth_stencil_ = {.sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
                    .depthTestEnable = draw_.has_depth(),
                    .depthWriteEnable = draw_.has_depth(),
                    .depthCompareOp = compare_op(draw_.depth(), "depth.compare_op"),
                    .stencilTestEnable = draw_.has_stencil(),
                    .front = stencil,
                    .back = stencil};
}

void DrawState::describe_blending() {
  const auto factor = [](uint32_t value) {
    return static_cast<VkBlendFactor>(at_most(VK_BLEND_FACTOR_ONE_MINUS_SRC1_ALPHA, value, "blend's factor"));
  };
  const v1::Draw::Blend& blend = draw_.blend();
  for (const Framebuffer::Target& target : framebuffer_.colours) {
    blends_.push_back({.blendEnable = draw_.has_blend() && target.format && !target.format->is_integer(),
                       .srcColorBlendFactor = factor(blend.source_color()),
                       .dstColorBlendFactor = factor(blend.destination_color()),
                       .srcAlphaBlendFactor = factor(blend.source_alpha()),
                       .dstAlphaBlendFactor = factor(blend.destination_alpha()),
                       .colorWriteMask = 0xf});
  }
  blend_ = {.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
            .attachmentCount = static_cast<uint32_t>(blends_.size()),
            .pAttachments = blends_.data()};
}

VkGraphicsPipelineCreateInfo DrawState::pipeline_state() const {
  return {.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
          .pNext = &rendering_,
          .pInputAssemblyState = &assembly_,
          .pViewportState = &viewport_,
          .pRasterizationState = &rasterisation_,
          .pMultisampleState = &multisample_,
          .pDepthStencilState = &depth_stencil_,
          .pColorBlendState = &blend_};
}

DrawCall DrawState::call(const GuestMirror& memory) const {
  DrawCall call{.count = draw_.vertex_count(),
                .instance_count = draw_.instance_count(),
                .first_vertex = draw_.first_vertex(),
                .first_instance = draw_.first_instance()};
  if (!draw_.has_indices()) return call;
  const uint64_t address = draw_.indices().address();
  const uint32_t bytes = draw_.indices().bytes();
  if (bytes != 2 && bytes != 4) throw Failure(fmt::format("draw.indices.bytes is {}, not 2 or 4", bytes));
  if (address % bytes != 0) throw Failure(fmt::format("the indices at {:#x} are not aligned", address));
  call.indices = {*memory.buffer(), memory.offset_of(address, uint64_t{bytes} * call.count)};
  call.index_type = bytes == 2 ? VK_INDEX_TYPE_UINT16 : VK_INDEX_TYPE_UINT32;
  return call;
}

}  // namespace shaderd::vulkan
