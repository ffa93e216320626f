#include "recompiler/opt/rings.h"

#include <optional>
#include <utility>

#include "recompiler/ir/memory.h"
#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Ring;
using ir::Value;

// Whether a word is a ring's offset plus something else. Registers that held one are reused, so an unclear
// word is harmless until it reaches an address.
enum class Origin : uint8_t { None, OffChip, Factors, Unclear };

Origin either(Origin x, Origin y) { return x == y ? x : Origin::Unclear; }

Origin sum(Origin x, Origin y) { return x == Origin::None ? y : y == Origin::None ? x : Origin::Unclear; }

bool is_ring(Origin origin) { return origin == Origin::OffChip || origin == Origin::Factors; }

class RingFinder {
 public:
  explicit RingFinder(ir::Function& function) : function_(function) { origins_.reset(function.size()); }

  Vector<RingAccess> run() {
    Vector<RingAccess> found;
    for (BlockId block = 0; block < function_.graph().size(); ++block) {
      for (const Value phi : function_.phis(block)) origins_[phi] = join(phi);
      Value previous;
      for (const Value value : function_.body(block)) {
        const Value before = std::exchange(previous, value);
        origins_[value] = trace(function_[value]);
        if (function_[value].op == Op::RingOffset) function_.replace(value, ir::kZero);
        if (const Origin ring = ring_of(function_[value]); ring != Origin::None) {
          found.push_back({value, ring == Origin::OffChip ? Ring::OffChip : Ring::Factors});
          flatten_address(value, before);
        }
      }
    }
    return found;
  }

 private:
  // A loop that steps an offset along keeps to the ring that it started in.
  Origin join(Value phi) const {
    const BlockId block = function_[phi].block;
    const auto edges = function_.graph().predecessors(block);
    std::optional<Origin> origin;
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      if (edges[slot].from >= block || !function_.can_take(edges[slot])) continue;
      const Origin incoming = origins_[function_.incoming(phi)[slot]];
      origin = either(origin.value_or(incoming), incoming);
    }
    return origin.value_or(Origin::None);
  }

  Origin trace(const ir::Inst& inst) const {
    if (inst.type != ir::Type::Word || inst.is(ir::kReads | ir::kMemory)) return Origin::None;
    const auto from = [&](int operand) { return origins_[inst.args[operand]]; };
    switch (inst.op) {
    case Op::RingOffset:
      return static_cast<Ring>(inst.imm) == Ring::OffChip ? Origin::OffChip : Origin::Factors;
    case Op::Add: return sum(from(0), from(1));
    case Op::Select: return either(from(1), from(2));
    case Op::ReadLane:
    case Op::ReadFirstLane: return from(0);
    case Op::Sub:
      if (from(1) == Origin::None) return from(0);
      [[fallthrough]];
    default:
      for (const Value operand : inst.args) {
        if (origins_[operand] != Origin::None) return Origin::Unclear;
      }
      return Origin::None;
    }
  }

  Origin ring_of(const ir::Inst& inst) const {
    if (!ir::is_access(inst.op) || function_[inst.args[1]].op != Op::Descriptor) return Origin::None;
    const auto& address = function_[inst.args[2]].args;
    const Origin origin = sum(origins_[address[1]], origins_[address[2]]);
    const Value base = function_[function_[inst.args[1]].args[0]].args[0];
    if (origin == Origin::Unclear || is_ring(origins_[base]) || is_ring(origins_[address[0]])) {
      refuse(
          ErrorCode::Unsupported,
          "a buffer access depends on a tessellation ring's offset, and does not simply add it to its own");
    }
    const ir::Access access = ir::Access::from(inst.imm);
    if (origin != Origin::None && (access.indexed || access.conversion == ir::Conversion::ByDescriptor))
      refuse(ErrorCode::Unsupported,
             "an access to a tessellation ring takes a stride or a format from its V#");
    return origin;
  }

  void flatten_address(Value access, Value before) {
    const auto parts = function_[function_[access].args[2]].args;
    const Value bytes =
        function_.insert(function_[access].block, before, Op::Add, ir::Type::Word, {parts[1], parts[2]});
    function_[access].args[2] = bytes;
  }

  ir::Function& function_;
  ir::ValueMap<Origin> origins_;
};

}  // namespace

Vector<RingAccess> extract_ring_accesses(ir::Function& function) { return RingFinder(function).run(); }

}  // namespace shaderd
