#pragma once

#include "recompiler/ir/image.h"
#include "recompiler/spirv/resource_emitter.h"

namespace shaderd::spirv {

// Declares image and sampler bindings, and writes the operations on views. One instance serves one module.
class ImageEmitter {
 public:
  ImageEmitter(Emitter& emitter, ResourceEmitter& resources, const MemoryOrder& order)
      : e_(emitter), resources_(resources), order_(order) {}

  void emit(ir::Value value, const ir::Inst& inst);

 private:
  struct Declaration {
    Id variable = 0;
    Id type = 0;  // of one element
  };

  // Where a read or a write goes.
  struct Place {
    Id coordinates;
    Id sample;  // zero without multisampling
  };

  const Binding& binding(uint32_t index) const { return e_.context().variant.bindings[index]; }
  const Declaration& declare(uint32_t index);
  Id image_type(const Binding& image);
  Id scalar_type(const Binding& image);
  Id mark_if_varying(Id id, ir::Value element);
  Id pointer_to(uint32_t index, ir::Value element);
  Id load(uint32_t index, ir::Value element);
  Place place_of(const Binding& image, ir::Value texel);
  // Casts a signed result, which the IR does not have.
  Id as_word(const Binding& image, Id id, ir::Type type);

  Id query(const ir::Inst& inst);
  Id read(const ir::Inst& inst);
  void write(const ir::Inst& inst, Id texel);
  Id atomic(const ir::Inst& inst);
  Id atomic_under_lock(const ir::Inst& inst);
  Id sample(const ir::Inst& inst);
  Id offsets(ir::ViewAccess access, unsigned axes);

  Emitter& e_;
  ResourceEmitter& resources_;
  const MemoryOrder& order_;
  Vector<Declaration> declarations_;  // by binding
};

}  // namespace shaderd::spirv
