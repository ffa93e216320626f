#pragma once

#include "common/descriptor.h"
#include "common/request.h"
#include "recompiler/analysis/records.h"

namespace shaderd {

// What an instruction does to memory that other lanes can reach.
struct SharedAccess {
  bool writes = false;
  // Of memory that any later store may reach. The scalar cache need not show earlier ones.
  bool is_scalar_load = false;
  // Not zero for a write that commutes with others that have the same.
  uint32_t commutes = 0;
  // In LDS or GDS.
  Record slot;  // kSharedRecord unless it is the lane's own
  // Outside the group. Resources that the shader writes are numbered from zero, and no other has a record.
  uint32_t resource = 0;
  Record record;
  // In either place.
  Footprint footprint = kAnywhere;
  Record set = kSharedRecord;  // as AccessSets gives it
};

class SharedAccesses {
 public:
  // Where buffers overlap, all buffers and pointers are one resource. Likewise for images.
  SharedAccesses(const ir::Function& function, const ShaderInfo& shader, Overlaps overlaps);

  // That takes far longer than the rest, so it waits until some barrier seems to be needed.
  void sort_into_sets(const ir::Function& function, const ShaderInfo& shader, const ir::LiveValues& live);

  const SharedAccess* find(ir::Value value) const {
    return numbers_[value] != 0 ? &accesses_[numbers_[value] - 1] : nullptr;
  }

 private:
  ir::ValueMap<uint32_t> numbers_;
  Vector<SharedAccess> accesses_;
};

}  // namespace shaderd
