#include "recompiler/resources/table_finder.h"

#include <algorithm>

#include "recompiler/ir/fold.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// These also bound the depth of recursion.
constexpr uint32_t kSteps = 4000;
constexpr uint32_t kMaxPicks = 512;
constexpr size_t kMaxFrames = 32;
constexpr uint32_t kKeySteps = 128;

}  // namespace

bool TableFinder::find(std::span<const Value> words, bool must) {
  const Tuple values(words.begin(), words.end());
  frames_.assign(1, {values, values, kNone});
  picks_.clear();
  sources_.clear();
  steps_left_ = kSteps;
  capped_ = false;
  must_ = must;
  return pick(0, values) && !sources_.empty();
}

// A frontier holds each dynamic value once, with the latest last.
void TableFinder::add_dynamic(Tuple& frontier, Value value) const {
  if (!evaluability_.is_dynamic(value)) return;
  const auto place = std::partition_point(frontier.begin(), frontier.end(), [&](Value other) {
    return evaluability_.position(other) < evaluability_.position(value);
  });
  if (place == frontier.end() || *place != value) frontier.insert(place, value);
}

TableFinder::Tuple TableFinder::dynamic_among(std::span<const Value> values) const {
  Tuple frontier;
  for (const Value value : values) add_dynamic(frontier, value);
  return frontier;
}

bool TableFinder::is_fork(Value value) const {
  const ir::Inst& inst = function_[value];
  if (inst.op != Op::Select) return inst.op == Op::Phi;
  // A carry is arithmetic, not a choice.
  const bool is_carry =
      function_.is_constant(inst.args[1]) && function_[inst.args[1]].imm == 1 && inst.args[2] == ir::kZero;
  return evaluability_.is_dynamic(inst.args[0]) && !is_carry;
}

// A path on which the registers hold a saved EXEC cannot be one that uses them as a descriptor.
bool TableFinder::is_leftover(const Tuple& values) const {
  return std::any_of(values.begin(), values.end(), [&](Value value) {
    for (int depth = 0; depth < 8; ++depth) {
      const ir::Inst& inst = function_[value];
      if (inst.op != Op::And && inst.op != Op::Or && inst.op != Op::Xor && inst.op != Op::Not) break;
      value = inst.args[0];
    }
    return function_[value].op == Op::Ballot;
  });
}

std::optional<uint32_t> TableFinder::pick(uint32_t frame, const Tuple& values) {
  const auto known = std::find_if(picks_.begin(), picks_.end(), [&](const Pick& pick) {
    return pick.frame == frame && pick.values == values;
  });
  const auto at = static_cast<uint32_t>(known - picks_.begin());
  if (known != picks_.end()) return at;
  if (at == kMaxPicks) return std::nullopt;
  picks_.push_back({frame, values});
  return fill(at) ? std::optional(at) : std::nullopt;
}

bool TableFinder::fill(uint32_t at) {
  const Tuple values = picks_[at].values;
  Tuple frontier = dynamic_among(values);
  if (frontier.empty()) return fill_source(at, {.range = {kZeroTerm, 1, 1}});
  if (at != 0 && is_leftover(values)) return true;
  if (const auto key = find_key(values, false)) return fill_source(at, *key);

  const size_t picks = picks_.size();
  const size_t sources = sources_.size();
  if (is_fork(frontier.back())) {
    if (fill_fork(at, frontier.back())) return true;
  } else if (frames_.size() < kMaxFrames) {
    while (!frontier.empty() && !is_fork(frontier.back()) && spend()) {
      const auto inputs = evaluability_.inputs_of(frontier.back());
      if (inputs.count == 0 || function_[frontier.back()].is(ir::kAcrossLanes)) break;
      frontier.pop_back();
      for (const Value input : inputs.all()) add_dynamic(frontier, input);
    }
    if (!frontier.empty() && is_fork(frontier.back())) {
      frames_.push_back({values, frontier, picks_[at].frame});
      if (const auto inner = pick(static_cast<uint32_t>(frames_.size() - 1), frontier)) {
        picks_[at].kind = Pick::Kind::Select;
        picks_[at].arms = {*inner};
        return true;
      }
    }
  }
  picks_.resize(picks);
  sources_.resize(sources);
  const auto key = must_ ? find_key(values, true) : std::nullopt;
  return key && fill_source(at, *key);
}

// Follows each arm, for all the values that fork at the same place.
bool TableFinder::fill_fork(uint32_t at, Value fork) {
  const ir::Inst& inst = function_[fork];
  const bool is_phi = inst.op == Op::Phi;
  const auto arms_of = [&](Value value) -> std::span<const Value> {
    const ir::Inst& other = function_[value];
    if (other.op != inst.op || (is_phi ? other.block != inst.block : other.args[0] != inst.args[0]))
      return {};
    return is_phi ? std::as_const(function_).incoming(value) : std::span(other.args).subspan(1, 2);
  };
  std::vector<uint32_t> arms(arms_of(fork).size(), kNone);
  for (size_t arm = 0; arm < arms.size(); ++arm) {
    if (!arms_of(fork)[arm]) continue;
    Tuple values = picks_[at].values;
    for (Value& value : values) value = arms_of(value).empty() ? value : arms_of(value)[arm];
    const auto next = spend() ? pick(picks_[at].frame, values) : std::nullopt;
    if (!next) return false;
    arms[arm] = *next;
  }
  picks_[at].kind = is_phi ? Pick::Kind::Phi : Pick::Kind::Select;
  picks_[at].fork = fork;
  picks_[at].arms = std::move(arms);
  return true;
}

// What `value` would be, if the values in `known` were the numbers beside them.
std::optional<uint32_t> TableFinder::try_out(Value value, const Bindings& known, int depth) const {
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
std::optional<TableFinder::Key> TableFinder::find_advancing_pointer(Value low, Value high) {
  const ir::Inst& phi = function_[low];
  if (phi.op != Op::Phi || function_[high].op != Op::Phi || function_[high].block != phi.block)
    return std::nullopt;
  const auto lows = function_.incoming(low);
  const auto highs = function_.incoming(high);
  if (lows.size() != 2 || !lows[0] || !lows[1] || evaluability_.is_dynamic(lows[0]) ||
      evaluability_.is_dynamic(highs[0]))
    return std::nullopt;
  const KeyRange range = ranges_.range_of(low, {});
  const auto next_high = [&](uint32_t from) { return try_out(highs[1], {{low, from}, {high, 5}}, 6); };
  if (range.stride < 4 || range.stride > TableSource::kMaxKeys || next_high(~range.stride) != 5U ||
      next_high(0 - range.stride) != 6U)
    return std::nullopt;
  return Key{.value = low, .range = range, .high = high};
}

// The nearest value that decides all of `values`, and is bounded or scaled like an index.
std::optional<TableFinder::Key> TableFinder::find_key(const Tuple& values, bool any) {
  Tuple frontier = dynamic_among(values);
  Key key;
  bool scaled = false;
  for (uint32_t step = 0; step < kKeySteps && !frontier.empty() && spend(); ++step) {
    const Value latest = frontier.back();
    const ir::Inst& inst = function_[latest];
    if (frontier.size() == 1) {
      key.value = latest;
      key.range = ranges_.range_of(latest, key.lanes);
      const bool bounded = key.range.count <= TableSource::kMaxKeys || key.range.limit != kZeroTerm;
      if (bounded || key.range.stride >= 4 || scaled || any) return key;
    }
    for (size_t low = 0; frontier.size() == 2 && !key.lanes && low < 2; ++low) {
      if (const auto pointer = find_advancing_pointer(frontier[low], frontier[1 - low])) return pointer;
    }
    if (inst.op == Op::ReadFirstLane) {
      if (key.lanes && key.lanes != inst.args[1]) break;
      if (!key.lanes) key = {.lanes = inst.args[1], .place = latest};
    }
    const auto inputs = evaluability_.inputs_of(latest);
    if (inputs.count == 0 || inst.op == Op::ReadLane) break;
    frontier.pop_back();
    scaled = inst.op == Op::Mul || inst.op == Op::ShiftLeft;
    for (const Value input : inputs.all()) add_dynamic(frontier, ranges_.in_lanes(input, key.lanes));
  }
  return std::nullopt;
}

std::optional<Term> TableFinder::translate(Value value, Bindings& bindings, Value lanes) {
  const auto bound =
      std::find_if(bindings.begin(), bindings.end(), [&](const auto& pair) { return pair.first == value; });
  if (bound != bindings.end()) return bound->second;
  if (const Value inner = ranges_.in_lanes(value, lanes); inner != value && spend())
    return translate(inner, bindings, lanes);
  if (!evaluability_.is_dynamic(value)) return evaluability_.term_of(value);

  const auto inputs = evaluability_.inputs_of(value);
  if (inputs.count == 0 || !spend()) return std::nullopt;
  std::array<Term, 4> terms{};
  for (uint32_t i = 0; i < inputs.count; ++i) {
    const auto term = translate(inputs.values[i], bindings, lanes);
    if (!term) return std::nullopt;
    terms[i] = *term;
  }
  return bindings.emplace_back(value, evaluability_.combine(value, terms)).second;
}

bool TableFinder::fill_source(uint32_t at, const Key& key) {
  Bindings bindings{{key.value, terms_.input(PlanOp::Key)}};
  if (key.high) {
    const Term carry = terms_.apply(PlanOp::ULess, bindings[0].second, key.range.first);
    bindings.emplace_back(
        key.high, terms_.apply(PlanOp::Add, evaluability_.term_of(function_.incoming(key.high)[0]), carry));
  }
  const Tuple* values = &picks_[at].values;
  Value lanes = key.lanes;
  for (uint32_t frame = picks_[at].frame; frame != kNone; frame = frames_[frame].outer) {
    Bindings outer;
    for (size_t i = 0; i < values->size(); ++i) {
      const auto term = translate((*values)[i], bindings, lanes);
      if (!term) return false;
      outer.emplace_back(frames_[frame].inputs[i], *term);
    }
    bindings = std::move(outer);
    values = &frames_[frame].results;
    lanes = {};
  }

  TableSource source{
      .first = key.range.first,
      .stride = std::max(key.range.stride, 1U),
      .keys = static_cast<uint32_t>(std::min<uint64_t>(key.range.count, TableSource::kMaxKeys)),
      .limit = key.range.limit};
  for (size_t i = 0; i < bindings.size(); ++i) source.words[i] = bindings[i].second;
  capped_ |= key.range.count > source.keys;
  const auto known = std::find(sources_.begin(), sources_.end(), source);
  picks_[at].kind = Pick::Kind::Source;
  picks_[at].source = static_cast<uint32_t>(known - sources_.begin());
  picks_[at].key = key;
  if (known == sources_.end()) sources_.push_back(source);
  return sources_.size() <= PlanResource::kMaxSources;
}

Value TableFinder::build_record(uint32_t head, std::vector<Value>& used) { return build(0, head, used); }

Value TableFinder::build(uint32_t at, uint32_t head, std::vector<Value>& used) {
  Pick& pick = picks_[at];
  if (pick.record) return pick.record;
  switch (pick.kind) {
  case Pick::Kind::Nothing:
  case Pick::Kind::Source:
    for (const Value value : {pick.key.value, pick.key.lanes}) {
      if (value) used.push_back(value);
    }
    return pick.record = build_lookup(pick, head + pick.source * table_head::kWords);
  case Pick::Kind::Phi:
    pick.record = function_.add_phi(function_[pick.fork].block, Type::Word);
    for (size_t arm = 0; arm < pick.arms.size(); ++arm) {
      const Value record = pick.arms[arm] == kNone ? Value{} : build(pick.arms[arm], head, used);
      function_.incoming(pick.record)[arm] = record;
    }
    return pick.record;
  case Pick::Kind::Select: break;
  }
  if (pick.arms.size() == 1) return build(pick.arms[0], head, used);
  pick.record = function_.insert_after(pick.fork, Op::Select, Type::Word);
  used.push_back(function_[pick.fork].args[0]);
  const std::array arms{function_[pick.fork].args[0], build(pick.arms[0], head, used),
                        build(pick.arms[1], head, used), Value{}};
  function_[pick.record].args = arms;
  return pick.record;
}

// data[map + min((key - first) / stride, keys)]
Value TableFinder::build_lookup(const Pick& pick, uint32_t head) {
  const Key& key = pick.key;
  Value last = key.place ? key.place : key.value ? key.value : ir::kZero;
  const auto add = [&](Op op, Value x, Value y = {}, Value z = {}) {
    return last = function_.insert_after(last, op, Type::Word, {x, y, z});
  };
  const auto constant = [&](uint32_t bits) { return function_.add_constant(Type::Word, bits); };
  const auto head_word = [&](uint32_t word) { return add(Op::DataWord, constant(head + word)); };

  Value index = ir::kZero;
  if (key.value) {
    index = function_[key.value].type == Type::Bool ? add(Op::Select, key.value, constant(1), ir::kZero)
                                                    : key.value;
    if (key.lanes) index = add(Op::ReadFirstLane, index, key.lanes);
    const auto first = terms_.constant_of(key.range.first);
    index = add(Op::Sub, index, first ? constant(*first) : head_word(table_head::kFirstKey));
    index = add(Op::UDiv, index, constant(sources_[pick.source].stride));
  }
  if (pick.kind == Pick::Kind::Nothing) index = ir::kAllOnes;
  index = add(Op::UMin, index, head_word(table_head::kKeys));
  return add(Op::DataWord, add(Op::Add, index, head_word(table_head::kMap)));
}

}  // namespace shaderd
