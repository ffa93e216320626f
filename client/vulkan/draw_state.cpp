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
  if (value > most) fail(fmt::format("draw.{} is {}; the limit is {}", name, value, most));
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
  default: fail(fmt::format("draw.topology {} is unknown", static_cast<int>(draw.topology())));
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
  describe_rasteriser();
  describe_depth_and_stencil();
  describe_blending();
  state_.topology = topology_of(draw);
  if (draw.indices().restart()) state_.flags |= SHADERD_VK_PRIMITIVE_RESTART;
  const uint32_t points = first.mesh     ? first.mesh->first_vertices
                          : first.vertex ? first.vertex->patch_control_points
                                         : 0;
  if (draw.patch_control_points() != 0 && draw.patch_control_points() != points) {
    fail(fmt::format("draw.patch_control_points is {}, but the shader takes {}", draw.patch_control_points(),
                     points));
  }
}

void DrawState::describe_framebuffer() {
  std::optional<std::array<uint32_t, 3>> size;
  const auto target_of = [&](const v1::Image& image, VkImageAspectFlags aspect, const char* role) {
    const TexelFormat* format = find_format(image.format());
    if (!format || aspect_of(*format) != aspect) {
      fail(fmt::format("\"{}\", at {:#x}, is no format for a {} target", image.format(), image.address(),
                       role));
    }
    const std::array own{std::max(image.width(), 1U), std::max(image.height(), 1U),
                         std::max(image.depth(), 1U)};
    if (size && *size != own)
      fail(fmt::format("the target at {:#x} differs in size from the others", image.address()));
    size = own;
    return Framebuffer::Target{image.address(), format};
  };

  at_most(std::min<uint32_t>(device_.limits().maxColorAttachments, std::size(state_.color_formats)),
          draw_.targets_size(), "targets' length");
  for (const v1::Image& image : draw_.targets()) {
    Framebuffer::Target& target = framebuffer_.colours.emplace_back();
    if (!image.format().empty()) {
      target = target_of(image, VK_IMAGE_ASPECT_COLOR_BIT, "colour");
      target.clear = clear_colour(draw_, *target.format);
    }
    state_.color_formats[state_.color_count++] = target.format ? target.format->format : VK_FORMAT_UNDEFINED;
  }
  if (draw_.has_depth()) {
    framebuffer_.depth = target_of(draw_.depth().target(), VK_IMAGE_ASPECT_DEPTH_BIT, "depth");
    framebuffer_.depth.clear.depthStencil.depth = std::clamp(draw_.depth().clear(), 0.0F, 1.0F);
    if (draw_.has_stencil() && framebuffer_.depth.format->format != VK_FORMAT_D32_SFLOAT)
      fail("a depth target beside a stencil target has to be D32_SFLOAT");
  }
  if (draw_.has_stencil()) {
    framebuffer_.stencil = target_of(draw_.stencil().target(), VK_IMAGE_ASPECT_STENCIL_BIT, "stencil");
    framebuffer_.stencil.clear.depthStencil.stencil = draw_.stencil().clear();
  }
  if (!size) {
    if (draw_.viewports().empty()) fail("the draw has neither a target nor a viewport");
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
    fail(fmt::format("the device cannot draw with {} samples", samples));
  framebuffer_.samples = static_cast<VkSampleCountFlagBits>(samples);
  state_.samples = samples;
  state_.depth_format = framebuffer_.depth_format();
  state_.stencil_format = framebuffer_.stencil_format();
}

void DrawState::describe_rasteriser() {
  const VkExtent2D extent = framebuffer_.extent;
  for (const v1::Draw::Viewport& viewport : draw_.viewports())
    viewports_.push_back({viewport.x(), viewport.y(), viewport.width(), viewport.height(), 0, 1});
  if (viewports_.empty())
    viewports_.push_back({0, 0, static_cast<float>(extent.width), static_cast<float>(extent.height), 0, 1});
  at_most(device_.limits().maxViewports, viewports_.size(), "viewports' length");

  state_.cull_mode = at_most(VK_CULL_MODE_FRONT_AND_BACK, draw_.cull_mode(), "cull_mode");
  state_.front_face = draw_.clockwise_is_front() ? VK_FRONT_FACE_CLOCKWISE : VK_FRONT_FACE_COUNTER_CLOCKWISE;
  if (draw_.last_vertex_provokes()) state_.flags |= SHADERD_VK_LAST_VERTEX_PROVOKES;
  if (draw_.alpha_to_coverage()) state_.flags |= SHADERD_VK_ALPHA_TO_COVERAGE;
}

void DrawState::describe_depth_and_stencil() {
  state_.front = state_.back = {.passOp = VK_STENCIL_OP_REPLACE,
                                .compareOp = compare_op(draw_.stencil(), "stencil.compare_op"),
                                .compareMask = 0xff,
                                .writeMask = 0xff,
                                .reference = draw_.stencil().reference()};
  state_.depth_compare_op = compare_op(draw_.depth(), "depth.compare_op");
  if (draw_.has_depth()) state_.flags |= SHADERD_VK_DEPTH_TEST | SHADERD_VK_DEPTH_WRITE;
  if (draw_.has_stencil()) state_.flags |= SHADERD_VK_STENCIL_TEST;
}

void DrawState::describe_blending() {
  const auto factor = [](uint32_t value) {
    return static_cast<VkBlendFactor>(at_most(VK_BLEND_FACTOR_ONE_MINUS_SRC1_ALPHA, value, "blend's factor"));
  };
  const v1::Draw::Blend& blend = draw_.blend();
  for (size_t n = 0; n < framebuffer_.colours.size(); ++n) {
    const TexelFormat* format = framebuffer_.colours[n].format;
    state_.blends[n] = {.blendEnable = draw_.has_blend() && format && !format->is_integer(),
                        .srcColorBlendFactor = factor(blend.source_color()),
                        .dstColorBlendFactor = factor(blend.destination_color()),
                        .srcAlphaBlendFactor = factor(blend.source_alpha()),
                        .dstAlphaBlendFactor = factor(blend.destination_alpha()),
                        .colorWriteMask = 0xf};
  }
}

void DrawState::describe(shaderd_vk_work& work) const {
  work.state = &state_;
  work.count = draw_.vertex_count();
  work.instance_count = draw_.instance_count();
  work.first_vertex = draw_.first_vertex();
  work.first_instance = draw_.first_instance();
  work.index_address = draw_.indices().address();
  work.index_bytes = draw_.indices().bytes();
  const v1::IndirectDraws& draws = draw_.indirect();
  work.indirect = {draws.address(), draws.count_address(), draws.count(), draws.stride()};
  if (draw_.has_indices() && work.index_bytes != 2 && work.index_bytes != 4)
    fail(fmt::format("draw.indices.bytes is {}, not 2 or 4", work.index_bytes));
}

void DrawState::set_viewports(VkCommandBuffer commands) const {
  const std::vector<VkRect2D> scissors(viewports_.size(), {{}, framebuffer_.extent});
  vkCmdSetViewportWithCount(commands, static_cast<uint32_t>(viewports_.size()), viewports_.data());
  vkCmdSetScissorWithCount(commands, static_cast<uint32_t>(scissors.size()), scissors.data());
}

}  // namespace shaderd::vulkan
