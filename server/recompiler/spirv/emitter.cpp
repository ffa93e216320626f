#include "recompiler/spirv/emitter.h"

namespace shaderd::spirv {

using ir::Type;

void Emitter::begin(Module& module, const ir::Function& function, const VariantContext& context) {
  module_ = &module;
  function_ = &function;
  context_ = &context;
  slots_.reset(function.size());
  locals_.clear();
  prologue_.clear();
  body_.clear();
}

Id Emitter::type_of(Type type, Class as) {
  const Id word = as == Class::Float ? module_->float_type() : module_->uint_type();
  switch (type) {
  case Type::Word: return word;
  case Type::Bool: return module_->bool_type();
  case Type::Void: return module_->type(spv::OpTypeVoid);
  case Type::Double:
    context_->require(Feature::Float64, "shaderFloat64", "64-bit floating point");
    module_->capability(spv::CapabilityFloat64);
    return module_->type(spv::OpTypeFloat, {64});
  case Type::Half:
    context_->use(Feature::Float16);
    module_->capability(spv::CapabilityFloat16);
    return module_->type(spv::OpTypeFloat, {16});
  case Type::Halves: return module_->vector_type(type_of(Type::Half), 2);
  case Type::Handle: refuse(ErrorCode::Internal, "a handle reached the SPIR-V writer");
  default: return module_->vector_type(word, components_of(type));
  }
}

void Emitter::define(ir::Value value, Id id, Class as) {
  Slot& slot = slots_[value];
  const Type type = (*function_)[value].type;
  slot.id = slot.copy = id;
  slot.natural = slot.copy_class = as;
  slot.copy_label = label_;
  slot.has_class = type != Type::Bool && !is_host_float(type);
  if (slot.variable == kWanted) {
    slot.variable = local_variable(type_of(type, as));
    statement(spv::OpStore, {slot.variable, id});
  }
}

Id Emitter::fetch(ir::Value value, Class as) {
  const ir::Inst& inst = (*function_)[value];
  if (inst.op == ir::Op::Constant) return module_->constant(type_of(inst.type, as), inst.imm);
  Slot& slot = slots_[value];
  if (slot.id == 0) refuse(ErrorCode::Internal, "%{} is used before the SPIR-V writer defines it", value.id);
  if (!slot.has_class) as = slot.natural;
  if (slot.copy_label == label_ && slot.copy_class == as) return slot.copy;

  Id id = slot.id;
  if (slot.variable != 0) id = op(spv::OpLoad, type_of(inst.type, slot.natural), {slot.variable});
  if (as != slot.natural) id = op(spv::OpBitcast, type_of(inst.type, as), {id});
  slot.copy = id;
  slot.copy_label = label_;
  slot.copy_class = as;
  return id;
}

Id Emitter::join_words(Id low, Id high) {
  module_->capability(spv::CapabilityInt64);
  const Id wide = module_->type(spv::OpTypeInt, {64, 0});
  if (!context_->has(Quirk::VectorToInt64))
    return op(spv::OpBitcast, wide, {op(spv::OpCompositeConstruct, type_of(Type::Vector2), {low, high})});
  const Id upper = op(spv::OpShiftLeftLogical, wide, {op(spv::OpUConvert, wide, {high}), module_->uint(32)});
  return op(spv::OpBitwiseOr, wide, {op(spv::OpUConvert, wide, {low}), upper});
}

Id Emitter::local_variable(Id pointee) {
  const Id pointer = module_->pointer_type(spv::StorageClassFunction, pointee);
  const Id id = module_->new_id();
  locals_.add(spv::OpVariable, {pointer, id, spv::StorageClassFunction});
  return id;
}

Id Emitter::load_at_entry(Id type, Id variable) {
  const Id id = module_->new_id();
  prologue_.add(spv::OpLoad, {type, id, variable});
  return id;
}

void Emitter::label(Id id) {
  statement(spv::OpLabel, {id});
  label_ = id;
}

Id Emitter::open_branch(Id condition) {
  const Id taken = module_->new_id();
  const Id merge = module_->new_id();
  statement(spv::OpSelectionMerge, {merge, spv::SelectionControlMaskNone});
  statement(spv::OpBranchConditional, {condition, taken, merge});
  label(taken);
  return merge;
}

}  // namespace shaderd::spirv
