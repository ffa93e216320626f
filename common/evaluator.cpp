#include "common/evaluator.h"

#include <fmt/core.h>

#include <algorithm>

namespace shaderd {

// Every draw comes through here, so all but its rare paths are inlined.
[[gnu::flatten]] Evaluation Evaluator::run(const Plan& plan, const DrawInputs& draw, GuestMemory& memory) {
  log_.clear();
  specialisation_.clear();
  descriptors_.clear();
  ranges_.clear();
  variable_.clear();
  if (!machine_.start(plan, draw, memory, log_)) return fail(ErrorCode::InvalidRequest);
  if (!guards_hold(plan, memory) || !machine_.suits_inert_buffers(plan) || !machine_.suits_overlap(plan))
    return Evaluation::GuardFailed;

  size_t size = plan.constants.size();
  for (const PlanResource& resource : plan.resources) size += resource.data_size();
  data_.resize(size);
  uint32_t head = 0;
  bool usable = plan.has_other_memory;
  for (const PlanResource& resource : plan.resources) {
    usable |= resource.is_table() ? add_table(plan, resource, head, memory) : add_descriptor(resource, head);
    head += resource.data_size();
  }
  for (const NodeId node : plan.constants) data_[head++] = machine_.value(node);
  for (DescriptorRange& range : ranges_) range.first += static_cast<uint32_t>(descriptors_.size());
  descriptors_.insert(descriptors_.end(), variable_.begin(), variable_.end());

  if (!log_.missing.empty()) return fail(ErrorCode::MissingMemory);
  // Only the GPU knows whether some loads run. But a draw that is left with nothing cannot be meant.
  if (log_.fault || (log_.unmapped && !usable)) return fail(ErrorCode::UnmappedMemory);
  return Evaluation::Ok;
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
  Descriptor& descriptor = descriptors_.emplace_back();
  if (machine_.value(resource.reached) != 0) {
    machine_.read_descriptor(resource.use.kind, resource.words, descriptor);
  } else {
    descriptor.poison = Poison::Null;
  }
  const auto [shape, data] = resolve(resource.use, descriptor);
  for (const uint32_t word : shape) specialisation_.push_back(word);
  if (data_words(resource.use.kind) != 0) std::copy(data.begin(), data.end(), data_.begin() + head);
  return descriptor.poison == Poison::None;
}

[[gnu::noinline]] bool Evaluator::add_table(const Plan& plan, const PlanResource& resource, uint32_t head,
                                            GuestMemory& memory) {
  Table::describe(plan, resource, machine_, description_);
  tables_.resize(kRememberedTables);
  auto entry = std::find_if(tables_.begin(), tables_.end(), [&](const Remembered& known) {
    return known.table.description() == description_;
  });
  const bool known = entry != tables_.end();
  if (!known) {
    entry = std::min_element(tables_.begin(), tables_.end(), [](const Remembered& a, const Remembered& b) {
      return a.last_use < b.last_use;
    });
  }
  entry->last_use = ++table_uses_;
  Table& table = entry->table;
  if (!known || !table.is_current(memory)) table.scan(plan, resource, machine_, memory);
  table.write_data(head, data_);
  table.write_specialisation(specialisation_);
  resource.is_variable() ? table.write_descriptors(variable_, ranges_)
                         : table.write_descriptors(descriptors_);
  table.report_reads(log_);
  return table.is_usable();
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
  default: error.message = "the draw has less user data than the shader reads";
  }
  return error;
}

}  // namespace shaderd
