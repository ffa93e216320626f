#include "vulkan/case_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <deque>
#include <optional>

#include "cases/case_file.h"
#include "common/table_misses.h"
#include "common/tessellation_state.h"
#include "common/wire/convert.h"
#include "library/views.h"
#include "vulkan/case_images.h"
#include "vulkan/draw_state.h"
#include "vulkan/guest_mirror.h"
#include "vulkan/page_table.h"
#include "vulkan/pipeline.h"
#include "vulkan/stopwatch.h"

namespace shaderd::vulkan {
namespace {

constexpr size_t kGdsBytes = 64 << 10;
constexpr size_t kFaultBytes = 256 << 10;

std::array<uint32_t, 3> checked_groups(const v1::Case& test, const VkPhysicalDeviceLimits& limits) {
  const std::array<uint32_t, 3> groups = cases::groups_of(test);
  for (int axis = 0; axis < 3; ++axis) {
    if (groups[axis] > limits.maxComputeWorkGroupCount[axis]) {
      throw Failure(fmt::format("the dispatch has {} groups in {}; the device allows {}", groups[axis],
                                "xyz"[axis], limits.maxComputeWorkGroupCount[axis]));
    }
  }
  return groups;
}

std::map<uint64_t, CaseImages::Extent> image_extents(const v1::Case& test) {
  std::map<uint64_t, CaseImages::Extent> extents;
  for (const v1::Image& image : test.images()) {
    extents[image.address()] = {std::max(image.width(), 1U), std::max(image.height(), 1U),
                                std::max(image.depth(), 1U), std::max(image.levels(), 1U)};
  }
  return extents;
}

class CaseResources final : public Resources {
 public:
  CaseResources(const Device& device, const v1::Case& test)
      : device_(device),
        memory_(device, cases::regions_of(test)),
        images_(device, memory_, image_extents(test)) {}

  const GuestMirror& memory() const { return memory_; }
  const CaseImages& images() const { return images_; }
  std::vector<uint64_t> faults() const {
    if (!faults_) return {};
    return faults_in({reinterpret_cast<const uint32_t*>(faults_->bytes().data()), kFaultBytes / 4});
  }
  bool patches_overran() const {
    return patch_memory_ &&
           reinterpret_cast<const uint32_t*>(patch_memory_->bytes().data())[PatchMemory::kOverrunDword] != 0;
  }
  void reserve_patch_memory(uint64_t size) {
    if (size > device_.limits().maxStorageBufferRange)
      throw Failure(fmt::format("the draw's patches need {} bytes, more than a buffer holds", size));
    shared(patch_memory_, size);
  }
  void record_uploads_to(VkCommandBuffer commands) { commands_ = commands; }

  VkDescriptorBufferInfo guest_buffer(uint64_t start, uint64_t address, uint64_t end) override {
    const GuestMirror::Mapping* mapping = memory_.find(address);
    if (!mapping) return {};
    end = std::min(
        {end, (mapping->end + 3) & ~uint64_t{3}, start + (device_.limits().maxStorageBufferRange & ~3u)});
    return {*memory_.buffer(), mapping->offset + start - mapping->address, end - start};
  }

  VkDescriptorBufferInfo dummy_buffer(uint32_t size, bool written) override {
    if (device_.has_null_descriptors()) return {VK_NULL_HANDLE, 0, VK_WHOLE_SIZE};
    VkDescriptorBufferInfo& dummy = dummies_[written];
    if (dummy.range < size) dummy = allocate(size).whole();
    return dummy;
  }

  VkDescriptorBufferInfo upload(std::span<const uint32_t> data) override {
    const HostBuffer& buffer = allocate(std::max<size_t>(data.size_bytes(), 4));
    std::copy_n(std::as_bytes(data).begin(), data.size_bytes(), buffer.bytes().begin());
    return buffer.whole();
  }

  VkDescriptorBufferInfo gds() override { return shared(gds_, kGdsBytes); }
  VkDescriptorBufferInfo workspace() override { return shared(workspace_, SHADERD_WORKSPACE_BYTES); }
  VkDescriptorBufferInfo fault_buffer() override { return shared(faults_, kFaultBytes); }
  VkDescriptorBufferInfo patch_memory() override {
    if (!patch_memory_) throw Failure("a domain shader has to follow a hull program");
    return patch_memory_->whole();
  }

  VkDescriptorBufferInfo page_table() override {
    PageTable table(allocate(4).device_address());
    for (const GuestMirror::Mapping& mapping : memory_.mappings()) {
      table.map(mapping.address, mapping.end - mapping.address,
                memory_.buffer().device_address() + mapping.offset);
    }
    return upload(table.words());
  }

  VkImageView image(const shaderd_binding& binding, const shaderd_descriptor& descriptor,
                    uint32_t level) override {
    return images_.view(commands_, binding, descriptor, level);
  }

  VkImageView dummy_image(const shaderd_binding& binding) override {
    return images_.dummy(commands_, binding);
  }

  VkSampler sampler(const shaderd_binding& binding, const shaderd_descriptor& descriptor) override {
    shaderd_sampler_info info{sizeof info};
    shaderd_decode_sampler(&descriptor, &info);
    return *samplers_.emplace_back(create_sampler(*device_, device_.limits(), binding, info));
  }

 private:
  const HostBuffer& allocate(size_t size) { return buffers_.emplace_back(device_, size); }

  // One buffer for all stages.
  VkDescriptorBufferInfo shared(const HostBuffer*& buffer, size_t size) {
    if (!buffer) buffer = &allocate(size);
    return buffer->whole();
  }

  const Device& device_;
  GuestMirror memory_;
  CaseImages images_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  std::vector<Sampler> samplers_;
  std::deque<HostBuffer> buffers_;
  std::array<VkDescriptorBufferInfo, 2> dummies_{};
  const HostBuffer* gds_ = nullptr;
  const HostBuffer* workspace_ = nullptr;
  const HostBuffer* faults_ = nullptr;
  const HostBuffer* patch_memory_ = nullptr;
};

void check_layouts(Results results, const VkPhysicalDeviceLimits& limits) {
  for (const shaderd_result* result : results) {
    const shaderd_variant& variant = *result->variant;
    for (const shaderd_binding* binding : std::span(variant.bindings, variant.binding_count)) {
      if (binding->set >= limits.maxBoundDescriptorSets)
        throw Failure(fmt::format("the device has no descriptor set {}", binding->set));
    }
    if (variant.push_words != 0 && variant.push_offset + variant.push_words * 4 > limits.maxPushConstantsSize)
      throw Failure(
          fmt::format("the device has only {} bytes of push constants", limits.maxPushConstantsSize));
  }
}

// One case on the device, from its pipeline to what it leaves in memory.
class Run {
 public:
  // With no repeats, the work is done once and not timed.
  Run(Device& device, const v1::Case& test, Results results, Timing timing,
      std::optional<uint64_t> patch_bytes = {})
      : device_(device), test_(test), results_(results), timing_(timing), resources_(device, test) {
    if (test.work_case() == v1::Case::WORK_NOT_SET) throw Failure("the case has no dispatch or draw to run");
    if (results.empty()) throw Failure("the case has no requests");
    check_layouts(results, device.limits());
    test.has_draw() ? draw(patch_bytes) : dispatch();
  }

  RunReport report() const {
    resources_.images().write_back();
    const auto read = [&](uint64_t address, uint64_t size) {
      return std::string_view(reinterpret_cast<const char*>(resources_.memory().bytes(address, size).data()),
                              size);
    };
    std::vector<uint64_t> addresses, misses;
    for (const uint64_t record : resources_.faults())
      (SHADERD_IS_TABLE_MISS(record) ? misses : addresses).push_back(record);
    return {cases::check_expectations(test_, read, addresses), addresses, misses,
            resources_.patches_overran()};
  }

  const Times& times() const { return times_; }

 private:
  void dispatch() {
    if (results_.size() != 1) throw Failure("a dispatch needs exactly one request");
    const std::array<uint32_t, 3> groups = checked_groups(test_, device_.limits());
    create_pipeline(*results_[0]);
    submit([&](VkCommandBuffer commands) {
      repeat(commands, [&] {
        vkCmdDispatch(commands, groups[0], groups[1], groups[2]);
        full_barrier(commands);
      });
    });
  }

  // The module leaves these words of the user data to the draw command.
  DrawCall with_bases(DrawCall call, const shaderd_vertex_interface* vertex) const {
    const v1::RecompileRequest& request = test_.requests(0);
    const auto word = [&](const shaderd_draw_base* base) {
      return base ? request.user_data(static_cast<int>(base->user_data_index)) : 0;
    };
    if (!vertex || request.vertex().indirect() || request.hull().local().indirect()) return call;
    call.first_vertex = static_cast<int32_t>(word(vertex->base_vertex));
    call.first_instance = word(vertex->base_instance);
    return call;
  }

  void draw(std::optional<uint64_t> patch_bytes) {
    const shaderd_result& first = *results_[0];
    const DrawState state(device_, test_.draw(), *first.variant);
    const DrawCall call = with_bases(state.call(resources_.memory()), first.variant->vertex);
    if (first.variant->patch_memory)
      resources_.reserve_patch_memory(
          patch_bytes.value_or(shaderd_patch_memory_bytes(first.variant, call.count, call.instance_count)));
    create_pipeline(results_, state.pipeline_state());
    std::optional<RenderTargets> targets;
    submit([&](VkCommandBuffer commands) {
      targets.emplace(device_, commands, state.framebuffer()).begin(commands);
      repeat(commands, [&] { pipeline_->draw(commands, first, call); });
      vkCmdEndRendering(commands);
      full_barrier(commands);
      targets->record_downloads(commands, resources_.memory());
    });
  }

  template <typename... Arguments>
  void create_pipeline(const Arguments&... arguments) {
    const auto start = std::chrono::steady_clock::now();
    pipeline_.emplace(*device_, arguments...);
    times_.pipeline_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  void submit(const std::function<void(VkCommandBuffer)>& work) {
    DescriptorPool pool;
    const auto record = [&](VkCommandBuffer commands) {
      if (timing_.repeats != 0) stopwatch_.emplace(device_, commands);
      resources_.record_uploads_to(commands);
      pool = pipeline_->bind(commands, results_, resources_);
      full_barrier(commands);
      work(commands);
      resources_.images().record_downloads(commands);
    };
    std::optional<std::chrono::steady_clock::time_point> end;
    device_.submit(record, [&] {
      if (!stopwatch_) return false;
      times_.device_seconds = std::min(times_.device_seconds, stopwatch_->seconds() / timing_.repeats);
      // Some drivers finish compiling during the first batch.
      const auto now = std::chrono::steady_clock::now();
      if (!end) end = now + timing_.span;
      return now < *end;
    });
  }

  void repeat(VkCommandBuffer commands, const std::function<void()>& work) const {
    if (!stopwatch_) return work();
    stopwatch_->start(commands);
    for (uint32_t count = 0; count < timing_.repeats; ++count) work();
    stopwatch_->stop(commands);
  }

  Device& device_;
  const v1::Case& test_;
  Results results_;
  Timing timing_;
  CaseResources resources_;
  std::optional<Pipeline> pipeline_;
  std::optional<Stopwatch> stopwatch_;
  Times times_{.device_seconds = HUGE_VAL};
};

}  // namespace

std::vector<const shaderd_result*> resolve_case(const v1::Case& test, const Resolve& resolve) {
  std::vector<const shaderd_result*> results;
  for (int index = 0; index < test.requests_size(); ++index) {
    v1::RecompileRequest request = cases::complete_request(test, index);
    const shaderd_result* before =
        test.has_draw() && request.has_pixel() && index > 0 ? results.back() : nullptr;
    const shaderd_linkage* written = before ? before->variant->writes : nullptr;
    if (written) {
      request.mutable_pixel()->set_vertex_clip_distances(written->clip_distances);
      request.mutable_pixel()->set_vertex_cull_distances(written->cull_distances);
    }
    const shaderd_result* result = results.emplace_back(resolve(index, std::move(request)));
    const shaderd_linkage* read = written && result ? result->variant->reads : nullptr;
    if (!read || shaderd_variants_link(before->variant, result->variant)) continue;

    v1::RecompileRequest producer = cases::complete_request(test, index - 1);
    wire::to_proto(library::linkage_of(*read), *producer.mutable_next_stage_reads());
    results[index - 1] = resolve(index - 1, std::move(producer));
  }
  return results;
}

RunReport run_case(Device& device, const v1::Case& test, Results results,
                   std::optional<uint64_t> patch_bytes) {
  return Run(device, test, results, {}, patch_bytes).report();
}

bool add_table_misses(v1::Case& test, std::span<const uint64_t> misses) {
  if (misses.empty()) return false;
  const auto& earlier = test.requests(0).table_misses();
  const std::vector<uint64_t> before(earlier.begin(), earlier.end());
  const std::vector<uint64_t> all = table_miss::merge(before, misses);
  for (v1::RecompileRequest& request : *test.mutable_requests())
    request.mutable_table_misses()->Assign(all.begin(), all.end());
  return all.size() != before.size();
}

Times time_case(Device& device, const v1::Case& test, Results results, Timing timing) {
  return Run(device, test, results, timing).times();
}

}  // namespace shaderd::vulkan
