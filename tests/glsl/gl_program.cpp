#include "tests/glsl/gl_program.h"

#include <cstring>
#include <list>
#include <optional>

#include "vulkan/render_targets.h"

namespace shaderd::client::test {
namespace {

using vulkan::check;
using vulkan::Handle;

constexpr VkFormat kFormat = VK_FORMAT_R32G32B32A32_SFLOAT;
constexpr uint64_t kTarget = 0x10000;
constexpr std::array<Colour, 3> kCorners{{{-1, -1, 0, 1}, {3, -1, 0, 1}, {-1, 3, 0, 1}}};

VkDescriptorType descriptor_type(const shaderd_glsl_binding& binding) {
  switch (binding.kind) {
  case SHADERD_GLSL_DEFAULT_BLOCK:
  case SHADERD_GLSL_UNIFORM_BLOCK: return VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
  case SHADERD_GLSL_SAMPLER: return VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  default: return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  }
}

// Returns where the next element's scalars start.
const std::byte* store_element(const shaderd_glsl_variable& variable, const std::byte* scalars,
                               std::byte* out) {
  for (uint32_t column = 0; column < variable.columns; ++column) {
    for (uint32_t row = 0; row < variable.rows; ++row, scalars += 4) {
      const auto [major, minor] = variable.row_major ? std::pair(row, column) : std::pair(column, row);
      std::memcpy(out + major * variable.matrix_stride + minor * 4, scalars, 4);
    }
  }
  return scalars;
}

}  // namespace

// The Vulkan objects of one draw or dispatch.
class GlProgram::Submission {
 public:
  explicit Submission(GlProgram& program) : program_(program), device_(*program.device_) {
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    for (const shaderd_glsl_binding* each :
         std::span(program.reflection_.bindings, program.reflection_.binding_count)) {
      bindings.push_back({each->number, descriptor_type(*each), each->count, VK_SHADER_STAGE_ALL});
      sizes_.push_back({descriptor_type(*each), each->count});
    }
    set_layout_ = {
        device_, vkCreateDescriptorSetLayout,
        VkDescriptorSetLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                        .bindingCount = static_cast<uint32_t>(bindings.size()),
                                        .pBindings = bindings.data()},
        "vkCreateDescriptorSetLayout"};
    const VkDescriptorSetLayout set_layout = *set_layout_;
    layout_ = {
        device_, vkCreatePipelineLayout,
        VkPipelineLayoutCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout},
        "vkCreatePipelineLayout"};
    for (const shaderd_glsl_module* module :
         std::span(program.linked_.modules, program.linked_.module_count)) {
      modules_.emplace_back(device_, vkCreateShaderModule,
                            VkShaderModuleCreateInfo{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                                     4 * module->spirv_words, module->spirv},
                            "vkCreateShaderModule");
      stages_.push_back(
          {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
           .stage = static_cast<VkShaderStageFlagBits>(1 << (module->stage - SHADERD_GLSL_VERTEX)),
           .module = *modules_.back(),
           .pName = "main"});
    }
  }

  void bind_compute(VkCommandBuffer commands) {
    const VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, nullptr, 0,
                                           stages_[0], *layout_};
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(vkCreateComputePipelines(device_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
          "vkCreateComputePipelines");
    bind(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  }

  void bind_graphics(VkCommandBuffer commands, VkExtent2D extent) {
    const shaderd_glsl_reflection& reflection = program_.reflection_;
    const VkVertexInputBindingDescription corners{0, sizeof(Colour)};
    std::vector<VkVertexInputAttributeDescription> attributes;
    for (const shaderd_glsl_variable* each : std::span(reflection.attributes, reflection.attribute_count))
      attributes.push_back({static_cast<uint32_t>(each->location), 0, kFormat});
    const VkPipelineVertexInputStateCreateInfo input{
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
        nullptr,
        0,
        1,
        &corners,
        reflection.attribute_count,
        attributes.data()};
    const bool patches = stages_[1].stage == VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT;
    const VkPipelineInputAssemblyStateCreateInfo assembly{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = patches ? VK_PRIMITIVE_TOPOLOGY_PATCH_LIST : VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    const VkPipelineTessellationStateCreateInfo tessellation{
        VK_STRUCTURE_TYPE_PIPELINE_TESSELLATION_STATE_CREATE_INFO, nullptr, 0, 3};
    const VkViewport viewport{0, 0, static_cast<float>(extent.width), static_cast<float>(extent.height),
                              0, 1};
    const VkRect2D scissor{{}, extent};
    const VkPipelineViewportStateCreateInfo view{
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &scissor};
    const VkPipelineRasterizationStateCreateInfo raster{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    const VkPipelineMultisampleStateCreateInfo samples{
        VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, nullptr, 0, VK_SAMPLE_COUNT_1_BIT};
    const uint32_t targets = program_.draw_buffers_;
    const std::vector<VkPipelineColorBlendAttachmentState> replace(targets, {.colorWriteMask = 0xf});
    const std::vector<VkFormat> formats(targets, kFormat);
    const VkPipelineColorBlendStateCreateInfo blend{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
        .attachmentCount = targets,
        .pAttachments = replace.data()};
    const VkPipelineRenderingCreateInfo rendering{VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, nullptr,
                                                  0, targets, formats.data()};
    const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                            .pNext = &rendering,
                                            .stageCount = static_cast<uint32_t>(stages_.size()),
                                            .pStages = stages_.data(),
                                            .pVertexInputState = &input,
                                            .pInputAssemblyState = &assembly,
                                            .pTessellationState = &tessellation,
                                            .pViewportState = &view,
                                            .pRasterizationState = &raster,
                                            .pMultisampleState = &samples,
                                            .pColorBlendState = &blend,
                                            .layout = *layout_};
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(vkCreateGraphicsPipelines(device_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
          "vkCreateGraphicsPipelines");
    bind(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    const VkDescriptorBufferInfo vertices = upload(std::as_bytes(std::span(kCorners))).whole();
    vkCmdBindVertexBuffers(commands, 0, 1, &vertices.buffer, &vertices.offset);
  }

  void draw(VkCommandBuffer commands, uint32_t first_instance) {
    const shaderd_glsl_reflection& reflection = program_.reflection_;
    for (uint32_t n = 0; n < reflection.feedback_buffer_count; ++n) {
      const VkDescriptorBufferInfo buffer =
          feedback_
              .emplace_back(program_.device_, kCorners.size() * reflection.feedback_strides[n],
                            VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT)
              .whole();
      load<PFN_vkCmdBindTransformFeedbackBuffersEXT>("vkCmdBindTransformFeedbackBuffersEXT")(
          commands, n, 1, &buffer.buffer, &buffer.offset, &buffer.range);
    }
    const auto feedback = [&](const char* command) {
      if (!feedback_.empty())
        load<PFN_vkCmdBeginTransformFeedbackEXT>(command)(commands, 0, 0, nullptr, nullptr);
    };
    feedback("vkCmdBeginTransformFeedbackEXT");
    vkCmdDraw(commands, kCorners.size(), 1, 0, first_instance);
    feedback("vkCmdEndTransformFeedbackEXT");
  }

  void read_back() const {
    program_.captured_.clear();
    for (const vulkan::HostBuffer& buffer : feedback_) {
      std::vector<float>& values = program_.captured_.emplace_back(buffer.bytes().size() / sizeof(float));
      std::memcpy(values.data(), buffer.bytes().data(), buffer.bytes().size());
    }
    for (const auto& [place, buffer] : bound_)
      program_.buffers_[place].assign(buffer->bytes().begin(), buffer->bytes().end());
  }

 private:
  template <typename Function>
  Function load(const char* name) const {
    return reinterpret_cast<Function>(vkGetDeviceProcAddr(device_, name));
  }

  void bind(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline) {
    pipeline_ = {device_, pipeline};
    vkCmdBindPipeline(commands, point, pipeline);
    if (sizes_.empty()) return;
    pool_ = {device_, vkCreateDescriptorPool,
             VkDescriptorPoolCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1,
                                        static_cast<uint32_t>(sizes_.size()), sizes_.data()},
             "vkCreateDescriptorPool"};
    const VkDescriptorSetLayout set_layout = *set_layout_;
    const VkDescriptorSetAllocateInfo wanted{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, *pool_,
                                             1, &set_layout};
    VkDescriptorSet set = VK_NULL_HANDLE;
    check(vkAllocateDescriptorSets(device_, &wanted, &set), "vkAllocateDescriptorSets");

    for (int place = 0; place < static_cast<int>(sizes_.size()); ++place) {
      const shaderd_glsl_binding& binding = *program_.reflection_.bindings[place];
      for (uint32_t element = 0; element < binding.count; ++element) {
        VkDescriptorImageInfo image{};
        VkDescriptorBufferInfo buffer{};
        if (binding.kind == SHADERD_GLSL_SAMPLER) {
          image = make_texture(commands, program_.textures_.try_emplace({place, element}, 1).first->second);
        } else {
          buffer = (bound_[place] = &upload(program_.buffers_.at(place)))->whole();
        }
        const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                         nullptr,
                                         set,
                                         binding.number,
                                         element,
                                         1,
                                         descriptor_type(binding),
                                         &image,
                                         &buffer};
        vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
      }
    }
    vkCmdBindDescriptorSets(commands, point, *layout_, 0, 1, &set, 0, nullptr);
    vulkan::full_barrier(commands);
  }

  const vulkan::HostBuffer& upload(std::span<const std::byte> bytes) {
    const vulkan::HostBuffer& buffer = buffers_.emplace_back(program_.device_, bytes.size());
    std::copy(bytes.begin(), bytes.end(), buffer.bytes().begin());
    return buffer;
  }

  VkDescriptorImageInfo make_texture(VkCommandBuffer commands, const std::vector<Colour>& texels) {
    constexpr VkImageAspectFlags kColour = VK_IMAGE_ASPECT_COLOR_BIT;
    const VkExtent3D extent{static_cast<uint32_t>(texels.size()), 1, 1};
    const VkImageCreateInfo info{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                 nullptr,
                                 0,
                                 VK_IMAGE_TYPE_2D,
                                 kFormat,
                                 extent,
                                 1,
                                 1,
                                 VK_SAMPLE_COUNT_1_BIT,
                                 VK_IMAGE_TILING_OPTIMAL,
                                 VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    const VkImage image = *images_.emplace_back(program_.device_, commands, 0, info, kColour);
    const VkBufferImageCopy copy{.imageSubresource = {kColour, 0, 0, 1}, .imageExtent = extent};
    vkCmdCopyBufferToImage(commands, *upload(std::as_bytes(std::span(texels))), image,
                           VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
    views_.emplace_back(device_, vkCreateImageView,
                        VkImageViewCreateInfo{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                              nullptr,
                                              0,
                                              image,
                                              VK_IMAGE_VIEW_TYPE_2D,
                                              kFormat,
                                              {},
                                              vulkan::everything(kColour)},
                        "vkCreateImageView");
    return {*nearest_, *views_.back(), VK_IMAGE_LAYOUT_GENERAL};
  }

  GlProgram& program_;
  const VkDevice device_;
  const Handle<VkSampler, vkDestroySampler> nearest_{
      device_, vkCreateSampler, VkSamplerCreateInfo{VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO},
      "vkCreateSampler"};
  std::vector<VkDescriptorPoolSize> sizes_;
  Handle<VkDescriptorSetLayout, vkDestroyDescriptorSetLayout> set_layout_;
  Handle<VkPipelineLayout, vkDestroyPipelineLayout> layout_;
  std::list<Handle<VkShaderModule, vkDestroyShaderModule>> modules_;
  std::vector<VkPipelineShaderStageCreateInfo> stages_;
  Handle<VkPipeline, vkDestroyPipeline> pipeline_;
  Handle<VkDescriptorPool, vkDestroyDescriptorPool> pool_;
  std::list<vulkan::HostBuffer> buffers_;
  std::list<vulkan::HostBuffer> feedback_;
  std::map<int, const vulkan::HostBuffer*> bound_;
  std::list<vulkan::DeviceImage> images_;
  std::list<vulkan::ImageView> views_;
};

GlProgram::GlProgram(vulkan::Device& device, const shaderd_glsl_result& linked)
    : device_(device), linked_(linked), reflection_(*linked.reflection) {
  for (int place = 0; place < static_cast<int>(reflection_.binding_count); ++place) {
    const shaderd_glsl_binding& binding = *reflection_.bindings[place];
    buffers_[place].resize(binding.bytes);
    if (binding.kind == SHADERD_GLSL_DEFAULT_BLOCK)
      std::memcpy(buffers_[place].data(), reflection_.initial_values, reflection_.default_block_bytes);
  }
}

const shaderd_glsl_variable& GlProgram::uniform(const std::string& name) const {
  for (const shaderd_glsl_variable* each : std::span(reflection_.uniforms, reflection_.uniform_count)) {
    if (each->name == name) return *each;
  }
  throw std::out_of_range("no uniform is named " + name);
}

int GlProgram::location(const std::string& name) const {
  if (!name.ends_with(']')) return uniform(name).location;
  const size_t bracket = name.rfind('[');
  return uniform(name.substr(0, bracket)).location + std::stoi(name.substr(bracket + 1));
}

void GlProgram::store(int first, const void* scalars, size_t count) {
  const auto* next = static_cast<const std::byte*>(scalars);
  const std::byte* const end = next + 4 * count;
  for (const shaderd_glsl_location* entry = reflection_.locations + first; next < end; ++entry) {
    const shaderd_glsl_variable& variable = *reflection_.uniforms[entry->uniform];
    next = store_element(variable, next, &buffers_.at(variable.binding).at(entry->offset));
  }
}

void GlProgram::set_texture(const std::string& name, std::vector<Colour> texels) {
  const shaderd_glsl_location& entry = reflection_.locations[location(name)];
  textures_[{reflection_.uniforms[entry.uniform]->binding, entry.offset}] = std::move(texels);
}

void GlProgram::set_member(const std::string& name, const std::vector<float>& values) {
  const shaderd_glsl_variable& member = uniform(name);
  const std::span bytes = std::as_bytes(std::span(values));
  uint32_t offset = member.offset;
  for (const std::byte* next = bytes.data(); next < bytes.data() + bytes.size();
       offset += member.array_stride)
    next = store_element(member, next, &buffers_.at(member.binding).at(offset));
}

uint32_t GlProgram::word(const std::string& name, uint32_t element) {
  const shaderd_glsl_variable& member = uniform(name);
  uint32_t value = 0;
  std::memcpy(&value, &buffers_.at(member.binding).at(member.offset + element * member.array_stride), 4);
  return value;
}

std::vector<Colour> GlProgram::draw(uint32_t width, uint32_t height, uint32_t first_instance) {
  std::vector<Colour> pixels(size_t{width} * height * draw_buffers_);
  const std::string zeros(sizeof(Colour) * pixels.size(), '\0');
  const vulkan::GuestMirror memory(device_, std::array{cases::Region{kTarget, zeros}});
  vulkan::Framebuffer framebuffer{.extent = {width, height}};
  for (size_t offset = 0; offset < zeros.size(); offset += zeros.size() / draw_buffers_)
    framebuffer.colours.push_back({kTarget + offset, vulkan::find_format("R32G32B32A32_SFLOAT")});
  Submission submission(*this);
  std::optional<vulkan::RenderTargets> targets;
  device_.submit([&](VkCommandBuffer commands) {
    submission.bind_graphics(commands, framebuffer.extent);
    targets.emplace(device_, commands, framebuffer).begin(commands);
    submission.draw(commands, first_instance);
    vkCmdEndRendering(commands);
    vulkan::full_barrier(commands);
    targets->record_downloads(commands, memory);
  });
  std::memcpy(pixels.data(), memory.bytes(kTarget, zeros.size()).data(), zeros.size());
  submission.read_back();
  return pixels;
}

void GlProgram::dispatch(uint32_t groups) {
  Submission submission(*this);
  device_.submit([&](VkCommandBuffer commands) {
    submission.bind_compute(commands);
    vkCmdDispatch(commands, groups, 1, 1);
  });
  submission.read_back();
}

}  // namespace shaderd::client::test
