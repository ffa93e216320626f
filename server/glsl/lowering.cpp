#include "glsl/lowering.h"

#include <SPIRV/GlslangToSpv.h>

#include "glsl/operations.h"
#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

constexpr size_t kMostInstances = 1 << 12;

// A value that has samplers, images or atomic counters in it. GLSL can only index one, select from it and
// pass it on, so it always is some part of a uniform. Its data and its descriptors live apart.
struct Composite {
  ast::Expression* data = nullptr;  // null if it holds none
  const OpaqueParts* parts = nullptr;
  std::string path;
  // Its place among all that the path leads to. Null before the first subscript.
  ast::Expression* ordinal = nullptr;
  // Evaluates the subscripts that both `data` and `ordinal` use.
  std::vector<ast::Expression*> prelude;
};

// A function is copied for each set of uniforms that it is called with, so none has an opaque parameter.
struct Instance {
  const ast::Aggregate* definition = nullptr;
  std::string name;
  std::vector<ast::Symbol*> parameters;
  std::map<long long, Composite> composites;  // by the id of the parameter
  std::map<long long, long long> local_ids;   // each copy needs its own
};

bool is_local(const glslang::TQualifier& qualifier) {
  return qualifier.storage == glslang::EvqTemporary || qualifier.isParamInput() || qualifier.isParamOutput();
}

bool is_access(glslang::TOperator op) {
  return op == glslang::EOpIndexDirect || op == glslang::EOpIndexIndirect ||
         op == glslang::EOpIndexDirectStruct;
}

ast::Expression* after(const std::vector<ast::Expression*>& prelude, ast::Expression* value) {
  if (prelude.empty()) return value;
  ast::Aggregate* comma = ast::aggregate(glslang::EOpComma, value->getType(), {});
  comma->getSequence().assign(prelude.begin(), prelude.end());
  comma->getSequence().push_back(value);
  return comma;
}

// ordinal * size + index
ast::Expression* next_ordinal(ast::Expression* ordinal, int size, ast::Expression* index) {
  const std::optional<int> known = ordinal != nullptr ? ast::value_of(ordinal) : 0;
  if (known && ast::value_of(index)) return ast::constant(*known * size + *ast::value_of(index));
  if (index->getBasicType() == glslang::EbtUint)
    index = ast::unary(ast::kUintToInt, ast::vector_type(glslang::EbtInt), index);
  if (known == 0) return index;
  return ast::binary(glslang::EOpAdd, ast::binary(glslang::EOpMul, ordinal, ast::constant(size)), index);
}

class Rewriter {
 public:
  Rewriter(Stage& stage, ast::Variables& ids) : stage_(stage), ids_(ids) {}

  ast::Aggregate* rewrite() {
    const glslang::TIntermSequence& top = stage_.tree().getTreeRoot()->getAsAggregate()->getSequence();
    for (ast::Node* node : top) {
      const ast::Aggregate* function = node != nullptr ? node->getAsAggregate() : nullptr;
      if (function != nullptr && function->getOp() == glslang::EOpFunction)
        definitions_[function->getName().c_str()] = function;
    }
    const std::string& entry = stage_.tree().getEntryPointMangledName();
    current_ = &instances_.emplace_back(Instance{definitions_.at(entry), entry});

    ast::Aggregate* root = ast::sequence();
    for (ast::Node* node : top) {
      const ast::Aggregate* initialiser = node != nullptr ? node->getAsAggregate() : nullptr;
      if (initialiser != nullptr && initialiser->getOp() != glslang::EOpFunction &&
          initialiser->getOp() != glslang::EOpLinkerObjects) {
        root->getSequence().push_back(statement(node));
      }
    }
    // Calls add instances meanwhile.
    for (size_t n = 0; n < instances_.size(); ++n) root->getSequence().push_back(define(instances_[n]));

    ast::Aggregate* kept = ast::aggregate(glslang::EOpLinkerObjects, ast::Type(glslang::EbtVoid), {});
    for (const Global& global : stage_.globals()) {
      if (global.kept) kept->getSequence().push_back(global.symbol);
    }
    root->getSequence().push_back(kept);
    return root;
  }

 private:
  ast::Aggregate* define(Instance& instance) {
    current_ = &instance;
    ast::Aggregate* parameters = ast::aggregate(glslang::EOpParameters, ast::Type(glslang::EbtVoid), {});
    parameters->getSequence().assign(instance.parameters.begin(), instance.parameters.end());
    const glslang::TIntermSequence& parts = instance.definition->getSequence();
    ast::Aggregate* body = ast::sequence();
    if (parts.size() > 1) body->getSequence().push_back(statement(parts[1]));
    if (runs_epilogue()) body->getSequence().push_back(epilogue());
    ast::Aggregate* function =
        ast::aggregate(glslang::EOpFunction, instance.definition->getType(), {parameters, body});
    function->setName(instance.name.c_str());
    return function;
  }

  // Whether returning from the current function completes a vertex or a fragment.
  bool runs_epilogue() const {
    return current_ == &instances_.front() && stage_.kind != v1::GLSL_STAGE_GEOMETRY;
  }

  ast::Node* epilogue() { return statement(stage_.epilogue); }

  ast::Node* statement(ast::Node* node) {
    if (node == nullptr) return nullptr;
    if (ast::Expression* typed = node->getAsTyped()) return expression(typed);
    if (const glslang::TIntermLoop* loop = node->getAsLoopNode()) {
      ast::Node* body = statement(loop->getBody());
      ast::Expression* test =
          loop->getTest() != nullptr ? expression(loop->getTest()->getAsTyped()) : nullptr;
      return new glslang::TIntermLoop(body, test, expression(loop->getTerminal()), loop->testFirst());
    }
    if (const glslang::TIntermSwitch* choice = node->getAsSwitchNode()) {
      ast::Expression* selector = expression(choice->getCondition()->getAsTyped());
      return new glslang::TIntermSwitch(selector, expression(choice->getBody())->getAsAggregate());
    }
    const glslang::TIntermBranch& branch = *node->getAsBranchNode();
    ast::Node* jump = new glslang::TIntermBranch(branch.getFlowOp(), expression(branch.getExpression()));
    return branch.getFlowOp() == glslang::EOpReturn && runs_epilogue() ? ast::sequence({epilogue(), jump})
                                                                       : jump;
  }

  ast::Expression* expression(ast::Expression* node) {
    if (node == nullptr || node->getAsConstantUnion() != nullptr) return node;
    if (node->getType().containsOpaque() && node->getBasicType() != glslang::EbtBlock)
      return descriptor(*node);
    if (const ast::Symbol* symbol = node->getAsSymbolNode()) return variable(*symbol);
    if (const glslang::TIntermBinary* binary = node->getAsBinaryNode())
      return is_access(binary->getOp()) ? access(*binary) : operation(*binary);
    if (glslang::TIntermUnary* unary = node->getAsUnaryNode()) return operation(*unary);
    if (const glslang::TIntermSelection* selection = node->getAsSelectionNode()) return choose(*selection);
    ast::Aggregate& aggregate = *node->getAsAggregate();
    return aggregate.getOp() == glslang::EOpFunctionCall ? call(aggregate) : operation(aggregate);
  }

  // A struct or an array from a buffer has a SPIR-V type of its own, which glslang converts only on a store.
  ast::Expression* operand(ast::Expression* node) {
    ast::Expression* value = expression(node);
    const bool plain = value->getAsSymbolNode() != nullptr || value->getAsConstantUnion() != nullptr;
    if (plain || (!node->isStruct() && !node->isArray())) return value;
    ast::Symbol* copy = ids_.make("copy", ast::value_type(node->getType()));
    return after({ast::binary(glslang::EOpAssign, copy, value)}, copy);
  }

  ast::Expression* variable(const ast::Symbol& symbol) {
    if (const Global* global = stage_.find(symbol)) {
      return global->data != nullptr ? global->data : lower_system_value(stage_, *global);
    }
    return local(symbol, *current_);
  }

  ast::Symbol* local(const ast::Symbol& symbol, Instance& instance) {
    long long id = symbol.getId();
    if (!instance.composites.empty() && is_local(symbol.getQualifier()))
      id = instance.local_ids.try_emplace(id, ids_.next_id()).first->second;
    auto* copy = ast::symbol(id, symbol.getName(), symbol.getType());
    copy->setConstArray(symbol.getConstArray());
    return copy;
  }

  ast::Expression* access(const glslang::TIntermBinary& node) {
    ast::Expression* base = node.getLeft();
    if (base->getType().containsOpaque()) {
      const Composite part = composite(node);
      return after(part.prelude, part.data);
    }
    if (node.getOp() != glslang::EOpIndexDirectStruct) {
      ast::Expression* lowered = expression(base);
      return retyped(ast::element(lowered, expression(node.getRight())), node);
    }
    const int member = *ast::value_of(node.getRight());
    const ast::Symbol* block = block_instance(*base);
    if (const Global* legacy = block != nullptr ? stage_.find(*block, member) : nullptr) {
      if (base == block) return legacy->symbol;
      return ast::element(legacy->symbol, expression(base->getAsBinaryNode()->getRight()));
    }
    return retyped(ast::member(expression(base), member), node);
  }

  static ast::Expression* retyped(ast::Expression* lowered, const ast::Expression& original) {
    lowered->getQualifier() = original.getQualifier();
    return lowered;
  }

  Composite composite(const ast::Expression& node) {
    if (const ast::Symbol* symbol = node.getAsSymbolNode()) {
      if (const auto passed = current_->composites.find(symbol->getId());
          passed != current_->composites.end())
        return passed->second;
      if (const Global* global = stage_.find(*symbol); global != nullptr && global->opaque != nullptr)
        return {global->data, global->opaque};
    }
    const glslang::TIntermBinary* step = node.getAsBinaryNode();
    if (step == nullptr || !is_access(step->getOp())) {
      refuse(ErrorCode::Unsupported, "line {} of the {} shader uses a sampler or an image as a value",
             node.getLoc().line, stage_.name());
    }
    Composite part = composite(*step->getLeft());
    const ast::Type& whole = step->getLeft()->getType();
    if (whole.isArray()) {
      index(part, whole.getOuterArraySize(), expression(step->getRight()));
      return part;
    }
    const glslang::TTypeList& members = *whole.getStruct();
    const auto chosen = members.begin() + *ast::value_of(step->getRight());
    const auto has_data = [](const glslang::TTypeLoc& field) { return ast::holds_data(*field.type); };
    const auto earlier = static_cast<int>(std::count_if(members.begin(), chosen, has_data));
    part.data = has_data(*chosen) ? ast::member(part.data, earlier) : nullptr;
    part.path += '.' + ast::text(chosen->type->getFieldName());
    return part;
  }

  void index(Composite& part, int size, ast::Expression* subscript) {
    if (!ast::value_of(subscript) && subscript->getAsSymbolNode() == nullptr) {
      ast::Symbol* saved = ids_.make("subscript", ast::value_type(subscript->getType()));
      part.prelude.push_back(ast::binary(glslang::EOpAssign, saved, subscript));
      subscript = saved;
    }
    if (part.data != nullptr) part.data = ast::element(part.data, subscript);
    part.ordinal = next_ordinal(part.ordinal, size, subscript);
  }

  ast::Expression* descriptor(const ast::Expression& node) {
    const Composite part = composite(node);
    // Only a statement with no effect, or the operand of length(), can be anything larger.
    if (node.isArray() || node.isStruct()) return after(part.prelude, ast::constant(0));
    const Opaque& opaque = part.parts->at(part.path);
    if (!opaque.variable->isArray()) return opaque.variable;
    ast::Expression* ordinal =
        next_ordinal(ast::constant(opaque.first), 1, part.ordinal ? part.ordinal : ast::constant(0));
    return ast::element(opaque.variable, after(part.prelude, ordinal));
  }

  ast::Expression* call(const ast::Aggregate& node) {
    const auto definition = definitions_.find(node.getName().c_str());
    if (definition == definitions_.end()) {
      refuse(ErrorCode::Unsupported, "the function {}) has no counterpart in SPIR-V",
             ast::text(node.getName()));
    }
    const glslang::TIntermSequence& formals =
        definition->second->getSequence()[0]->getAsAggregate()->getSequence();
    ast::Aggregate* result = ast::aggregate(glslang::EOpFunctionCall, node.getType(), {});
    result->setUserDefined();
    const auto pass = [&](ast::Expression* argument, glslang::TStorageQualifier storage) {
      result->getSequence().push_back(argument);
      result->getQualifierList().push_back(storage);
    };

    Instance instance{definition->second, definition->first};
    std::vector<ast::Expression*> prelude;
    std::string key = definition->first;
    std::vector<size_t> plain;
    for (size_t n = 0; n < formals.size(); ++n) {
      ast::Symbol& formal = *formals[n]->getAsSymbolNode();
      ast::Expression* argument = node.getSequence()[n]->getAsTyped();
      if (!formal.getType().containsOpaque()) {
        pass(expression(argument), node.getQualifierList()[n]);
        plain.push_back(instance.parameters.size());
        instance.parameters.push_back(&formal);
        continue;
      }
      Composite part = composite(*argument);
      prelude.insert(prelude.end(), part.prelude.begin(), part.prelude.end());
      part.prelude.clear();
      const auto by_value = [&](ast::Expression*& value, const std::string& name) {
        pass(value, glslang::EvqIn);
        ast::Type& type = ast::value_type(value->getType());
        type.getQualifier().storage = glslang::EvqIn;
        value = instance.parameters.emplace_back(ids_.make(name, type));
      };
      const std::optional<int> ordinal = part.ordinal != nullptr ? ast::value_of(part.ordinal) : 0;
      key += fmt::format(" {}{}[{}]", static_cast<const void*>(part.parts), part.path,
                         ordinal ? std::to_string(*ordinal) : "");
      if (part.data != nullptr) by_value(part.data, ast::text(formal.getName()));
      if (!ordinal) by_value(part.ordinal, "element");
      instance.composites[formal.getId()] = std::move(part);
    }

    const auto [known, added] = by_key_.try_emplace(key, instances_.size());
    if (added) {
      if (instances_.size() >= definitions_.size() + kMostInstances) {
        refuse(ErrorCode::LimitExceeded, "functions are called with more than {} sets of samplers",
               kMostInstances);
      }
      if (!instance.composites.empty()) instance.name += std::to_string(instances_.size());
      for (const size_t n : plain) instance.parameters[n] = local(*instance.parameters[n], instance);
      instances_.push_back(std::move(instance));
    }
    result->setName(instances_[known->second].name.c_str());
    return after(prelude, result);
  }

  ast::Expression* choose(const glslang::TIntermSelection& node) {
    const auto branch = [&](ast::Node* side) {
      return node.getBasicType() == glslang::EbtVoid ? statement(side) : operand(side->getAsTyped());
    };
    ast::Expression* condition = expression(node.getCondition());
    ast::Node* taken = branch(node.getTrueBlock());
    return new glslang::TIntermSelection(condition, taken, branch(node.getFalseBlock()), node.getType());
  }

  static ast::Expression* like(const glslang::TIntermOperator& original, ast::Expression* copy) {
    copy->getAsOperator()->setOperationPrecision(original.getOperationPrecision());
    return copy;
  }

  ast::Expression* operation(const glslang::TIntermBinary& node) {
    const bool compares = node.getOp() == glslang::EOpEqual || node.getOp() == glslang::EOpNotEqual;
    const auto side = [&](ast::Expression* each) { return compares ? operand(each) : expression(each); };
    ast::Expression* left = side(node.getLeft());
    return like(node, ast::binary(node.getOp(), node.getType(), left, side(node.getRight())));
  }

  ast::Expression* operation(glslang::TIntermUnary& node) {
    ast::Expression* argument = expression(node.getOperand());
    ast::Expression* changed = lower_built_in_call(stage_, node, &node.getOperand()->getType(), {argument});
    return changed != nullptr ? changed : emit(node, ast::unary(node.getOp(), node.getType(), argument));
  }

  ast::Expression* operation(const ast::Aggregate& node) {
    ast::Aggregate* copy = ast::aggregate(node.getOp(), node.getType(), {});
    if (node.getOp() == glslang::EOpNull) copy->setOperator(glslang::EOpSequence);
    if (copy->getOp() == glslang::EOpSequence || copy->getOp() == glslang::EOpScope) {
      for (ast::Node* each : node.getSequence()) {
        if (each != nullptr) copy->getSequence().push_back(statement(each));
      }
      return copy;
    }
    std::vector<ast::Expression*> arguments;
    for (ast::Node* each : node.getSequence())
      arguments.push_back(node.isConstructor() ? operand(each->getAsTyped())
                                               : expression(each->getAsTyped()));
    const ast::Type* first = arguments.empty() ? nullptr : &node.getSequence()[0]->getAsTyped()->getType();
    if (ast::Expression* changed = lower_built_in_call(stage_, node, first, arguments)) return changed;
    copy->getSequence().assign(arguments.begin(), arguments.end());
    return emit(node, copy);
  }

  ast::Expression* emit(const glslang::TIntermOperator& original, ast::Expression* copy) {
    const bool emits =
        original.getOp() == glslang::EOpEmitVertex || original.getOp() == glslang::EOpEmitStreamVertex;
    return emits ? ast::sequence({epilogue(), copy}) : like(original, copy);
  }

  Stage& stage_;
  ast::Variables& ids_;
  std::map<std::string, const ast::Aggregate*> definitions_;
  std::deque<Instance> instances_;  // main first
  std::map<std::string, size_t> by_key_;
  Instance* current_ = nullptr;
};

}  // namespace

v1::GlslModule lower_stage(Stage& stage, ast::Variables& ids) {
  glslang::TIntermediate& tree = stage.tree();
  tree.setTreeRoot(Rewriter(stage, ids).rewrite());

  glslang::SpvVersion version;
  version.spv = glslang::EShTargetSpv_1_3;
  version.vulkan = glslang::EShTargetVulkan_1_1;
  tree.setSpv(version);
  tree.setEntryPointName("main");
  tree.setUseStorageBuffer();
  tree.setOriginUpperLeft();
  ast::clear_pixel_center_integer(tree);

  std::vector<uint32_t> words;
  spv::SpvBuildLogger logger;
  glslang::GlslangToSpv(tree, words, &logger);
  if (const std::string missing = tidy_log(logger.getAllMessages()); !missing.empty()) {
    refuse(ErrorCode::Unsupported, "the {} shader has no form in SPIR-V: {}", stage.name(),
           first_error(missing));
  }
  v1::GlslModule module;
  module.set_stage(stage.kind);
  module.mutable_spirv()->Assign(words.begin(), words.end());
  return module;
}

}  // namespace shaderd::glsl
