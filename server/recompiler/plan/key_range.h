#pragma once

#include "recompiler/ir/range.h"
#include "recompiler/plan/evaluability.h"

namespace shaderd {

// The values that a key can take: first + n * stride, for each n below `count`.
struct KeyRange {
  static constexpr uint64_t kAny = uint64_t{1} << 32;

  Term first = kZeroTerm;
  uint32_t stride = 1;  // zero if there is one value
  uint64_t count = kAny;
  // A further bound on n, known at each draw. Zero is none.
  Term limit = kZeroTerm;
};

// Bounds the key of a table by its known bits, clamps, remainders and loop counters. Each question takes a
// bounded number of steps, and the answer always holds every value.
class KeyRanges {
 public:
  KeyRanges(const ir::Function& function, Evaluability& evaluability, PlanBuilder& terms)
      : function_(function), evaluability_(evaluability), terms_(terms) {}

  // In the lanes that `lanes` enables, or in all of them.
  KeyRange range_of(ir::Value key, ir::Value lanes);
  // Looks through the selects that write a VGPR in at least those lanes.
  ir::Value in_lanes(ir::Value value, ir::Value lanes);

 private:
  struct Addend {
    ir::Value value;
    uint32_t factor;
    // If not zero, the addend is the remainder of some value by this.
    uint32_t modulus = 0;
  };

  // Modulo 2^32.
  struct Sum {
    Term known = kZeroTerm;
    Vector<Addend> addends;
  };

  bool spend() { return steps_left_ != 0 && --steps_left_ != 0; }
  ir::Value peel(ir::Value value);
  KeyRange range(ir::Value value);
  void collect(ir::Value value, uint32_t factor, Sum& sum);
  void find_remainders(Sum& sum);
  bool try_remainder(Sum& sum, size_t quotient, ir::Value dividend, uint64_t divisor);
  KeyRange range_of_addend(ir::Value value);
  KeyRange range_of_minimum(const ir::Inst& inst);
  KeyRange range_of_select(const ir::Inst& inst);
  KeyRange range_of_phi(ir::Value phi);
  KeyRange either(const KeyRange& x, const KeyRange& y);
  KeyRange at_most(const KeyRange& range, uint32_t maximum) const;
  uint32_t maximum_of(const KeyRange& range) const;
  uint32_t alignment_of(const KeyRange& range) const;

  const ir::Function& function_;
  Evaluability& evaluability_;
  PlanBuilder& terms_;
  ir::Ranges ranges_{function_, {}};
  ir::Value lanes_;
  uint32_t steps_left_ = 0;
  Vector<ir::Value> open_phis_;
};

}  // namespace shaderd
