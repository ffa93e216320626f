#pragma once

#include <array>
#include <optional>

#include "recompiler/ir/function.h"

namespace shaderd {

// Which dwords of records of `stride` bytes an access can touch, whatever record each lane picks.
struct Footprint {
  uint32_t stride = 0;  // zero for no access
  uint64_t dwords = 0;
  bool operator==(const Footprint&) const = default;
};

// What an instruction does to memory that other lanes can reach.
struct SharedAccess {
  static std::optional<SharedAccess> of(const ir::Function& function, ir::Value value);

  bool writes = false;
  // In LDS or GDS. An atomic has its immediate here, plus one.
  Footprint footprint;
  uint64_t atomic = 0;
  // Outside the group: a name for the resource, and one for the record, which is zero for no access.
  uint32_t resource = 0;
  uint64_t record = 0;
};

// The accesses that no barrier has followed yet, and whether another lane's access may have to wait for them.
class Hazards {
 public:
  bool inside_group(const SharedAccess& access) const;
  bool outside_group(const SharedAccess& access) const;
  bool hold_up(const SharedAccess& access) const { return inside_group(access) || outside_group(access); }

  void add(const SharedAccess& access);
  void add(const Hazards& other);

  bool operator==(const Hazards&) const = default;

 private:
  void add_writes(Footprint footprint, uint64_t only_atomic);

  Footprint loaded_;
  Footprint written_;
  // The atomic that did all that writing, if more of the same would commute with it.
  uint64_t only_atomic_ = 0;
  // By a hash of the resource: which have been written, and the record read from each.
  uint32_t written_resources_ = 0;
  std::array<uint64_t, 8> records_read_{};
};

}  // namespace shaderd
