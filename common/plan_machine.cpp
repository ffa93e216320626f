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
  unmapped = fault = std::nullopt;
  first_in_buffer = std::nullopt;
}

bool PlanMachine::start(const Plan& plan, const DrawInputs& draw, GuestMemory& memory, Log& log) {
  nodes_ = plan.nodes.data();
  draw_ = &draw;
  if (results_.size() < plan.nodes.size()) results_.resize(plan.nodes.size());
  results_[kZeroNode] = {};
  return run(0, plan.common_end(), memory, log);
}

void PlanMachine::run_source(const TableSource& source, const TableKeys& keys, GuestMemory& memory,
                             Log& log) {
  keys_ = &keys;
  key_taint_ = taint(source.first);
  run(source.begin, source.end, memory, log);
}

bool PlanMachine::run(NodeId begin, NodeId end, GuestMemory& memory, Log& log) {
  Tainted* const results = results_.data();
  for (NodeId at = begin; at < end; ++at) {
    const PlanNode& node = nodes_[at];
    const auto operand = [&](int index) { return results[node.operands[index]]; };
    switch (node.op) {
    case PlanOp::Constant: results[at] = {node.imm, 0}; break;
    case PlanOp::UserData:
      if (node.imm >= draw_->user_data.size()) return false;
      results[at] = {draw_->user_data[node.imm], 0};
      break;
    case PlanOp::CodeAddress: results[at] = {draw_->code_address_word(node.imm), 0}; break;
    case PlanOp::LaunchWord: results[at] = {draw_->word(static_cast<LaunchWord>(node.imm)), 0}; break;
    case PlanOp::Key: results[at] = {(*keys_)[node.imm], key_taint_}; break;
    case PlanOp::Select:
      results[at] = operand(operand(0).value != 0 ? 1 : 2);
      results[at].taint |= operand(0).taint & ~kSkipped;
      break;
    case PlanOp::Load:
    case PlanOp::BufferLoad:
      load(at, memory, log);
      at += node.words - 1;
      break;
    default:
      results[at] = {
          calculate(node.op, operand(0).value, operand(1).value, operand(2).value, operand(3).value),
          operand(0).taint | operand(1).taint | operand(2).taint | operand(3).taint};
    }
  }
  return true;
}

void PlanMachine::load(NodeId at, GuestMemory& memory, Log& log) {
  const PlanNode& node = nodes_[at];
  const auto [low, high, offset_node, reached, size] = node.operands;
  const uint32_t inherited = taint(low) | taint(high) | taint(offset_node) | taint(size) |
                             (taint(reached) & kMissing) | (value(reached) == 0 ? kSkipped : 0U);
  const uint64_t base = (uint64_t{value(high)} << 32 | value(low)) & kAddressMask & ~uint64_t{3};
  const uint32_t offset = (value(offset_node) + node.imm) & ~3U;
  uint32_t words = inherited == 0 ? node.words : 0;
  if (node.op == PlanOp::BufferLoad && words != 0) {
    words = base != 0 && offset < value(size) ? std::min(words, (value(size) - offset) / 4) : 0;
    if (log.reads.empty() && !log.first_in_buffer)
      log.first_in_buffer = {offset, base != 0 ? value(size) : 0};
  }
  std::fill_n(results_.data() + at + words, node.words - words, Tainted{0, inherited});
  if (words == 0) return;

  const uint64_t address = (base + offset) & kAddressMask;
  std::array<uint32_t, PlanNode::kMaxLoadWords> loaded;
  if (memory.read(address, std::as_writable_bytes(std::span(loaded.data(), words))) != ReadStatus::Ok)
    return load_singly(at, address, words, memory, log);
  log.note(address, 4 * words, ReadStatus::Ok);
  std::transform(loaded.data(), loaded.data() + words, &results_[at], [](uint32_t word) {
    return Tainted{word, 0};
  });
}

// Finds which dwords of a merged load are at fault.
[[gnu::noinline]] void PlanMachine::load_singly(NodeId at, uint64_t address, uint32_t words,
                                                GuestMemory& memory, Log& log) {
  for (const NodeId end = at + words; at < end; ++at, address = (address + 4) & kAddressMask) {
    results_[at] = {};
    if ((nodes_[at].flags & PlanNode::kWanted) == 0) continue;
    uint32_t word = 0;
    const ReadStatus status = memory.read(address, std::as_writable_bytes(std::span(&word, 1)));
    log.note(address, 4, status);
    switch (status) {
    case ReadStatus::Ok: results_[at].value = word; break;
    case ReadStatus::Missing: results_[at].taint = kMissing; break;
    case ReadStatus::Unmapped:
      results_[at].taint = kUnmapped;
      if (!log.fault && (nodes_[at].flags & PlanNode::kCertain) != 0) log.fault = address;
      break;
    }
  }
}

bool PlanMachine::suits_inert_buffers(const Plan& plan) const {
  bool tests = false;
  for (const PlanResource& resource : plan.resources) {
    const uint32_t flags = resource.use.flags & (kBufferTakenAsLive | kBufferTestedForInert);
    if (resource.use.kind != ResourceKind::Buffer || flags == 0) continue;
    const NodeId word = resource.words[3];
    const bool inert = value(resource.reached) != 0 && value(word) >> kInertBit != 0;
    if (flags == kBufferTakenAsLive) {
      if (inert) return false;
    } else if (inert || (taint(word) & kMissing) != 0) {
      return true;
    } else {
      tests = true;
    }
  }
  return !tests;
}

void PlanMachine::read_descriptor(ResourceKind kind, const std::array<NodeId, 8>& words,
                                  Descriptor& descriptor) const {
  uint32_t taints = 0;
  // Four at a time, which the compiler unrolls.
  const auto read_four = [&](uint32_t first) {
    for (uint32_t i = first; i < first + 4; ++i) {
      descriptor.words[i] = value(words[i]);
      taints |= taint(words[i]);
    }
  };
  read_four(0);
  if (descriptor_words(kind) > 4) read_four(4);
  if (taints != 0) descriptor = {.poison = (taints & kUnmapped) != 0 ? Poison::Unmapped : Poison::Null};
}

}  // namespace shaderd
