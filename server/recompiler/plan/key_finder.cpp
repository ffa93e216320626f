#include "recompiler/plan/key_finder.h"

#include <algorithm>

#include "recompiler/ir/evaluate.h"
#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

constexpr uint32_t kMaxKeys = 4;

// Whether it multiplies an input, as a structured load does its index.
bool scales(const ir::Function& function, const ir::Inst& inst) {
  const ir::Inst& load = inst.op == Op::Extract ? function[inst.args[0]] : inst;
  if (load.op == Op::LoadGlobal) return ir::Access::from(load.imm).indexed;
  return inst.op == Op::Mul || inst.op == Op::ShiftLeft;
}

// Whether `lanes` are only such as have what `read` found, as in a waterfall loop.
bool have_its_value(const ir::Function& function, Value lanes, Value read, int depth = budget::kMaskDepth) {
  const ir::Inst& inst = function[lanes];
  if (inst.op == Op::Equal)
    return std::ranges::is_permutation(std::span(inst.args).first(2),
                                       std::array{read, function[read].args[0]});
  return inst.op == Op::LogicalAnd && depth > 0 &&
         (have_its_value(function, inst.args[0], read, depth - 1) ||
          have_its_value(function, inst.args[1], read, depth - 1));
}

}  // namespace

void KeyFinder::add_dynamic(Frontier& frontier, Value value) const {
  if (!evaluability_.is_dynamic(value)) return;
  const auto place = std::partition_point(frontier.begin(), frontier.end(), [&](Value other) {
    return evaluability_.position(other) < evaluability_.position(value);
  });
  if (place == frontier.end() || *place != value) frontier.insert(place, value);
}

KeyFinder::Frontier KeyFinder::dynamic_among(std::span<const Value> values) const {
  Frontier frontier;
  for (const Value value : values) add_dynamic(frontier, value);
  return frontier;
}

std::optional<Key> KeyFinder::find_index(std::span<const Value> values, Loads loads) {
  return find(values, {loads});
}

std::optional<Key> KeyFinder::find_any(std::span<const Value> values, Loads loads) {
  return find(values, {.loads = loads, .any = true});
}

std::optional<Key> KeyFinder::find(std::span<const Value> values, const Search& search) {
  Frontier frontier;
  const auto add = [&](Value value) {
    if (search.only == 0 || (origins_of(value) & search.only) != 0) add_dynamic(frontier, value);
  };
  std::for_each(values.begin(), values.end(), add);
  Key key;
  bool scaled = false;
  bool loads_words = false;
  bool is_indirect = false;
  for (uint32_t step = 0; step < budget::kKeyTraceSteps; ++step) {
    if (frontier.empty()) return Key{.range = {kZeroTerm, 1, 1}, .lanes = key.lanes};
    const Value latest = frontier.back();
    const ir::Inst& inst = function_[latest];
    if (frontier.size() == 1 && (search.only == 0 || origins_of(latest) == search.only)) {
      key.value = latest;
      key.range = ranges_.range_of(latest, key.lanes);
      key.is_byte_offset = loads_words && !is_indirect;
      const bool bounded = key.range.count <= TableSource::kMaxKeys || key.range.limit != kZeroTerm;
      // A module is told where only one key of each table starts.
      const bool has_start = search.only == 0 || terms_.constant_of(key.range.first);
      if (has_start && (bounded || key.range.stride >= 4 || scaled || search.any)) return key;
    }
    for (size_t low = 0; frontier.size() == 2 && !key.lanes && search.only == 0 && low < 2; ++low) {
      if (auto pointer = find_advancing_pointer(frontier[low], frontier[1 - low])) return pointer;
    }
    if (inst.op == Op::ReadFirstLane) {
      if (key.lanes && key.lanes != inst.args[1] && !have_its_value(function_, key.lanes, latest)) break;
      if (!key.lanes) key.lanes = inst.args[1];
      key.reads.push_back(latest);
    }
    const auto inputs = evaluability_.inputs_of(latest, search.loads);
    if (inputs.count == 0 || inst.op == Op::ReadLane) break;
    frontier.pop_back();
    scaled = scales(function_, inst);
    const bool is_word = std::ranges::count(values, latest) != 0;
    loads_words |= inst.is(ir::kMemory) && is_word;
    is_indirect |= scaled || (inst.is(ir::kMemory) && !is_word);
    for (const Value input : inputs.all()) add(ranges_.in_lanes(input, key.lanes));
  }
  return std::nullopt;
}

KeyFinder::Origins KeyFinder::origins_of(Value value) const {
  const auto known =
      std::find_if(traced_.begin(), traced_.end(), [&](const auto& pair) { return pair.first == value; });
  return known != traced_.end() ? known->second : 0;
}

// An origin is a value that no plan can compute, or one that is scaled to make an address.
KeyFinder::Origins KeyFinder::trace(Value value, Value lanes, Loads loads, bool in_address, bool is_origin) {
  value = ranges_.in_lanes(value, lanes);
  if (!evaluability_.is_dynamic(value) || traces_left_ == 0) return 0;
  if (const Origins known = origins_of(value)) return known;
  --traces_left_;
  const ir::Inst& inst = function_[value];
  const auto inputs = evaluability_.inputs_of(value, loads);
  Origins origins = 0;
  if (is_origin || inputs.count == 0 || inst.op == Op::ReadLane) {
    origins = 1U << std::min(origin_count_++, kMaxKeys);
  } else {
    in_address |= inst.is(ir::kMemory) || inst.op == Op::Extract;
    for (const Value input : inputs.all()) {
      origins |= trace(input, inst.op == Op::ReadFirstLane ? inst.args[1] : lanes, loads, in_address,
                       in_address && scales(function_, inst));
    }
  }
  traced_.emplace_back(value, origins);
  return origins;
}

Vector<Key> KeyFinder::find_indices(std::span<const Value> values, Loads loads) {
  traced_.clear();
  origin_count_ = 0;
  traces_left_ = budget::kKeyTraceSteps;
  for (const Value value : values) trace(value, {}, loads, false);
  if (traces_left_ == 0 || origin_count_ > kMaxKeys) return {};

  Vector<Key> keys;
  Value lanes;
  for (uint32_t origin = 0; origin < origin_count_; ++origin) {
    auto key = find(values, {.loads = loads, .only = 1U << origin});
    if (!key || !key->value || (lanes && key->lanes && key->lanes != lanes)) return {};
    if (key->lanes) lanes = key->lanes;
    keys.push_back(std::move(*key));
  }
  // Of two with no bound, the later is the likelier to walk through memory.
  const auto order = [&](const Key& key) {
    return std::pair(std::min<uint64_t>(key.range.count, TableSource::kMaxKeys),
                     evaluability_.position(key.value));
  };
  std::sort(keys.begin(), keys.end(), [&](const Key& x, const Key& y) { return order(x) < order(y); });
  return keys;
}

// What `value` would be, if the values in `known` were the numbers beside them.
std::optional<uint32_t> KeyFinder::try_out(Value value, Numbers known, int depth) const {
  const ir::Inst& inst = function_[value];
  if (inst.op == Op::Constant) return inst.imm;
  for (const auto& [other, number] : known) {
    if (other == value) return number;
  }
  std::array<uint32_t, 4> operands{};
  for (size_t i = 0; i < operands.size() && inst.args[i]; ++i) {
    const auto operand = depth == 0 ? std::nullopt : try_out(inst.args[i], known, depth - 1);
    if (!operand) return std::nullopt;
    operands[i] = *operand;
  }
  return ir::evaluate(inst.op, operands);
}

// Compilers turn an index into a pointer that grows with each trip. Its high word only takes the carry.
std::optional<Key> KeyFinder::find_advancing_pointer(Value low, Value high) {
  const ir::Inst& phi = function_[low];
  if (phi.op != Op::Phi || function_[high].op != Op::Phi || function_[high].block != phi.block)
    return std::nullopt;
  const auto lows = function_.incoming(low);
  const auto highs = function_.incoming(high);
  if (lows.size() != 2 || !lows[0] || !lows[1] || evaluability_.is_dynamic(lows[0]) ||
      evaluability_.is_dynamic(highs[0]))
    return std::nullopt;
  const KeyRange range = ranges_.range_of(low, {});
  const auto next_high = [&](uint32_t from) {
    return try_out(highs[1], std::array{std::pair(low, from), std::pair(high, 5U)}, 6);
  };
  if (range.stride < 4 || range.stride > TableSource::kMaxKeys || next_high(~range.stride) != 5U ||
      next_high(0 - range.stride) != 6U)
    return std::nullopt;
  return Key{.value = low, .range = range, .high = high};
}

}  // namespace shaderd
