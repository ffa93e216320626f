#include "recompiler/lift/stages/group.h"

#include <algorithm>

#include "recompiler/ir/range.h"
#include "recompiler/lift/stages/ngg.h"
#include "recompiler/lift/turns.h"

namespace shaderd {

using ir::Value;

GroupLifter::GroupLifter(const StageEntry& entry, const GroupShape& shape, uint32_t lds_bytes,
                         uint32_t first_variable)
    : StageLifter(entry), shape_(facts_.group.emplace(shape)) {
  const uint32_t waves = (shape_.lanes - 1) / shader_.wave_size + 1;
  entry.shader.compute = {.group_size = {waves * shader_.wave_size, 1, 1}, .lds_bytes = lds_bytes};
  facts_.waves_meet =
      waves > 1 && std::ranges::count(entry.code, Opcode::s_barrier, &Instruction::opcode) != 0;
  if (lifter_.ordered_counters() != 0) {
    const Value row = b_.add(b_.mul(b_.group_id({2}), b_.group_count({1})), b_.group_id({1}));
    number_waves(lifter_, b_.add(b_.mul(row, b_.group_count({0})), b_.group_id({0})));
  }
  pass_user_data();
  lifter_.write_mask(operand::kExecLo, ir::kTrue);
  part_.emplace(lifter_, shape_, first_variable);
}

Value GroupLifter::lift_scaffold(BlockId block) {
  if (block == kSearch) return part_->search();
  if (block == kEmptyGroup) return leave_empty_group(), leave(), Value{};
  part_->enter();
  PrimitiveAssembly assembly(b_, shape_, *part_);
  launch(assembly);
  return b_.not_equal(assembly.primitives(), 0);
}

void GroupLifter::leave() { pass_remaining_turns(lifter_); }

void GroupLifter::pass_wave_info(Value first_half, Value second_half) {
  const uint32_t waves = shader_.waves_in_group();
  const Value wave = waves == 1 ? ir::kZero : b_.wave_index();
  const auto in_wave = [&](Value count) {
    const uint32_t most = std::min(shader_.wave_size, ir::Ranges(b_.function(), {}).of(count).upper_bound());
    return b_.umin(excess(b_, count, b_.mul(wave, shader_.wave_size)), most);
  };
  const Value own = b_.bit_or(in_wave(first_half), b_.shl(in_wave(second_half), 8));
  lifter_.set_scalar(ngg::kWaveInfoSgpr,
                     b_.bit_or(own, b_.bit_or(b_.shl(b_.bit_and(wave, 15), 24), waves << 28)));
}

void GroupLifter::pass_indices(uint32_t vertex_vgpr, Value vertex, uint32_t instance_vgpr) {
  draw_indices_ = {vertex, part_->instance};
  lifter_.set_vector(vertex_vgpr, vertex);
  lifter_.set_vector(instance_vgpr, part_->instance);
}

}  // namespace shaderd
