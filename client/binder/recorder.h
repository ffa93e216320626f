#pragma once

#include "binder/descriptor_sets.h"
#include "binder/linker.h"
#include "binder/resources.h"

namespace shaderd::binder {

// Turns work into commands. vulkan.h says what each function does.
class Recorder {
 public:
  Recorder(Binder& binder, const shaderd_vk_recorder_options& options)
      : binder_(binder), device_(binder.device), resources_(binder, options), sets_(device_) {}

  Linker& linker() { return linker_ ? *linker_ : linker_.emplace(device_.options.client); }
  // False if the pipeline is pending.
  bool bind(const shaderd_vk_work& work);
  void unbind() { launch_ = {}; }
  void launch() const;
  const shaderd_vk_report* next_report() { return resources_.next_report(); }
  void reset();

 private:
  struct Launch {
    enum class Command : uint8_t { None, Dispatch, Draw, DrawIndexed, DrawMesh };

    Command command = Command::None;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    std::array<uint32_t, 3> groups{};
    VkDrawIndexedIndirectCommand draw{};
    // If there are arguments, they take the place of those two.
    VkDescriptorBufferInfo arguments{};
    VkDescriptorBufferInfo draw_count{};
    uint32_t draws = 1;
    uint32_t stride = 0;
    const Pipeline* pipeline = nullptr;
    VkDescriptorBufferInfo pass_report{};
  };

  Launch launch_of(const shaderd_vk_work& work);
  void launch_vertices(const shaderd_vk_work& work, Launch& launch) const;
  void launch_groups(const shaderd_vk_work& work, Launch& launch);
  void record_passes() const;
  void record_indirect_draw() const;
  void bind_sets(VkCommandBuffer commands, VkPipelineBindPoint point, const Layout& layout) const;
  void write_sets(const Layout& layout, Results results);
  void find_vertices();
  void record_bindings(const Pipeline& pipeline, const shaderd_vk_work& work) const;

  Binder& binder_;
  const Device& device_;
  Resources resources_;
  DescriptorSets sets_;
  std::optional<Linker> linker_;
  uint32_t resets_ = 0;
  Launch launch_;
  std::vector<uint32_t> dispatch_offsets_;  // of its passes

  // Of one bind. They are kept for their capacity.
  PipelineKey key_;
  std::vector<Element> elements_;
  std::vector<VkDescriptorSet> written_;
  std::vector<VkBuffer> vertex_buffers_;
  std::vector<VkDeviceSize> vertex_offsets_;
  std::vector<VkDeviceSize> vertex_sizes_;
};

}  // namespace shaderd::binder
