#pragma once

#include "common/descriptor.h"
#include "recompiler/plan/constant_fill.h"

namespace shaderd {

// Without descriptor indexing, each buffer of a table this small gets an access of its own. So no such table
// is variable.
inline constexpr uint32_t kMaxUnrolledElements = 16;

// What tracking leaves for the second step.
struct Resources {
  struct Entry {
    ResourceUse use;
    bool is_table = false;
    bool is_accessed_by_lanes = false;  // and not only through the scalar cache
    bool is_stored_to = false;
    // Where its words of the draw's data start.
    uint32_t data = 0;
    // Of a table. See PlanResource.
    uint32_t keys = 0;
    uint32_t index_word = 0;
    uint32_t first_miss_tag = 0;
  };

  Vector<Entry> entries;  // in the order of Plan::resources
  // The words of the draw's data that come before any table's records.
  uint32_t fixed_words = 0;
  uint64_t user_data_read = 0;
  bool has_wide_lds_atomics = false;
  // Some load's V# is decoded on the GPU, so no plan can tell whether it is inert.
  bool may_decode_inert_buffer = false;
  Overlaps overlaps;
  std::optional<FillPattern> fill;
};

}  // namespace shaderd
