// Owning C++17 handles over vulkan.h, which documents every call. Each throws Error.

#ifndef SHADERD_VULKAN_HPP
#define SHADERD_VULKAN_HPP

#include "shaderd/registers.hpp"
#include "shaderd/vulkan.h"

namespace shaderd::client {

class Abilities {
 public:
  Abilities(PFN_vkGetInstanceProcAddr loader, VkInstance instance, VkPhysicalDevice device,
            uint64_t without = 0) {
    const shaderd_vk_abilities_options options{sizeof options, 0, loader, instance, device, without};
    handle_.reset(detail::create<shaderd_vk_abilities>(shaderd_vk_abilities_create, &options));
  }

  void enable(VkDeviceCreateInfo& info) { detail::call(shaderd_vk_abilities_enable, get(), &info); }

  // With this device's target and layouts.
  shaderd_shader_table_options table_options() const noexcept {
    auto options = make<shaderd_shader_table_options>();
    options.target = handle_->target;
    for (int program = 0; program < 4; ++program) options.layouts[program] = handle_->layouts[program];
    return options;
  }

  const shaderd_vk_abilities* operator->() const noexcept { return get(); }
  shaderd_vk_abilities* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<shaderd_vk_abilities, shaderd_vk_abilities_destroy> handle_;
};

class Binder {
 public:
  explicit Binder(const shaderd_vk_binder_options& options)
      : handle_(detail::create<shaderd_vk_binder>(shaderd_vk_binder_create, &options)) {}
  Binder(const Client& client, const Abilities& abilities, VkDevice device, const char* cache_path = nullptr)
      : Binder(options_for(client, abilities, device, cache_path)) {}

  // Returns how many pipelines it has started to build.
  uint32_t preload(std::chrono::microseconds timeout = {}) const {
    uint32_t count = 0;
    detail::call(shaderd_vk_binder_preload, get(), static_cast<uint64_t>(timeout.count()), &count);
    return count;
  }

  // Returns how many are left.
  uint32_t wait(std::chrono::microseconds most) const noexcept {
    return shaderd_vk_binder_wait(get(), most.count() > 0 ? static_cast<uint64_t>(most.count()) : 0);
  }

  // Null if it is pending.
  VkPipeline build(const shaderd_vk_work& work) const {
    VkPipeline pipeline = VK_NULL_HANDLE;
    detail::call(shaderd_vk_binder_build, get(), &work, &pipeline);
    return pipeline;
  }
  VkPipeline build_pass(const shaderd_vk_work& work, uint32_t pass) const {
    VkPipeline pipeline = VK_NULL_HANDLE;
    detail::call(shaderd_vk_binder_build_pass, get(), &work, pass, &pipeline);
    return pipeline;
  }

  void save() const { detail::call(shaderd_vk_binder_save, get()); }
  void map(uint64_t address, uint64_t size, VkDeviceAddress device_address) const {
    detail::call(shaderd_vk_binder_map, get(), address, size, device_address);
  }
  void forget(VkImage image) const noexcept { shaderd_vk_binder_forget_image(get(), image); }

  shaderd_vk_statistics statistics() const noexcept {
    auto statistics = make<shaderd_vk_statistics>();
    shaderd_vk_binder_statistics(get(), &statistics);
    return statistics;
  }

  shaderd_vk_binder* get() const noexcept { return handle_.get(); }

 private:
  static shaderd_vk_binder_options options_for(const Client& client, const Abilities& abilities,
                                               VkDevice device, const char* cache_path) noexcept {
    auto options = make<shaderd_vk_binder_options>();
    options.abilities = abilities.get();
    options.device = device;
    options.client = client.get();
    options.cache_path = cache_path;
    return options;
  }

  detail::Handle<shaderd_vk_binder, shaderd_vk_binder_destroy> handle_;
};

class Recorder {
 public:
  // `resources` must outlive it, and have these:
  //   VkDescriptorBufferInfo find_buffer(const shaderd_vk_buffer_request&)
  //   shaderd_vk_image find_image(const shaderd_vk_image_request&)
  //   void suspend_rendering(VkCommandBuffer), and likewise resume_rendering
  template <typename Resources>
  Recorder(const Binder& binder, Resources& resources,
           shaderd_vk_recorder_options options = make<shaderd_vk_recorder_options>()) {
    options.context = detail::context_of(resources);
    options.find_buffer = [](void* self, const shaderd_vk_buffer_request* request,
                             VkDescriptorBufferInfo* found) {
      *found = static_cast<Resources*>(self)->find_buffer(*request);
    };
    options.find_image = [](void* self, const shaderd_vk_image_request* request, shaderd_vk_image* found) {
      *found = static_cast<Resources*>(self)->find_image(*request);
    };
    options.suspend_rendering = [](void* self, VkCommandBuffer commands) {
      static_cast<Resources*>(self)->suspend_rendering(commands);
    };
    options.resume_rendering = [](void* self, VkCommandBuffer commands) {
      static_cast<Resources*>(self)->resume_rendering(commands);
    };
    handle_.reset(detail::create<shaderd_vk_recorder>(shaderd_vk_recorder_create, binder.get(), &options));
  }

  void reset() noexcept { shaderd_vk_recorder_reset(get()); }

  // Gives SHADERD_OK, SHADERD_PENDING or SHADERD_NOT_CURRENT. `memory` is as in read_from.
  template <typename Memory>
  shaderd_status resolve(ShaderTable& table, const Registers& registers, Memory& memory,
                         shaderd_vk_work& work, shaderd_draw draw = make<shaderd_draw>()) {
    read_from(memory, draw);
    return detail::call(shaderd_vk_resolve, get(), table.get(), registers.get(), &draw, &work);
  }

  // False if the pipeline is pending.
  bool bind(const shaderd_vk_work& work) { return detail::call(shaderd_vk_bind, get(), &work) == SHADERD_OK; }
  void launch() noexcept { shaderd_vk_launch(get()); }

  const shaderd_vk_report* next_report() noexcept { return shaderd_vk_next_report(get()); }

  shaderd_vk_recorder* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<shaderd_vk_recorder, shaderd_vk_recorder_destroy> handle_;
};

}  // namespace shaderd::client

#endif
