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

  static bool concerns(uint32_t flags) { return (flags & (kTakenAsApart | kMayOverlap | kWritten)) != 0; }

  void clear() {
    if (is_empty()) return;
    written_.clear();
    others_.clear();
    constants_.clear();
  }

  void add(Extent extent, uint32_t flags) {
    Readers& readers = (flags & kHoldsConstants) != 0 ? constants_ : others_;
    readers.flags |= flags;
    if (extent.begin != extent.end) ((flags & kWritten) != 0 ? written_ : readers.extents).push_back(extent);
  }

  // Whether the plan's code expects what the draw has.
  bool suits_plan() {
    if (is_empty()) return true;
    const bool writes_overlap = written_.size() > 1 && sort_written();
    const bool suits_others = suits(others_, writes_overlap);
    return suits(constants_, false) && suits_others;
  }
  bool found() const { return others_.found; }
  bool found_constants() const { return constants_.found; }

 private:
  struct Readers {
    std::vector<Extent> extents;
    uint32_t flags = 0;
    bool found = false;

    void clear() {
      extents.clear();
      flags = 0;
      found = false;
    }
  };

  // As in most draws. Whatever is added has flags that concern the check.
  bool is_empty() const { return (others_.flags | constants_.flags) == 0; }

  bool suits(Readers& readers, bool overlaps) {
    if ((readers.flags & (kTakenAsApart | kMayOverlap)) == 0) return true;
    for (const Extent read : readers.extents) {
      const auto next = std::ranges::upper_bound(written_, read.begin, {}, &Extent::end);
      overlaps |= next != written_.end() && next->begin < read.end;
    }
    readers.found = overlaps;
    return overlaps == ((readers.flags & kMayOverlap) != 0);
  }

  // Leaves the ends in order too, and returns whether any two overlap.
  [[gnu::noinline]] bool sort_written() {
    std::ranges::sort(written_, {}, &Extent::begin);
    bool overlap = false;
    for (size_t i = 1; i < written_.size(); ++i) {
      overlap |= written_[i].begin < written_[i - 1].end;
      written_[i].end = std::max(written_[i].end, written_[i - 1].end);
    }
    return overlap;
  }

  std::vector<Extent> written_;
  Readers others_;
  Readers constants_;
};

}  // namespace shaderd
