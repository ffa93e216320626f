#pragma once

#include <optional>
#include <utility>

#include "recompiler/plan/evaluability.h"
#include "recompiler/plan/key_finder.h"

namespace shaderd {

// Explains a descriptor that only the GPU knows as a pick among records that a plan can list. It walks back
// from the descriptor's words until a key, or a few, decide them all. Where paths meet instead, it follows
// each, and the shader then carries the picked record along the same edges as the words.
class TableFinder {
 public:
  TableFinder(ir::Function& function, Evaluability& evaluability, PlanBuilder& terms)
      : function_(function),
        evaluability_(evaluability),
        terms_(terms),
        ranges_(function, evaluability, terms),
        keys_(function, evaluability, ranges_, terms) {}

  // `must` is for a descriptor that has no other way. It accepts several keys, one of which nothing is known,
  // and words from a vector load. In the last resort the words are their own key, and every one is a miss.
  bool find(std::span<const ir::Value> words, bool must);

  // After find(). They name terms, not nodes.
  const Vector<TableSource>& sources() const { return sources_; }
  // Whether its arrays have the length of each draw's records. Only such a table can miss a key.
  bool is_variable() const;
  uint32_t miss_width() const;

  // Adds the code that finds the record, given where the table's words of the data start. Returns the record,
  // and then the words of a miss. `used` gets the values that this code reads.
  Vector<ir::Value> build_record(uint32_t head, Vector<ir::Value>& used);

 private:
  using Tuple = Vector<ir::Value>;
  using Bindings = Vector<std::pair<ir::Value, Term>>;
  static constexpr uint32_t kNone = ~0U;

  // `results` follow from `inputs` by arithmetic and loads, and stand for the inputs of the outer frame.
  struct Frame {
    Tuple results;
    Tuple inputs;
    uint32_t outer;
  };

  // How the record is found when `values` stand for the inputs of a frame.
  struct Pick {
    enum class Kind : uint8_t { Nothing, Source, Phi, Select };

    uint32_t frame;
    Tuple values;
    Kind kind = Kind::Nothing;
    uint32_t source = 0;
    // The last picks a record of a source. The others pick that source, from `source` on.
    Vector<Key> keys;
    ir::Value fork;
    Vector<uint32_t> arms;
    Tuple built;  // see build_record
  };

  bool spend() { return steps_left_ != 0 && --steps_left_ != 0; }
  std::optional<uint32_t> pick(uint32_t frame, const Tuple& values);
  bool fill(uint32_t at);
  bool fill_fork(uint32_t at, ir::Value fork);
  bool fill_by_paths(uint32_t at);
  bool fill_sources(uint32_t at, Vector<Key> keys);
  void fill_by_words();
  std::optional<TableSource> source_for(const Pick& pick, Bindings bindings, uint32_t last_key = 0);
  bool add_fallback(const Pick& pick);
  bool is_fork(ir::Value value) const;
  bool is_leftover(const Tuple& values) const;
  std::optional<Term> translate(ir::Value value, Bindings& bindings, ir::Value lanes);

  Tuple build(uint32_t at, uint32_t head, Vector<ir::Value>& used);
  Tuple build_lookup(const Pick& pick, uint32_t head);

  ir::Function& function_;
  Evaluability& evaluability_;
  PlanBuilder& terms_;
  KeyRanges ranges_;
  KeyFinder keys_;
  Vector<Frame> frames_;
  Vector<Pick> picks_;
  Vector<TableSource> sources_;
  uint32_t steps_left_ = 0;
  bool must_ = false;
};

}  // namespace shaderd
