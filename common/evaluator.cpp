#include "common/evaluator.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/buffer_descriptor.h"
#include "common/limits.h"

namespace shaderd {
namespace {

template <typename T>
void make_room(std::vector<T>& items, size_t size) {
  if (items.size() < size) items.resize(size);
}

}  // namespace

// Every draw comes through here, so all but its rare paths are inlined.
[[gnu::flatten]] Evaluation Evaluator::run(const Plan& plan, const DrawInputs& draw, GuestMemory& memory) {
  log_.clear();
  specialisation_.clear();
  ranges_.clear();
  // A run that ends early may have written over the tables of the one before.
  placed_before_.swap(placed_);
  placed_.clear();
  if (!placed_before_.empty() && placed_before_.back().body == 0) placed_before_.clear();
  descriptor_count_ = 0;
  found_overlap_ = false;
  misaligned_ = {};
  ++runs_;
  if (!machine_.start(plan, draw, memory, log_)) return fail(ErrorCode::InvalidRequest);
  if (!guards_hold(plan, memory) || !machine_.suits_inert_buffers(plan)) return Evaluation::GuardFailed;
  if (draw.table_misses.size() > limits::kTableMisses) return fail(ErrorCode::LimitExceeded);

  data_size_ = static_cast<uint32_t>(plan.constants.size());
  uint32_t all_flags = 0;
  for (const PlanResource& resource : plan.resources) {
    data_size_ += resource.data_size();
    if (is_buffer(resource.use.kind)) all_flags |= resource.use.flags;
  }
  make_room(data_, data_size_);
  make_room(descriptors_, plan.resources.size());
  uint32_t head = 0;
  bool usable = plan.has_other_memory;
  for (const PlanResource& resource : plan.resources) {
    usable |=
        resource.is_table() ? add_table(plan, resource, head, draw, memory) : add_descriptor(resource, head);
    head += resource.data_size();
  }
  for (const NodeId node : plan.constants) data_[head++] = machine_.value(node);
  if (!placed_.empty()) place_tables();
  if (misaligned_[0] || misaligned_[1]) forget_alignment(plan);

  if (!log_.missing.empty()) return fail(ErrorCode::MissingMemory);
  // Only the GPU knows whether some loads run. But a draw that is left with nothing cannot be meant.
  if (log_.fault || (log_.unmapped && !usable)) return fail(ErrorCode::UnmappedMemory);
  if ((all_flags & (kBufferTakenAsApart | kBufferMayOverlap)) == 0) return Evaluation::Ok;
  found_overlap_ = has_overlap(plan);
  return found_overlap_ == ((all_flags & kBufferMayOverlap) != 0) ? Evaluation::Ok : Evaluation::GuardFailed;
}

// A guard that cannot be checked for want of memory holds, so that the run goes on to ask for it.
bool Evaluator::guards_hold(const Plan& plan, GuestMemory& memory) {
  for (const auto& [node, expected] : plan.guards) {
    const uint32_t taint = machine_.taint(node);
    if ((taint & PlanMachine::kUnmapped) != 0 || (taint == 0 && machine_.value(node) != expected))
      return false;
  }
  return std::all_of(plan.code_guards.begin(), plan.code_guards.end(),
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

bool Evaluator::add_descriptor(const PlanResource& resource, uint32_t head) {
  Descriptor& descriptor = descriptors_[descriptor_count_++] = {};
  if (machine_.value(resource.reached) != 0) {
    machine_.read_descriptor(resource.use.kind, resource.words, descriptor);
  } else {
    descriptor.poison = Poison::Null;
  }
  const auto [shape, data] = resolve(resource.use, descriptor);
  for (const uint32_t word : shape) specialisation_.push_back(word);
  if (is_buffer(resource.use.kind) && (shape[0] & (kShapeIsAligned | kShapeIsFetched | kShapeIsScratch)) == 0)
    misaligned_[static_cast<size_t>(resource.use.kind)] = true;
  if (data_words(resource.use.kind) != 0) std::copy(data.begin(), data.end(), data_.begin() + head);
  return descriptor.poison == Poison::None;
}

[[gnu::noinline]] void Evaluator::forget_alignment(const Plan& plan) {
  size_t at = 0;
  for (const PlanResource& resource : plan.resources) {
    if (resource.is_table()) {
      at += 2 * specialisation_[at + 1];
    } else if (is_buffer(resource.use.kind) && misaligned_[static_cast<size_t>(resource.use.kind)]) {
      specialisation_[at] &= ~kShapeIsAligned;
    }
    at += 2;
  }
}

// One that this run uses is never given up.
Evaluator::Remembered& Evaluator::remember_table() {
  const auto oldest =
      std::ranges::min_element(tables_, {}, [](const auto& known) { return known->last_run; });
  if (tables_.size() >= kRememberedTables && (*oldest)->last_run != runs_) return **oldest;
  return *tables_.emplace_back(std::make_unique<Remembered>());
}

[[gnu::noinline]] bool Evaluator::add_table(const Plan& plan, const PlanResource& resource, uint32_t head,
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
  placed_.push_back({&table, &resource, entry.scan, head, 0, descriptor_count_});
  if (!resource.is_variable()) {
    make_room(descriptors_, descriptor_count_ + table.descriptors().size() + plan.resources.size());
    std::ranges::copy(table.descriptors(), &descriptors_[descriptor_count_]);
    descriptor_count_ += table.descriptors().size();
  }
  table.write_specialisation(specialisation_);
  table.report_reads(log_);
  return table.is_usable();
}

[[gnu::noinline]] void Evaluator::place_tables() {
  for (size_t n = 0; n < placed_.size(); ++n) {
    Placed& placed = placed_[n];
    const Table& table = *placed.table;
    const Placed before = n < placed_before_.size() ? placed_before_[n] : Placed{};
    const uint32_t body = std::exchange(data_size_, data_size_ + table.body_size());
    make_room(data_, data_size_);
    table.write_head(placed.head, body, data_);
    if (before.scan != placed.scan || before.body != body) table.write_body(body, data_);
    if (placed.resource->is_variable()) {
      placed.first_descriptor =
          std::exchange(descriptor_count_, descriptor_count_ + table.descriptors().size());
      make_room(descriptors_, descriptor_count_);
      if (before.scan != placed.scan || before.first_descriptor != placed.first_descriptor)
        std::ranges::copy(table.descriptors(), &descriptors_[placed.first_descriptor]);
      for (const DescriptorRange run : table.runs())
        ranges_.push_back({static_cast<uint32_t>(placed.first_descriptor + run.first), run.count});
    }
    placed.body = body;
  }
}

void Evaluator::for_each_checked_buffer(const Plan& plan, auto visit) const {
  const Descriptor* next = descriptors_.data();
  const Placed* placed = placed_.data();
  for (const PlanResource& resource : plan.resources) {
    const std::span own = resource.is_table() ? (placed++)->table->descriptors() : std::span(next, 1);
    if (!resource.is_variable()) next += own.size();
    const uint32_t flags = resource.use.flags;
    if (!is_buffer(resource.use.kind) || (flags & (kBufferTakenAsApart | kBufferMayOverlap)) == 0) continue;
    for (const Descriptor& descriptor : own) {
      if (descriptor.size != 0) visit(descriptor, flags);
    }
  }
}

bool Evaluator::has_overlap(const Plan& plan) {
  written_.clear();
  for_each_checked_buffer(plan, [&](const Descriptor& buffer, uint32_t flags) {
    if ((flags & kBufferWritten) != 0) written_.push_back({buffer.address, buffer.address + buffer.size});
  });
  std::ranges::sort(written_, {}, &Extent::begin);
  bool overlap = std::ranges::adjacent_find(written_, [](Extent x, Extent y) { return y.begin < x.end; }) !=
                 written_.end();
  for_each_checked_buffer(plan, [&](const Descriptor& buffer, uint32_t flags) {
    if (overlap || (flags & kBufferWritten) != 0) return;
    const auto next = std::ranges::upper_bound(written_, buffer.address, {}, &Extent::end);
    overlap = next != written_.end() && next->begin < buffer.address + buffer.size;
  });
  return overlap;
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
