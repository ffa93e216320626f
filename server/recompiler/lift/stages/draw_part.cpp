#include "recompiler/lift/stages/draw_part.h"

#include <functional>

#include "common/buffer_descriptor.h"
#include "recompiler/ir/stage.h"
#include "recompiler/lift/memory_access.h"

namespace shaderd {

using ir::Value;

DrawPart::DrawPart(Lifter& lifter, const GroupShape& shape, uint32_t first_variable)
    : group(pass_memory::group_number(lifter.b)),
      lifter_(lifter),
      b_(lifter.b),
      shader_(lifter.shader()),
      shape_(shape),
      list_(list_for(shader_)),
      first_variable_(first_variable) {
  if (has_many_entries()) set(kCandidates, pass_memory::read(b_, list_, pass_memory::kEntryCount));
  if (shader_.stage == Stage::Domain) return;
  format_.emplace(b_, [&](LaunchWord which) { return word(which); });
  indices_ = raw_buffer(word(LaunchWord::IndexAddressLow), word(LaunchWord::IndexAddressHigh),
                        format_->size_for(b_.umin(word(LaunchWord::Count), kMaxBufferBytes / 4 - 1)));
  share_with_passes();
}

// To the plan this is one more V#, so the caller binds it like any other buffer.
Value DrawPart::raw_buffer(Value low, Value high, Value size) const {
  const Value words = b_.vector({.type = ir::Type::Vector4}, b_.bit_and(low, ~3U), b_.bit_and(high, 0xffff),
                                size, BufferDescriptor::kRawWord3);
  return b_.descriptor({ir::DescriptorUse{.kind = ResourceKind::Buffer}.imm()}, words);
}

void DrawPart::share_with_passes() const {
  using enum LaunchWord;
  const auto share = [&](std::initializer_list<LaunchWord> words) {
    for (const LaunchWord which : words) b_.share_word({static_cast<uint32_t>(which)}, word(which));
  };
  share({Count, InstanceCount});
  if (shape_.restarts) {
    share({IndexBytes, IndexAddressLow, RestartIndex});
    b_.share_buffer({ir::kIndices}, indices_);
  }
  if (!shader_.vertex.indirect) return;
  share({IndexBytes, MostDraws, ArgumentStride});
  const Value last = b_.mul(excess(b_, word(MostDraws), 1), word(ArgumentStride));
  const Value size = b_.add(last, b_.select(format_->is_indexed(), 20, 16));
  b_.share_buffer({ir::kArguments}, raw_buffer(word(ArgumentsLow), word(ArgumentsHigh), size));
  b_.share_buffer({ir::kDrawCount}, raw_buffer(word(DrawCountLow), word(DrawCountHigh), b_.constant(4)));
}

Value DrawPart::place_of_entry(Value number) const {
  return b_.add(pass_memory::read(b_, list_, pass_memory::kEntries),
                b_.mul(number, uint32_t{pass_memory::kEntryDwords}));
}

// For the last entry that starts at or before the group.
Value DrawPart::search() {
  if (!has_many_entries()) return ir::kFalse;
  const Value half = b_.shr(get(kCandidates), 1);
  const Value middle = b_.add(get(kFirstCandidate), half);
  const Value starts_before = b_.uless_equal(pass_memory::read(b_, place_of_entry(middle)), group);
  set(kFirstCandidate, b_.select(starts_before, middle, get(kFirstCandidate)));
  set(kCandidates, b_.sub(get(kCandidates), half));
  return b_.uless(1, get(kCandidates));
}

void DrawPart::enter() {
  const Value number = get(kFirstCandidate);
  Value in_entry = group;
  count = word(LaunchWord::Count);
  Value instances = word(LaunchWord::InstanceCount);
  if (shape_.is_listed) entry_ = place_of_entry(number);
  if (has_many_entries()) {
    in_entry = b_.sub(group, entry(pass_memory::kFirstGroup));
    count = entry(pass_memory::kCount);
    instances = shader_.stage == Stage::Domain ? b_.constant(1) : entry(pass_memory::kInstances);
  }
  if (shape_.is_listed)
    instances = b_.select(b_.uless(group, pass_memory::read(b_, list_, pass_memory::kGroups)), instances, 0);
  repeat = b_.umod(in_entry, shape_.repeats);
  split_instances(b_.udiv(in_entry, shape_.repeats));
  const uint32_t window = shape_.pattern.window;
  first_end = b_.add(b_.mul(part, shape_.advance()), window - 1);
  // The last row of groups may run past the last instance.
  ends = b_.select(b_.uless(instance, instances), b_.umin(excess(b_, count, first_end), shape_.advance()), 0);
  if (shader_.stage != Stage::Domain) instance = b_.add(instance, word(LaunchWord::BaseInstance));
  if (shader_.vertex.indirect) write_indirect_sgprs(number);
}

void DrawPart::split_instances(Value number) {
  instance = ir::kZero;
  part = number;
  if (shader_.stage == Stage::Domain) return;
  Value parts = b_.add(b_.udiv(excess(b_, count, shape_.pattern.window), shape_.advance()), 1);
  if (shader_.vertex.indirect) {
    instance = b_.udiv(number, parts);
  } else {
    // The plan divides, once for the draw. With its reciprocal, a quotient is one short at most.
    const Value estimate = b_.umul_high(number, b_.evaluated(b_.udiv(UINT32_MAX, parts)));
    parts = b_.evaluated(parts);
    instance = b_.add(estimate, b_.select(b_.uless(b_.sub(number, b_.mul(estimate, parts)), parts), 0, 1));
  }
  part = b_.sub(number, b_.mul(instance, parts));
}

// With no arguments in memory the draw is a direct one, whose user data holds.
void DrawPart::write_indirect_sgprs(Value number) {
  const Value is_direct =
      b_.equal(b_.bit_or(word(LaunchWord::ArgumentsLow), word(LaunchWord::ArgumentsHigh)), 0);
  const auto write = [&](uint32_t sgpr, Value value) {
    if (names_sgpr(sgpr)) lifter_.set_scalar(sgpr, b_.select(is_direct, lifter_.scalar(sgpr), value));
  };
  write(shader_.vertex.base_vertex_sgpr, entry(pass_memory::kBaseVertex));
  write(shader_.vertex.base_instance_sgpr, entry(pass_memory::kBaseInstance));
  write(shader_.vertex.draw_index_sgpr, number);
}

Value DrawPart::entry(pass_memory::EntryWord word) const {
  return b_.extract({word % 4}, pass_memory::read_vector(b_, b_.add(entry_, word / 4 * 4)));
}

// A group with nothing to do may have none, and reads the header.
Value DrawPart::checkpoint(pass_memory::CheckpointWord word) const {
  const Value number = b_.add(entry(pass_memory::kFirstCheckpoint), part);
  const Value place = b_.add(pass_memory::read(b_, list_, pass_memory::kCheckpoints),
                             b_.mul(number, uint32_t{pass_memory::kCheckpointDwords}));
  const Value is_idle = b_.equal(ends, 0);
  return b_.select(is_idle, 0,
                   b_.extract({word}, pass_memory::read_vector(b_, b_.select(is_idle, 0, place))));
}

Value DrawPart::load_indices(Value lanes, Value offset) const {
  const Value address = b_.vector({.type = ir::Type::Vector3}, 0, offset, 0);
  return emit_access(b_, {ir::Op::LoadGlobal, lanes, indices_, address}, ir::Direction::Load, {});
}

Value DrawPart::in_index_buffer(Value position) const {
  return shader_.vertex.indirect ? b_.add(position, entry(pass_memory::kFirstIndex)) : position;
}

Value DrawPart::restarts_at(Value lanes, Value position) {
  return format_->restarts_at(lanes, in_index_buffer(position),
                              std::bind_front(&DrawPart::load_indices, this));
}

Value DrawPart::vertex_at(Value position, bool reads_indices) {
  if (reads_indices) {
    const Value index =
        format_->read(ir::kTrue, in_index_buffer(position), std::bind_front(&DrawPart::load_indices, this));
    position = b_.select(format_->is_indexed(), index, position);
  }
  return b_.add(position, word(LaunchWord::BaseVertex));
}

}  // namespace shaderd
