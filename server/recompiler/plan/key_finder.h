#pragma once

#include <optional>
#include <span>
#include <utility>

#include "recompiler/plan/evaluability.h"
#include "recompiler/plan/key_range.h"

namespace shaderd {

// A value known only on the GPU that picks among a table's records.
struct Key {
  // None if the words turn out to be the same on every path and in every lane.
  ir::Value value;
  KeyRange range;
  // If the key is in a VGPR: the lanes whose first is read, and those reads, the latest first.
  ir::Value lanes;
  Vector<ir::Value> reads;
  // If the key is the low word of a pointer that a loop advances: the high word.
  ir::Value high;
  // Whether it counts bytes up to the descriptor itself.
  bool is_byte_offset = false;
};

// Walks back from a descriptor's words to the values that decide them.
class KeyFinder {
 public:
  // Each dynamic value once, with the latest last.
  using Frontier = Vector<ir::Value>;
  using Loads = Evaluability::Loads;

  KeyFinder(const ir::Function& function, Evaluability& evaluability, KeyRanges& ranges, PlanBuilder& terms)
      : function_(function), evaluability_(evaluability), ranges_(ranges), terms_(terms) {}

  // The nearest value that decides all of `values`, and is bounded or scaled like an index.
  std::optional<Key> find_index(std::span<const ir::Value> values, Loads loads);
  // The same, but one of which nothing is known will do.
  std::optional<Key> find_any(std::span<const ir::Value> values, Loads loads);
  // Several indices that decide them together, the one with the most values last. Empty if there are none.
  Vector<Key> find_indices(std::span<const ir::Value> values, Loads loads);

  Frontier dynamic_among(std::span<const ir::Value> values) const;
  void add_dynamic(Frontier& frontier, ir::Value value) const;

 private:
  // A set of the values at which a walk ends, as bits.
  using Origins = uint32_t;

  struct Search {
    Loads loads;
    bool any = false;
    // If not zero, all that does not follow from this origin counts as known.
    Origins only = 0;
  };

  std::optional<Key> find(std::span<const ir::Value> values, const Search& search);
  Origins trace(ir::Value value, ir::Value lanes, Loads loads, bool in_address, bool is_origin = false);
  Origins origins_of(ir::Value value) const;
  std::optional<Key> find_advancing_pointer(ir::Value low, ir::Value high);
  using Numbers = std::span<const std::pair<ir::Value, uint32_t>>;
  std::optional<uint32_t> try_out(ir::Value value, Numbers known, int depth) const;

  const ir::Function& function_;
  Evaluability& evaluability_;
  KeyRanges& ranges_;
  PlanBuilder& terms_;
  Vector<std::pair<ir::Value, Origins>> traced_;
  uint32_t origin_count_ = 0;
  uint32_t traces_left_ = 0;
};

}  // namespace shaderd
