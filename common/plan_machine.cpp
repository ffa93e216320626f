#include "common/plan_machine.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/buffer_descriptor.h"

namespace shaderd {
namespace {

int64_t as_signed(uint32_t bits) { return static_cast<int32_t>(bits); }

uint32_t low_bits(uint32_t width) { return width >= 32 ? ~0U : (1U << width) - 1; }

uint32_t sign_extended(uint32_t bits, uint32_t width) {
  const uint32_t sign = low_bits(width) ^ low_bits(width) >> 1;
  return ((bits & low_bits(width)) ^ sign) - sign;
}

uint32_t reversed(uint32_t bits) {
  uint32_t result = 0;
  for (int bit = 0; bit < 32; ++bit) result |= (bits >> bit & 1) << (31 - bit);
  return result;
}

uint32_t calculate(PlanOp op, uint32_t x, uint32_t y, uint32_t z, uint32_t w) {
  switch (op) {
  case PlanOp::BufferSize: return scalar_buffer_size(x, y);
#define ARITHMETIC(name, result) \
  case PlanOp::name:             \
    return static_cast<uint32_t>(result);
#include "common/plan_ops.def"
#undef ARITHMETIC
  default: return 0;
  }
}

// Extends the last range if the new one starts in it or at its end.
void add_range(std::vector<AddressRange>& ranges, uint64_t address, uint64_t size, bool may_extend) {
  if (may_extend && !ranges.empty() && address - ranges.back().address <= ranges.back().size) {
    ranges.back().size = std::max(ranges.back().size, address - ranges.back().address + size);
  } else {
    ranges.push_back({address, size});
  }
}

}  // namespace

void PlanMachine::Log::note(uint64_t address, uint64_t size, ReadStatus status) {
  add_range(reads, address, size, std::exchange(last_status_, status) == status);
  if (status == ReadStatus::Missing) add_range(missing, address, size, true);
  if (status == ReadStatus::Unmapped && !unmapped) unmapped = address;
}

void PlanMachine::Log::clear() {
  reads.clear();
  missing.clear();
  unmapped.reset();
  fault.reset();
  first_in_buffer.reset();
}

bool PlanMachine::start(const Plan& plan, const DrawInputs& draw, GuestMemory& memory, Log& log) {
  nodes_ = plan.nodes.data();
  draw_ = &draw;
  if (taints_.size() < plan.nodes.size() || has_taints_) [[unlikely]] {
    values_.resize(std::max(values_.size(), plan.nodes.size()));
    taints_.assign(values_.size(), 0);
    values_[kOneNode] = 1;
    has_taints_ = false;
  }
  return run(kOneNode + 1, plan.common_end(), memory, log);
}

void PlanMachine::run_source(const TableSource& source, const TableKeys& keys, GuestMemory& memory,
                             Log& log) {
  keys_ = &keys;
  key_taint_ = taint(source.first);
  run(source.begin, source.end, memory, log);
}

void PlanMachine::set_taint(NodeId node, uint32_t taint) {
  taints_[node] = taint;
  has_taints_ |= taint != 0;
}

bool PlanMachine::run(NodeId begin, NodeId end, GuestMemory& memory, Log& log) {
  uint32_t* const values = values_.data();
  const PlanNode* const nodes = nodes_;
  const std::span user_data = draw_->user_data;
  for (size_t at = begin; at < end; ++at) {
    const PlanNode& node = nodes[at];
    // Most nodes are of these two kinds, and a test costs less than the switch.
    if (node.op == PlanOp::UserData) {
      if (node.imm >= user_data.size()) return false;
      values[at] = user_data[node.imm];
      continue;
    }
    if (node.op == PlanOp::Constant) {
      values[at] = node.imm;
      continue;
    }
    const auto& [x, y, z, w, unused] = node.operands;
    switch (node.op) {
    case PlanOp::CodeAddress: values[at] = draw_->code_address_word(node.imm); break;
    case PlanOp::LaunchWord: values[at] = draw_->word(static_cast<LaunchWord>(node.imm)); break;
    case PlanOp::Key:
      values[at] = (*keys_)[node.imm];
      taints_[at] = key_taint_;
      break;
    case PlanOp::Select: {
      const NodeId chosen = values[x] != 0 ? y : z;
      values[at] = values[chosen];
      if (has_taints_) taints_[at] = taint(chosen) | (taint(x) & ~kSkipped);
      break;
    }
    case PlanOp::Load:
    case PlanOp::BufferLoad:
      load(at, memory, log);
      at += node.words - 1;
      break;
    default:
      values[at] = calculate(node.op, values[x], values[y], values[z], values[w]);
      if (has_taints_) taints_[at] = taint(x) | taint(y) | taint(z) | taint(w);
    }
  }
  return true;
}

void PlanMachine::load(NodeId at, GuestMemory& memory, Log& log) {
  const PlanNode& node = nodes_[at];
  const auto& [low, high, offset_node, reached, size] = node.operands;
  if (has_taints_ || value(reached) == 0) [[unlikely]] {
    const uint32_t inherited = taint(low) | taint(high) | taint(offset_node) | taint(size) |
                               (taint(reached) & kMissing) | (value(reached) == 0 ? kSkipped : 0U);
    has_taints_ = true;
    std::fill_n(&taints_[at], node.words, inherited);
    std::fill_n(&values_[at], node.words, 0);
    if (inherited != 0) return;
  }
  const uint64_t base = (uint64_t{value(high)} << 32 | value(low)) & kAddressMask & ~uint64_t{3};
  uint64_t offset = (uint64_t{value(offset_node)} + node.imm) & ~uint64_t{3};
  uint32_t words = node.words;
  if (node.op == PlanOp::BufferLoad) {
    const Log::InBuffer place{static_cast<uint32_t>(offset), base != 0 ? value(size) : 0};
    offset = place.offset;
    words = place.offset < place.size ? std::min(words, (place.size - place.offset) / 4) : 0;
    if (log.reads.empty() && !log.first_in_buffer) log.first_in_buffer = place;
    std::fill_n(values_.data() + at + words, node.words - words, 0);
    if (words == 0) return;
  }
  const uint64_t address = (base + offset) & kAddressMask;
  if (memory.read(address, std::as_writable_bytes(std::span(&values_[at], words))) != ReadStatus::Ok)
    return load_singly(at, address, words, memory, log);
  log.note(address, 4 * words, ReadStatus::Ok);
}

// Finds which dwords of a merged load are at fault.
[[gnu::noinline]] void PlanMachine::load_singly(NodeId at, uint64_t address, uint32_t words,
                                                GuestMemory& memory, Log& log) {
  for (const NodeId end = at + words; at < end; ++at, address = (address + 4) & kAddressMask) {
    values_[at] = 0;
    if ((nodes_[at].flags & PlanNode::kWanted) == 0) continue;
    uint32_t word = 0;
    const ReadStatus status = memory.read(address, std::as_writable_bytes(std::span(&word, 1)));
    log.note(address, 4, status);
    switch (status) {
    case ReadStatus::Ok: values_[at] = word; break;
    case ReadStatus::Missing: set_taint(at, kMissing); break;
    case ReadStatus::Unmapped:
      set_taint(at, kUnmapped);
      if (!log.fault && (nodes_[at].flags & PlanNode::kCertain) != 0) log.fault = address;
      break;
    }
  }
}

void PlanMachine::read_descriptor(ResourceKind kind, const std::array<NodeId, 8>& words,
                                  Descriptor& descriptor) const {
  // Four at a time, which the compiler unrolls.
  const auto read_four = [&](uint32_t first) {
    for (uint32_t i = first; i < first + 4; ++i) descriptor.words[i] = value(words[i]);
  };
  read_four(0);
  if (descriptor_words(kind) > 4) read_four(4);
  if (!has_taints_) [[likely]]
    return;
  uint32_t taints = 0;
  for (uint32_t i = 0; i < descriptor_words(kind); ++i) taints |= taint(words[i]);
  if (taints != 0) descriptor = {.poison = (taints & kUnmapped) != 0 ? Poison::Unmapped : Poison::Null};
}

}  // namespace shaderd
