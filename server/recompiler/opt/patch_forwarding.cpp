#include "recompiler/opt/patch_forwarding.h"

#include <bit>
#include <map>
#include <set>

#include "recompiler/analysis/convergence.h"
#include "recompiler/analysis/patch_values.h"
#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

constexpr uint32_t kLanes = HullState::kMaxControlPoints;

void for_each_lane(uint32_t lanes, auto visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<uint32_t>(std::countr_zero(lanes)));
}

// Whole dwords, at a known place in each lane that may take part.
struct Footprint {
  uint32_t lanes = 0;
  uint32_t dwords = 0;
  std::array<uint32_t, kLanes> first{};

  void for_each_dword(auto visit) const {
    for_each_lane(lanes, [&](uint32_t lane) {
      for (uint32_t n = 0; n < dwords; ++n) visit(first[lane] + n, lane, n);
    });
  }
};

// Makes values that differ by lane, one after another.
class LaneMoves {
 public:
  LaneMoves(ir::Function& function, BlockId block, Value previous)
      : function_(function), block_(block), last_(previous) {}

  // `word`, as each of `lanes` finds it in its source.
  Value fetch(Value word, uint32_t lanes, const std::array<uint32_t, kLanes>& sources) {
    bool is_own = true, is_common = true;
    uint32_t reach = lanes;
    const uint32_t first = sources[std::countr_zero(lanes)];
    for_each_lane(lanes, [&](uint32_t lane) {
      is_own &= sources[lane] == lane, is_common &= sources[lane] == first;
      reach |= 1U << sources[lane];
    });
    if (is_own || function_.is_constant(word)) return word;
    if (is_common) return add(Op::ReadLane, {word, constant(first)});
    const uint32_t span = std::bit_ceil<uint32_t>(std::bit_width(reach));
    return add(Op::Shuffle, {word, look_up(std::span(sources).first(span))}, span);
  }

  Value choose(uint32_t lanes, Value within, Value elsewhere) {
    return add(Op::Select, {add(Op::LaneBit, {constant(lanes), ir::kZero}), within, elsewhere});
  }

 private:
  // Each lane's entry of a table of lanes, which is packed into constants.
  Value look_up(std::span<const uint32_t> table) {
    const uint32_t bits = table.size() <= 16 ? 4 : 8;
    const uint32_t in_word = 32 / bits;
    const Value lane = add(Op::LaneId, {});
    Value packed;
    for (uint32_t first = 0; first < table.size(); first += in_word) {
      uint32_t word = 0;
      for (uint32_t n = 0; n < in_word && first + n < table.size(); ++n) word |= table[first + n] << n * bits;
      packed = first == 0
                   ? constant(word)
                   : add(Op::Select, {add(Op::ULess, {lane, constant(first)}), packed, constant(word)});
    }
    const Value offset = add(Op::Mul, {add(Op::And, {lane, constant(in_word - 1)}), constant(bits)});
    return add(Op::UField, {packed, offset, constant(bits)});
  }

  Value constant(uint32_t word) { return word == 0 ? ir::kZero : function_.add_constant(Type::Word, word); }
  Value add(Op op, std::array<Value, 4> args, uint32_t imm = 0) {
    return last_ =
               function_.insert(block_, last_, op, function_.result_type(op, args, Type::Word), args, imm);
  }

  ir::Function& function_;
  BlockId block_;
  Value last_;
};

class Forwarding {
 public:
  Forwarding(ir::Function& function, uint32_t lanes, const PatchSpace& space)
      : function_(function), graph_(function.graph()), values_(function, lanes), space_(space) {}

  void run() {
    Vector<bool> is_access(function_.size()), has_store(graph_.size());
    for (const Value access : space_.accesses) {
      is_access[access.id] = true;
      if (function_[access].is(ir::kEffect)) has_store[function_[access].block] = true;
    }
    const Vector<bool> unavoidable = unavoidable_blocks(function_);
    for (BlockId block = 0, loop_end = 0; block < graph_.size(); ++block) {
      // A loop's stores come before all of its next trip.
      if (block >= loop_end && graph_.is_loop_header(block)) {
        loop_end = graph_[block].loop_end;
        if (std::count(has_store.begin() + block, has_store.begin() + loop_end, true) != 0) forget();
      }
      if (!function_.block(block).reachable) continue;
      if (unavoidable[block]) carry_words_into(block);
      Value previous;
      for (const Value value : function_.body(block)) {
        const Value before = std::exchange(previous, value);
        if (value.id < is_access.size() && is_access[value.id])
          visit(value, before, unavoidable[block] && block >= loop_end);
      }
    }
    if (!space_.outlives_program) drop_unread_stores();
  }

 private:
  struct Source {
    uint32_t word;  // in words_
    uint32_t lane;
  };

  std::optional<Footprint> footprint_of(const ir::Inst& inst) const {
    const auto access = ir::Access::from(inst.imm);
    const uint64_t lanes = values_.possible_lanes(inst.args[0]);
    const LaneValues& address = values_.in_first_patch(inst.args[2]);
    if (access.bytes % 4 != 0 || access.conversion != ir::Conversion::None || lanes >> kLanes != 0 ||
        (lanes & ~address.known) != 0)
      return {};
    Footprint footprint{static_cast<uint32_t>(lanes), access.dwords()};
    bool fits = true;
    for_each_lane(footprint.lanes, [&](uint32_t lane) {
      fits &= address.words[lane] % 4 == 0 && uint64_t{address.words[lane]} + access.bytes <= space_.bytes;
      footprint.first[lane] = address.words[lane] / 4;
    });
    return fits ? std::optional(footprint) : std::nullopt;
  }

  void visit(Value access, Value previous, bool runs_once) {
    const ir::Inst inst = function_[access];
    const std::optional<Footprint> footprint = footprint_of(inst);
    const ir::Direction direction = ir::direction_of(inst.op);
    if (direction == ir::Direction::Load && footprint && forward(access, previous, *footprint)) return;
    if (direction != ir::Direction::Store) keep_readable(footprint);
    if (direction == ir::Direction::Load) return;
    if (runs_once && direction == ir::Direction::Store) late_stores_.push_back(access);
    if (!footprint) return forget();

    const bool is_certain = runs_once && direction == ir::Direction::Store &&
                            values_.in_every_patch(inst.args[0]).known == values_.all_lanes() &&
                            words_.size() < budget::kForwardedWords;
    const auto first_word = static_cast<uint32_t>(words_.size());
    for (uint32_t n = 0; is_certain && n < footprint->dwords; ++n) words_.push_back(word_of(inst.args[3], n));
    footprint->for_each_dword([&](uint32_t dword, uint32_t lane, uint32_t n) {
      sources_[dword] = {is_certain ? first_word + n : kUnknownWord, lane};
    });
  }

  Value word_of(Value data, uint32_t n) {
    if (function_[data].type == Type::Word) return data;
    return function_[data].op == Op::Vector
               ? function_[data].args[n]
               : function_.insert_after(data, Op::Extract, Type::Word, {data}, n);
  }

  void forget() {
    sources_.clear();
    knows_all_stores_ = false;
  }

  // A branch that is never taken still counts for dominance, so a word needs a phi where it would have
  // joined.
  void carry_words_into(BlockId block) {
    const auto edges = graph_.predecessors(block);
    for (Value& word : words_) {
      if (!word || is_available(word, block)) continue;
      const Value phi = function_.add_phi(block, Type::Word);
      bool arrives = true;
      for (size_t slot = 0; slot < edges.size(); ++slot) {
        if (!function_.can_take(edges[slot])) continue;
        const bool is_back_edge = edges[slot].from >= block;
        arrives &= is_back_edge ? !graph_[block].irreducible : is_available(word, edges[slot].from);
        function_.incoming(phi)[slot] = is_back_edge ? phi : word;
      }
      if (!arrives) std::ranges::fill(function_.incoming(phi), ir::kZero);
      word = arrives ? phi : Value{};
    }
  }

  bool is_available(Value word, BlockId block) const {
    return word && graph_.dominates(function_[word].block, block);
  }

  bool forward(Value load, Value previous, const Footprint& footprint) {
    // For each of its dwords: by word, the lanes that want it and their sources.
    struct Wanted {
      uint32_t lanes = 0;
      std::array<uint32_t, kLanes> sources{};
    };
    std::array<std::map<uint32_t, Wanted>, 4> wanted;
    const BlockId block = function_[load].block;
    bool is_known = true;
    footprint.for_each_dword([&](uint32_t dword, uint32_t lane, uint32_t n) {
      const auto found = sources_.find(dword);
      // What nothing has stored may be anything.
      is_known &=
          found == sources_.end() ? knows_all_stores_ : is_available(words_[found->second.word], block);
      if (found == sources_.end()) return;
      Wanted& by_word = wanted[n][found->second.word];
      by_word.lanes |= 1U << lane;
      by_word.sources[lane] = found->second.lane;
    });
    if (!is_known) return false;

    LaneMoves moves(function_, block, previous);
    std::array<Value, 4> words{};
    for (uint32_t n = 0; n < footprint.dwords; ++n) {
      for (const auto& [word, by] : wanted[n]) {
        const Value fetched = moves.fetch(words_[word], by.lanes, by.sources);
        words[n] = words[n] ? moves.choose(by.lanes, fetched, words[n]) : fetched;
      }
      if (!words[n]) words[n] = ir::kZero;
    }
    function_.redefine(load, footprint.dwords == 1 ? Op::Copy : Op::Vector, words);
    return true;
  }

  void keep_readable(const std::optional<Footprint>& footprint) {
    late_stores_.clear();
    may_read_anything_ |= !footprint;
    if (footprint) footprint->for_each_dword([&](uint32_t dword, auto...) { read_.insert(dword); });
  }

  void drop_unread_stores() {
    for (const Value store : late_stores_) function_.redefine(store, Op::None);
    for (const Value store : space_.accesses) {
      const ir::Inst& inst = function_[store];
      if (may_read_anything_ || !ir::is_access(inst.op) || inst.is(ir::kReads)) continue;
      const std::optional<Footprint> footprint = footprint_of(inst);
      bool is_read = !footprint && !read_.empty();
      if (footprint)
        footprint->for_each_dword([&](uint32_t dword, auto...) { is_read |= read_.contains(dword); });
      if (!is_read) function_.redefine(store, Op::None);
    }
  }

  static constexpr uint32_t kUnknownWord = 0;

  ir::Function& function_;
  const Graph& graph_;
  const PatchValues values_;
  const PatchSpace& space_;
  Vector<Value> words_{Value{}};        // what has been stored, under its present name
  std::map<uint32_t, Source> sources_;  // by dword
  bool knows_all_stores_ = true;
  // By the loads that stay.
  std::set<uint32_t> read_;
  bool may_read_anything_ = false;
  Vector<Value> late_stores_;  // that none of those follows
};

}  // namespace

void forward_patch_stores(ir::Function& function, uint32_t lanes, const PatchSpace& space) {
  const auto reads = [&](Value access) { return function[access].is(ir::kReads); };
  const bool has_work =
      space.outlives_program ? std::ranges::any_of(space.accesses, reads) : !space.accesses.empty();
  if (has_work) Forwarding(function, lanes, space).run();
}

}  // namespace shaderd
