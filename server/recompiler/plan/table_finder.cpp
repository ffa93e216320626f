#include "recompiler/plan/table_finder.h"

#include <algorithm>

#include "recompiler/plan/resources.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using Loads = Evaluability::Loads;

// Over the sources that several keys make.
constexpr uint32_t kMaxCombinations = 4 * TableSource::kMaxKeys;
// The rest are for fallbacks.
constexpr uint32_t kMaxListedSources = PlanResource::kMaxSources / 2;
// Descriptors are expected at multiples of this. What lies across two is garbage, and may look like one.
constexpr uint32_t kRecordAlignmentBits = 4;

}  // namespace

bool TableFinder::find(std::span<const Value> words, bool must) {
  const Tuple values(words.begin(), words.end());
  frames_.assign(1, {values, values, kNone});
  picks_.clear();
  sources_.clear();
  steps_left_ = budget::kTableSteps;
  must_ = must;
  const auto has_fallback = [&](const Pick& pick) {
    return pick.keys.size() < 2 || !is_variable() || add_fallback(pick);
  };
  if (pick(0, values) && !sources_.empty() && std::ranges::all_of(picks_, has_fallback)) return true;
  if (must) fill_by_words();
  return must;
}

void TableFinder::fill_by_words() {
  frames_.resize(1);
  picks_.assign(1, {0, frames_[0].inputs, Pick::Kind::Source});
  for (const Value word : keys_.dynamic_among(picks_[0].values))
    picks_[0].keys.push_back({.value = word, .range = {.count = 0}});
  sources_.clear();
  add_fallback(picks_[0]);
}

// The source that takes all of a pick's keys as they come, and lists none.
bool TableFinder::add_fallback(const Pick& pick) {
  Bindings bindings;
  const auto last = static_cast<uint32_t>(pick.keys.size() - 1);
  for (uint32_t i = 0; i < last; ++i) bindings.emplace_back(pick.keys[i].value, terms_.input(PlanOp::Key, i));
  steps_left_ = budget::kTableSteps;
  auto source = source_for(pick, std::move(bindings), last);
  if (!source) return false;
  source->keys = 0;
  source->flags = sources_.empty() ? TableSource::kUnbounded : 0U;
  source->fallback = static_cast<uint32_t>(sources_.size());
  uint64_t count = 1;
  for (uint32_t i = 0; i < last; ++i) count *= pick.keys[i].range.count;
  for (uint64_t n = 0; n < count && !sources_.empty(); ++n)
    sources_[pick.source + n].fallback = source->fallback;
  sources_.push_back(*source);
  return sources_.size() <= PlanResource::kMaxSources;
}

bool TableFinder::is_variable() const {
  uint32_t keys = 0;
  for (const TableSource& source : sources_) keys += source.flags != 0 ? TableSource::kMaxKeys : source.keys;
  return keys > kMaxUnrolledElements;
}

uint32_t TableFinder::miss_width() const {
  size_t width = 1;
  for (const Pick& pick : picks_) width = std::max(width, pick.keys.size());
  return is_variable() ? static_cast<uint32_t>(width) : 0;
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

// `bindings` has the keys before the last, which is the source's key numbered `last_key`.
std::optional<TableSource> TableFinder::source_for(const Pick& pick, Bindings bindings, uint32_t last_key) {
  const Key& key = pick.keys.back();
  const Term term = bindings.emplace_back(key.value, terms_.input(PlanOp::Key, last_key)).second;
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
  uint32_t flags = 0;
  const auto cap = [&](KeyRange& range, uint64_t most, TableSource::Flags flag) {
    if (range.count > most) flags |= flag;
    range.stride = std::max(range.stride, 1U);
    return range.count = std::min(range.count, most);
  };
  // Other paths need room too.
  const uint64_t room = (kMaxListedSources - sources_.size()) / (at == 0 ? 1 : 2);
  uint64_t count = 1;
  for (size_t i = 0; i + 1 < keys.size(); ++i) {
    if (room / count < 2) return false;
    count *= cap(keys[i].range, room / count, TableSource::kSparse);
  }
  Key& last = keys.back();
  last.is_byte_offset &=
      must_ && last.range.count > TableSource::kMaxKeys && last.range.stride >> kRecordAlignmentBits == 0;
  if (last.is_byte_offset)
    last.range.stride = 1 << kRecordAlignmentBits, last.range.limit = kZeroTerm,
    flags |= TableSource::kSparse;
  cap(last.range, std::min<uint64_t>(kMaxCombinations / count, TableSource::kMaxKeys),
      TableSource::kUnbounded);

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
    auto source = source_for(pick, std::move(bindings));
    if (!source) return false;
    source->flags = flags;
    // Counting through a word of the descriptor itself would only make garbage.
    const auto loads = [&](Term word) { return terms_.loads_by_key(word); };
    if ((flags & TableSource::kUnbounded) != 0 && source->limit == kZeroTerm &&
        std::ranges::none_of(source->words, loads))
      source->keys = 0;
    const auto is_same = [&](const TableSource& other) {
      source->fallback = other.fallback;
      return other == *source;
    };
    const auto known = pick.keys.size() == 1 ? std::ranges::find_if(sources_, is_same) : sources_.end();
    if (known == sources_.end()) {
      source->fallback = static_cast<uint32_t>(sources_.size());
      sources_.push_back(*source);
    } else {
      pick.source = static_cast<uint32_t>(known - sources_.begin());
    }
  }
  pick.kind = Pick::Kind::Source;
  return sources_.size() <= kMaxListedSources;
}

Vector<Value> TableFinder::build_record(uint32_t head, Vector<Value>& used) { return build(0, head, used); }

TableFinder::Tuple TableFinder::build(uint32_t at, uint32_t head, Vector<Value>& used) {
  Pick& pick = picks_[at];
  if (!pick.built.empty()) return pick.built;
  if (pick.kind == Pick::Kind::Nothing || pick.kind == Pick::Kind::Source) {
    for (const Key& key : pick.keys) {
      if (key.value) used.push_back(key.value);
      used.insert(used.end(), key.reads.begin(), key.reads.end());
    }
    return pick.built = build_lookup(pick, head);
  }
  const bool is_phi = pick.kind == Pick::Kind::Phi;
  if (!is_phi && pick.arms.size() == 1) return build(pick.arms[0], head, used);

  const ir::Inst fork = function_[pick.fork];
  if (!is_phi) used.push_back(fork.args[0]);
  for (uint32_t word = 0; word <= miss_width(); ++word) {
    pick.built.push_back(is_phi ? function_.add_phi(fork.block, Type::Word)
                                : function_.insert_after(pick.fork, Op::Select, Type::Word, {fork.args[0]}));
  }
  for (size_t arm = 0; arm < pick.arms.size(); ++arm) {
    const Tuple words = pick.arms[arm] == kNone ? Tuple{} : build(pick.arms[arm], head, used);
    for (size_t word = 0; word < words.size(); ++word)
      (is_phi ? function_.incoming(pick.built[word])[arm] : function_[pick.built[word]].args[1 + arm]) =
          words[word];
  }
  return pick.built;
}

// data[map + min((key - first) / stride, keys)]
TableFinder::Tuple TableFinder::build_lookup(const Pick& pick, uint32_t head) {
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
  Tuple built(1);
  const auto index_of = [&](const Key& key) {
    if (!key.value) return built.emplace_back(ir::kZero);
    Value index = function_[key.value].type == Type::Bool ? add(Op::Select, key.value, constant(1), ir::kZero)
                                                          : key.value;
    if (key.lanes) {
      Value all_reads = key.reads[0];
      for (size_t i = 1; i < key.reads.size(); ++i) all_reads = add(Op::Or, all_reads, key.reads[i]);
      index = add(Op::ReadFirstLane, index, key.lanes, all_reads);
    }
    built.push_back(index);
    if (key.range.count == 0) return ir::kZero;
    const auto first = terms_.constant_of(key.range.first);
    index = add(Op::Sub, index, first ? constant(*first) : head_word(table_head::kFirstKey));
    const Value quotient = add(Op::UDiv, index, constant(key.range.stride));
    // An offset between two records lies beyond them all.
    if (!key.is_byte_offset || &key != &pick.keys.back()) return quotient;
    return add(Op::Or, quotient, add(Op::ShiftLeft, index, constant(32 - kRecordAlignmentBits)));
  };

  Value beyond = pick.kind == Pick::Kind::Nothing ? ir::kAllOnes : ir::kZero;
  uint64_t step = table_head::kWords;
  for (size_t i = 0; i + 1 < pick.keys.size(); ++i) {
    const uint64_t count = pick.keys[i].range.count;
    const Value index = index_of(pick.keys[i]);
    if (count == 0) continue;
    const Value inside = add(Op::ULess, index, constant(count));
    beyond = add(Op::Select, inside, beyond, ir::kAllOnes);
    source = add(Op::Add, source, add(Op::Select, inside, add(Op::Mul, index, constant(step)), ir::kZero));
    step *= count;
  }
  Value index = pick.keys.empty() ? beyond : add(Op::Or, index_of(pick.keys.back()), beyond);
  index = add(Op::UMin, index, head_word(table_head::kKeys));
  built[0] = add(Op::DataWord, add(Op::Add, index, head_word(table_head::kMap)));
  built.resize(1 + miss_width(), ir::kZero);
  return built;
}

}  // namespace shaderd
