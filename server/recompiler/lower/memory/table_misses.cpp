// What a module does with a key that its table does not list. See common/table_misses.h.

#include "common/table_misses.h"

#include "recompiler/lower/memory/lower.h"

namespace shaderd {
namespace {

using ir::Value;

Value mix(ir::Builder& b, Value hash, Value word) {
  const Value product = b.mul(b.bit_xor(hash, word), table_miss::kMultiplier);
  return b.bit_xor(product, b.shr(product, 16));
}

Vector<Value> key_of(ir::Builder& b, const ir::Inst& handle) {
  Vector<Value> key;
  for (const Value vector : {handle.args[1], handle.args[2]}) {
    for (uint32_t i = 0; vector && i < ir::components_of(b[vector].type); ++i)
      key.push_back(b.extract({i}, vector));
  }
  return key;
}

}  // namespace

Value ResourceLowering::look_up(ir::Inst handle) {
  if (!any_table_misses_ || shares_[handle.imm].misses != Misses::Indexed) return b_.emit(handle);
  const Value index = data_word(b_.constant(resources_.entries[handle.imm].index_word));
  const auto in_index = [&](Value at, uint32_t word) { return data_word(b_.add(b_.add(index, at), word)); };
  const auto cell = [&](Value hash, uint32_t word) {
    return in_index(b_.shl(b_.bit_and(hash, in_index(ir::kZero, table_miss::kMask)), 1),
                    table_miss::kCells + word);
  };
  Vector<Value> words = key_of(b_, handle);
  words.insert(words.begin(), record_word(handle, table_record::kMissed));
  Value hash = in_index(ir::kZero, table_miss::kSeed);
  for (const Value word : words) hash = mix(b_, hash, word);
  const Value entry = cell(mix(b_, hash, cell(hash, 0)), 1);
  Value found = b_.not_equal(words[0], 0);
  for (uint32_t i = 0; i < words.size(); ++i)
    found = b_.logical_and(found, b_.equal(in_index(entry, i), words[i]));
  handle.args[0] = b_.select(found, b_.add(index, in_index(entry, words.size())), handle.args[0]);
  return b_.emit(handle);
}

void ResourceLowering::report_misses(const ir::Inst& access) {
  // The load that an IsInert goes with has reported its key.
  if (!any_table_misses_ || access.op == ir::Op::IsInert) return;
  const Value lanes = access.is(ir::kPredicated) ? access.args[0] : ir::kTrue;
  for (const Value operand : access.args) {
    const ir::Inst handle = b_[operand];
    if (handle.op != ir::Op::Resource || shares_[handle.imm].misses == Misses::Impossible) continue;
    reports_.extend(b_.function().size());
    const Report last = reports_[operand];
    if (last.lanes == lanes && b_.function().graph().dominates(last.block, b_.block())) continue;
    reports_[operand] = {lanes, b_.block()};

    use_fault_buffer(lowering_);
    const Value source = record_word(handle, table_record::kMissed);
    const uint32_t tag = (table_miss::kFlag | resources_.entries[handle.imm].first_miss_tag) - 1;
    const Value missed = b_.logical_and(lanes, b_.not_equal(source, 0));
    b_.report_fault(missed, b_.add(source, tag), handle.args[1], handle.args[2]);
  }
}

}  // namespace shaderd
