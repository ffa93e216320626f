#pragma once

#include <array>

#include "binder/arena.h"
#include "binder/binder.h"
#include "binder/dummy_images.h"
#include "binder/work_memory.h"

namespace shaderd::binder {

// Finds what each element of a binding stands for, and holds what the binder itself provides until a reset.
class Resources {
 public:
  Resources(Binder& binder, const shaderd_vk_recorder_options& options);

  // The calls that follow are for this work, which must outlive them.
  void begin(const shaderd_vk_work& work);
  void fill(const shaderd_binding& binding, const shaderd_result& result, std::span<Element> elements);
  VkDescriptorBufferInfo vertices(const shaderd_vertex_input& input);
  VkDescriptorBufferInfo indices() const;
  // Of an indirect draw.
  VkDescriptorBufferInfo arguments(uint64_t address, uint64_t size) const;
  VkDescriptorBufferInfo pass_memory();
  // Where the first words of that have to be copied to.
  VkDescriptorBufferInfo pass_report();
  const shaderd_vk_recorder_options& options() const { return options_; }

  const shaderd_vk_report* next_report();
  void reset();
  void trim();

 private:
  // Where one work can report. All its stages share these.
  struct Watch {
    uint64_t label;
    std::optional<Arena::Range> faults;
    std::optional<Arena::Range> patches;
    shaderd_patch_memory slots;
    std::optional<Arena::Range> passes;

    // Zero if it had enough.
    uint64_t needed_bytes() const;
  };

  Element element(const shaderd_binding& binding, const shaderd_result& result, uint32_t descriptor,
                  uint32_t level);
  VkDescriptorBufferInfo find(const shaderd_vk_buffer_request& request) const;
  VkDescriptorBufferInfo buffer(const shaderd_binding& binding, const shaderd_descriptor& guest,
                                uint32_t alignment);
  VkDescriptorBufferInfo zeros(VkDeviceSize size, bool written);
  VkDescriptorImageInfo image(const shaderd_binding& binding, const shaderd_descriptor& guest,
                              uint32_t level);
  VkDescriptorBufferInfo data(const shaderd_result& result);
  VkDescriptorBufferInfo page_table();
  VkDescriptorBufferInfo fault_buffer();
  VkDescriptorBufferInfo patch_memory();
  Watch& watch();

  Binder& binder_;
  const Device& device_;
  const shaderd_vk_recorder_options options_;
  const shaderd_vk_work* work_ = nullptr;
  Arena uploads_;
  Arena downloads_;
  WorkMemory memory_;
  Samplers samplers_;
  DummyImages dummy_images_;
  std::array<VkDescriptorBufferInfo, 2> zeros_{};  // by whether a shader may write to them
  std::vector<std::shared_ptr<const Buffer>> page_tables_;
  std::vector<Watch> watches_;
  bool watching_ = false;  // the last of those is this work's
  size_t reported_ = 0;
  shaderd_vk_report report_{};
};

}  // namespace shaderd::binder
