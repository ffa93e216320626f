#include "vulkan/case_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <optional>

#include "cases/case_file.h"
#include "common/guest_memory.h"
#include "common/table_misses.h"
#include "common/wire/convert.h"
#include "library/views.h"
#include "vulkan/case_images.h"
#include "vulkan/draw_state.h"
#include "vulkan/guest_mirror.h"
#include "vulkan/stopwatch.h"

namespace shaderd::vulkan {
namespace {

constexpr uint32_t kFaultBytes = 256 << 10;

std::map<uint64_t, CaseImages::Extent> image_extents(const v1::Case& test) {
  std::map<uint64_t, CaseImages::Extent> extents;
  for (const v1::Image& image : test.images()) {
    extents[image.address()] = {std::max(image.width(), 1U), std::max(image.height(), 1U),
                                std::max(image.depth(), 1U), std::max(image.levels(), 1U)};
  }
  return extents;
}

// What an emulator's caches of buffers and images would hold.
struct CaseResources {
  CaseResources(const Device& device, const v1::Case& test)
      : memory(device, cases::regions_of(test)), images(device, memory, image_extents(test)) {}

  VkDescriptorBufferInfo find_buffer(const shaderd_vk_buffer_request& request) const {
    const uint64_t address = request.address & kAddressMask;
    const GuestMirror::Mapping* mapping = memory.find(address);
    if (!mapping) return {};
    return {*memory.buffer(), mapping->offset + address - mapping->address,
            ((mapping->end + 3) & ~uint64_t{3}) - address};
  }

  shaderd_vk_image find_image(const shaderd_vk_image_request& request) {
    return images.find(commands, request);
  }

  static void suspend_rendering(VkCommandBuffer commands) { vkCmdEndRendering(commands); }
  void resume_rendering(VkCommandBuffer commands) { targets->begin(commands); }

  GuestMirror memory;
  CaseImages images;
  std::optional<RenderTargets> targets;
  VkCommandBuffer commands = VK_NULL_HANDLE;  // for uploads
};

// A case's dispatch or draw, as the binder takes it.
struct CaseWork : shaderd_vk_work {
  CaseWork(const Device& device, const v1::Case& test, Results given)
      : shaderd_vk_work{.struct_size = sizeof(shaderd_vk_work),
                        .results = given.data(),
                        .result_count = static_cast<uint32_t>(given.size())} {
    if (given.empty()) fail("the case has no requests");
    if (!test.has_draw()) {
      if (given.size() != 1) fail("a dispatch needs exactly one request");
      std::ranges::copy(cases::groups_of(test), groups);
      return;
    }
    draw.emplace(device, test.draw(), *given[0]->variant).describe(*this);
    // The module leaves these words of the user data to the draw command.
    const v1::RecompileRequest& request = test.requests(0);
    const shaderd_vertex_interface* vertex = given[0]->variant->vertex;
    if (!vertex || test.draw().has_indirect() || request.vertex().indirect() ||
        request.hull().local().indirect())
      return;
    const auto word = [&](const shaderd_draw_base* base) {
      return base ? request.user_data(static_cast<int>(base->user_data_index)) : 0;
    };
    first_vertex = static_cast<int32_t>(word(vertex->base_vertex));
    first_instance = word(vertex->base_instance);
  }
  CaseWork(const CaseWork&) = delete;

  std::optional<DrawState> draw;
};

// One case on the device, from its pipeline to what it leaves in memory.
class Run {
 public:
  // With no repeats, the work is done once and not timed.
  Run(Device& device, const v1::Case& test, Results results, Timing timing, uint64_t memory_bytes = 0)
      : device_(device),
        test_(test),
        timing_(timing),
        resources_(device, test),
        binder_(device.binder()),
        recorder_(binder_, resources_, {sizeof(shaderd_vk_recorder_options), kFaultBytes}) {
    if (test.work_case() == v1::Case::WORK_NOT_SET) fail("the case has no dispatch or draw to run");
    CaseWork work(device, test, results);
    work.memory_bytes = memory_bytes;
    if (device.has(Feature::BufferDeviceAddress)) {
      for (const auto& [address, end, offset] : resources_.memory.mappings())
        binder_.map(address, end - address, resources_.memory.buffer().device_address() + offset);
    }
    const auto start = std::chrono::steady_clock::now();
    binder_.build(work);
    times_.pipeline_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    submit(work);
  }

  RunReport report() {
    resources_.images.write_back();
    const auto read = [&](uint64_t address, uint64_t size) {
      return std::string_view(reinterpret_cast<const char*>(resources_.memory.bytes(address, size).data()),
                              size);
    };
    const shaderd_vk_report* given = recorder_.next_report();
    const shaderd_vk_report trouble = given ? *given : shaderd_vk_report{};
    std::vector<uint64_t> addresses, misses;
    for (const uint64_t record : std::span(trouble.records, trouble.record_count))
      (SHADERD_IS_TABLE_MISS(record) ? misses : addresses).push_back(record);
    return {cases::check_expectations(test_, read, addresses), addresses, misses, trouble.needed_bytes};
  }

  const Times& times() const { return times_; }

 private:
  void dispatch(VkCommandBuffer commands) {
    repeat(commands, [&] {
      recorder_.launch();
      full_barrier(commands);
    });
  }

  void draw(VkCommandBuffer commands, const DrawState& state) {
    state.set_viewports(commands);
    resources_.targets.emplace(device_, commands, state.framebuffer()).begin(commands);
    repeat(commands, [&] { recorder_.launch(); });
    vkCmdEndRendering(commands);
    full_barrier(commands);
    resources_.targets->record_downloads(commands, resources_.memory);
  }

  void submit(CaseWork& work) {
    const auto record = [&](VkCommandBuffer commands) {
      if (timing_.repeats != 0) stopwatch_.emplace(device_, commands);
      work.commands = work.setup_commands = resources_.commands = commands;
      recorder_.bind(work);
      full_barrier(commands);
      work.draw ? draw(commands, *work.draw) : dispatch(commands);
      resources_.images.record_downloads(commands);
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
  Timing timing_;
  CaseResources resources_;
  client::Binder binder_;
  client::Recorder recorder_;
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
    const bool follows_hull = result && index > 0 && test.requests(index - 1).has_hull();
    if (follows_hull && result->variant->mesh && !test.requests(index - 1).has_geometry()) {
      v1::RecompileRequest hull = cases::complete_request(test, index - 1);
      hull.mutable_geometry()->set_primitive_restart(test.draw().indices().restart());
      results[index - 1] = resolve(index - 1, std::move(hull));
    }
    const shaderd_linkage* read = written && result ? result->variant->reads : nullptr;
    if (!read || shaderd_variants_link(before->variant, result->variant)) continue;

    v1::RecompileRequest producer = cases::complete_request(test, index - 1);
    wire::to_proto(library::linkage_of(*read), *producer.mutable_next_stage_reads());
    results[index - 1] = resolve(index - 1, std::move(producer));
  }
  return results;
}

RunReport run_case(Device& device, const v1::Case& test, Results results,
                   std::optional<uint64_t> memory_bytes) {
  // As an emulator's next frame would, it tries again with the memory that was missing.
  for (uint64_t bytes = memory_bytes.value_or(0);;) {
    RunReport report = Run(device, test, results, {}, bytes).report();
    if (memory_bytes || report.needed_bytes <= bytes) return report;
    bytes = report.needed_bytes;
  }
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

std::vector<Executable> inspect_case(Device& device, const v1::Case& test, Results results,
                                     bool with_listings) {
  const client::Binder binder =
      device.binder(VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
                    (with_listings ? VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR : 0));
  const CaseWork work(device, test, results);
  std::vector<Executable> executables = executables_of(*device, binder.build(work), with_listings);
  for (uint32_t pass = 0; const VkPipeline pipeline = binder.build_pass(work, pass); ++pass)
    std::ranges::move(executables_of(*device, pipeline, with_listings), std::back_inserter(executables));
  device.check_validation();
  return executables;
}

}  // namespace shaderd::vulkan
