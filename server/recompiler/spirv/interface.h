#pragma once

#include "recompiler/ir/port.h"
#include "recompiler/spirv/emitter.h"

namespace shaderd::spirv {

// Declares a module's inputs and outputs as they are first used, and reaches them.
class Interface {
 public:
  explicit Interface(Emitter& emitter) : e_(emitter) {}

  // LoadInput, LoadOutput and StoreOutput.
  void emit(ir::Value value, const ir::Inst& inst);
  // The whole of a built-in input that is no array.
  Id load(spv::BuiltIn built_in) { return load(ir::Port::built_in(built_in)); }
  // To the port's component, or with `whole` to all of it. `element` counts only for an arrayed port.
  Id pointer(spv::StorageClass storage, ir::Port port, Id element, bool whole);

 private:
  struct Variable {
    spv::StorageClass storage;
    uint32_t port;  // with component 0
    Id id;
    Id scalar;
    Id whole;  // the type of one vertex's or primitive's
    Id loaded = 0;
  };

  Id load(ir::Port input);
  Variable& variable(spv::StorageClass storage, ir::Port port);
  Variable declare(spv::StorageClass storage, ir::Port port);
  void decorate(const Variable& variable, ir::Port port);
  void enable(spv::BuiltIn built_in);
  Id scalar_type(NumberClass number_class);
  uint32_t array_size(spv::StorageClass storage, ir::Port port) const;

  Emitter& e_;
  Vector<Variable> variables_;
};

}  // namespace shaderd::spirv
