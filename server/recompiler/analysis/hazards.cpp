#include "recompiler/analysis/hazards.h"

#include <algorithm>
#include <numeric>

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

constexpr uint64_t kManyRecords = ~uint64_t{0};
constexpr Footprint kAnywhere{4, 1};

// A number that divides `value`, or zero if `value` is zero.
uint32_t factor_of(const ir::Function& function, Value value, int depth = 4) {
  const ir::Inst& inst = function[value];
  if (inst.op == Op::Constant) return inst.imm;
  if (depth == 0) return 1;
  const auto factor = [&](int operand) { return factor_of(function, inst.args[operand], depth - 1); };
  if (inst.op == Op::Add) return std::gcd(factor(0), factor(1));
  if (!function.is_constant(inst.args[1])) return 1;
  if (inst.op == Op::ShiftLeft) return 1U << (factor(1) & 31);
  return inst.op == Op::Mul ? factor(1) : 1;
}

// A name for a buffer address, less the offset of a field within its record.
uint64_t record_of(const ir::Function& function, Value address) {
  const ir::Inst& parts = function[address];
  if (parts.op != Op::Vector || parts.type != ir::Type::Vector3) return address.id;
  Value offset = parts.args[1];
  if (parts.args[0] != ir::kZero) return parts.args[0].id;
  const ir::Inst& sum = function[offset];
  const bool has_field = (sum.op == Op::Add || sum.op == Op::Or) && function.is_constant(sum.args[1]);
  if (has_field && function[sum.args[1]].imm < factor_of(function, sum.args[0])) offset = sum.args[0];
  return function.is_constant(offset) ? kManyRecords : uint64_t{parts.args[2].id} << 32 | offset.id;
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

bool overlap(Footprint x, Footprint y) {
  return x.stride != 0 && y.stride != 0 && (x.stride != y.stride || (x.dwords & y.dwords) != 0);
}

Footprint either_footprint(Footprint x, Footprint y) {
  if (x.stride == 0 || y.stride == 0) return x.stride == 0 ? y : x;
  return x.stride == y.stride ? Footprint{x.stride, x.dwords | y.dwords} : kAnywhere;
}

uint64_t either_record(uint64_t x, uint64_t y) { return x == 0 || y == 0 || x == y ? x | y : kManyRecords; }

}  // namespace

std::optional<SharedAccess> SharedAccess::of(const ir::Function& function, Value value) {
  const ir::Inst& inst = function[value];
  if (!inst.is(ir::kShared | ir::kGlobal) || !inst.is(ir::kPredicated)) return std::nullopt;
  const ir::Inst& memory = function[inst.args[1]];
  if (memory.op == Op::PatchSpace) return std::nullopt;  // see order_patch_accesses()

  SharedAccess access{.writes = inst.is(ir::kEffect)};
  if (inst.is(ir::kShared)) {
    access.footprint = footprint_of(function, inst);
    if (access.writes && inst.is(ir::kReads)) access.atomic = uint64_t{inst.imm} + 1;
  }
  if (inst.is(ir::kGlobal)) {
    access.resource = memory.op == Op::Resource ? memory.imm : inst.args[1].id;
    access.record = inst.args[2] ? record_of(function, inst.args[2]) : kManyRecords;
  }
  return access;
}

bool Hazards::inside_group(const SharedAccess& access) const {
  const bool commutes = access.atomic != 0 && access.atomic == only_atomic_;
  return (!commutes && overlap(written_, access.footprint)) ||
         (access.writes && overlap(loaded_, access.footprint));
}

// A lane may read a record and then write it, but it has to wait before it writes another.
bool Hazards::outside_group(const SharedAccess& access) const {
  if (access.record == 0) return false;
  if (!access.writes) return (written_resources_ >> access.resource % 32 & 1) != 0;
  const uint64_t read = records_read_[access.resource % records_read_.size()];
  return read != 0 && (read != access.record || read == kManyRecords);
}

void Hazards::add(const SharedAccess& access) {
  if (access.writes) {
    add_writes(access.footprint, access.atomic);
    if (access.record != 0) written_resources_ |= 1U << access.resource % 32;
  } else {
    loaded_ = either_footprint(loaded_, access.footprint);
    uint64_t& read = records_read_[access.resource % records_read_.size()];
    read = either_record(read, access.record);
  }
}

void Hazards::add(const Hazards& other) {
  add_writes(other.written_, other.only_atomic_);
  written_resources_ |= other.written_resources_;
  loaded_ = either_footprint(loaded_, other.loaded_);
  std::transform(records_read_.begin(), records_read_.end(), other.records_read_.begin(),
                 records_read_.begin(), either_record);
}

void Hazards::add_writes(Footprint footprint, uint64_t only_atomic) {
  if (footprint.stride == 0) return;
  only_atomic_ = written_.stride == 0 || only_atomic_ == only_atomic ? only_atomic : 0;
  written_ = either_footprint(written_, footprint);
}

}  // namespace shaderd
