// Builds one Vulkan pipeline from a job file that forge wrote, then either saves the driver's
// pipeline cache (`vkjob compile JOB CACHE`) or runs it and writes every resource back to its
// file (`vkjob run JOB...`). `vkjob time REPEATS SPAN_MS JOB...` times jobs as `shaderctl run --repeat`
// times cases. Both print a line of JSON for each job. The process is short-lived, so only memory is freed.

#include <algorithm>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <span>
#include <sstream>
#include <vulkan/vulkan.hpp>

namespace {

using Bytes = std::vector<char>;

Bytes read_file(const std::string& path) {
  Bytes bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(bytes.data(), bytes.size());
  return bytes;
}

// One line of the job: a kind, then key=value pairs.
struct Item {
  std::string kind;
  std::map<std::string, std::string> fields;
  vk::Buffer buffer;
  void* mapped = nullptr;
  size_t size = 0;
  bool has_pointers = false;
  vk::Image image;
  vk::ImageView view;

  bool has(const std::string& key) const { return fields.count(key) != 0; }
  uint32_t operator[](const std::string& key) const { return std::stoul(fields.at(key)); }
  template <class Enum>
  Enum as(const std::string& key) const {
    return static_cast<Enum>((*this)[key]);
  }
};

std::vector<Item> read_job(const std::string& path) {
  std::vector<Item> items;
  std::ifstream in(path);
  for (std::string line; std::getline(in, line);) {
    std::istringstream words(line);
    Item& item = items.emplace_back();
    words >> item.kind;
    for (std::string pair; words >> pair;)
      item.fields[pair.substr(0, pair.find('='))] = pair.substr(pair.find('=') + 1);
  }
  return items;
}

class Job {
 public:
  explicit Job(std::vector<Item> items, bool cached = false) : items_(std::move(items)) {
    if (!device_) create_device();
    if (cached) cache_ = device_.createPipelineCache({});
    const auto start = std::chrono::steady_clock::now();
    create_layout();
    create_pipeline();
    pipeline_time_ = std::chrono::steady_clock::now() - start;
  }

  ~Job() {
    for (const vk::DeviceMemory memory : allocations_) device_.freeMemory(memory);
  }

  void save_cache(const std::string& path) const {
    const auto data = device_.getPipelineCacheData(cache_);
    std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(data.data()), data.size());
  }

  void run() {
    execute();
    for (const Item& item : items_)
      if (item.mapped)
        std::ofstream(item.fields.at("data") + ".out", std::ios::binary)
            .write(static_cast<char*>(item.mapped), item.size);
    std::cout << "{}" << std::endl;
  }

  void time(uint32_t repeats, std::chrono::milliseconds span) {
    repeats_ = repeats;
    buffer_memory_ |= vk::MemoryPropertyFlagBits::eDeviceLocal;
    timestamps_ = device_.createQueryPool({{}, vk::QueryType::eTimestamp, 2});
    execute();
    uint64_t least = UINT64_MAX;
    const auto end = std::chrono::steady_clock::now() + span;
    do {
      submit();
      const auto ticks =
          device_.getQueryPoolResults<uint64_t>(timestamps_, 0, 2, 16, 8, vk::QueryResultFlagBits::e64).value;
      least = std::min(least, ticks[1] - ticks[0]);
    } while (std::chrono::steady_clock::now() < end);
    std::cout << "{\"pipeline_us\":" << pipeline_time_.count()
              << ",\"device_us\":" << least * tick_ns_ / 1000 / repeats << "}" << std::endl;
  }

 private:
  void repeat(const auto& work) {
    const auto mark = [&](uint32_t query) {
      if (timestamps_) commands_.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, timestamps_, query);
    };
    mark(0);
    for (uint32_t count = 0; count < repeats_; ++count) work();
    mark(1);
  }

  void execute() {
    const auto pool = device_.createCommandPool({{}, 0});
    commands_ = device_.allocateCommandBuffers({pool, vk::CommandBufferLevel::ePrimary, 1})[0];
    commands_.begin(vk::CommandBufferBeginInfo{});
    if (timestamps_) commands_.resetQueryPool(timestamps_, 0, 2);
    for (Item& item : items_) {
      if (item.has("data")) create_buffer(item);
      if (item.has("levels")) create_image(item);
    }
    resolve_pointers();
    barrier();
    bind();
    for (const Item* item : all("dispatch")) {
      repeat([&] {
        commands_.dispatch((*item)["x"], (*item)["y"], (*item)["z"]);
        barrier();
      });
    }
    for (const Item* item : all("draw")) draw(*item);
    barrier();
    for (const Item& item : items_)
      if (item.image)
        commands_.copyImageToBuffer(item.image, vk::ImageLayout::eGeneral, item.buffer, levels(item));
    barrier();
    commands_.end();
    submit();
  }

  void submit() const {
    device_.getQueue(0, 0).submit(vk::SubmitInfo({}, {}, commands_));
    device_.waitIdle();
  }

  std::vector<Item*> all(const std::string& kind) {
    std::vector<Item*> found;
    for (Item& item : items_)
      if (item.kind == kind) found.push_back(&item);
    return found;
  }

  bool has_mesh_stage() { return (*all("stage").at(0))["bit"] == VK_SHADER_STAGE_MESH_BIT_EXT; }

  void create_device() {
    const vk::ApplicationInfo application("vkjob", 0, nullptr, 0, VK_API_VERSION_1_3);
    const auto gpu = vk::createInstance({{}, &application}).enumeratePhysicalDevices().at(0);
    auto features = gpu.getFeatures2<vk::PhysicalDeviceFeatures2, vk::PhysicalDeviceVulkan11Features,
                                     vk::PhysicalDeviceVulkan12Features, vk::PhysicalDeviceVulkan13Features,
                                     vk::PhysicalDeviceMeshShaderFeaturesEXT,
                                     vk::PhysicalDeviceProvokingVertexFeaturesEXT>();
    std::vector<const char*> extensions{VK_EXT_PROVOKING_VERTEX_EXTENSION_NAME};
    // Without a kernel driver RADV does not list the extension, although it compiles mesh shaders.
    if (std::ranges::any_of(gpu.enumerateDeviceExtensionProperties(), [](const auto& extension) {
          return std::strcmp(extension.extensionName, VK_EXT_MESH_SHADER_EXTENSION_NAME) == 0;
        })) {
      auto& mesh = features.get<vk::PhysicalDeviceMeshShaderFeaturesEXT>();
      mesh.primitiveFragmentShadingRateMeshShader = false;
      extensions.push_back(VK_EXT_MESH_SHADER_EXTENSION_NAME);
    } else {
      features.unlink<vk::PhysicalDeviceMeshShaderFeaturesEXT>();
    }
    features.get().features.robustBufferAccess = false;
    features.get<vk::PhysicalDeviceVulkan13Features>().robustImageAccess = false;
    memory_ = gpu.getMemoryProperties();
    tick_ns_ = gpu.getProperties().limits.timestampPeriod;
    const float priority = 1;
    const vk::DeviceQueueCreateInfo queue({}, 0, 1, &priority);
    device_ = gpu.createDevice(vk::DeviceCreateInfo({}, queue, {}, extensions).setPNext(&features.get()));
  }

  void create_layout() {
    std::vector<std::map<uint32_t, vk::DescriptorSetLayoutBinding>> sets;
    for (const Item* item : all("descriptor")) {
      sets.resize(std::max<size_t>(sets.size(), (*item)["set"] + 1));
      sets[(*item)["set"]][(*item)["binding"]] = vk::DescriptorSetLayoutBinding(
          (*item)["binding"], item->as<vk::DescriptorType>("type"), (*item)["element"] + 1, kStages);
    }
    for (const auto& set : sets) {
      std::vector<vk::DescriptorSetLayoutBinding> bindings;
      for (const auto& [number, binding] : set) bindings.push_back(binding);
      set_layouts_.push_back(device_.createDescriptorSetLayout({{}, bindings}));
    }
    const vk::PushConstantRange push(kStages, 0, 128);
    layout_ = device_.createPipelineLayout({{}, set_layouts_, push});
  }

  void create_pipeline() {
    std::vector<vk::PipelineShaderStageCreateInfo> stages;
    for (const Item* item : all("stage")) {
      const Bytes code = read_file(item->fields.at("spirv"));
      const auto module =
          device_.createShaderModule({{}, code.size(), reinterpret_cast<const uint32_t*>(code.data())});
      stages.push_back({{}, item->as<vk::ShaderStageFlagBits>("bit"), module, "main"});
    }
    for (const Item* item : all("dispatch")) {
      const vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo wave(item->has("wave") ? (*item)["wave"]
                                                                                         : 0);
      if (item->has("wave")) stages[0].pNext = &wave;
      pipeline_ = device_.createComputePipeline(cache_, {{}, stages[0], layout_}).value;
      point_ = vk::PipelineBindPoint::eCompute;
      return;
    }
    create_graphics_pipeline(stages);
  }

  void create_graphics_pipeline(const std::vector<vk::PipelineShaderStageCreateInfo>& stages) {
    std::vector<vk::VertexInputBindingDescription> streams;
    for (const Item* item : all("vertices"))
      streams.emplace_back(streams.size(), (*item)["stride"], item->as<vk::VertexInputRate>("per_instance"));
    std::vector<vk::VertexInputAttributeDescription> attributes;
    for (const Item* item : all("attribute"))
      attributes.emplace_back((*item)["location"], (*item)["stream"], item->as<vk::Format>("format"),
                              (*item)["offset"]);
    std::vector<vk::Format> formats;
    for (const Item* item : all("target")) formats.push_back(item->as<vk::Format>("format"));

    const Item& first = *all("target").at(0);
    area_ = vk::Rect2D({}, {first["width"], first["height"]});
    std::vector<vk::Viewport> views;
    for (const Item* item : all("viewport"))
      views.emplace_back((*item)["x"], (*item)["y"], (*item)["width"], (*item)["height"], 0, 1);
    if (views.empty()) views.emplace_back(0, 0, first["width"], first["height"], 0, 1);
    const std::vector scissors(views.size(), area_);
    const vk::PipelineVertexInputStateCreateInfo input({}, streams, attributes);
    const Item& draw = *all("draw").at(0);
    const vk::PipelineInputAssemblyStateCreateInfo assembly({}, draw.as<vk::PrimitiveTopology>("topology"),
                                                            draw["restart"]);
    const vk::PipelineTessellationStateCreateInfo patches({}, draw["control_points"]);
    const vk::PipelineViewportStateCreateInfo viewports({}, views, scissors);
    const vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT provoking(
        draw.as<vk::ProvokingVertexModeEXT>("last_provokes"));
    const auto raster = vk::PipelineRasterizationStateCreateInfo()
                            .setLineWidth(1)
                            .setCullMode(vk::CullModeFlags(draw["cull"]))
                            .setPNext(&provoking);
    const vk::PipelineMultisampleStateCreateInfo samples;
    const std::vector blends(formats.size(), vk::PipelineColorBlendAttachmentState().setColorWriteMask(
                                                 vk::ColorComponentFlags(15)));
    const auto blend = vk::PipelineColorBlendStateCreateInfo().setAttachments(blends);
    const vk::PipelineRenderingCreateInfo rendering(0, formats);
    vk::GraphicsPipelineCreateInfo info({}, stages, &input, &assembly, &patches, &viewports, &raster,
                                        &samples, nullptr, &blend, nullptr, layout_);
    pipeline_ = device_.createGraphicsPipeline(cache_, info.setPNext(&rendering)).value;
  }

  uint32_t memory_type(const vk::MemoryRequirements& needs, vk::MemoryPropertyFlags flags) const {
    for (uint32_t type = 0; type < memory_.memoryTypeCount; ++type)
      if ((needs.memoryTypeBits >> type & 1) && (memory_.memoryTypes[type].propertyFlags & flags) == flags)
        return type;
    throw std::runtime_error("no suitable memory type");
  }

  void create_buffer(Item& item) {
    const Bytes data = read_file(item.fields.at("data"));
    item.size = data.size();
    item.buffer = device_.createBuffer(
        {{}, item.size, vk::BufferUsageFlags(0x1ff) | vk::BufferUsageFlagBits::eShaderDeviceAddress});
    const vk::MemoryAllocateFlagsInfo flags(vk::MemoryAllocateFlagBits::eDeviceAddress);
    const auto needs = device_.getBufferMemoryRequirements(item.buffer);
    const auto memory = device_.allocateMemory({needs.size, memory_type(needs, buffer_memory_), &flags});
    device_.bindBufferMemory(item.buffer, allocations_.emplace_back(memory), 0);
    item.mapped = device_.mapMemory(memory, 0, VK_WHOLE_SIZE);
    std::memcpy(item.mapped, data.data(), item.size);
    item.has_pointers = memmem(data.data(), data.size(), &kPointerMark, sizeof kPointerMark) != nullptr;
  }

  // Replaces each Scene.pointer with its address. Resources follow the stages, in the scene's order.
  void resolve_pointers() {
    const size_t first = all("stage").size();
    for (const Item& item : items_)
      for (uint64_t& word :
           std::span(static_cast<uint64_t*>(item.mapped), item.has_pointers ? item.size / 8 : 0))
        if (word >> 32 == kPointerMark)
          word =
              device_.getBufferAddress({items_.at(first + (word >> 16 & 0xffff)).buffer}) + (word & 0xffff);
  }

  static std::vector<vk::BufferImageCopy> levels(const Item& item) {
    std::vector<vk::BufferImageCopy> copies;
    vk::DeviceSize offset = 0;
    for (uint32_t level = 0; level < item["levels"]; ++level) {
      const auto at = [&](const char* key) { return std::max(1u, item[key] >> level); };
      copies.emplace_back(
          offset, 0, 0,
          vk::ImageSubresourceLayers(item.as<vk::ImageAspectFlagBits>("aspect"), level, 0, item["layers"]),
          vk::Offset3D(), vk::Extent3D(at("width"), at("height"), at("depth")));
      offset += at("width") * at("height") * at("depth") * item["layers"] * item["texel_bytes"];
    }
    return copies;
  }

  void create_image(Item& item) {
    const auto view_type = item.as<vk::ImageViewType>("view");
    const auto format = item.as<vk::Format>("format");
    item.image =
        device_.createImage({view_type == vk::ImageViewType::eCube ? vk::ImageCreateFlagBits::eCubeCompatible
                                                                   : vk::ImageCreateFlags(),
                             item.as<vk::ImageType>("dimensions"),
                             format,
                             {item["width"], item["height"], item["depth"]},
                             item["levels"],
                             item["layers"],
                             vk::SampleCountFlagBits::e1,
                             vk::ImageTiling::eOptimal,
                             vk::ImageUsageFlags(item["usage"])});
    const auto needs = device_.getImageMemoryRequirements(item.image);
    allocations_.push_back(
        device_.allocateMemory({needs.size, memory_type(needs, vk::MemoryPropertyFlagBits::eDeviceLocal)}));
    device_.bindImageMemory(item.image, allocations_.back(), 0);
    const vk::ImageSubresourceRange range(item.as<vk::ImageAspectFlagBits>("aspect"), 0, item["levels"], 0,
                                          item["layers"]);
    item.view = device_.createImageView({{}, item.image, view_type, format, {}, range});
    const vk::ImageMemoryBarrier transition({}, kAnyAccess, vk::ImageLayout::eUndefined,
                                            vk::ImageLayout::eGeneral, 0, 0, item.image, range);
    commands_.pipelineBarrier(kAnyStage, kAnyStage, {}, {}, {}, transition);
    commands_.copyBufferToImage(item.buffer, item.image, vk::ImageLayout::eGeneral, levels(item));
  }

  vk::Sampler create_sampler(const Item& item) const {
    const auto filter = item.as<vk::Filter>("linear");
    const auto wrap = item.as<vk::SamplerAddressMode>("wrap");
    return device_.createSampler({{},
                                  filter,
                                  filter,
                                  item.as<vk::SamplerMipmapMode>("linear"),
                                  wrap,
                                  wrap,
                                  wrap,
                                  0,
                                  false,
                                  1,
                                  item["compare"] != 0,
                                  item.as<vk::CompareOp>("compare"),
                                  0,
                                  15});
  }

  void bind() {
    commands_.bindPipeline(point_, pipeline_);
    for (const Item* item : all("push"))
      commands_.pushConstants(layout_, kStages, 0, item->size, item->mapped);
    if (set_layouts_.empty()) return;
    std::vector<vk::DescriptorPoolSize> sizes;
    for (int type = 0; type < 8; ++type) sizes.emplace_back(vk::DescriptorType(type), 1024);
    const auto sets =
        device_.allocateDescriptorSets({device_.createDescriptorPool({{}, 8, sizes}), set_layouts_});
    for (const Item* item : all("descriptor")) {
      const vk::DescriptorBufferInfo buffer(item->buffer, 0, VK_WHOLE_SIZE);
      const vk::DescriptorImageInfo image(item->has("wrap") ? create_sampler(*item) : nullptr, item->view,
                                          vk::ImageLayout::eGeneral);
      vk::BufferView texels;
      if (item->has("format") && !item->image)
        texels =
            device_.createBufferView({{}, item->buffer, item->as<vk::Format>("format"), 0, VK_WHOLE_SIZE});
      device_.updateDescriptorSets(
          vk::WriteDescriptorSet(sets[(*item)["set"]], (*item)["binding"], (*item)["element"], 1,
                                 item->as<vk::DescriptorType>("type"), &image, &buffer, &texels),
          {});
    }
    commands_.bindDescriptorSets(point_, layout_, 0, sets, {});
  }

  void draw(const Item& item) {
    std::vector<vk::RenderingAttachmentInfo> targets;
    for (const Item* target : all("target")) targets.emplace_back(target->view, vk::ImageLayout::eGeneral);
    uint32_t stream = 0;
    for (const Item* vertices : all("vertices"))
      commands_.bindVertexBuffers(stream++, vertices->buffer, vk::DeviceSize(0));
    for (const Item* indices : all("indices"))
      commands_.bindIndexBuffer(indices->buffer, 0,
                                (*indices)["stride"] == 2 ? vk::IndexType::eUint16 : vk::IndexType::eUint32);
    commands_.beginRendering({{}, area_, (*all("target").at(0))["layers"], 0, targets});
    repeat([&] { draw_once(item); });
    commands_.endRendering();
  }

  void draw_once(const Item& item) {
    if (has_mesh_stage()) {
      const auto draw_mesh = device_.getProcAddr("vkCmdDrawMeshTasksEXT");
      reinterpret_cast<PFN_vkCmdDrawMeshTasksEXT>(draw_mesh)(commands_, item["vertices"], 1, 1);
    } else if (const auto arguments = all("arguments"); !arguments.empty()) {
      draw_indirectly(*arguments[0]);
    } else if (!all("indices").empty()) {
      commands_.drawIndexed(item["vertices"], item["instances"], 0, item["first_vertex"],
                            item["first_instance"]);
    } else {
      commands_.draw(item["vertices"], item["instances"], item["first_vertex"], item["first_instance"]);
    }
  }

  void draw_indirectly(const Item& arguments) {
    const uint32_t stride = arguments["stride"];
    const uint32_t most = arguments.size / stride;
    const bool is_indexed = !all("indices").empty();
    if (const auto count = all("draw_count"); !count.empty()) {
      is_indexed ? commands_.drawIndexedIndirectCount(arguments.buffer, 0, count[0]->buffer, 0, most, stride)
                 : commands_.drawIndirectCount(arguments.buffer, 0, count[0]->buffer, 0, most, stride);
    } else {
      is_indexed ? commands_.drawIndexedIndirect(arguments.buffer, 0, most, stride)
                 : commands_.drawIndirect(arguments.buffer, 0, most, stride);
    }
  }

  void barrier() const {
    commands_.pipelineBarrier(kAnyStage, kAnyStage, {}, vk::MemoryBarrier(kAnyAccess, kAnyAccess), {}, {});
  }

  static constexpr uint32_t kPointerMark = 0xadd2e55e;
  static constexpr vk::ShaderStageFlags kStages = vk::ShaderStageFlagBits::eAll;
  static constexpr vk::PipelineStageFlags kAnyStage = vk::PipelineStageFlagBits::eAllCommands;
  static constexpr vk::AccessFlags kAnyAccess =
      vk::AccessFlagBits::eMemoryRead | vk::AccessFlagBits::eMemoryWrite;

  // All jobs share the first one's device.
  static inline vk::Device device_;
  static inline vk::PhysicalDeviceMemoryProperties memory_;
  static inline double tick_ns_ = 0;

  std::vector<Item> items_;
  std::vector<vk::DeviceMemory> allocations_;
  uint32_t repeats_ = 1;
  vk::MemoryPropertyFlags buffer_memory_ = vk::MemoryPropertyFlagBits::eHostCoherent;
  vk::QueryPool timestamps_;
  std::chrono::duration<double, std::micro> pipeline_time_{};
  std::vector<vk::DescriptorSetLayout> set_layouts_;
  vk::PipelineLayout layout_;
  vk::PipelineCache cache_;
  vk::Pipeline pipeline_;
  vk::PipelineBindPoint point_ = vk::PipelineBindPoint::eGraphics;
  vk::Rect2D area_;
  vk::CommandBuffer commands_;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.at(0) == "compile") {
    Job(read_job(args.at(1)), true).save_cache(args.at(2));
  } else if (args[0] == "run") {
    for (size_t index = 1; index < args.size(); ++index) Job(read_job(args[index])).run();
  } else {
    const std::chrono::milliseconds span(std::stoul(args.at(2)));
    for (size_t index = 3; index < args.size(); ++index)
      Job(read_job(args[index])).time(std::stoul(args[1]), span);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "vkjob: " << error.what() << '\n';
  return 1;
}
