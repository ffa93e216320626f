// An emulator in miniature: guest memory, a command processor, and the least Vulkan that the binder leaves to
// it.

#pragma once

#include <vulkan/vulkan.h>

#include <cstring>
#include <fstream>
#include <map>
#include <shaderd/vulkan.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace mini {

namespace sd = shaderd::client;

// A name, and then hexadecimal words. The first three are numbered as SHADERD_SPACE_*.
struct Packet {
  enum Kind { kContext, kShader, kConfig, kMemory, kDispatch, kDraw } kind;
  std::vector<uint32_t> words;
};

inline std::vector<Packet> read_stream(const std::string& path) {
  const std::map<std::string, std::pair<Packet::Kind, size_t>> kinds{
      {"context", {Packet::kContext, 2}},   {"shader", {Packet::kShader, 2}},
      {"config", {Packet::kConfig, 2}},     {"memory", {Packet::kMemory, 2}},
      {"dispatch", {Packet::kDispatch, 3}}, {"draw", {Packet::kDraw, 2}}};
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::string text;
  for (std::string line; std::getline(file, line);) text += line.substr(0, line.find('#')) + '\n';
  std::istringstream words(text.substr(text.rfind("\xef\xbb\xbf", 0) == 0 ? 3 : 0));
  std::vector<Packet> packets;
  size_t wanted = 0;
  for (std::string word; words >> word;) {
    if (const auto kind = kinds.find(word); kind != kinds.end() && wanted == 0) {
      packets.push_back({kind->second.first, {}});
      wanted = kind->second.second;
    } else if (!packets.empty() && word.size() <= 8 &&
               word.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos) {
      packets.back().words.push_back(std::stoul(word, nullptr, 16));
      wanted -= wanted != 0;
    } else {
      throw std::runtime_error(path + ": \"" + word + "\" is out of place");
    }
  }
  if (wanted != 0) throw std::runtime_error(path + " ends within a packet");
  return packets;
}

inline void check(VkResult result) {
  if (result < 0) throw std::runtime_error("Vulkan failed with " + std::to_string(result));
}

// What a real emulator has already. It owns every object that is made through it.
class Gpu {
 public:
  explicit Gpu(PFN_vkGetInstanceProcAddr loader) : abilities(loader, instance_, physical_) {
    const float priority = 1;
    const VkDeviceQueueCreateInfo queues{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
    VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queues};
    abilities.enable(info);
    check(vkCreateDevice(physical_, &info, nullptr, &device));
    vkGetDeviceQueue(device, 0, 0, &queue_);
    const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    check(vkCreateCommandPool(device, &pool, nullptr, &pool_));
    const VkCommandBufferAllocateInfo two{
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_, {}, 2};
    check(vkAllocateCommandBuffers(device, &two, buffers_));
  }
  Gpu(const Gpu&) = delete;
  ~Gpu() {
    for (VkImageView view : views_) vkDestroyImageView(device, view, nullptr);
    for (VkImage image : images_) vkDestroyImage(device, image, nullptr);
    vkDestroyBuffer(device, buffer, nullptr);
    for (VkDeviceMemory memory : memories_) vkFreeMemory(device, memory, nullptr);
    vkDestroyCommandPool(device, pool_, nullptr);
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance_, nullptr);
  }

  char* create_buffer(VkDeviceSize size) {
    constexpr VkBufferUsageFlags kEveryCoreUsage = 0x1ff;
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size, kEveryCoreUsage};
    check(vkCreateBuffer(device, &info, nullptr, &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkDeviceMemory memory =
        allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    check(vkBindBufferMemory(device, buffer, memory, 0));
    void* mapped = nullptr;
    check(vkMapMemory(device, memory, 0, size, 0, &mapped));
    std::memset(mapped, 0, size);
    return static_cast<char*>(mapped);
  }

  VkImage create_image(VkFormat format, uint32_t width, uint32_t height, VkImageUsageFlags usage) {
    const VkImageCreateInfo info{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                 nullptr,
                                 VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
                                 VK_IMAGE_TYPE_2D,
                                 format,
                                 {width, height, 1},
                                 1,
                                 1,
                                 VK_SAMPLE_COUNT_1_BIT,
                                 {},
                                 usage};
    VkImage& image = images_.emplace_back();
    check(vkCreateImage(device, &info, nullptr, &image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, image, &needs);
    check(vkBindImageMemory(device, image, allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), 0));
    const VkImageMemoryBarrier transition{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          nullptr,
                                          0,
                                          kAnyAccess,
                                          VK_IMAGE_LAYOUT_UNDEFINED,
                                          VK_IMAGE_LAYOUT_GENERAL,
                                          0,
                                          0,
                                          image,
                                          kWhole};
    vkCmdPipelineBarrier(setup(), kAnyStage, kAnyStage, 0, 0, nullptr, 0, nullptr, 1, &transition);
    return image;
  }

  VkImageView create_view(VkImage image, VkFormat format) {
    const VkImageViewCreateInfo info{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                     nullptr,
                                     0,
                                     image,
                                     VK_IMAGE_VIEW_TYPE_2D,
                                     format,
                                     {},
                                     kWhole};
    check(vkCreateImageView(device, &info, nullptr, &views_.emplace_back()));
    return views_.back();
  }

  VkCommandBuffer setup() const { return buffers_[0]; }
  VkCommandBuffer commands() const { return buffers_[1]; }

  void begin_frame() const {
    check(vkResetCommandPool(device, pool_, 0));
    const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    for (VkCommandBuffer each : buffers_) check(vkBeginCommandBuffer(each, &info));
  }

  void barrier() const {
    const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kAnyAccess, kAnyAccess};
    vkCmdPipelineBarrier(commands(), kAnyStage, kAnyStage | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0,
                         nullptr, 0, nullptr);
  }

  void finish_frame() const {
    barrier();
    for (VkCommandBuffer each : buffers_) check(vkEndCommandBuffer(each));
    const VkSubmitInfo work{VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 0, nullptr, nullptr, 2, buffers_};
    check(vkQueueSubmit(queue_, 1, &work, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(queue_));
  }

 private:
  static constexpr VkImageSubresourceRange kWhole{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
  static constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
  static constexpr VkPipelineStageFlags kAnyStage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;

  VkPhysicalDevice first_device() {
    const VkApplicationInfo application{
        VK_STRUCTURE_TYPE_APPLICATION_INFO, nullptr, "mini_emulator", 0, nullptr, 0, VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &application};
    check(vkCreateInstance(&info, nullptr, &instance_));
    uint32_t count = 1;
    VkPhysicalDevice first = VK_NULL_HANDLE;
    check(vkEnumeratePhysicalDevices(instance_, &count, &first));
    if (count == 0) throw std::runtime_error("there is no Vulkan device");
    return first;
  }

  VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties offered;
    vkGetPhysicalDeviceMemoryProperties(physical_, &offered);
    uint32_t type = 0;
    while ((needs.memoryTypeBits >> type & 1) == 0 ||
           (offered.memoryTypes[type].propertyFlags & flags) != flags)
      ++type;
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type};
    check(vkAllocateMemory(device, &info, nullptr, &memories_.emplace_back()));
    return memories_.back();
  }

  VkInstance instance_ = VK_NULL_HANDLE;
  VkPhysicalDevice physical_ = first_device();
  VkQueue queue_ = VK_NULL_HANDLE;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer buffers_[2]{};
  std::vector<VkDeviceMemory> memories_;
  std::vector<VkImage> images_;
  std::vector<VkImageView> views_;

 public:
  sd::Abilities abilities;
  VkDevice device = VK_NULL_HANDLE;
  VkBuffer buffer = VK_NULL_HANDLE;
};

class Emulator {
 public:
  // The guest's memory starts at address zero. The picture is copied to just past its end.
  static constexpr uint32_t kMemoryBytes = 1 << 20;
  static constexpr VkExtent2D kScreen{320, 240};

  Emulator(const sd::Client& client, const char* pipeline_cache,
           PFN_vkGetInstanceProcAddr loader = vkGetInstanceProcAddr)
      : gpu_(loader),
        memory_(gpu_.create_buffer(kMemoryBytes + 4 * kScreen.width * kScreen.height)),
        binder_(client, gpu_.abilities, gpu_.device, pipeline_cache),
        recorder_(binder_, *this),
        shaders_(client, *this, gpu_.abilities.table_options()) {
    state_.topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST;
    state_.color_count = 1;
    state_.color_formats[0] = VK_FORMAT_R8G8B8A8_UNORM;
    state_.blends[0].colorWriteMask = 0xf;
  }

  const sd::Binder& binder() const { return binder_; }
  const char* picture() const { return memory_ + kMemoryBytes; }

  void begin_frame() {
    gpu_.begin_frame();
    recorder_.reset();
    if (!screen_) {
      screen_ = gpu_.create_image(state_.color_formats[0], kScreen.width, kScreen.height,
                                  VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT);
      target_.imageView = gpu_.create_view(screen_, state_.color_formats[0]);
    }
    const VkViewport viewport{0, 0, kScreen.width, kScreen.height, 0, 1};
    const VkRect2D scissor{{}, kScreen};
    vkCmdSetViewportWithCount(gpu_.commands(), 1, &viewport);
    vkCmdSetScissorWithCount(gpu_.commands(), 1, &scissor);
    target_.loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR;
  }

  void execute(const Packet& packet) {
    const std::vector<uint32_t>& words = packet.words;
    if (packet.kind <= Packet::kConfig)
      return registers_.write(packet.kind, words[0], &words[1], words.size() - 1);
    if (packet.kind == Packet::kMemory) {
      if (!is_mapped(words[0], 4 * (words.size() - 1)))
        throw std::runtime_error("the stream writes outside memory");
      std::memcpy(memory_ + words[0], &words[1], 4 * (words.size() - 1));
      return;
    }
    auto work = sd::make<shaderd_vk_work>();
    work.commands = gpu_.commands();
    work.setup_commands = gpu_.setup();
    if (packet.kind == Packet::kDraw) {
      work.state = &state_;
      work.count = words[0];
      work.instance_count = words[1];
    } else {
      std::memcpy(work.groups, words.data(), sizeof work.groups);
    }
    // With SHADERD_VK_NO_WAIT in its flags, work whose shaders or pipeline are not ready is skipped here.
    if (recorder_.resolve(shaders_, registers_, *this, work) != SHADERD_OK || !recorder_.bind(work)) return;
    work.state ? resume_rendering(work.commands) : suspend_rendering(work.commands);
    recorder_.launch();
  }

  void finish_frame() {
    resume_rendering(gpu_.commands());
    suspend_rendering(gpu_.commands());
    const VkBufferImageCopy copy{
        kMemoryBytes, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, {}, {kScreen.width, kScreen.height, 1}};
    vkCmdCopyImageToBuffer(gpu_.commands(), screen_, VK_IMAGE_LAYOUT_GENERAL, gpu_.buffer, 1, &copy);
    gpu_.finish_frame();
  }

  // What shaderd asks of an emulator.
  bool read(uint64_t address, void* out, size_t size) const {
    return is_mapped(address, size) && std::memcpy(out, memory_ + address, size);
  }

  VkDescriptorBufferInfo find_buffer(const shaderd_vk_buffer_request& request) const {
    if (!is_mapped(request.address, 1)) return {};
    return {gpu_.buffer, request.address, kMemoryBytes - request.address};
  }

  // A real one would untile the guest's texels. Here only the GPU writes images.
  shaderd_vk_image find_image(const shaderd_vk_image_request& request) {
    VkImage& image = textures_[request.descriptor->address];
    if (!image) {
      image =
          gpu_.create_image(static_cast<VkFormat>(request.info->vk_format), request.info->width,
                            request.info->height, VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT);
    }
    return {image, VK_IMAGE_LAYOUT_GENERAL, 1, 1};
  }

  void suspend_rendering(VkCommandBuffer commands) {
    if (is_rendering_) vkCmdEndRendering(commands);
    is_rendering_ = false;
    gpu_.barrier();
  }

  void resume_rendering(VkCommandBuffer commands) {
    if (is_rendering_) return;
    gpu_.barrier();
    const VkRenderingInfo info{
        VK_STRUCTURE_TYPE_RENDERING_INFO, nullptr, 0, {{}, kScreen}, 1, 0, 1, &target_};
    vkCmdBeginRendering(commands, &info);
    target_.loadOp = VK_ATTACHMENT_LOAD_OP_LOAD;
    is_rendering_ = true;
  }

 private:
  static bool is_mapped(uint64_t address, uint64_t size) {
    return address < kMemoryBytes && size <= kMemoryBytes - address;
  }

  Gpu gpu_;
  char* memory_;
  sd::Binder binder_;
  sd::Recorder recorder_;
  sd::ShaderTable shaders_;
  sd::Registers registers_;
  shaderd_vk_state state_ = sd::make<shaderd_vk_state>();
  std::map<uint64_t, VkImage> textures_;
  VkImage screen_ = VK_NULL_HANDLE;
  VkRenderingAttachmentInfo target_{
      VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO, nullptr, {}, VK_IMAGE_LAYOUT_GENERAL};
  bool is_rendering_ = false;
};

}  // namespace mini
