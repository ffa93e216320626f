#pragma once

#include "worker/validator/control_flow.h"

namespace shaderd::validator {

// Reads the result and the operands of an instruction in a block, and checks that each definition dominates
// its use.
class Operands {
 public:
  Operands(Module& of, const ControlFlow& flow) : module(of), in(of.reader), flow_(flow) {}

  // Reads the result's type and id. The id is defined by `finish`, so that it cannot be its own operand.
  Id result_type() {
    type_ = in.operand();
    result_ = in.operand();
    require(result_ != 0, "an id");
    return type_;
  }
  Shape result() {
    const Shape shape = module.shape(result_type());
    require(shape.is_computable(), "a result of a simple type");
    return shape;
  }
  void finish() {
    if (result_ == 0) return;
    const bool is_float = module.shape(type_).kind == Shape::Float;
    const bool is_void = module.type(type_).form == Type::Void;
    const Decorations allowed = is_void ? 0 : is_float ? kNonUniform | kNoContraction : kNonUniform;
    module.define_value(result_, type_, is_void ? Definition::VoidCall : Definition::Value, allowed).block =
        block;
    result_ = 0;
  }

  const Definition& value() { return value(in.operand(), block); }
  const Definition& value(Id id, ControlFlow::BlockIndex user) {
    const Definition& definition = module[id];
    require(definition.is_value() && flow_.dominates(definition.block, user),
            "a value that dominates its use");
    return definition;
  }
  Shape simple() {
    const Shape shape = value().shape;
    require(shape.is_computable(), "an operand of a simple type");
    return shape;
  }
  void expect(Shape shape) { require(value().shape == shape, "an operand of another type"); }
  void expect_integers(uint32_t count = 1) { require(value().shape.is_integer32(count), "32-bit integers"); }
  const Type& typed(Type::Form form) { return module.type(value().type, form); }
  uint32_t literal() { return module.literal(in.operand()); }

  Module& module;
  Reader& in;
  ControlFlow::BlockIndex block = ControlFlow::kOutside;

 private:
  const ControlFlow& flow_;
  Id type_ = 0, result_ = 0;
};

// Each checks the instruction and returns true, if it is one of theirs.
bool check_by_signature(uint32_t op, Operands& operands);
bool check_composite(uint32_t op, Operands& operands);
bool check_memory(uint32_t op, Operands& operands);
bool check_image(uint32_t op, Operands& operands);

}  // namespace shaderd::validator
