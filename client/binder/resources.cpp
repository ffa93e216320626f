#include "binder/resources.h"

#include <algorithm>
#include <cstring>

#include "common/buffer_descriptor.h"
#include "common/caller_struct.h"
#include "common/page_table.h"
#include "common/tessellation_state.h"

namespace shaderd::binder {
namespace {

constexpr uint32_t kDefaultFaultBytes = 4 << 10;
constexpr uint32_t kFaultHeaderBytes = 4 * page_table::kFirstFault;
constexpr VkDeviceSize kLargestAlignment = 256;

uint32_t word_at(const Arena::Range& range, uint32_t index) {
  uint32_t word;
  std::memcpy(&word, range.bytes + sizeof word * index, sizeof word);
  return word;
}

const shaderd_descriptor& descriptor_of(const shaderd_result& result, uint32_t index) {
  if (index >= result.descriptor_count)
    fail(ErrorCode::InvalidRequest, "a binding names a descriptor that the result lacks");
  return *shaderd_result_descriptor(&result, index);
}

}  // namespace

Resources::Resources(Binder& binder, const shaderd_vk_recorder_options& options)
    : binder_(binder),
      device_(binder.device),
      options_(options),
      uploads_(device_, Reader::Device),
      downloads_(device_, Reader::Host),
      memory_(device_),
      samplers_(device_, binder.samplers, options_),
      dummy_images_(device_) {
  required(options.find_buffer, "options.find_buffer");
  required(options.find_image, "options.find_image");
  if (options.fault_bytes % 8 != 0 || options.fault_bytes > device_.limits.maxStorageBufferRange)
    fail(ErrorCode::InvalidRequest, "options.fault_bytes is {}, not a multiple of 8 that a buffer holds",
         options.fault_bytes);
}

void Resources::begin(const shaderd_vk_work& work) {
  work_ = &work;
  watching_ = false;
}

void Resources::fill(const shaderd_binding& binding, const shaderd_result& result,
                     std::span<Element> elements) {
  const Extent extent = extent_of(binding, result);
  const uint32_t views = std::max(binding.mip_views, 1U);
  for (uint32_t n = 0; n < elements.size(); ++n) {
    // The module never reaches past a table's end, so any valid descriptor will do there.
    elements[n] = n < extent.count ? element(binding, result, extent.first_descriptor + n / views, n % views)
                                   : elements[0];
  }
}

Element Resources::element(const shaderd_binding& binding, const shaderd_result& result, uint32_t descriptor,
                           uint32_t level) {
  switch (binding.kind) {
  case SHADERD_BINDING_BUFFER:
    return {buffer(binding, descriptor_of(result, descriptor), result.variant->buffer_alignment)};
  case SHADERD_BINDING_SAMPLED_IMAGE:
  case SHADERD_BINDING_STORAGE_IMAGE:
    return {.image = image(binding, descriptor_of(result, descriptor), level)};
  case SHADERD_BINDING_SAMPLER:
    return {.image = {samplers_.find(binding, descriptor_of(result, descriptor))}};
  case SHADERD_BINDING_DATA: return {data(result)};
  case SHADERD_BINDING_GDS: return {device_.options.gds.buffer ? device_.options.gds : binder_.gds.get()};
  case SHADERD_BINDING_WORKSPACE: return {binder_.workspace.get()};
  case SHADERD_BINDING_PAGE_TABLE: return {page_table()};
  case SHADERD_BINDING_FAULT_BUFFER: return {fault_buffer()};
  case SHADERD_BINDING_PATCH_MEMORY: return {patch_memory()};
  case SHADERD_BINDING_PASS_MEMORY: return {pass_memory()};
  default: fail(ErrorCode::VersionMismatch, "binding kind {} is unknown to this binder", binding.kind);
  }
}

// Its range is zero if nothing is mapped.
VkDescriptorBufferInfo Resources::find(const shaderd_vk_buffer_request& request) const {
  VkDescriptorBufferInfo found{};
  if (request.size != 0) options_.find_buffer(options_.context, &request, &found);
  found.range = found.buffer ? std::min(found.range, request.size) : 0;
  return found;
}

VkDescriptorBufferInfo Resources::buffer(const shaderd_binding& binding, const shaderd_descriptor& guest,
                                         uint32_t alignment) {
  const bool written = binding.written || binding.atomic;
  const bool uniform = binding.uniform_alignment != 0;
  if (uniform) alignment = binding.uniform_alignment;
  if (guest.poison == SHADERD_POISON_NONE && guest.size != 0) {
    const VkBufferUsageFlags usage =
        uniform ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    const uint64_t end = (guest.address + guest.size + 3) & ~uint64_t{3};
    const VkDescriptorBufferInfo found = find({guest.address, end - guest.address, usage, written});
    const uint64_t before = guest.address & (alignment - 1);
    if (found.range != 0 && (found.offset & (alignment - 1)) != before) {
      fail(ErrorCode::InvalidRequest,
           "find_buffer put {:#x} at the offset {:#x}; they must be equal modulo {}", guest.address,
           found.offset, alignment);
    }
    const VkDeviceSize most =
        (uniform ? device_.limits.maxUniformBufferRange : device_.limits.maxStorageBufferRange) & ~3U;
    if (found.range != 0) return {found.buffer, found.offset - before, std::min(before + found.range, most)};
  }
  return device_.has(Feature::NullDescriptor)
             ? VkDescriptorBufferInfo{VK_NULL_HANDLE, 0, VK_WHOLE_SIZE}
             : zeros(uniform ? std::max<VkDeviceSize>(alignment, kVectorBytes) : alignment, written);
}

VkDescriptorBufferInfo Resources::zeros(VkDeviceSize size, bool written) {
  VkDescriptorBufferInfo& range = zeros_[written];
  if (!range.buffer) range = uploads_.take(kLargestAlignment, kLargestAlignment).descriptor;
  return {range.buffer, range.offset, std::min(size, range.range)};
}

VkDescriptorBufferInfo Resources::vertices(const shaderd_vertex_input& input) {
  const VkDescriptorBufferInfo found = find({input.address, input.size, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT});
  return found.range != 0 ? found : zeros(kVectorBytes, false);
}

VkDescriptorBufferInfo Resources::indices() const {
  const uint64_t address = work_->index_address;
  const uint32_t bytes = work_->index_bytes;
  if (bytes != 2 && bytes != 4)
    fail(ErrorCode::InvalidRequest, "work.index_bytes is {}, not 0, 2 or 4", bytes);
  if (address % bytes != 0) fail(ErrorCode::InvalidRequest, "the indices at {:#x} are not aligned", address);
  const uint64_t size = uint64_t{bytes} * work_->count;
  const VkDescriptorBufferInfo found = find({address, size, VK_BUFFER_USAGE_INDEX_BUFFER_BIT});
  // An indirect draw takes only some of them.
  if (found.range < (work_->indirect.address != 0 ? bytes : size))
    fail(ErrorCode::UnmappedMemory, "the {} bytes of indices at {:#x} are not all mapped", size, address);
  return found;
}

VkDescriptorBufferInfo Resources::arguments(uint64_t address, uint64_t size) const {
  const VkDescriptorBufferInfo found = find({address, size, VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT});
  if (found.range < size)
    fail(ErrorCode::UnmappedMemory, "the {} bytes of arguments at {:#x} are not all mapped", size, address);
  return found;
}

VkDescriptorImageInfo Resources::image(const shaderd_binding& binding, const shaderd_descriptor& guest,
                                       uint32_t level) {
  if (guest.poison == SHADERD_POISON_NONE) {
    shaderd_image_info info{sizeof info};
    shaderd_decode_image(&guest, &info);
    const shaderd_vk_image_request request = image_request(binding, guest, info);
    shaderd_vk_image found{};
    options_.find_image(options_.context, &request, &found);
    if (const auto shape = found.image ? ViewShape::of(device_, request, found, level) : std::nullopt) {
      return {
          .imageView = binder_.views.find(found.image, *shape),
          .imageLayout = found.layout != VK_IMAGE_LAYOUT_UNDEFINED ? found.layout : VK_IMAGE_LAYOUT_GENERAL};
    }
  }
  return dummy_images_.find(binding, work_->setup_commands);
}

VkDescriptorBufferInfo Resources::data(const shaderd_result& result) {
  if (result.data_words == 0) return zeros(sizeof(uint32_t), false);
  const Arena::Range range = uploads_.take(sizeof(uint32_t) * result.data_words);
  std::memcpy(range.bytes, result.data, range.descriptor.range);
  return range.descriptor;
}

VkDescriptorBufferInfo Resources::page_table() {
  std::shared_ptr<const Buffer> table = binder_.page_table.buffer();
  if (page_tables_.empty() || page_tables_.back() != table) page_tables_.push_back(std::move(table));
  return page_tables_.back()->whole();
}

Resources::Watch& Resources::watch() {
  if (!watching_) watches_.push_back({work_->label});
  watching_ = true;
  return watches_.back();
}

VkDescriptorBufferInfo Resources::fault_buffer() {
  std::optional<Arena::Range>& range = watch().faults;
  if (!range)
    range = downloads_.take(options_.fault_bytes != 0 ? options_.fault_bytes : kDefaultFaultBytes,
                            kFaultHeaderBytes);
  return range->descriptor;
}

VkDescriptorBufferInfo Resources::patch_memory() {
  std::optional<Arena::Range>& range = watch().patches;
  if (range) return range->descriptor;
  range = uploads_.take(memory_.patch_bytes(*work_), PatchMemory::kHeaderBytes);
  watch().slots = *work_->results[0]->variant->patch_memory;
  return range->descriptor;
}

VkDescriptorBufferInfo Resources::pass_memory() { return memory_.for_passes(*work_); }

VkDescriptorBufferInfo Resources::pass_report() {
  constexpr size_t kBytes = SHADERD_PASS_OVERRAN + sizeof(uint32_t);
  return watch().passes.emplace(downloads_.take(kBytes, kBytes)).descriptor;
}

uint64_t Resources::Watch::needed_bytes() const {
  if (passes && word_at(*passes, SHADERD_PASS_OVERRAN / 4) != 0)
    return uint64_t{word_at(*passes, SHADERD_PASS_NEEDED_KIB / 4)} << 10;
  if (!patches || word_at(*patches, PatchMemory::kOverrunDword) == 0) return 0;
  return PatchMemory::kHeaderBytes +
         (uint64_t{word_at(*patches, 0)} / slots.patches_per_slot + 1) * slots.slot_bytes;
}

const shaderd_vk_report* Resources::next_report() {
  while (reported_ < watches_.size()) {
    const Watch& watch = watches_[reported_++];
    const uint64_t needed = watch.needed_bytes();
    report_ = {.label = watch.label, .overran = needed != 0, .needed_bytes = needed};
    if (const auto& faults = watch.faults) {
      const uint32_t count = word_at(*faults, page_table::kFaultCount);
      const auto room =
          static_cast<uint32_t>((faults->descriptor.range - kFaultHeaderBytes) / sizeof(uint64_t));
      report_.records = reinterpret_cast<const uint64_t*>(faults->bytes + kFaultHeaderBytes);
      report_.record_count = std::min(count, room);
      report_.lost_records = count - report_.record_count;
    }
    if (report_.record_count != 0 || report_.lost_records != 0 || report_.overran) return &report_;
  }
  return nullptr;
}

void Resources::reset() {
  for (const Watch& watch : watches_) memory_.note_shortage(watch.patches.has_value(), watch.needed_bytes());
  memory_.reset();
  uploads_.reset();
  downloads_.reset();
  dummy_images_.reset();
  zeros_ = {};
  page_tables_.clear();
  watches_.clear();
  reported_ = 0;
}

void Resources::trim() {
  uploads_.trim();
  downloads_.trim();
  samplers_.trim();
}

}  // namespace shaderd::binder
