#pragma once

#include "common/request.h"
#include "recompiler/analysis/literal.h"
#include "recompiler/analysis/thread_strides.h"

namespace shaderd {

// The places that the lanes of a wave pick in LDS, a buffer or an image. A write need not wait for an access
// with the same record.
struct Record {
  ir::Value view;        // absent for no access
  uint64_t address = 0;  // a hash of how it is computed
  bool is_own = false;   // no two lanes meet, so a load need not wait either
  bool operator==(const Record&) const = default;
};
// One that lanes may have in common.
inline constexpr Record kSharedRecord{ir::kTrue};

// Which parts of records of `stride` bytes an access can touch, whatever record each lane picks.
struct Footprint {
  uint64_t base = 0;    // a hash of where the records start
  uint32_t stride = 0;  // zero for no access
  uint64_t parts = 0;   // a bit for each dword, or for each short or byte if only those divide the stride
  bool operator==(const Footprint&) const = default;
};
inline constexpr Footprint kAnywhere{0, 4, 1};

class Records {
 public:
  // `indices_part` if no access with an index passes the end of its record.
  Records(const ir::Function& function, const ShaderInfo& shader, bool indices_part)
      : function_(function), shader_(shader), indices_part_(indices_part) {}

  // Of a load or a store.
  Record of(const ir::Inst& access);
  // A lane that is alone in its wave's access has every place to itself, and the record then names that lane.
  // It is kSharedRecord if there may be several.
  Record of_lone_lane(const ir::Inst& access);
  Footprint footprint_of(const ir::Inst& access);

 private:
  OwnPlaces places_of(const ir::Inst& access, StrideFinder::SmallTerms small);
  Record of_pixel(const ir::Inst& access);
  OwnPlaces pinned_by(Literal mask, ir::Value lanes, int depth);
  OwnPlaces pinned_by_equality(ir::Value x, ir::Value y, ir::Value lanes, int depth);

  const ir::Function& function_;
  const ShaderInfo& shader_;
  const bool indices_part_;
  StrideFinder strides_{function_, shader_};
};

}  // namespace shaderd
