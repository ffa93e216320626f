#pragma once

#include <array>

#include "recompiler/ir/memory.h"
#include "recompiler/spirv/emitter.h"
#include "recompiler/spirv/memory_order.h"

namespace shaderd::spirv {

// Declares the variant's bindings and writes the operations on memory. One instance serves one module.
class ResourceEmitter {
 public:
  ResourceEmitter(Emitter& emitter, const MemoryOrder& order) : e_(emitter), order_(order) {}

  void emit(ir::Value value, const ir::Inst& inst);

  Id workspace_pointer(Id index) {
    return pointer_to({{.space = ir::HostSpace::Workspace}, ir::kZero}, index, false);
  }
  Id workspace_length() { return length({{.space = ir::HostSpace::Workspace}, ir::kZero}); }

 private:
  // A storage buffer, as an array of dwords or of pairs of them.
  struct Declared {
    Id variable = 0;
    bool coherent = false;
  };

  // One access's array, and its place there.
  struct Target {
    ir::HostAccess access;
    ir::Value element;
    ir::Value index;
  };

  Id data_word(ir::Value index);
  Id read(const Target& target);
  void write(const Target& target, ir::Value data);
  Id update(const Target& target, bool wide, ir::Value data);
  Id update_private(const Target& target, bool wide, ir::Value data);
  Id update_locked(const Target& target, ir::Value data);
  std::array<Id, 2> pointers_to_pair(const Target& target);
  Id length(const Target& target);

  // To dword `index`, or if `wide` to the pair that holds it.
  Id pointer_to(const Target& target, Id index, bool wide);
  Id device_pointer(const Target& target, Id low, bool wide);
  Id buffer_chain(uint32_t binding, ir::Value element, bool coherent, bool wide, Id pointee, Words rest);
  Id half_shift(Id index);
  Id index_of(const Target& target, uint32_t dword);

  uint32_t binding_of(ir::HostAccess access) const;
  uint32_t binding_of(BindingKind kind) const;
  Declared& declare_buffer(uint32_t binding, bool wide);
  Id block_type(bool wide);
  Id word_type(bool wide);
  Id array_variable(Id& variable, spv::StorageClass storage, Id item, uint32_t count);
  // The value of the whole block.
  Id push_constants();

  Emitter& e_;
  const MemoryOrder& order_;
  Vector<std::array<Declared, 2>> buffers_;
  std::array<Id, 2> block_types_{};
  Id push_constants_ = 0;
  Id shared_ = 0;
  Id private_ = 0;
  bool writes_guest_memory_ = false;
};

}  // namespace shaderd::spirv
