#pragma once

#include <algorithm>
#include <vector>

#include "common/descriptor.h"

namespace shaderd {

// Finds whether a written descriptor overlaps another, among a draw's V#s or among its T#s.
class OverlapCheck {
 public:
  struct Extent {
    uint64_t begin;
    uint64_t end;
  };

  void clear() {
    if (flags_ == 0) return;
    flags_ = 0;
    found_ = false;
    written_.clear();
    read_.clear();
  }

  // `flags` has kTakenAsApart or kMayOverlap.
  void add(Extent extent, uint32_t flags) {
    flags_ |= flags;
    if (extent.begin != extent.end) ((flags & kWritten) != 0 ? written_ : read_).push_back(extent);
  }

  // Whether the plan's code expects what the draw has.
  bool suits_plan() { return flags_ == 0 || (found_ = search()) == ((flags_ & kMayOverlap) != 0); }
  bool found() const { return found_; }

 private:
  bool search() {
    if (written_.size() > 1 && writes_overlap()) return true;
    for (const Extent read : read_) {
      const auto next = std::ranges::upper_bound(written_, read.begin, {}, &Extent::end);
      if (next != written_.end() && next->begin < read.end) return true;
    }
    return false;
  }

  [[gnu::noinline]] bool writes_overlap() {
    std::ranges::sort(written_, {}, &Extent::begin);
    return std::ranges::adjacent_find(written_, [](Extent x, Extent y) { return y.begin < x.end; }) !=
           written_.end();
  }

  std::vector<Extent> written_;
  std::vector<Extent> read_;
  uint32_t flags_ = 0;
  bool found_ = false;
};

}  // namespace shaderd
