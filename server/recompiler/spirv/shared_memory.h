#pragma once

#include "recompiler/spirv/emitter.h"

namespace shaderd::spirv {

// The variables that hold LDS and the group's words. They are plain arrays, unless LDS is reached in units of
// several sizes. Each is then a block, and all of those start at the same byte.
class SharedMemory {
 public:
  explicit SharedMemory(Emitter& emitter) : e_(emitter) {}

  // A pointer into LDS as an array of `type`, which is an integer of 1, 2, 4 or 8 bytes.
  Id lds(Id type, uint32_t item_bytes, Id index);
  Id group_word(Id index);

 private:
  struct Array {
    Id type;
    uint32_t item_bytes;
    uint32_t bytes;
    uint32_t offset;
    const char* name;
  };

  uint32_t lds_bytes() const;
  Id pointer_into(Id& variable, const Array& array, Id index);
  Id declare_block(const Array& array);

  Emitter& e_;
  std::array<Id, 4> lds_{};  // by the logarithm of the item's size
  Id group_words_ = 0;
};

}  // namespace shaderd::spirv
