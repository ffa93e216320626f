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
  Id read(const Target& target, ir::Type type);
  void store(const Target& target, Id index, Id value, Item item);
  void write(const Target& target, ir::Value data);
  void report_fault(const ir::Inst& inst);
  void append_faults(std::span<const Id> words, Id first_tag);
  Id update(const Target& target, bool wide, ir::Value data);
  Id update_private(const Target& target, bool wide, ir::Value data);
  Id update_locked(const Target& target, ir::Value data);
  std::array<Id, 2> pointers_to_pair(const Target& target);
  Id length(const Target& target);

  // In pointer_accesses.cpp.
  struct Address {
    Id low;
    Id high;
  };
  struct Reached {
    Address address;
    Id is_mapped;  // a word
  };
  struct Run;
  Id wraps(const Run& run, Id offset);
  void read_guest(ir::Value first);
  void write_guest(const Target& target, ir::Value data);
  void load_run_at_once(const Run& run, ir::HostAccess access, Address device);
  void load_run_by_dwords(const Run& run, ir::HostAccess access, Address guest);
  Id load_from_device(ir::HostAccess access, Address address, Item item, uint32_t alignment);
  void store_to_device(ir::HostAccess access, Address address, Id value, Item item);
  // Branches on the address to access(alignment).
  void at_best_alignment(Id address, uint32_t offset, uint32_t bytes, auto access);
  void for_each_dword_backwards(uint32_t count, auto visit);
  Reached reach(Id is_wanted, Address guest, Id offset);
  Id device_pointer(Address start, uint32_t offset, Item item);
  Address address_in(Id vector);
  Id offset_of_dword(uint32_t first_byte, Id number);
  Id as_divergent(Id address);

  // A Qword's index counts dwords.
  Id pointer_to(const Target& target, Id index, Item item);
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
};

}  // namespace shaderd::spirv
