#include "common/evaluator.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/buffer_descriptor.h"
#include "common/limits.h"

namespace shaderd {
namespace {

template <typename T>
void make_room(std::vector<T>& items, size_t size) {
  if (items.size() < size) [[unlikely]]
    items.resize(size);
}

// Views of one image have its address, whose low bits are zero. Each level counts as one byte there.
OverlapCheck::Extent extent_of_image(const Descriptor& descriptor) {
  if (descriptor.address == 0) return {};
  const ImageDescriptor image{descriptor.words};
  const uint64_t first = image.address() + image.first_level();
  return {first, first + image.levels()};
}

// Code tests for inert V#s only if the draw has one.
bool suits_inert_buffers(uint32_t buffer_uses, uint32_t inert_uses) {
  return (inert_uses & kBufferTestedForInert) != 0 ||
         ((inert_uses & kBufferTakenAsLive) | (buffer_uses & kBufferTestedForInert)) == 0;
}

}  // namespace

// Every draw comes through here, so all but its rare paths are inlined.
[[gnu::flatten]] Evaluation Evaluator::run(const Plan& plan, const DrawInputs& draw, GuestMemory& memory) {
  ++runs_;
  log_.clear();
  buffer_overlap_.clear();
  image_overlap_.clear();
  mistaken_.clear();
  if (!placed_.empty() || !placed_before_.empty()) forget_tables();
  if (!machine_.start(plan, draw, memory, log_)) return fail(ErrorCode::InvalidRequest);
  if (!guards_hold(plan, memory)) return Evaluation::GuardFailed;
  if (draw.table_misses.size() > limits::kTableMisses) return fail(ErrorCode::LimitExceeded);

  Ends ends;
  Findings findings{plan.has_other_memory};
  if (plan.resources.size() > room_.resources || plan.constants.size() > room_.constants) [[unlikely]] {
    make_room_past(ends, {std::max(room_.resources, plan.resources.size()),
                          std::max(room_.constants, plan.constants.size())});
  }
  for (const PlanResource& resource : plan.resources) {
    if (resource.is_table()) [[unlikely]] {
      ends_ = ends;
      const Table& table = add_table(plan, resource, draw, memory);
      findings.is_usable |= table.is_usable();
      findings.add_buffer(resource.use, table.has_inert_buffer(), !log_.missing.empty());
      ends = ends_;
    } else {
      add_descriptor(plan, resource, ends, findings);
    }
  }
  uint32_t* data = data_.data() + ends.data;
  for (const NodeId node : plan.constants) *data++ = machine_.value(node);
  ends.data += plan.constants.size();
  ends_ = ends;
  if (!suits_inert_buffers(findings.buffer_uses, findings.inert_uses)) return Evaluation::GuardFailed;
  if (!placed_.empty()) place_tables();
  if (findings.misaligned_classes != 0) forget_alignment(plan, findings.misaligned_classes);

  if (!log_.missing.empty()) return fail(ErrorCode::MissingMemory);
  // Only the GPU knows whether some loads run. But a draw that is left with nothing cannot be meant.
  if (log_.fault || (log_.unmapped && !findings.is_usable)) return fail(ErrorCode::UnmappedMemory);
  const bool suits_buffers = buffer_overlap_.suits_plan() && mistaken_.empty();
  return image_overlap_.suits_plan() && suits_buffers ? Evaluation::Ok : Evaluation::GuardFailed;
}

// A run that ends early may have written over the tables of the one before.
[[gnu::noinline]] void Evaluator::forget_tables() {
  ranges_.clear();
  placed_before_.swap(placed_);
  placed_.clear();
  if (!placed_before_.empty() && placed_before_.back().body == 0) placed_before_.clear();
}

[[gnu::noinline]] void Evaluator::make_room_past(Ends used, Room room) {
  const size_t count = room.resources;
  make_room(descriptors_, used.descriptor + count);
  make_room(specialisation_, used.shape + count * std::tuple_size_v<Shape>);
  make_room(data_, used.data + count * data_words(ResourceKind::Buffer) + room.constants);
  room_ = room;  // last, since an allocation may fail
}

// A guard that cannot be checked for want of memory holds, so that the run goes on to ask for it.
bool Evaluator::guards_hold(const Plan& plan, GuestMemory& memory) {
  for (const auto& [node, expected] : plan.guards) {
    const uint32_t taint = machine_.taint(node);
    if ((taint & PlanMachine::kUnmapped) != 0 || (taint == 0 && machine_.value(node) != expected))
      return false;
  }
  return std::ranges::all_of(plan.code_guards,
                             [&](const CodeGuard& guard) { return code_matches(guard, memory); });
}

[[gnu::noinline]] bool Evaluator::code_matches(const CodeGuard& guard, GuestMemory& memory) {
  std::array<uint32_t, 256> words;
  for (size_t done = 0; done < guard.words.size(); done += words.size()) {
    const std::span part(words.data(), std::min(words.size(), guard.words.size() - done));
    const uint64_t address = (guard.address + 4 * done) & kAddressMask;
    const ReadStatus status = memory.read(address, std::as_writable_bytes(part));
    log_.note(address, part.size_bytes(), status);
    if (status == ReadStatus::Unmapped) return false;
    if (status == ReadStatus::Ok && !std::equal(part.begin(), part.end(), &guard.words[done])) return false;
  }
  return true;
}

void Evaluator::add_descriptor(const Plan& plan, const PlanResource& resource, Ends& ends,
                               Findings& findings) {
  const ResourceUse use = resource.use;
  Descriptor& descriptor = descriptors_[ends.descriptor++] = {};
  const bool is_reached = machine_.value(resource.reached) != 0;
  if (is_reached) {
    machine_.read_descriptor(use.kind, resource.words, descriptor);
  } else {
    descriptor.poison = Poison::Null;
  }
  const auto [shape, data] = resolve(use, descriptor);
  for (const uint32_t word : shape) specialisation_[ends.shape++] = word;
  findings.is_usable |= descriptor.poison == Poison::None;
  if (OverlapCheck::concerns(use.flags)) check_overlap(use, descriptor);
  if (use.kind == ResourceKind::Image) return;
  for (const uint32_t word : data) data_[ends.data++] = word;
  if (!is_buffer(use.kind)) return;

  if ((use.flags & kBufferMayBeScratch) != 0 && is_reached &&
      ((shape[0] & kShapeIsScratch) != 0) != ((use.flags & kBufferTakenAsScratch) != 0)) [[unlikely]]
    mistaken_.push_back(static_cast<uint32_t>(&resource - plan.resources.data()));
  if ((shape[0] & (kShapeIsAligned | kShapeIsFetched | kShapeIsScratch)) == 0)
    findings.misaligned_classes |= 1U << static_cast<int>(class_of(use));
  const NodeId type_word = resource.words[3];
  findings.add_buffer(use, is_reached && machine_.value(type_word) >> kInertBit != 0,
                      (machine_.taint(type_word) & PlanMachine::kMissing) != 0);
}

void Evaluator::check_overlap(const ResourceUse& use, const Descriptor& descriptor) {
  if (use.kind == ResourceKind::Image) return image_overlap_.add(extent_of_image(descriptor), use.flags);
  const OverlapCheck::Extent extent{descriptor.address, descriptor.address + descriptor.size};
  buffer_overlap_.add(extent, use.flags);
  // A second copy overlaps the first.
  if ((use.flags & kWritten) != 0 && records_overlap(use, descriptor)) buffer_overlap_.add(extent, use.flags);
}

void Evaluator::Findings::add_buffer(const ResourceUse& use, bool is_inert, bool is_missing) {
  if (use.kind != ResourceKind::Buffer) return;
  buffer_uses |= use.flags;
  if (is_inert) inert_uses |= use.flags;
  if (is_missing) inert_uses |= use.flags & kBufferTestedForInert;
}

[[gnu::noinline]] void Evaluator::forget_alignment(const Plan& plan, uint32_t classes) {
  size_t at = 0;
  auto table = placed_.begin();
  for (const PlanResource& resource : plan.resources) {
    if (!resource.is_table() && is_buffer(resource.use.kind) &&
        (classes >> static_cast<int>(class_of(resource.use)) & 1) != 0)
      specialisation_[at] &= ~kShapeIsAligned;
    at += resource.is_table() ? (table++)->table->specialisation_size() : std::tuple_size_v<Shape>;
  }
}

// One that this run uses is never given up.
Evaluator::Remembered& Evaluator::remember_table() {
  const auto oldest =
      std::ranges::min_element(tables_, {}, [](const auto& known) { return known->last_run; });
  if (tables_.size() >= kRememberedTables && (*oldest)->last_run != runs_) return **oldest;
  return *tables_.emplace_back(std::make_unique<Remembered>());
}

[[gnu::noinline]] const Table& Evaluator::add_table(const Plan& plan, const PlanResource& resource,
                                                    const DrawInputs& draw, GuestMemory& memory) {
  description_.assign(plan, resource, machine_, draw.table_misses);
  const auto known =
      std::ranges::find_if(tables_, [&](const auto& other) { return other->table.is_of(description_); });
  const bool is_new = known == tables_.end();
  Remembered& entry = is_new ? remember_table() : **known;
  Table& table = entry.table;
  if (std::exchange(entry.last_run, runs_) != runs_ && (is_new || !table.is_current(memory))) {
    entry.scan = ++scans_;
    table.scan(plan, resource, description_, machine_, memory);
  }
  placed_.push_back({&table, &resource, entry.scan, ends_.data, 0, ends_.descriptor});
  const std::span in_place =
      table.descriptors().first(resource.is_variable() ? 0 : table.descriptors().size());
  const Ends start = ends_;
  ends_ = {start.descriptor + in_place.size(), start.shape + table.specialisation_size(),
           start.data + resource.data_size()};
  make_room_past(ends_, room_);
  std::ranges::copy(in_place, &descriptors_[start.descriptor]);
  table.write_specialisation(std::span(specialisation_).subspan(start.shape));
  if (OverlapCheck::concerns(resource.use.flags)) {
    // Its flags count even if it has no record.
    check_overlap(resource.use, {});
    for (const Descriptor& descriptor : table.descriptors()) check_overlap(resource.use, descriptor);
  }
  table.report_reads(log_);
  return table;
}

[[gnu::noinline]] void Evaluator::place_tables() {
  for (size_t n = 0; n < placed_.size(); ++n) {
    Placed& placed = placed_[n];
    const Table& table = *placed.table;
    const Placed before = n < placed_before_.size() ? placed_before_[n] : Placed{};
    const uint32_t body = table_record::aligned(ends_.data);
    const uint32_t padding = std::exchange(ends_.data, body + table.body_size());
    make_room(data_, ends_.data);
    std::fill(data_.begin() + padding, data_.begin() + body, 0);
    table.write_head(placed.head, body, data_);
    if (before.scan != placed.scan || before.body != body) table.write_body(body, data_);
    if (placed.resource->is_variable()) {
      placed.first_descriptor =
          std::exchange(ends_.descriptor, ends_.descriptor + table.descriptors().size());
      make_room(descriptors_, ends_.descriptor);
      if (before.scan != placed.scan || before.first_descriptor != placed.first_descriptor)
        std::ranges::copy(table.descriptors(), &descriptors_[placed.first_descriptor]);
      for (const DescriptorRange run : table.runs())
        ranges_.push_back({static_cast<uint32_t>(placed.first_descriptor + run.first), run.count});
    }
    placed.body = body;
  }
}

Evaluation Evaluator::fail(ErrorCode code) {
  failure_ = code;
  return Evaluation::Failed;
}

Error Evaluator::error() const {
  Error error{.code = failure_};
  switch (failure_) {
  case ErrorCode::MissingMemory:
    error.address = log_.missing[0].address;
    error.missing = log_.missing;
    error.message = fmt::format("the request lacks the {} bytes of guest memory at {:#x}",
                                log_.missing[0].size, *error.address);
    if (log_.missing.size() > 1) error.message += fmt::format(" and {} more ranges", log_.missing.size() - 1);
    break;
  case ErrorCode::UnmappedMemory:
    error.address = log_.fault ? log_.fault : log_.unmapped;
    error.message = fmt::format("the shader loads descriptors or constants from {:#x}, which is not mapped",
                                *error.address);
    break;
  case ErrorCode::LimitExceeded:
    error.message = fmt::format("the draw has more than {} table misses", limits::kTableMisses);
    break;
  default: error.message = "the draw has less user data than the shader reads";
  }
  return error;
}

}  // namespace shaderd
