#pragma once

#include "recompiler/ir/function.h"
#include "recompiler/lower/context.h"
#include "recompiler/spirv/module.h"

namespace shaderd::spirv {

// How SPIR-V sees a Word, or a vector of them.
enum class Class : uint8_t { Uint, Float };

constexpr Class float_if(bool is_float) { return is_float ? Class::Float : Class::Uint; }

// Writes the body of one function, and keeps track of the id that stands for each IR value. A value
// keeps the class that it was computed in, and is cast only where a use needs the other.
class Emitter {
 public:
  void begin(Module& module, const ir::Function& function, const VariantContext& context);

  Module& module() const { return *module_; }
  const ir::Function& function() const { return *function_; }
  const VariantContext& context() const { return *context_; }

  Id type_of(ir::Type type, Class as = Class::Uint);
  Class class_of(ir::Value value) const { return slots_[value].natural; }
  bool is_defined(ir::Value value) const { return slots_[value].id != 0; }

  Id use(ir::Value value, Class as = Class::Uint) {
    const Slot& slot = slots_[value];
    return slot.id != 0 && slot.variable == 0 && (slot.natural == as || !slot.has_class) ? slot.id
                                                                                         : fetch(value, as);
  }
  void define(ir::Value value, Id id, Class as = Class::Uint);
  // Passes `value` through a variable, for uses that its definition will not dominate.
  void demote(ir::Value value) { slots_[value].variable = kWanted; }

  Id op(spv::Op op, Id type, Words operands) { return op_from(op, type, operands); }
  Id op_from(spv::Op op, Id type, std::span<const uint32_t> operands) {
    const Id id = module_->new_id();
    body_.add(op, {type, id}, operands);
    return id;
  }
  Id glsl(GLSLstd450 instruction, Id type, Words operands) { return glsl_from(instruction, type, operands); }
  Id glsl_from(GLSLstd450 instruction, Id type, std::span<const uint32_t> operands) {
    const Id id = module_->new_id();
    body_.add(spv::OpExtInst, {type, id, module_->glsl(), instruction}, operands);
    return id;
  }
  void statement(spv::Op op, Words operands) { body_.add(op, operands); }
  // A 64-bit unsigned integer, for which the target must have Feature::Int64.
  Id join_words(Id low, Id high);
  Id local_variable(Id pointee);
  // Reads all of a variable that never changes, before the function's first instruction.
  Id load_at_entry(Id type, Id variable);

  // Starts a block. Casts made in earlier blocks are no longer reused.
  void label(Id id);
  Id current_label() const { return label_; }

  // Runs `body` only where `predicate` holds. With a `type`, `body` returns an id, and so does this: that
  // value, or zero where it did not run.
  template <typename Body>
  Id when(ir::Value predicate, Id type, Body body) {
    return predicate == ir::kTrue || predicate == assumed_ ? body() : when(use(predicate), type, body);
  }
  template <typename Body>
  Id when(Id condition, Id type, Body body) {
    const Id skipping = label_;
    const Id merge = open_branch(condition);
    const Id result = body();
    const Id running = label_;
    statement(spv::OpBranch, {merge});
    label(merge);
    if (type == 0) return 0;
    return op(spv::OpPhi, type, {result, running, module_->constant(spv::OpConstantNull, type), skipping});
  }
  template <typename Body>
  void when(auto predicate, Body body) {
    when(predicate, 0, [&] { return body(), Id{0}; });
  }

  void choose(Id condition, auto if_true, auto if_false) {
    const Id merge = module_->new_id(), first = module_->new_id(), second = module_->new_id();
    statement(spv::OpSelectionMerge, {merge, spv::SelectionControlMaskNone});
    statement(spv::OpBranchConditional, {condition, first, second});
    label(first);
    if_true();
    statement(spv::OpBranch, {merge});
    label(second);
    if_false();
    statement(spv::OpBranch, {merge});
    label(merge);
  }

  // Runs `body` as when() does, and it then needs no further branch on that predicate.
  template <typename Body>
  void assuming(ir::Value predicate, Body body) {
    when(predicate, [&] { assumed_ = predicate, body(), assumed_ = {}; });
  }

  // Runs body(trip) until the Bool that it returns is true.
  template <typename Body>
  void repeat_until(Body body, spv::LoopControlMask control = spv::LoopControlMaskNone) {
    const Id before = label_;
    const Id header = module_->new_id(), first = module_->new_id(), latch = module_->new_id(),
             after = module_->new_id();
    const Id next = module_->new_id();
    statement(spv::OpBranch, {header});
    label(header);
    const Id trip = op(spv::OpPhi, module_->uint_type(), {module_->uint(0), before, next, latch});
    statement(spv::OpLoopMerge, {after, latch, control});
    statement(spv::OpBranch, {first});
    label(first);
    const Id done = body(trip);
    statement(spv::OpBranch, {latch});
    label(latch);
    statement(spv::OpIAdd, {module_->uint_type(), next, trip, module_->uint(1)});
    statement(spv::OpBranchConditional, {done, after, header});
    label(after);
  }

  Section& body() { return body_; }
  Section& locals() { return locals_; }
  Section& prologue() { return prologue_; }

 private:
  static constexpr Id kWanted = ~Id{0};

  struct Slot {
    Id id = 0;
    Id variable = 0;
    // The last cast or load, the block that it lies in and its class.
    Id copy = 0;
    Id copy_label = 0;
    Class copy_class = Class::Uint;
    Class natural = Class::Uint;
    bool has_class = true;
  };

  Id fetch(ir::Value value, Class as);
  // Returns the merge block's label.
  Id open_branch(Id condition);

  Module* module_ = nullptr;
  const ir::Function* function_ = nullptr;
  const VariantContext* context_ = nullptr;
  ir::ValueMap<Slot> slots_;
  Section locals_;
  Section prologue_;
  Section body_;
  Id label_ = 0;
  ir::Value assumed_;
};

}  // namespace shaderd::spirv
