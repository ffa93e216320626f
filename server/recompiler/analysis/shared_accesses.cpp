#include "recompiler/analysis/shared_accesses.h"

#include "recompiler/ir/image.h"
#include "recompiler/ir/range.h"
#include "recompiler/support/flat_map.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// How far an address is followed back.
constexpr int kDepth = 6;

uint64_t mix(uint64_t hash, uint64_t more) { return (std::rotl(hash, 29) ^ more) * 0x9e3779b97f4a7c15; }

// How far apart two lanes of a group can have `value`.
uint32_t spread_of(const ir::Function& function, const ShaderInfo& shader, Value value, int depth = kDepth) {
  if (!value) return 0;
  const ir::Inst& inst = function[value];
  if (inst.op == Op::LocalId) return shader.compute.group_size[inst.imm] - 1;
  if (depth == 0 || inst.op == Op::Phi || inst.is(ir::kDivergent | ir::kReads)) return ~0U;
  std::array<uint64_t, 4> spreads{};
  for (size_t i = 0; i < spreads.size(); ++i)
    spreads[i] = spread_of(function, shader, inst.args[i], depth - 1);
  if (spreads == decltype(spreads){}) return 0;
  const auto scale = function.constant_of(inst.args[1]);
  const uint64_t spread = inst.op == Op::Add                  ? spreads[0] + spreads[1]
                          : inst.op == Op::Mul && scale       ? spreads[0] * *scale
                          : inst.op == Op::ShiftLeft && scale ? spreads[0] << (*scale & 31)
                                                              : ~0U;
  return std::min<uint64_t>(spread, ~0U);
}

// A constant that cannot take one lane to another's place is left out: the offset of a field, or of a whole
// array that follows the group's.
Value without_own_offset(const ir::Function& function, Value coordinate, uint64_t spread) {
  const ir::Inst& sum = function[coordinate];
  if ((sum.op != Op::Add && sum.op != Op::Or) || !function.is_constant(sum.args[1])) return coordinate;
  const uint32_t stride = factor_of(function, sum.args[0]);
  return function[sum.args[1]].imm % std::bit_ceil(spread + stride) < stride ? sum.args[0] : coordinate;
}

// Compilers compute an address afresh in each block that needs it.
uint64_t name_of(const ir::Function& function, Value value, int depth = kDepth) {
  const ir::Inst& inst = function[value];
  if (depth == 0 || !inst.args[0] || inst.is(ir::kReads | ir::kAcrossLanes)) return value.id;
  uint64_t name = FlatMap::key(static_cast<uint32_t>(inst.op), inst.imm);
  for (const Value operand : inst.args) name = mix(name, name_of(function, operand, depth - 1));
  return name;
}

Record record_of(const ir::Function& function, const ShaderInfo& shader, const ir::Inst& inst) {
  const bool is_image = inst.is(ir::kImage);
  const Value address = inst.args[inst.op == Op::ImageSample ? 3 : 2];
  const ir::Inst& parts = function[is_image ? function[address].args[0] : address];
  Record record{inst.args[1]};
  bool varies = false;
  for (Value coordinate : is_image || parts.op == Op::Vector ? parts.args : std::array<Value, 4>{address}) {
    while (function[coordinate].op == Op::Select && function[coordinate].args[0] == inst.args[0])
      coordinate = function[coordinate].args[1];
    const uint32_t spread = spread_of(function, shader, coordinate);
    if (spread != 0) coordinate = without_own_offset(function, coordinate, spread), varies = true;
    record.address = mix(record.address, name_of(function, coordinate));
    // A lane that has a record of a buffer to itself has all its fields.
    if (varies && !is_image && parts.type == ir::Type::Vector3 && parts.args[0] != ir::kZero) break;
  }
  return varies ? record : kSharedRecord;
}

Footprint footprint_of(const ir::Function& function, const ir::Inst& inst) {
  Value base = inst.args[2];
  uint32_t offset = 0;
  if (function[base].op == Op::Add && function.is_constant(function[base].args[1])) {
    offset = function[function[base].args[1]].imm;
    base = function[base].args[0];
  }
  const uint32_t stride = function.is_constant(base) ? 256 : factor_of(function, base);
  if (function.is_constant(base)) offset += function[base].imm;
  if (function[base].type != ir::Type::Word || stride == 0 || stride % 4 != 0 || stride > 256 ||
      offset % 4 != 0 || offset >> 16 != 0)
    return kAnywhere;

  Footprint footprint{stride, 0};
  const uint32_t dwords = components_of(inst.args[3] ? function[inst.args[3]].type : inst.type);
  for (uint32_t dword = 0; dword < dwords; ++dword)
    footprint.dwords |= uint64_t{1} << (offset / 4 + dword) % (stride / 4);
  return footprint;
}

// An atomic whose old value is seen commutes with nothing, and neither does a swap.
uint32_t commuting_class(ir::Atomic atomic, bool returns) {
  using enum AtomicOp;
  if (atomic.op == Sub) atomic.op = Add;
  constexpr std::array kCommuting{Add, Min, Max, And, Or, Xor};
  return !returns && std::ranges::count(kCommuting, atomic.op) != 0 ? atomic.imm() + 1 : 0;
}

template <typename Immediate>
uint32_t commuting_class(const ir::Inst& inst) {
  return commuting_class(Immediate::from(inst.imm).as_atomic(), Immediate::from(inst.imm).returns);
}

}  // namespace

SharedAccesses::SharedAccesses(const ir::Function& function, const ShaderInfo& shader, bool buffers_overlap) {
  // The memory of a patch has order_patch_accesses().
  const Vector<Value> values = function.find_all([&](const ir::Inst& inst) {
    return inst.is(ir::kShared | ir::kGlobal) && inst.is(ir::kPredicated) &&
           function[inst.args[1]].op != Op::PatchSpace;
  });
  FlatMap written;
  const auto number_of = [&](const ir::Inst& inst) -> uint32_t& {
    const ir::Inst& memory = function[inst.args[1]];
    if (buffers_overlap && !inst.is(ir::kImage)) return written[0];
    return written[memory.op == Op::Resource ? FlatMap::key(1, memory.imm) : inst.args[1].id];
  };
  uint32_t resources = 0;
  for (const Value value : values) {
    if (!function[value].is(ir::kGlobal) || !function[value].is(ir::kEffect)) continue;
    if (uint32_t& number = number_of(function[value]); number == 0) number = ++resources;
  }

  numbers_.reset(function.size());
  for (const Value value : values) {
    const ir::Inst& inst = function[value];
    SharedAccess access{.writes = inst.is(ir::kEffect)};
    const bool is_atomic = access.writes && inst.is(ir::kReads);
    if (is_atomic)
      access.commutes =
          inst.is(ir::kImage) ? commuting_class<ir::ImageAccess>(inst) : commuting_class<ir::Access>(inst);
    if (inst.is(ir::kShared)) access.footprint = footprint_of(function, inst);
    if (const uint32_t number = inst.is(ir::kGlobal) ? number_of(inst) : 0; number != 0) {
      access.resource = (number - 1) % budget::kOrderedResources;
      access.record = is_atomic ? kSharedRecord : record_of(function, shader, inst);
    }
    accesses_.push_back(access);
    numbers_[value] = static_cast<uint32_t>(accesses_.size());
  }
}

}  // namespace shaderd
