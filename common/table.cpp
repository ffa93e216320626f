#include "common/table.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "common/buffer_descriptor.h"
#include "common/hash.h"
#include "common/table_scan.h"

namespace shaderd {
namespace {

// The selectors and the format, which start a V#'s last word.
constexpr uint32_t kConversionBits =
    (1U << (BufferDescriptor::kFormat.offset + BufferDescriptor::kFormat.width)) - 1;

std::span<const TableSource> sources_of(const Plan& plan, const PlanResource& resource) {
  return std::span(plan.sources).subspan(resource.first_source, resource.source_count);
}

}  // namespace

// The first records, one for each source, are those of the keys that it does not list. One for each slot
// follows.
class Table::Builder {
 public:
  Builder(Table& table, const Plan& plan, const PlanResource& resource, PlanMachine& machine)
      : table_(table),
        resource_(resource),
        sources_(sources_of(plan, resource)),
        machine_(machine),
        record_words_(table_record::words(resource.use.kind)) {
    table.shapes_.clear();
    table.keys_.clear();
    table.map_.clear();
    table.records_.assign(sources_.size() * record_words_, 0);
    table.misses_ = Misses::Impossible;
    table.has_inert_ = false;
  }

  void list_keys(WatchedMemory::Reader& memory) {
    std::vector<uint32_t>& map = table_.map_;
    for (uint32_t number = 0; number < sources_.size(); ++number) {
      const TableSource& source = sources_[number];
      const uint32_t unlisted = number * record_words_;
      const size_t start = map.size();
      bool has_all_shapes = true;
      const auto found = [&](uint32_t n) {
        const std::optional<uint32_t> record = add_record(source, kMaxListedShapes);
        has_all_shapes &= record.has_value();
        map.resize(start + n, unlisted);
        map.push_back(record.value_or(unlisted));
      };
      const bool complete = !is_reached() || scan_source(source, machine_, table_.watched_, memory, found);
      table_.keys_.push_back({machine_.value(source.first), static_cast<uint32_t>(map.size() - start)});
      map.push_back(unlisted);
      if ((complete && has_all_shapes) || resource_.miss_width == 0) continue;
      table_.records_[unlisted + table_record::kMissed] = source.fallback + 1;
      table_.misses_ = Misses::Reported;
    }
  }

  void list_misses(std::span<const table_miss::Miss> misses, WatchedMemory::Reader& memory) {
    table_.index_.clear();
    if (misses.empty() || table_.misses_ == Misses::Impossible) return;
    memory.by_pages = false;
    std::vector<uint32_t> records;
    for (const auto& [source, keys] : misses) {
      PlanMachine::Log log;
      machine_.run_source(sources_[source], keys, memory, log);
      records.push_back(add_record(sources_[source], UINT32_MAX).value());
    }
    table_.index_ = table_miss::make_index(misses, resource_.miss_width, records);
    table_.misses_ = Misses::Indexed;
  }

  // Each shape of image or sampler has an array of its own, and their order must not depend on that of the
  // records.
  void arrange() {
    std::vector<Shape>& shapes = table_.shapes_;
    if (shapes.empty()) shapes.push_back(is_buffer(resource_.use.kind) ? common_buffer_shape() : Shape{});
    std::vector<uint32_t> counts(shapes.size());
    for (Slot& slot : slots_) {
      if (has_own_shape(slot.descriptor))
        slot.shape =
            static_cast<uint32_t>(std::ranges::lower_bound(shapes, slot.resolution.shape) - shapes.begin());
      slot.element = counts[slot.shape]++;
    }
    uint32_t keys = 0;
    for (const TableSource& source : sources_) keys += source.keys;
    table_.runs_.clear();
    uint32_t end = 0;
    // A key without a record leads to element 0.
    for (const uint32_t count : counts)
      end +=
          table_.runs_
              .emplace_back(DescriptorRange{end, std::max({count, resource_.is_variable() ? 0 : keys, 1U})})
              .count;
    const ResourceKind kind = resource_.use.kind;
    table_.descriptors_.assign(end,
                               {.word_count = descriptor_words(kind), .poison = Poison::Null, .kind = kind});
    table_.usable_ = false;
    for (const Slot& slot : slots_) {
      table_.descriptors_[table_.runs_[slot.shape].first + slot.element] = slot.descriptor;
      table_.usable_ |= slot.descriptor.poison != Poison::Unmapped;
      write_record(slot);
    }
  }

 private:
  struct Slot {
    Descriptor descriptor;
    Resolution resolution;
    uint32_t shape = 0;    // its place in shapes_
    uint32_t element = 0;  // among the slots of that shape
  };

  bool is_reached() const { return machine_.value(resource_.reached) != 0; }
  bool has_own_shape(const Descriptor& descriptor) const {
    return !is_buffer(resource_.use.kind) && descriptor.poison == Poison::None;
  }

  Shape common_buffer_shape() const {
    std::optional<Shape> common;
    // A table that grows would lose its alignment, and so its variant, for which only vectors give cause.
    uint32_t facts = (has_vectors(resource_.use) ? kShapeIsAligned : 0) | kShapeEndsWithRecords;
    for (const Slot& slot : slots_) {
      if (slot.descriptor.poison != Poison::None) continue;
      const Shape own{slot.resolution.shape[0] & ~kShapeFacts, slot.resolution.shape[1]};
      if (common.value_or(own) != own) return {kShapeIsMixed, 0};
      common = own;
      facts &= slot.resolution.shape[0];
    }
    const auto converts_otherwise = [&](const Slot& slot) {
      const uint32_t own = slot.descriptor.words[3] & kConversionBits;
      return slot.descriptor.poison != Poison::None && own != 0 && own != ((*common)[1] & kConversionBits);
    };
    if (!common || std::ranges::any_of(slots_, converts_otherwise)) return {kShapeIsMixed, 0};
    return {(*common)[0] | facts, (*common)[1]};
  }

  // Of a poisoned V#'s last word. A format load from an empty buffer still gets the ones that it selects.
  uint32_t what_loads_see(const Descriptor& descriptor) const {
    const ResourceUse& use = resource_.use;
    if (use.kind != ResourceKind::Buffer) return 0;
    if (descriptor.poison == Poison::Null && (use.flags & kBufferConverted) != 0)
      return descriptor.words[3] & kConversionBits;
    return (use.flags & (kBufferTakenAsLive | kBufferTestedForInert)) != 0
               ? descriptor.words[3] & 1U << kInertBit
               : 0;
  }

  // For the descriptor that the machine holds, unless that would make more than `most_shapes`.
  std::optional<uint32_t> add_record(const TableSource& source, uint32_t most_shapes) {
    Slot slot;
    machine_.read_descriptor(resource_.use.kind, source.words, slot.descriptor);
    slot.resolution = resolve(resource_.use, slot.descriptor);
    // Garbage takes one slot for each reason, however much of it there is.
    if (slot.descriptor.poison != Poison::None) {
      slot.descriptor.words = {0, 0, 0, what_loads_see(slot.descriptor)};
      slot.descriptor.address = 0;
      table_.has_inert_ |= slot.descriptor.words[3] >> kInertBit != 0;
    }
    std::vector<Shape>& shapes = table_.shapes_;
    if (has_own_shape(slot.descriptor) && !std::ranges::binary_search(shapes, slot.resolution.shape)) {
      if (shapes.size() >= most_shapes) return std::nullopt;
      shapes.insert(std::ranges::lower_bound(shapes, slot.resolution.shape), slot.resolution.shape);
    }
    if (2 * slots_.size() >= buckets_.size()) {
      buckets_.assign(std::max<size_t>(4 * buckets_.size(), 64), 0);
      for (uint32_t known = 0; known < slots_.size(); ++known)
        bucket_of(slots_[known].descriptor) = known + 1;
    }
    uint32_t& bucket = bucket_of(slot.descriptor);
    if (bucket == 0) {
      slots_.push_back(slot);
      bucket = static_cast<uint32_t>(slots_.size());
    }
    return (static_cast<uint32_t>(sources_.size()) + bucket - 1) * record_words_;
  }

  uint32_t& bucket_of(const Descriptor& descriptor) {
    const uint64_t hash = std::accumulate(descriptor.words.begin(), descriptor.words.end(),
                                          static_cast<uint64_t>(descriptor.poison), hash_step);
    const size_t mask = buckets_.size() - 1;
    for (size_t at = hash >> std::countl_zero(mask);; at = (at + 1) & mask) {
      if (buckets_[at] == 0) return buckets_[at];
      const Descriptor& known = slots_[buckets_[at] - 1].descriptor;
      if (known.words == descriptor.words && known.poison == descriptor.poison) return buckets_[at];
    }
  }

  void write_record(const Slot& slot) {
    const auto [shape, data] = slot.resolution;
    std::array record{slot.element, slot.shape + 1, 0U, data[0], data[1], shape[0], shape[1], 0U};
    static_assert(record.size() == table_record::words(ResourceKind::Buffer));
    if (slot.descriptor.poison != Poison::None) {
      const uint32_t last = slot.descriptor.words[3];
      record = {0, last & 1U << kInertBit, 0, 0, 0, 0, last & kConversionBits};
    }
    table_.records_.insert(table_.records_.end(), record.begin(), record.begin() + record_words_);
  }

  Table& table_;
  const PlanResource& resource_;
  std::span<const TableSource> sources_;
  PlanMachine& machine_;
  uint32_t record_words_;
  std::vector<Slot> slots_;
  std::vector<uint32_t> buckets_;  // a slot plus one, by hash
};

void Table::Description::assign(const Plan& plan, const PlanResource& resource, const PlanMachine& machine,
                                std::span<const uint64_t> faults) {
  const ResourceUse& use = resource.use;
  words.assign({static_cast<uint32_t>(use.kind), use.flags, use.offset_reach, use.scalar_reach,
                machine.value(resource.reached), resource.miss_width});
  for (const TableSource& source : sources_of(plan, resource)) {
    const auto add = [&](NodeId node) {
      const bool own = node >= source.begin;
      words.push_back(own ? node - source.begin : machine.value(node));
      words.push_back(own ? ~0U : machine.taint(node));
    };
    words.insert(words.end(),
                 {source.stride, source.keys, source.flags, source.fallback, source.end - source.begin});
    add(source.first);
    add(source.limit);
    std::for_each(source.words.begin(), source.words.end(), add);
    for (NodeId at = source.begin; at < source.end;) {
      const PlanNode& node = plan.nodes[at];
      words.insert(words.end(), {static_cast<uint32_t>(node.op), node.words, node.imm});
      std::for_each(node.operands.begin(), node.operands.end(), add);
      for (const NodeId end = at + node.words; at < end; ++at) words.push_back(plan.nodes[at].flags);
    }
  }
  table_miss::find_misses(resource, faults, misses);
}

void Table::scan(const Plan& plan, const PlanResource& resource, const Description& description,
                 PlanMachine& machine, GuestMemory& memory) {
  // If a read or an allocation throws, what is left must not pass for the table.
  description_.words.clear();
  WatchedMemory::Reader reader(watched_, memory);
  Builder builder(*this, plan, resource, machine);
  builder.list_keys(reader);
  builder.list_misses(description.misses, reader);
  builder.arrange();
  description_.misses = description.misses;
  description_.words = description.words;
}

void Table::write_specialisation(std::span<uint32_t> specialisation) const {
  auto next = specialisation.begin();
  *next++ = static_cast<uint32_t>(misses_);
  *next++ = static_cast<uint32_t>(shapes_.size());
  for (const Shape& shape : shapes_) next = std::ranges::copy(shape, next).out;
}

// The body is the index, the records and the maps. So the index's own offsets lead on to the records.
void Table::write_head(uint32_t head, uint32_t body, std::span<uint32_t> data) const {
  auto map = static_cast<uint32_t>(body + index_.size() + records_.size());
  for (const Keys& keys : keys_) {
    data[head + table_head::kFirstKey] = keys.first;
    data[head + table_head::kKeys] = keys.count;
    data[head + table_head::kMap] = map;
    head += table_head::kWords;
    map += keys.count + 1;
  }
  data[head] = body;
}

void Table::write_body(uint32_t body, std::span<uint32_t> data) const {
  const auto records = static_cast<uint32_t>(body + index_.size());
  auto out = std::copy(index_.begin(), index_.end(), data.begin() + body);
  out = std::copy(records_.begin(), records_.end(), out);
  std::transform(map_.begin(), map_.end(), out, [&](uint32_t at) { return records + at; });
}

}  // namespace shaderd
