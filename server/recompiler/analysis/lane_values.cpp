#include "recompiler/analysis/lane_values.h"

#include "recompiler/ir/evaluate.h"

namespace shaderd {
namespace {

using ir::Op;
using Operands = std::array<const LaneValues*, 4>;

// With the operation known, the loop has no branch.
template <Op kOp>
[[gnu::flatten]] LaneValues compute(const Operands& operands, uint64_t known) {
  if (!ir::evaluate(kOp, {})) return {};
  return LaneValues::of(known, [&](uint32_t lane) {
    const auto word = [&](size_t operand) { return operands[operand]->words[lane]; };
    return ir::evaluate(kOp, {word(0), word(1), word(2), word(3)}).value_or(0);
  });
}

constexpr LaneValues (*kComputers[])(const Operands&, uint64_t) = {
#define OP(name, ...) compute<ir::evaluate(Op::name, {}) ? Op::name : Op::None>,
#include "recompiler/ir/ops.def"
#undef OP
};

}  // namespace

uint64_t LaneValues::known_set() const {
  uint64_t lanes = 0;
  for (size_t lane = 0; known != 0 && lane < words.size(); ++lane)
    lanes |= uint64_t{words[lane] != 0} << lane;
  return lanes & known;
}

std::optional<uint32_t> LaneValues::common_to(uint64_t lanes) const {
  if (lanes == 0 || (lanes & ~known) != 0) return std::nullopt;
  LaneValues first = of(lanes, words[std::countr_zero(lanes)]);
  first.meet(*this);
  return first.known == lanes ? std::optional(first.words[0]) : std::nullopt;
}

void LaneValues::meet(const LaneValues& other) {
  known &= other.known;
  for (size_t lane = 0; known != 0 && lane < words.size(); ++lane)
    known &= ~(uint64_t{words[lane] != other.words[lane]} << lane);
}

std::optional<LaneValues> thread_id_in_wave(const ir::Inst& inst, const ComputeState& state,
                                            uint32_t wave_size, uint32_t wave) {
  const uint32_t first = wave * wave_size;
  const uint64_t all = LaneValues::first_lanes(wave_size);
  if (inst.op == Op::WaveIndex) return LaneValues::of(all, wave);
  if (inst.op == Op::LanePresent)
    return LaneValues::of(all, [&](uint32_t lane) { return first + lane < state.threads(); });
  if (inst.op != Op::LocalId) return std::nullopt;
  const auto& size = state.group_size;
  const uint32_t below = inst.imm == 0 ? 1 : inst.imm == 1 ? size[0] : size[0] * size[1];
  return LaneValues::of(LaneValues::first_lanes(std::min(state.threads() - first, wave_size)),
                        [&](uint32_t lane) { return (first + lane) / below % size[inst.imm]; });
}

LaneValues evaluate_lanes(const ir::Inst& inst, const Operands& operands, uint64_t lanes) {
  const LaneValues& x = *operands[0];
  const LaneValues& y = *operands[1];
  uint64_t known = lanes;
  for (size_t i = 0; i < operands.size() && inst.args[i]; ++i) known &= operands[i]->known;

  // One operand may decide, whatever the other holds.
  switch (inst.op) {
  case Op::Constant: return LaneValues::of(lanes, inst.imm);
  case Op::LaneId: return LaneValues::of(lanes, [](uint32_t lane) { return lane; });
  case Op::Any: return LaneValues::of(known == lanes || x.known_set() != 0 ? lanes : 0, x.known_set() != 0);
  case Op::Ballot:
    return LaneValues::of(known == lanes ? lanes : 0, static_cast<uint32_t>(x.known_set() >> 32 * inst.imm));
  case Op::LaneBit:
    known = (x.known & LaneValues::first_lanes(32)) | (y.known & ~LaneValues::first_lanes(32));
    return LaneValues::of(known,
                          [&](uint32_t lane) { return (lane < 32 ? x : y).words[lane] >> lane % 32 & 1; });
  case Op::Select:
    if (known != lanes) known = (x.known_set() & y.known) | (x.known_clear() & operands[2]->known);
    break;
  case Op::LogicalAnd: known |= known != lanes ? x.known_clear() | y.known_clear() : 0; break;
  case Op::LogicalOr: known |= known != lanes ? x.known_set() | y.known_set() : 0; break;
  default: break;
  }
  return known == 0 ? LaneValues{} : kComputers[static_cast<size_t>(inst.op)](operands, known);
}

}  // namespace shaderd
