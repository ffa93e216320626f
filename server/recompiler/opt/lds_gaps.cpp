#include "recompiler/opt/lds_gaps.h"

#include <algorithm>

#include "common/buffer_descriptor.h"
#include "recompiler/analysis/bounds.h"
#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/analysis/mask_tree.h"
#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// A smaller gap is not worth the choice that a load from both sides of it needs.
constexpr int64_t kLeastGap = 512;

struct Reach {
  Value access;
  int64_t begin;
  int64_t end;
};

struct Part {
  int64_t begin;
  int64_t end;
  int64_t shift = 0;  // all the gaps before it
};

Vector<Reach> find_reaches(const ir::Function& function, const ShaderInfo& shader) {
  ir::Ranges ranges(function, {.index = shader.compute.threads() - 1});
  const Graph& graph = function.graph();
  const MaskTree masks(function);
  Vector<Reach> reaches;
  for (const Value access :
       function.find_all([&](const ir::Inst& inst) { return is_in_lds(function, inst); })) {
    const ir::Inst& inst = function[access];
    Bounds bounds(function, ranges);
    bounds.assume_reached(inst.block);
    bounds.assume(Literal(inst.args[0]));
    // A loop's own mask is a phi, which hides the tests that its lanes passed on their way in.
    if (const BlockId loop = graph[inst.block].loop; loop != kNoBlock)
      bounds.assume(Literal(masks.known_in(masks.node_of(inst.args[0]), graph[loop].dominator)));
    const auto [base, offset] = ir::split_offset(function, inst.args[2]);
    const ir::Range moved = bounds.of(seen_by(function, inst.args[0], base));
    const ir::Range address =
        bounds.of(inst.args[2]).within({moved.low + offset, moved.high + offset}).as_unsigned();
    reaches.push_back({access, address.low, address.high + ir::Access::from(inst.imm).bytes});
  }
  return reaches;
}

Vector<Part> find_written_parts(const ir::Function& function, Vector<Reach> reaches, int64_t size) {
  std::ranges::sort(reaches, {}, &Reach::begin);
  Vector<Part> parts;
  for (const Reach& reach : reaches) {
    if (!function[reach.access].is(ir::kEffect) || reach.begin >= size) continue;
    // A wide load may hang over either end, and must keep its alignment.
    const int64_t begin = std::max<int64_t>(reach.begin / kVectorBytes - 1, 0) * kVectorBytes;
    const int64_t end = std::min(((reach.end - 1) / kVectorBytes + 2) * kVectorBytes, size);
    const Part last = parts.empty() ? Part{0, 0} : parts.back();
    if (begin - last.end >= kLeastGap) {
      parts.push_back({begin, end, last.shift + begin - last.end});
    } else if (parts.empty()) {
      parts.push_back({0, end});
    } else {
      parts.back().end = std::max(last.end, end);
    }
  }
  return parts;
}

void move_access(ir::Function& function, const Reach& reach, std::span<const Part> parts) {
  const auto first = std::ranges::upper_bound(parts, reach.begin, {}, &Part::end);
  const auto end = std::ranges::lower_bound(parts, reach.end, {}, &Part::begin);
  if (first >= end || end[-1].shift == 0) return;
  const Value address = function[reach.access].args[2];
  Value last = address;
  const auto add = [&](Op op, Type type, std::array<Value, 4> args) {
    return last = function.insert_after(last, op, type, args);
  };
  const auto word = [&](int64_t number) { return function.add_constant(Type::Word, number); };
  // Loads at nearby offsets from one base share their choice of a part, which may fall anywhere in the gap.
  const ir::Offset split = ir::split_offset(function, address);
  const auto [base, offset] = split.constant <= reach.begin ? split : ir::Offset{address, 0};
  Value change = ir::kZero;
  for (const Part& part : std::span(first + 1, end)) {
    const Value is_before = add(Op::ULess, Type::Bool, {base, word((part.begin - offset) & -kLeastGap)});
    change = add(Op::Select, Type::Word, {is_before, change, word(first->shift - part.shift)});
  }
  const Value moved_base = add(Op::Add, Type::Word, {base, change});
  const Value moved = add(Op::Add, Type::Word, {moved_base, word(offset - first->shift)});
  function[reach.access].args[2] = moved;
}

}  // namespace

void close_lds_gaps(ir::Function& function, ShaderInfo& shader) {
  const auto is_flat = [](const ir::Inst& inst) {
    return ir::is_access(inst.op) && inst.is(ir::kShared) && inst.is(ir::kGlobal);
  };
  if (!function.find_all(is_flat).empty()) return;
  const Vector<Reach> reaches = find_reaches(function, shader);
  const Vector<Part> parts = find_written_parts(function, reaches, shader.compute.lds_bytes);
  for (const Reach& reach : reaches) move_access(function, reach, parts);
  shader.compute.lds_bytes = parts.empty() ? 0 : parts.back().end - parts.back().shift;
}

}  // namespace shaderd
