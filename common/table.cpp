#include "common/table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace shaderd {
namespace {

constexpr uint64_t kPageBytes = 4096;
// A table with no more keys than this may have holes. A longer one ends at the first.
constexpr uint32_t kShortTableKeys = 256;
// One with more than this is read a page at a time.
constexpr uint32_t kTinyTableKeys = 16;

uint64_t hash_of(const Descriptor& descriptor) {
  uint64_t hash = static_cast<uint64_t>(descriptor.poison);
  for (const uint32_t word : descriptor.words) hash = (std::rotl(hash, 29) ^ word) * 0x9e3779b97f4a7c15;
  return hash;
}

}  // namespace

// Guest memory as a scan sees it. It keeps all that it reads in the table.
class Table::Recorder final : public GuestMemory {
 public:
  Recorder(Table& table, GuestMemory& memory) : table_(table), memory_(memory) {}

  bool by_pages = false;

  ReadStatus read(uint64_t address, std::span<std::byte> out) override {
    const uint64_t within = address % kPageBytes;
    if (by_pages && within + out.size() <= kPageBytes) {
      if (const Page& page = page_at(address - within); page.whole) {
        std::memcpy(out.data(), table_.snapshot_.data() + page.copy + within, out.size());
        return ReadStatus::Ok;
      }
    }
    const ReadStatus status = memory_.read(address, out);
    // A failed load is tried again by dwords, which tells exactly where memory ends.
    if (status == ReadStatus::Ok || out.size() == 4) keep(address, out, status);
    return status;
  }

 private:
  struct Page {
    uint64_t address = 1;
    size_t copy = 0;
    bool whole = false;
  };

  const Page& page_at(uint64_t address) {
    Page& page = pages_[address / kPageBytes % pages_.size()];
    if (page.address == address) return page;
    // Records that are scattered would otherwise cost a page each.
    if (table_.snapshot_.size() > kMaxPageBytes) return page = {address};
    std::array<std::byte, kPageBytes> bytes;
    page = {address, table_.snapshot_.size(), memory_.read(address, bytes) == ReadStatus::Ok};
    if (page.whole) keep(address, bytes, ReadStatus::Ok);
    return page;
  }

  void keep(uint64_t address, std::span<const std::byte> bytes, ReadStatus status) {
    std::vector<Read>& reads = table_.reads_;
    if (status == ReadStatus::Ok) table_.snapshot_.insert(table_.snapshot_.end(), bytes.begin(), bytes.end());
    if (!reads.empty() && reads.back().status == status &&
        reads.back().range.address + reads.back().range.size == address) {
      reads.back().range.size += bytes.size();
    } else {
      reads.push_back({{address, bytes.size()}, status});
    }
  }

  static constexpr size_t kMaxPageBytes = 8 << 20;

  Table& table_;
  GuestMemory& memory_;
  std::array<Page, 16> pages_;
};

void Table::describe(const Plan& plan, const PlanResource& resource, const PlanMachine& machine,
                     std::vector<uint32_t>& description) {
  const ResourceUse& use = resource.use;
  description.assign({static_cast<uint32_t>(use.kind), use.flags, use.offset_reach, use.scalar_reach,
                      machine.value(resource.reached)});
  for (const TableSource& source :
       std::span(plan.sources).subspan(resource.first_source, resource.source_count)) {
    const auto add = [&](NodeId node) {
      const bool own = node >= source.begin;
      description.push_back(own ? node - source.begin : machine.value(node));
      description.push_back(own ? ~0U : machine.taint(node));
    };
    description.insert(description.end(), {source.stride, source.keys, source.end - source.begin});
    add(source.first);
    add(source.limit);
    std::for_each(source.words.begin(), source.words.end(), add);
    for (NodeId at = source.begin; at < source.end;) {
      const PlanNode& node = plan.nodes[at];
      description.insert(description.end(), {static_cast<uint32_t>(node.op), node.words, node.imm});
      std::for_each(node.operands.begin(), node.operands.end(), add);
      for (const NodeId end = at + node.words; at < end; ++at) description.push_back(plan.nodes[at].flags);
    }
  }
}

bool Table::is_current(GuestMemory& memory) {
  std::array<std::byte, 4 * kPageBytes> bytes;
  const std::byte* copy = snapshot_.data();
  for (const auto& [range, status] : reads_) {
    if (status == ReadStatus::Missing) return false;
    const uint64_t step = status == ReadStatus::Ok ? bytes.size() : 4;
    for (uint64_t done = 0; done < range.size; done += step) {
      const std::span part(bytes.data(), std::min(step, range.size - done));
      if (memory.read(range.address + done, part) != status) return false;
      if (status != ReadStatus::Ok) continue;
      if (std::memcmp(part.data(), copy, part.size()) != 0) return false;
      copy += part.size();
    }
  }
  return true;
}

void Table::scan(const Plan& plan, const PlanResource& resource, PlanMachine& machine, GuestMemory& memory) {
  describe(plan, resource, machine, description_);
  // If a read or an allocation throws, what is left must not pass for the table.
  std::vector<uint32_t> description = std::exchange(description_, {});
  reads_.clear();
  snapshot_.clear();
  ask_ahead_ = {};
  slots_.clear();
  buckets_.assign(64, 0);
  keys_.clear();
  map_.clear();

  Recorder recorder(*this, memory);
  uint32_t keys = 0;
  for (const TableSource& source :
       std::span(plan.sources).subspan(resource.first_source, resource.source_count)) {
    const size_t start = map_.size();
    if (machine.value(resource.reached) != 0) scan_source(source, resource.use, machine, recorder);
    keys_.push_back({machine.value(source.first), static_cast<uint32_t>(map_.size() - start)});
    map_.push_back(0);
    keys += source.keys;
  }
  arrange(resource, keys);
  description_ = std::move(description);
}

void Table::scan_source(const TableSource& source, const ResourceUse& use, PlanMachine& machine,
                        Recorder& memory) {
  const uint32_t limit = machine.value(source.limit);
  const uint32_t keys = limit == 0 ? source.keys : std::min(source.keys, limit);
  memory.by_pages = keys > kTinyTableKeys;
  for (uint32_t n = 0; n < keys; ++n) {
    key_log_.clear();
    const uint32_t key = machine.value(source.first) + n * source.stride;
    machine.run_source(source, key, memory, key_log_);
    // Only the first load walks the table. Later ones follow what it holds.
    const bool ran_out = key_log_.reads.empty() ? key_log_.past_buffer || machine.taint(source.end - 1) != 0
                                                : key_log_.unmapped == key_log_.reads[0].address;
    Descriptor descriptor;
    machine.read_descriptor(use.kind, source.words, descriptor);
    map_.push_back((slot_of(use, descriptor) + 1) * table_record::kWords);
    if (keys <= kShortTableKeys) continue;
    // Where ids count from one or more, the first keys lie before the table.
    if (ran_out && static_cast<int32_t>(key) < 0 && 0 - key <= (keys - n) * uint64_t{source.stride}) continue;
    if (ran_out) return;
    if (!key_log_.missing.empty() && key_log_.missing[0].address == key_log_.reads[0].address) {
      // Asking for each record would take as many ranges. Twice what has been seen takes few rounds.
      const uint64_t address = key_log_.missing[0].address;
      const uint64_t size = std::max<uint64_t>(snapshot_.size(), 16 * kPageBytes);
      ask_ahead_ = {address, size - address % kPageBytes};
      return;
    }
  }
}

uint32_t& Table::bucket_of(const Descriptor& descriptor) {
  const size_t mask = buckets_.size() - 1;
  for (size_t at = hash_of(descriptor) >> std::countl_zero(mask);; at = (at + 1) & mask) {
    if (buckets_[at] == 0) return buckets_[at];
    const Descriptor& known = slots_[buckets_[at] - 1].descriptor;
    if (known.words == descriptor.words && known.poison == descriptor.poison) return buckets_[at];
  }
}

uint32_t Table::slot_of(const ResourceUse& use, Descriptor descriptor) {
  Resolution resolution = resolve(use, descriptor);
  // Garbage takes one slot for each reason, however much of it there is.
  if (descriptor.poison != Poison::None) {
    descriptor.words = {};
    descriptor.address = 0;
    resolution = {};
  }
  if (2 * slots_.size() >= buckets_.size()) {
    buckets_.assign(4 * buckets_.size(), 0);
    for (uint32_t slot = 0; slot < slots_.size(); ++slot) bucket_of(slots_[slot].descriptor) = slot + 1;
  }
  uint32_t& bucket = bucket_of(descriptor);
  if (bucket == 0) {
    slots_.push_back({descriptor, resolution});
    bucket = static_cast<uint32_t>(slots_.size());
  }
  return bucket - 1;
}

// A module reads a buffer's shape at run time. Each shape of image or sampler needs code and an array of
// its own, and their order must not depend on that of the records.
void Table::arrange(const PlanResource& resource, uint32_t keys) {
  const ResourceKind kind = resource.use.kind;
  shapes_.clear();
  for (Slot& slot : slots_) {
    if (is_buffer(kind) || slot.descriptor.poison != Poison::None) continue;
    const auto place = std::lower_bound(shapes_.begin(), shapes_.end(), slot.resolution.shape);
    if (place != shapes_.end() && *place == slot.resolution.shape) continue;
    if (shapes_.size() < kMaxShapes) {
      shapes_.insert(place, slot.resolution.shape);
    } else {
      slot.descriptor.poison = Poison::BadFormat;
    }
  }
  if (shapes_.empty()) shapes_.push_back({});

  counts_ = {};
  for (Slot& slot : slots_) {
    if (!is_buffer(kind) && slot.descriptor.poison == Poison::None) {
      slot.shape = static_cast<uint32_t>(
          std::lower_bound(shapes_.begin(), shapes_.end(), slot.resolution.shape) - shapes_.begin());
    }
    slot.element = counts_[slot.shape]++;
  }
  capacity_ = resource.is_variable() ? Plan::kMaxTableKeys : kFirstCapacity;
  while (capacity_ < *std::max_element(counts_.begin(), counts_.end())) capacity_ *= 16;
  capacity_ = std::clamp(keys, 1U, capacity_);
  kind_ = kind;
}

void Table::write_specialisation(std::vector<uint32_t>& specialisation) const {
  specialisation.insert(specialisation.end(), {capacity_, static_cast<uint32_t>(shapes_.size())});
  for (const Shape& shape : shapes_) specialisation.insert(specialisation.end(), shape.begin(), shape.end());
}

Descriptor Table::unused_slot() const {
  return {.word_count = descriptor_words(kind_), .poison = Poison::Null, .kind = kind_};
}

void Table::write_descriptors(std::vector<Descriptor>& descriptors) const {
  const size_t first = descriptors.size();
  descriptors.resize(first + capacity_ * shapes_.size(), unused_slot());
  for (const Slot& slot : slots_)
    descriptors[first + slot.shape * capacity_ + slot.element] = slot.descriptor;
}

void Table::write_descriptors(std::vector<Descriptor>& descriptors,
                              std::vector<DescriptorRange>& ranges) const {
  const size_t first = ranges.size();
  auto end = static_cast<uint32_t>(descriptors.size());
  // A key without a record leads to element 0.
  for (size_t shape = 0; shape < shapes_.size(); ++shape)
    end += ranges.emplace_back(DescriptorRange{end, std::max(counts_[shape], 1U)}).count;
  descriptors.resize(end, unused_slot());
  for (const Slot& slot : slots_)
    descriptors[ranges[first + slot.shape].first + slot.element] = slot.descriptor;
}

void Table::write_data(uint32_t head, std::vector<uint32_t>& data) const {
  const auto records = static_cast<uint32_t>(data.size());
  auto map = static_cast<uint32_t>(records + (slots_.size() + 1) * table_record::kWords);
  data.resize(map + map_.size());
  uint32_t* record = data.data() + records;
  for (const Slot& slot : slots_) {
    record += table_record::kWords;
    if (slot.descriptor.poison != Poison::None) continue;
    record[table_record::kElement] = slot.element;
    record[table_record::kShapeNumber] = slot.shape + 1;
    std::copy_n(slot.resolution.data.begin(), 2, record + table_record::kData);
    std::copy_n(slot.resolution.shape.begin(), 2, record + table_record::kShape);
  }
  std::transform(map_.begin(), map_.end(), data.begin() + map, [&](uint32_t at) { return records + at; });
  for (const Keys& keys : keys_) {
    data[head + table_head::kFirstKey] = keys.first;
    data[head + table_head::kKeys] = keys.count;
    data[head + table_head::kMap] = map;
    head += table_head::kWords;
    map += keys.count + 1;
  }
}

void Table::report_reads(PlanMachine::Log& log) const {
  for (const auto& [range, status] : reads_) log.note(range.address, range.size, status);
  if (ask_ahead_.size != 0) log.missing.push_back(ask_ahead_);
}

bool Table::is_usable() const {
  return std::any_of(slots_.begin(), slots_.end(),
                     [](const Slot& slot) { return slot.descriptor.poison != Poison::Unmapped; });
}

}  // namespace shaderd
