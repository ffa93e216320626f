#include "library/likely_draw.h"

#include <cstring>
#include <map>

#include "common/buffer_descriptor.h"
#include "common/evaluator.h"
#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "common/wire/snapshot_memory.h"
#include "shaderd/v1/request.pb.h"

namespace shaderd::library {
namespace {

using DescriptorWords = std::array<uint32_t, 8>;
using Wishes = std::vector<std::optional<uint32_t>>;  // by node

// Invented tables and buffers lie apart, each in a slot of its own.
constexpr uint32_t kHighAddress = 0x7e00;
constexpr uint32_t kSlotBytes = 64 << 10;
constexpr uint32_t kFirstTable = 0x1000'0000;
constexpr uint32_t kFirstBuffer = 0x8000'0000;
// A count of one enters a loop, and a flag of one takes the path that uses resources.
constexpr uint32_t kPlainWord = 1;
constexpr int kDeepestChain = 16;

DescriptorWords likely_buffer(const ResourceUse& use, uint32_t address) {
  constexpr uint32_t kFourFloatsByIndex = 0x1104dfac;
  constexpr uint32_t kElementBytes = 16, kLargestStride = 2048;
  if ((use.flags & (kBufferIndexed | kBufferConverted)) == 0)
    return {address, kHighAddress, kSlotBytes / 2, BufferDescriptor::kRawWord3};
  // A record usually ends with the last field that the shader reads.
  const uint32_t reach = use.offset_reach + ((use.flags & kBufferConverted) != 0 ? kElementBytes - 1 : 0);
  const uint32_t stride = std::clamp((reach + 3) & ~3U, 4U, kLargestStride);
  return {address, kHighAddress | stride << BufferDescriptor::kStride.offset, kSlotBytes / 2 / stride,
          kFourFloatsByIndex};
}

// Of two dimensions, since a plan does not say how many coordinates an access has.
DescriptorWords likely_image(const ResourceUse& use, uint32_t address) {
  using T = ImageDescriptor;
  constexpr uint32_t kR32Uint = 20, kR32Float = 22, kRgba16Float = 71;
  constexpr uint32_t k2d = 9, kRedAlone = 0x204;
  const uint32_t format = (use.flags & kImageAtomic) != 0     ? kR32Uint
                          : (use.flags & kImageCompared) != 0 ? kR32Float
                          : (use.flags & kImageStored) != 0   ? kRgba16Float
                                                              : kRgba8Unorm;
  const uint32_t selectors =
      image_format(format).channels() == 1 ? kRedAlone : BufferDescriptor::selectors_in_order(4);
  return {address >> 8, format << T::kFormat.offset, 0, k2d << T::kType.offset | selectors};
}

DescriptorWords likely_descriptor(const ResourceUse& use, uint32_t address) {
  if (use.kind == ResourceKind::Sampler) return {};
  return use.kind == ResourceKind::Image ? likely_image(use, address) : likely_buffer(use, address);
}

bool is_load(const PlanNode& node) { return node.op == PlanOp::Load || node.op == PlanOp::BufferLoad; }

// In the order that they run. A load's further words are only places for results, and are not verified.
std::vector<NodeId> operations_of(const Plan& plan) {
  std::vector<NodeId> operations;
  for (NodeId at = 0; at < plan.nodes.size(); at += plan.nodes[at].words) operations.push_back(at);
  return operations;
}

// What each node should come to. A wish passes back through arithmetic to the first operand that can vary,
// which is right for the masks and offsets that descriptors and pointers go through.
Wishes wishes_of(const Plan& plan) {
  Wishes wishes(plan.nodes.size());
  const auto wish = [&](NodeId node, uint32_t value) { wishes[node] = wishes[node].value_or(value); };
  for (uint32_t address = kFirstBuffer; const PlanResource& resource : plan.resources) {
    const DescriptorWords likely = likely_descriptor(resource.use, address += kSlotBytes);
    for (uint32_t word = 0; word < descriptor_words(resource.use.kind); ++word) {
      if (!resource.is_table()) wish(resource.words[word], likely[word]);
      for (uint32_t source = 0; source < resource.source_count; ++source)
        wish(plan.sources[resource.first_source + source].words[word], likely[word]);
    }
  }
  for (std::vector<NodeId> left = operations_of(plan); !left.empty(); left.pop_back()) {
    const NodeId at = left.back();
    const PlanNode& node = plan.nodes[at];
    const std::array<NodeId, 5>& operands = node.operands;
    if (is_load(node)) {
      wish(operands[0], kFirstTable + at * kSlotBytes);
      wish(operands[1], kHighAddress);
    } else if (node.op == PlanOp::BufferSize) {
      wish(operands[1], kSlotBytes / 2);
    } else if (wishes[at] && node.op == PlanOp::Select) {
      wish(operands[1], *wishes[at]);
      wish(operands[2], *wishes[at]);
    } else if (wishes[at] && node.op > PlanOp::Continued) {
      wish(operands[plan.nodes[operands[0]].op == PlanOp::Constant ? 1 : 0], *wishes[at]);
    }
  }
  return wishes;
}

// A request's memory, and invented words where that is missing.
class InventedMemory final : public GuestMemory {
 public:
  explicit InventedMemory(const v1::RecompileRequest& request) : real_(request) {}

  ReadStatus read(uint64_t address, std::span<std::byte> out) override {
    for (; !out.empty(); out = out.subspan(4), address += 4) {
      if (const auto word = words_.find(address); word != words_.end()) {
        std::memcpy(out.data(), &word->second, 4);
      } else if (const ReadStatus status = real_.read(address, out.first(4)); status != ReadStatus::Ok) {
        return status;
      }
    }
    return ReadStatus::Ok;
  }

  // Runs the plan, with one key of each table, and invents one more level of what it has failed to load.
  bool deepen(const Plan& plan, const DrawInputs& inputs, const Wishes& wishes) {
    const size_t before = words_.size();
    PlanMachine::Log log;
    if (!machine_.start(plan, inputs, *this, log)) return false;
    for (const TableSource& source : plan.sources)
      machine_.run_source(source, {machine_.value(source.first)}, *this, log);
    for (const NodeId at : operations_of(plan)) {
      if (is_load(plan.nodes[at])) supply(plan.nodes[at], at, wishes);
    }
    return words_.size() != before;
  }

  void add_to(v1::RecompileRequest& request) const {
    uint64_t end = 1;
    for (const auto& [address, word] : words_) {
      if (std::exchange(end, address + 4) != address) request.add_memory()->set_address(address);
      request.mutable_memory()->rbegin()->mutable_data()->append(wire::bytes_of({&word, 1}));
    }
  }

 private:
  void supply(const PlanNode& load, NodeId at, const Wishes& wishes) {
    const auto is_missing = [&](NodeId node) { return (machine_.taint(node) & PlanMachine::kMissing) != 0; };
    if (std::any_of(load.operands.begin(), load.operands.end(), is_missing)) return;
    const uint64_t base =
        uint64_t{machine_.value(load.operands[1])} << 32 | (machine_.value(load.operands[0]) & ~3U);
    const uint64_t address = base + ((machine_.value(load.operands[2]) + load.imm) & ~3U);
    for (uint32_t word = 0; word < load.words; ++word) {
      if (is_missing(at + word))
        words_.try_emplace((address + 4 * word) & kAddressMask, wishes[at + word].value_or(kPlainWord));
    }
  }

  wire::SnapshotMemory real_;
  PlanMachine machine_;
  std::map<uint64_t, uint32_t> words_;
};

}  // namespace

bool complete_as_likely(const Plan& plan, UserData user_data, v1::RecompileRequest& request) {
  const Wishes wishes = wishes_of(plan);
  for (const NodeId at : operations_of(plan)) {
    const PlanNode& node = plan.nodes[at];
    if (user_data == UserData::Invented && node.op == PlanOp::UserData &&
        node.imm < static_cast<uint32_t>(request.user_data_size()))
      request.mutable_user_data()->begin()[node.imm] = wishes[at].value_or(kPlainWord);
  }
  InventedMemory invented(request);
  const DrawInputs inputs = wire::draw_inputs(request);
  for (int depth = 0; depth < kDeepestChain && invented.deepen(plan, inputs, wishes);) ++depth;
  invented.add_to(request);
  request.set_memory_is_complete(true);
  wire::SnapshotMemory complete(request);
  return Evaluator().run(plan, inputs, complete) == Evaluation::Ok;
}

}  // namespace shaderd::library
