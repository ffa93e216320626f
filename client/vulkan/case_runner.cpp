#include "vulkan/case_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>

#include "shaderd/v1/case.pb.h"
#include "vulkan/case_images.h"
#include "vulkan/comparison.h"
#include "vulkan/guest_mirror.h"
#include "vulkan/page_table.h"
#include "vulkan/pipeline.h"

namespace shaderd::vulkan {
namespace {

constexpr size_t kGdsBytes = 64 << 10;
constexpr size_t kFaultBytes = 4 << 10;

std::vector<GuestMirror::Region> regions_of(const v1::Case& test) {
  std::vector<GuestMirror::Region> regions;
  for (const v1::RecompileRequest& request : test.requests()) {
    const auto& code = request.shader().code();
    regions.push_back(
        {request.shader().address(), {reinterpret_cast<const char*>(code.data()), size_t{4} * code.size()}});
  }
  for (const v1::MemoryRegion& region : test.memory()) regions.push_back({region.address(), region.data()});
  for (const v1::RecompileRequest& request : test.requests()) {
    for (const v1::MemoryRegion& region : request.memory())
      regions.push_back({region.address(), region.data()});
  }
  return regions;
}

// An axis that the case leaves out has one group, or enough for the threads of a partial dispatch.
std::array<uint32_t, 3> groups_of(const v1::Case& test, const VkPhysicalDeviceLimits& limits) {
  const v1::RecompileRequest& request = test.requests(0);
  const v1::ComputeState& state = request.compute();
  std::array<uint32_t, 3> groups{1, 1, 1};
  for (int axis = 0; axis < 3; ++axis) {
    if (axis < test.dispatch().groups_size()) {
      groups[axis] = test.dispatch().groups(axis);
    } else if (state.partial_groups() && axis < request.dispatch_threads_size()) {
      const uint64_t size = axis < state.group_size_size() ? state.group_size(axis) : 1;
      groups[axis] = static_cast<uint32_t>((request.dispatch_threads(axis) + size - 1) / size);
    }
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
      : device_(device), memory_(device, regions_of(test)), images_(device, memory_, image_extents(test)) {}

  const GuestMirror& memory() const { return memory_; }
  const CaseImages& images() const { return images_; }
  std::vector<uint64_t> faults() const { return faults_in(faults_); }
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

  VkDescriptorBufferInfo gds() override { return allocate(kGdsBytes).whole(); }

  VkDescriptorBufferInfo page_table() override {
    PageTable table(allocate(4).device_address());
    for (const GuestMirror::Mapping& mapping : memory_.mappings()) {
      table.map(mapping.address, mapping.end - mapping.address,
                memory_.buffer().device_address() + mapping.offset);
    }
    return upload(table.words());
  }

  VkDescriptorBufferInfo fault_buffer() override {
    const HostBuffer& buffer = allocate(kFaultBytes);
    faults_ = {reinterpret_cast<const uint32_t*>(buffer.bytes().data()), kFaultBytes / 4};
    return buffer.whole();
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

  const Device& device_;
  GuestMirror memory_;
  CaseImages images_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  std::vector<Sampler> samplers_;
  std::deque<HostBuffer> buffers_;
  std::array<VkDescriptorBufferInfo, 2> dummies_{};
  std::span<const uint32_t> faults_;
};

RunReport check_expectations(const v1::Case& test, const GuestMirror& memory) {
  RunReport report;
  for (const v1::Expectation& expected : test.expect()) {
    const std::span<const std::byte> bytes = memory.bytes(expected.address(), expected.data().size());
    const std::string_view actual(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    report.actual.push_back({expected.address(), std::string(actual)});
    const std::string mismatch =
        describe_mismatch(expected.address(), expected.data(), actual, expected.tolerance());
    if (!mismatch.empty()) report.mismatch += (report.mismatch.empty() ? "" : ". ") + mismatch;
  }
  return report;
}

}  // namespace

RunReport run_case(Device& device, const v1::Case& test, std::span<const shaderd_result* const> results) {
  if (test.has_draw()) throw Failure("draws cannot be run yet");
  if (!test.has_dispatch()) throw Failure("the case has no dispatch to run");
  if (test.requests_size() != 1 || results.size() != 1) throw Failure("a dispatch needs exactly one request");
  const shaderd_result& result = *results[0];
  for (const shaderd_binding* binding : std::span(result.variant->bindings, result.variant->binding_count)) {
    if (binding->set >= device.limits().maxBoundDescriptorSets) {
      throw Failure(fmt::format("the device has no descriptor set {}", binding->set));
    }
  }
  const std::array<uint32_t, 3> groups = groups_of(test, device.limits());

  CaseResources resources(device, test);
  const Pipeline pipeline(*device, *result.variant);
  Pipeline::DescriptorPool pool;
  device.submit([&](VkCommandBuffer commands) {
    resources.record_uploads_to(commands);
    pool = pipeline.bind(commands, result, resources);
    full_barrier(commands);
    vkCmdDispatch(commands, groups[0], groups[1], groups[2]);
    full_barrier(commands);
    resources.images().record_downloads(commands);
  });
  resources.images().write_back();
  RunReport report = check_expectations(test, resources.memory());
  report.faults = resources.faults();
  if (!report.mismatch.empty() && !report.faults.empty())
    report.mismatch += fmt::format(". The shader reached unmapped memory at {:#x}", report.faults[0]);
  return report;
}

}  // namespace shaderd::vulkan
