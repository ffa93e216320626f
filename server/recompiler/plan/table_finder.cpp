#include "recompiler/plan/table_finder.h"

#include <algorithm>

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using Loads = Evaluability::Loads;

// Over the sources that several keys make.
constexpr uint32_t kMaxCombinations = 4 * TableSource::kMaxKeys;

}  // namespace

bool TableFinder::find(std::span<const Value> words, bool must) {
  const Tuple values(words.begin(), words.end());
  frames_.assign(1, {values, values, kNone});
  picks_.clear();
  sources_.clear();
  steps_left_ = budget::kTableSteps;
  capped_ = false;
  must_ = must;
  return pick(0, values) && !sources_.empty();
}

bool TableFinder::is_fork(Value value) const {
  const ir::Inst& inst = function_[value];
  if (inst.op != Op::Select) return inst.op == Op::Phi;
  // A carry is arithmetic, not a choice.
  const bool is_carry = function_.constant_of(inst.args[1]) == 1U && inst.args[2] == ir::kZero;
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
  if (at == budget::kTablePicks) return std::nullopt;
  picks_.push_back({frame, values});
  return fill(at) ? std::optional(at) : std::nullopt;
}

bool TableFinder::fill(uint32_t at) {
  const Tuple values = picks_[at].values;
  if (at != 0 && is_leftover(values)) return true;
  const size_t picks = picks_.size();
  const size_t sources = sources_.size();
  const auto or_undo = [&](bool filled) {
    if (filled) return true;
    picks_.resize(picks);
    sources_.resize(sources);
    return false;
  };
  const auto by_key = [&](std::optional<Key> key) { return key && or_undo(fill_sources(at, {*key})); };
  const auto by_keys = [&](Loads loads) {
    return must_ && spend() && or_undo(fill_sources(at, keys_.find_indices(values, loads)));
  };
  if (by_key(keys_.find_index(values, Loads::Scalar)) || by_keys(Loads::Scalar) || or_undo(fill_by_paths(at)))
    return true;
  return must_ &&
         (by_key(keys_.find_any(values, Loads::Scalar)) || by_key(keys_.find_index(values, Loads::All)) ||
          by_keys(Loads::All) || by_key(keys_.find_any(values, Loads::All)));
}

bool TableFinder::fill_by_paths(uint32_t at) {
  const Tuple values = picks_[at].values;
  Tuple frontier = keys_.dynamic_among(values);
  if (frontier.empty()) return false;
  if (is_fork(frontier.back())) return fill_fork(at, frontier.back());
  if (frames_.size() >= budget::kTableFrames) return false;
  while (!frontier.empty() && !is_fork(frontier.back()) && spend()) {
    const auto inputs = evaluability_.inputs_of(frontier.back());
    if (inputs.count == 0 || function_[frontier.back()].is(ir::kAcrossLanes)) break;
    frontier.pop_back();
    for (const Value input : inputs.all()) keys_.add_dynamic(frontier, input);
  }
  if (frontier.empty() || !is_fork(frontier.back())) return false;
  frames_.push_back({values, frontier, picks_[at].frame});
  const auto inner = pick(static_cast<uint32_t>(frames_.size() - 1), frontier);
  if (!inner) return false;
  picks_[at].kind = Pick::Kind::Select;
  picks_[at].arms = {*inner};
  return true;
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
  Vector<uint32_t> arms(arms_of(fork).size(), kNone);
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

std::optional<Term> TableFinder::translate(Value value, Bindings& bindings, Value lanes) {
  const auto bound =
      std::find_if(bindings.begin(), bindings.end(), [&](const auto& pair) { return pair.first == value; });
  if (bound != bindings.end()) return bound->second;
  if (const Value inner = ranges_.in_lanes(value, lanes); inner != value && spend())
    return translate(inner, bindings, lanes);
  if (!evaluability_.is_dynamic(value)) return evaluability_.term_of(value);

  const auto inputs = evaluability_.inputs_of(value, Loads::All);
  if (inputs.count == 0 || !spend()) return std::nullopt;
  std::array<Term, 4> terms{};
  for (uint32_t i = 0; i < inputs.count; ++i) {
    const auto term = translate(inputs.values[i], bindings, lanes);
    if (!term) return std::nullopt;
    terms[i] = *term;
  }
  return bindings.emplace_back(value, evaluability_.combine(value, terms)).second;
}

// `bindings` has the keys before the last.
std::optional<TableSource> TableFinder::source_for(const Pick& pick, Bindings bindings) {
  const Key& key = pick.keys.back();
  const Term term = bindings.emplace_back(key.value, terms_.input(PlanOp::Key)).second;
  if (key.high) {
    const Term carry = terms_.apply(PlanOp::ULess, term, key.range.first);
    bindings.emplace_back(
        key.high, terms_.apply(PlanOp::Add, evaluability_.term_of(function_.incoming(key.high)[0]), carry));
  }
  Value lanes;
  for (const Key& some : pick.keys) lanes = some.lanes ? some.lanes : lanes;
  const Tuple* values = &pick.values;
  for (uint32_t frame = pick.frame; frame != kNone; frame = frames_[frame].outer) {
    Bindings outer;
    for (size_t i = 0; i < values->size(); ++i) {
      const auto word = translate((*values)[i], bindings, lanes);
      if (!word) return std::nullopt;
      outer.emplace_back(frames_[frame].inputs[i], *word);
    }
    bindings = std::move(outer);
    values = &frames_[frame].results;
    lanes = {};
  }
  TableSource source{.first = key.range.first,
                     .stride = key.range.stride,
                     .keys = static_cast<uint32_t>(key.range.count),
                     .limit = key.range.limit};
  for (size_t i = 0; i < bindings.size(); ++i) source.words[i] = bindings[i].second;
  return source;
}

// Each combination of the keys before the last is a source of its own, so that each ends where its memory
// does.
bool TableFinder::fill_sources(uint32_t at, Vector<Key> keys) {
  if (keys.empty()) return false;
  bool capped = false;
  const auto cap = [&](KeyRange& range, uint64_t most) {
    capped |= range.count > most;
    range.stride = std::max(range.stride, 1U);
    return range.count = std::min(range.count, most);
  };
  // Other paths need room too.
  const uint64_t room = (PlanResource::kMaxSources - sources_.size()) / (at == 0 ? 1 : 2);
  uint64_t count = 1;
  for (size_t i = 0; i + 1 < keys.size(); ++i) {
    if (room / count < 2) return false;
    count *= cap(keys[i].range, room / count);
  }
  cap(keys.back().range, std::min<uint64_t>(kMaxCombinations / count, TableSource::kMaxKeys));

  Pick& pick = picks_[at];
  pick.keys = std::move(keys);
  pick.source = static_cast<uint32_t>(sources_.size());
  const uint32_t steps = steps_left_;
  for (uint64_t number = 0; number < count; ++number) {
    Bindings bindings;
    for (uint64_t rest = number; bindings.size() + 1 < pick.keys.size();) {
      const auto& [first, stride, values, limit] = pick.keys[bindings.size()].range;
      const Term offset = terms_.constant(static_cast<uint32_t>(rest % values * stride));
      bindings.emplace_back(pick.keys[bindings.size()].value, terms_.apply(PlanOp::Add, first, offset));
      rest /= values;
    }
    steps_left_ = steps;
    const auto source = source_for(pick, std::move(bindings));
    if (!source) return false;
    const auto known = count == 1 ? std::find(sources_.begin(), sources_.end(), *source) : sources_.end();
    if (known == sources_.end()) {
      sources_.push_back(*source);
    } else {
      pick.source = static_cast<uint32_t>(known - sources_.begin());
    }
  }
  pick.kind = Pick::Kind::Source;
  capped_ |= capped;
  return sources_.size() <= PlanResource::kMaxSources;
}

Value TableFinder::build_record(uint32_t head, Vector<Value>& used) { return build(0, head, used); }

Value TableFinder::build(uint32_t at, uint32_t head, Vector<Value>& used) {
  Pick& pick = picks_[at];
  if (pick.record) return pick.record;
  switch (pick.kind) {
  case Pick::Kind::Nothing:
  case Pick::Kind::Source:
    for (const Key& key : pick.keys) {
      if (key.value) used.push_back(key.value);
      used.insert(used.end(), key.reads.begin(), key.reads.end());
    }
    return pick.record = build_lookup(pick, head);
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
  Value last = ir::kZero;
  for (const Key& key : pick.keys) {
    const Value place = key.reads.empty() ? key.value : key.reads[0];
    if (evaluability_.position(place) > evaluability_.position(last)) last = place;
  }
  const auto add = [&](Op op, Value x, Value y = {}, Value z = {}) {
    return last = function_.insert_after(last, op, op == Op::ULess ? Type::Bool : Type::Word, {x, y, z});
  };
  const auto constant = [&](uint64_t bits) {
    return function_.add_constant(Type::Word, static_cast<uint32_t>(bits));
  };
  Value source = constant(head + pick.source * table_head::kWords);
  const auto head_word = [&](uint32_t word) {
    return add(Op::DataWord, add(Op::Add, source, constant(word)));
  };
  const auto index_of = [&](const Key& key) {
    if (!key.value) return ir::kZero;
    Value index = function_[key.value].type == Type::Bool ? add(Op::Select, key.value, constant(1), ir::kZero)
                                                          : key.value;
    if (key.lanes) {
      Value all_reads = key.reads[0];
      for (size_t i = 1; i < key.reads.size(); ++i) all_reads = add(Op::Or, all_reads, key.reads[i]);
      index = add(Op::ReadFirstLane, index, key.lanes, all_reads);
    }
    const auto first = terms_.constant_of(key.range.first);
    index = add(Op::Sub, index, first ? constant(*first) : head_word(table_head::kFirstKey));
    return add(Op::UDiv, index, constant(key.range.stride));
  };

  Value beyond = pick.kind == Pick::Kind::Nothing ? ir::kAllOnes : ir::kZero;
  uint64_t step = table_head::kWords;
  for (size_t i = 0; i + 1 < pick.keys.size(); ++i) {
    const uint64_t count = pick.keys[i].range.count;
    const Value index = index_of(pick.keys[i]);
    const Value inside = add(Op::ULess, index, constant(count));
    beyond = add(Op::Select, inside, beyond, ir::kAllOnes);
    source = add(Op::Add, source, add(Op::Select, inside, add(Op::Mul, index, constant(step)), ir::kZero));
    step *= count;
  }
  Value index = pick.keys.empty() ? beyond : add(Op::Or, index_of(pick.keys.back()), beyond);
  index = add(Op::UMin, index, head_word(table_head::kKeys));
  return add(Op::DataWord, add(Op::Add, index, head_word(table_head::kMap)));
}

}  // namespace shaderd
