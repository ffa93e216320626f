#include "recompiler/lift/stages/interpolation.h"

#include "recompiler/ir/idioms.h"
#include "recompiler/lift/families.h"
#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

using ir::Channel;
using ir::Value;

// v_interp_mov_f32 numbers the second vertex, the third and then the first.
constexpr uint32_t kMoveFirstVertex = 2;

// The four are 0000, 0001, 1110 and 1111.
float default_of(uint32_t choice, uint32_t component) {
  return (choice & (component == 3 ? 1 : 2)) != 0 ? 1.0F : 0.0F;
}

Channel channel_of(const Instruction& inst, InputControl control) {
  return Channel{
      .parameter = control.parameter(), .component = inst.alu.channel, .custom = control.is_custom()};
}

Value at_vertex(ir::Builder& b, Channel channel, uint32_t vertex) {
  return b.vertex_value({Channel{
      .parameter = channel.parameter, .component = channel.component, .part = channel.part, .vertex = vertex}
                             .imm()});
}

// What a weight multiplies.
Value edge(ir::Builder& b, Channel channel, uint32_t vertex) {
  const Value far = at_vertex(b, channel, vertex);
  return channel.custom ? far : b.fsub(far, at_vertex(b, channel, 0));
}

Value pack(ir::Builder& b, Value low, Value high) {
  return b.pack_halves(b.vector({.type = ir::Type::Vector2}, low, high));
}

}  // namespace

Interpolation::Interpolation(const PixelState& state, std::span<const Instruction> code) : state_(state) {
  for (const Instruction& inst : code) {
    if (!inst.info().has(OpFlag::Interpolates) || inst.alu.attribute >= kPixelAttributes) continue;
    parameters_ |= 1U << state_.input(inst.alu.attribute).parameter();
    if (inst.opcode == Opcode::v_interp_mov_f32 && inst.alu.simm16 != kMoveFirstVertex)
      per_vertex_ |= 1U << inst.alu.attribute;
  }
}

void Interpolation::lift(Lifter& lifter, const Instruction& inst) const {
  if (inst.alu.attribute >= kPixelAttributes)
    refuse(ErrorCode::InvalidOperand, "there is no attribute {}; the last is 31",
           uint32_t{inst.alu.attribute});
  lift_vector_operation(lifter, inst, [&](Value weight, Value sum) {
    return inst.opcode == Opcode::v_interp_mov_f32 ? move(lifter.b, inst) : step(lifter, inst, weight, sum);
  });
}

// What takes the parameter's place, if anything does.
Value Interpolation::substitute(ir::Builder& b, InputControl control, uint32_t component, bool upper) const {
  const bool is_sprite = upper ? control.upper_half_is_point_coordinate() : control.is_point_coordinate();
  if (is_sprite && state_.primitive == PixelState::Primitive::Points) {
    if (component >= 2) return b.value_of(default_of(1, component));
    return b.load_input({ir::Port::built_in(spv::BuiltInPointCoord).at(component).imm()}, 0);
  }
  if (!control.takes_default() && !(upper && control.upper_half_takes_default())) return {};
  return b.value_of(default_of(upper ? control.upper_default_value() : control.default_value(), component));
}

Value Interpolation::move(ir::Builder& b, const Instruction& inst) const {
  const InputControl control = state_.input(inst.alu.attribute);
  Channel channel = channel_of(inst, control);
  const Value low = substitute(b, control, channel.component, false);
  const Value high = control.has_halves() ? substitute(b, control, channel.component, true) : low;

  if (inst.alu.simm16 != kMoveFirstVertex) {
    const auto edge_of = [&](Value substituted, ParameterPart part) {
      channel.part = part;
      return substituted || control.is_flat() ? ir::kZero : edge(b, channel, inst.alu.simm16 + 1);
    };
    if (!control.has_halves() || control.is_custom()) return edge_of(low, ParameterPart::Whole);
    const Value low_edge = edge_of(low, ParameterPart::LowHalf);
    return pack(b, low_edge, edge_of(high, ParameterPart::HighHalf));
  }
  const bool per_vertex =
      !control.is_flat() && (control.is_custom() || (per_vertex_ >> inst.alu.attribute & 1) != 0);
  const Value word = per_vertex ? at_vertex(b, channel, 0) : b.flat_attribute({channel.imm()});
  if (!low && !high) return word;
  if (!control.has_halves()) return low;
  const Value low_half = low ? low : widen_half(b, word, 0);
  return pack(b, low_half, high ? high : widen_half(b, word, 1));
}

Value Interpolation::step(Lifter& lifter, const Instruction& inst, Value weight, Value sum) const {
  ir::Builder& b = lifter.b;
  const InputControl control = state_.input(inst.alu.attribute);
  Channel channel = channel_of(inst, control);
  const bool halves = inst.opcode != Opcode::v_interp_p1_f32 && inst.opcode != Opcode::v_interp_p2_f32;
  const bool upper = halves && inst.alu.attribute_high;

  if (const Value substituted = substitute(b, control, channel.component, upper))
    return sum ? sum : substituted;
  if (control.is_flat()) {
    if (sum) return sum;
    const Value word = b.flat_attribute({channel.imm()});
    return halves ? widen_half(b, word, upper ? 1 : 0) : word;
  }
  if (halves) channel.part = upper ? ParameterPart::HighHalf : ParameterPart::LowHalf;
  if (!sum) return b.interpolate_i({channel.imm()}, weight);
  if (inst.opcode == Opcode::v_interp_p1lv_f16) return b.fma(edge(b, channel, 1), weight, sum);
  const auto input = input_at(b.function(), channel, first_weight(b.function(), channel, sum), weight);
  return input ? b.attribute({input->imm()}) : b.interpolate_j({channel.imm()}, lifter.exec(), sum, weight);
}

std::optional<Channel> input_at(const ir::Function& function, Channel channel, Value i, Value j) {
  const Channel weights = Channel::from(function[i].imm);
  Channel partner = weights;
  partner.component = 1;
  if (function[i].op != ir::Op::Weight || weights.component != 0 || function[j].op != ir::Op::Weight ||
      function[j].imm != partner.imm())
    return std::nullopt;
  channel.interpolation = weights.interpolation;
  channel.sampling = weights.sampling;
  return channel;
}

Value first_weight(const ir::Function& function, Channel channel, Value sum) {
  const ir::Inst& first = function[sum];
  return !channel.custom && first.op == ir::Op::InterpolateI && first.imm == channel.imm() ? first.args[0]
                                                                                           : Value{};
}

Value expand_interpolation(ir::Builder& b, const ir::Inst& step) {
  const Channel channel = Channel::from(step.imm);
  if (step.op == ir::Op::InterpolateI) {
    const Value start = at_vertex(b, channel, 0);
    return b.fma(edge(b, channel, 1), step.args[0], start);
  }
  return b.fma(edge(b, channel, 2), step.args[2], step.args[1]);
}

}  // namespace shaderd
