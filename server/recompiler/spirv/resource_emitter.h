#pragma once

#include <array>
#include <functional>

#include "recompiler/ir/memory.h"
#include "recompiler/spirv/callees.h"
#include "recompiler/spirv/emitter.h"
#include "recompiler/spirv/interface.h"
#include "recompiler/spirv/memory_order.h"
#include "recompiler/spirv/shared_memory.h"

namespace shaderd::spirv {

// Declares the variant's bindings and writes the operations on memory. One instance serves one module.
class ResourceEmitter {
 public:
  ResourceEmitter(Emitter& emitter, Interface& interface, const MemoryOrder& order, Callees& callees)
      : e_(emitter), interface_(interface), order_(order), callees_(callees) {}

  void enter();
  void emit(ir::Value value, const ir::Inst& inst);

  Id workspace_pointer(Id index) {
    return pointer_to({{.space = ir::HostSpace::Workspace}, ir::kZero}, index, Item::Dword);
  }
  Id group_word(Id index) { return shared_.group_word(index); }
  Id workspace_length() { return length({{.space = ir::HostSpace::Workspace}, ir::kZero}); }
  // Runs `update`, which gives a Vector2, while it holds the workspace's lock for that number.
  Id under_lock(Id number, const std::function<Id()>& update);

 private:
  // What a buffer is an array of. It has a variable for each that the module needs.
  enum class Item : uint8_t { Dword, Vector2, Vector3, Vector4, Qword, Byte, Short };
  static constexpr size_t kItems = 7;
  struct Declared {
    Id variable = 0;
    bool coherent = false;
  };

  // One access's array, and its place there.
  struct Target {
    ir::HostAccess access;
    ir::Value element;
    ir::Value index;
    bool is_constant = false;
  };

  Id plus(Id word, uint32_t constant);
  // One word is its own vector.
  Id component_of(Id vector, uint32_t count, uint32_t index);
  Id data_word(ir::Value index);
  Id as_divergent(Id address);
  Id read(const Target& target, ir::Type type);
  // Branches on the address to access(alignment), which gives a value of `type` unless that is zero.
  Id at_best_alignment(const Target& target, Item item, Id type, auto access);
  Id load(const Target& target, Id pointer, Item item);
  void store(const Target& target, Id pointer, Id value, Item item);
  Id read_guest(const Target& target, ir::Type type);
  void write_guest(const Target& target, ir::Value data);
  // Calls visit(number, pointer, reached) for each dword, in a loop.
  void for_each_guest_dword(const Target& target, uint32_t count, auto visit);
  void write(const Target& target, ir::Value data);
  void report_fault(const ir::Inst& inst);
  Id update(const Target& target, bool wide, ir::Value data);
  Id update_private(const Target& target, bool wide, ir::Value data);
  Id update_locked(const Target& target, ir::Value data);
  std::array<Id, 2> pointers_to_pair(const Target& target);
  Id length(const Target& target);

  // A Qword's index counts dwords.
  Id pointer_to(const Target& target, Id index, Item item);
  Id device_pointer(Id low, Id high, uint32_t offset, Item item);
  Id buffer_chain(const Target& target, Item item, Id pointee, Words rest);
  Id half_shift(Id index);
  Id index_of(const Target& target, uint32_t dword);

  uint32_t binding_of(ir::HostAccess access) const;
  uint32_t binding_of(BindingKind kind) const;
  Declared& declare_buffer(const Target& target, Item item);
  Id block_type(Item item, bool is_uniform);
  Id type_of(Item item);
  Id word_type(bool wide) { return type_of(wide ? Item::Qword : Item::Dword); }
  static Item item_of(ir::HostAccess access, ir::Type type);
  static uint32_t bytes_of(Item item);
  Id scratch();
  // The value of the whole block.
  Id push_constants();

  Emitter& e_;
  Interface& interface_;
  const MemoryOrder& order_;
  Callees& callees_;
  Vector<std::array<Declared, kItems>> buffers_;
  std::array<Id, kItems> block_types_{};
  Id uniform_block_type_ = 0;
  Id push_constants_ = 0;
  SharedMemory shared_{e_};
  Id scratch_ = 0;
  bool writes_guest_memory_ = false;
  bool reloads_guest_memory_ = false;  // from a buffer that it stores to
};

}  // namespace shaderd::spirv
