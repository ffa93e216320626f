// The first pass of a program lists its draws or its patches, shares out pass memory, and writes the commands
// that follow it.

#include "recompiler/lift/stages/draw_part.h"
#include "recompiler/lift/stages/tessellator.h"
#include "recompiler/stages/groups/sweeping_pass.h"

namespace shaderd {
namespace {

using ir::Value;
namespace memory = pass_memory;

using Entry = std::array<Value, memory::kEntryDwords>;

Value four_words(ir::Builder& b, ir::Arg x, ir::Arg y, ir::Arg z, ir::Arg w) {
  return b.vector({.type = ir::Type::Vector4}, x, y, z, w);
}

// The command for so many workgroups, and then their number.
Value rows_of(ir::Builder& b, Value groups) {
  constexpr uint32_t kRow = MeshLaunch::kGroupsInRow;
  return four_words(b, b.umin(groups, kRow), b.udiv(b.add(groups, kRow - 1), kRow), 1, groups);
}

Value counted_product(ir::Builder& b, Value x, ir::Arg y) {
  constexpr uint32_t kTooMany = memory::kMostGroups + 1;
  return b.select(b.equal(b.umul_high(x, y), 0), b.umin(b.mul(x, y), kTooMany), kTooMany);
}

class ListingPass final : public SweepingPass {
 public:
  using SweepingPass::SweepingPass;

  std::unique_ptr<Backend> companion(VariantContext& context) override {
    return (shape_.restarts ? make_restart_pass : make_record_drawer)(inputs_, context);
  }

 private:
  static constexpr Total kGroupTotal = kFirstTotal;
  static constexpr Total kPartTotal = kSecondTotal;

  Value begin(Lowering& lowering) override {
    ir::Builder& b = lowering.b;
    room_ = b.binding_length({memory::access_by(ir::Unit::Dword).imm()}, 0);
    first_entry_ =
        lists_patches_ ? memory::read(b, memory::kDraws, memory::kEnd) : b.constant(memory::kHeaderDwords);
    entries_ = lists_patches_ ? counted_product(b, memory::read(b, memory::kDraws, memory::kGroups),
                                                memory::read(b, memory::kDraws, memory::kPatchesInRecord))
                              : b.umin(count_draws(lowering), memory::kMostGroups + 1);
    checkpoints_ = b.add(first_entry_, b.mul(entries_, uint32_t{memory::kEntryDwords}));
    return entries_;
  }

  // An indirect variant that is given no arguments takes the draw's range.
  Value count_draws(Lowering& lowering) const {
    ir::Builder& b = lowering.b;
    if (!shader_.vertex.indirect) return b.constant(1);
    const Value most = inputs_.word(b, LaunchWord::MostDraws);
    const Value counted = b.umin(most, inputs_.load(lowering, ir::kDrawCount, ir::kTrue, 0));
    return b.select(inputs_.is_given(b, ir::kArguments),
                    b.select(inputs_.is_given(b, ir::kDrawCount), counted, most), 1);
  }

  Entry describe_draw(Lowering& lowering, Value number, Value is_listed) const {
    ir::Builder& b = lowering.b;
    Entry entry;
    entry.fill(ir::kZero);
    entry[memory::kCount] = inputs_.word(b, LaunchWord::Count);
    entry[memory::kInstances] = inputs_.word(b, LaunchWord::InstanceCount);
    if (!shader_.vertex.indirect) return entry;

    const Value first = b.mul(number, inputs_.word(b, LaunchWord::ArgumentStride));
    std::array<Value, 5> given;
    for (uint32_t n = 0; n < given.size(); ++n)
      given[n] = inputs_.load(lowering, ir::kArguments, is_listed, b.add(first, 4 * n));
    const Value has_arguments = inputs_.is_given(b, ir::kArguments);
    const Value is_indexed = b.not_equal(inputs_.word(b, LaunchWord::IndexBytes), 0);
    entry[memory::kCount] = b.select(has_arguments, given[0], entry[memory::kCount]);
    entry[memory::kInstances] = b.select(has_arguments, given[1], entry[memory::kInstances]);
    entry[memory::kFirstIndex] = b.select(is_indexed, given[2], 0);
    entry[memory::kBaseVertex] = b.select(is_indexed, given[3], given[2]);
    entry[memory::kBaseInstance] = b.select(is_indexed, given[4], given[3]);
    return entry;
  }

  Entry describe_patch(ir::Builder& b, Value number, Value is_listed) const {
    const auto of_hull = [&](memory::ListWord word) { return memory::read(b, memory::kDraws, word); };
    const Value in_record = b.umax(of_hull(memory::kPatchesInRecord), 1);
    const Value place = b.umod(number, in_record);
    const Value record = b.select(
        is_listed,
        memory::record_of(b, memory::kDraws, b.udiv(number, in_record), of_hull(memory::kRecordDwords)), 0);
    const Value is_patch = b.logical_and(is_listed, b.uless(place, memory::read(b, record)));
    const Value factors = b.add(b.mul(place, shader_.tessellator.factors()), uint32_t{memory::kFirstFactor});

    Entry entry;
    entry[memory::kFactors] = b.select(is_patch, b.add(record, factors), 0);
    const TessellatedPatch patch(b, shader_.tessellator, entry[memory::kFactors]);
    entry[memory::kCount] = b.select(is_patch, b.mul(patch.primitives(), shape_.pattern.corners), 0);
    entry[memory::kInstances] = b.constant(1);
    entry[memory::kRing] = b.add(record, of_hull(memory::kRingInRecord));
    entry[memory::kPlace] = place;
    entry[memory::kPatchId] = b.add(memory::read(b, b.add(record, uint32_t{memory::kFirstPatchId})), place);
    return entry;
  }

  void visit(Lowering& lowering, Value item, Value is_listed) override {
    ir::Builder& b = lowering.b;
    Entry entry =
        lists_patches_ ? describe_patch(b, item, is_listed) : describe_draw(lowering, item, is_listed);
    const Value count = entry[memory::kCount];
    const Value is_drawn =
        b.logical_and(b.logical_and(is_listed, b.uless_equal(shape_.pattern.window, count)),
                      b.not_equal(entry[memory::kInstances], 0));
    const Value all_parts = b.add(b.udiv(b.sub(count, shape_.pattern.window), shape_.advance()), 1);
    const Value parts = b.select(is_drawn, b.umin(all_parts, memory::kMostGroups + 1), 0);
    const Value groups = counted_product(b, b.mul(parts, shape_.repeats), entry[memory::kInstances]);
    entry[memory::kFirstGroup] = accumulate(b, kGroupTotal, Combine::Count, groups);
    entry[memory::kFirstCheckpoint] =
        shape_.restarts ? accumulate(b, kPartTotal, Combine::Count, parts) : ir::kZero;
    if (!lists_patches_) entry[memory::kParts] = parts;

    const Value has_room = b.logical_and(is_listed, b.uless_equal(checkpoints_, room_));
    const Value place = b.add(first_entry_, b.mul(item, uint32_t{memory::kEntryDwords}));
    for (uint32_t n = 0; n < entry.size(); n += 4)
      memory::write_vector(b, has_room, b.add(place, n),
                           four_words(b, entry[n], entry[n + 1], entry[n + 2], entry[n + 3]));
  }

  void end(Lowering& lowering) override {
    ir::Builder& b = lowering.b;
    const uint32_t record_dwords = inputs_.record_dwords;
    const Value wanted = b.load_local({kGroupTotal});
    const Value records =
        b.add(checkpoints_, b.mul(b.load_local({kPartTotal}), uint32_t{memory::kCheckpointDwords}));
    const Value has_tables = b.uless_equal(records, room_);
    Value groups = b.select(has_tables, b.umin(wanted, memory::kMostGroups), 0);
    if (record_dwords != 0) groups = b.umin(groups, b.udiv(excess(b, room_, records), group_dwords_));
    const Value past_records =
        b.select(has_tables, b.add(records, b.mul(groups, record_dwords)), first_entry_);

    const Value leader = b.equal(b.local_index(), 0);
    const uint32_t list = list_for(shader_);
    const auto write = [&](uint32_t place, Value words) { memory::write_vector(b, leader, place, words); };
    write(list + memory::kGroupDispatch, rows_of(b, groups));
    write(list + memory::kEntryDispatch, rows_of(b, b.select(has_tables, entries_, 0)));
    write(list + memory::kEntries, four_words(b, first_entry_, checkpoints_, records, past_records));
    if (shader_.stage == Stage::Hull) {
      write(list + memory::kRecordDwords,
            four_words(b, record_dwords, shape_.primitives, HullRecord(shader_).ring, 0));
    } else if (record_dwords == 0) {
      write(memory::kDrawCommand, rows_of(b, groups));
    } else {
      write(memory::kDrawCommand, four_words(b, b.mul(groups, inputs_.indices), 1, past_records, 0));
      memory::write(b, leader, memory::kFirstDrawnInstance, 0);
    }
    const Value is_cut = b.logical_or(b.uless(groups, wanted), b.uless(memory::kMostGroups, entries_));
    report(b, leader, records, wanted, is_cut);
  }

  // A hull program's pass has reported before a domain program's.
  void report(ir::Builder& b, Value leader, Value records, Value groups, Value is_cut) const {
    constexpr uint32_t kKibShift = 8;
    const auto in_kib = [&](Value dwords) { return b.add(b.shr(dwords, kKibShift), 1); };
    const Value high_kib = b.shl(b.umul_high(groups, group_dwords_), 32 - kKibShift);
    Value needed = b.add(in_kib(records), b.add(in_kib(b.mul(groups, group_dwords_)), high_kib));
    Value overran = b.select(is_cut, 1, 0);
    if (lists_patches_) {
      const auto earlier = [&](uint32_t place) {
        return b.read_word({memory::access_by(ir::Unit::Dword).imm()}, leader, 0, place);
      };
      needed = b.umax(needed, earlier(memory::kNeededKib));
      overran = b.bit_or(overran, earlier(memory::kOverran));
    }
    memory::write(b, leader, memory::kNeededKib, b.vector({.type = ir::Type::Vector2}, needed, overran));
  }

  const ShaderInfo& shader_ = inputs_.shader.info;
  const GroupShape& shape_ = inputs_.shape;
  const bool lists_patches_ = shader_.stage == Stage::Domain;
  const uint32_t group_dwords_ = inputs_.record_dwords + inputs_.indices;
  // In dwords of pass memory, but for the count of entries.
  Value room_;
  Value first_entry_;
  Value entries_;
  Value checkpoints_;
};

}  // namespace

std::unique_ptr<Backend> make_listing_pass(const PassInputs& inputs, VariantContext& context) {
  const ShaderInfo& shader = inputs.shader.info;
  const bool is_one_draw = shader.stage != Stage::Domain && !shader.vertex.indirect;
  return std::make_unique<ListingPass>(inputs, context, is_one_draw ? 1 : UINT32_MAX, 0);
}

}  // namespace shaderd
