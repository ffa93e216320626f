#include "glsl/stage.h"

#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

// The built-ins that only GL has, which become ordinary inputs and outputs.
bool is_legacy(glslang::TBuiltInVariable built_in) {
  using namespace glslang;
  return (built_in >= EbvNormal && built_in <= EbvFogFragCoord) || built_in == EbvClipVertex ||
         built_in == EbvColor || built_in == EbvSecondaryColor || built_in == EbvFragColor ||
         built_in == EbvFragData || built_in == EbvSecondaryFragColorEXT ||
         built_in == EbvSecondaryFragDataEXT;
}

void make_ordinary(glslang::TQualifier& qualifier, bool input) {
  qualifier.builtIn = glslang::EbvNone;
  qualifier.storage = input ? glslang::EvqVaryingIn : glslang::EvqVaryingOut;
}

void make_invariant(Global& global) {
  if (!global.qualifier().isPipeOutput()) return;
  if (!global.is_block()) {
    global.symbol->getQualifier().invariant = true;
    return;
  }
  glslang::TTypeList& members = ast::new_members() = *global.type().getStruct();
  global.symbol->getWritableType().setStruct(&members);
  for (glslang::TTypeLoc& member : members) {
    member.type = &ast::copy(*member.type);
    member.type->getQualifier().invariant = true;
  }
}

bool is_interface(const glslang::TQualifier& qualifier) {
  return qualifier.isPipeInput() || qualifier.isPipeOutput() || qualifier.isUniformOrBuffer();
}

ast::Type& system_input(glslang::TBuiltInVariable built_in) {
  ast::Type& type = ast::vector_type(glslang::EbtInt);
  type.getQualifier().storage = glslang::EvqVaryingIn;
  type.getQualifier().builtIn = built_in;
  return type;
}

}  // namespace

std::string unreserved(std::string_view name) {
  return name.starts_with("gl_") ? "legacy" + std::string(name.substr(2)) : std::string(name);
}

const ast::Symbol* block_instance(const ast::Expression& base) {
  const glslang::TIntermBinary* indexed = base.getAsBinaryNode();
  return (indexed != nullptr ? indexed->getLeft() : &base)->getAsSymbolNode();
}

// Finds what the code uses. Linking has already removed the functions that nothing calls.
class Stage::Survey final : public glslang::TIntermTraverser {
 public:
  explicit Survey(Stage& stage) : stage_(stage) {}

  void visitSymbol(ast::Symbol* symbol) override {
    if (!is_interface(symbol->getQualifier())) return;
    stage_.declare(*symbol).used = true;
    if (symbol->getQualifier().builtIn != glslang::EbvFragData) return;
    const glslang::TIntermBinary* parent = getParentNode()->getAsBinaryNode();
    const bool direct = parent != nullptr && parent->getOp() == glslang::EOpIndexDirect;
    draw_buffers = std::max(draw_buffers, direct ? *ast::value_of(parent->getRight()) + 1
                                                 : symbol->getType().getOuterArraySize());
  }

  bool visitBinary(glslang::TVisit, glslang::TIntermBinary* node) override {
    if (node->getOp() != glslang::EOpIndexDirectStruct) return true;
    const ast::Symbol* block = block_instance(*node->getLeft());
    if (block == nullptr || !is_interface(block->getQualifier())) return true;
    stage_.declare(*block);
    if (Global* legacy = stage_.find(*block, *ast::value_of(node->getRight()))) legacy->used = true;
    return true;
  }

  bool visitAggregate(glslang::TVisit, ast::Aggregate* node) override {
    transforms |= node->getOp() == glslang::EOpFtransform;
    return node->getOp() != glslang::EOpLinkerObjects;
  }

  int draw_buffers = 0;
  bool transforms = false;

 private:
  Stage& stage_;
};

Stage::Stage(v1::GlslStage stage_kind, const v1::GlslProgram& program, const Limits& limits,
             ast::Variables& ids, std::string& log)
    : kind(stage_kind), ids_(ids) {
  for (const v1::GlslSource& given : program.sources()) {
    if (given.stage() != kind) continue;
    Source& source = sources_.emplace_back(kind, given.text(), limits);
    if (!source.verdict().log.empty())
      log += fmt::format("In the {} shader:\n{}", name(), source.verdict().log);
    if (source.verdict().error) throw Error(*source.verdict().error);
    program_.addShader(&source.shader());
  }
  const bool linked = program_.link(EShMsgDefault);
  const std::string complaints = tidy_log(program_.getInfoLog());
  log += complaints;
  require(linked, "{}", first_error(complaints));

  vertex_epilogue = ast::sequence();
  for (ast::Node* object : tree().findLinkerObjects()->getSequence()) {
    const ast::Symbol& symbol = *object->getAsSymbolNode();
    if (is_interface(symbol.getQualifier())) declare(symbol);
  }
  Survey survey(*this);
  tree().getTreeRoot()->traverse(&survey);
  use_implied_globals(survey);
  if (kind != v1::GLSL_STAGE_FRAGMENT &&
      std::any_of(sources_.begin(), sources_.end(), std::mem_fn(&Source::all_invariant))) {
    for (Global& global : globals_) make_invariant(global);
  }
}

Global& Stage::add(std::string global_name, const ast::Type& type, long long id, int member) {
  Global& global = globals_.emplace_back();
  global.symbol = ids_.make(unreserved(global_name), type);
  global.name = std::move(global_name);
  // A global that the linker adds is found by its own id.
  return *(by_id_[{id < 0 ? global.symbol->getId() : id, member}] = &global);
}

Global& Stage::declare(const ast::Symbol& symbol) {
  if (Global* known = find(symbol)) return *known;
  const ast::Type& type = symbol.getType();
  const bool block = type.getBasicType() == glslang::EbtBlock;
  Global& global =
      add(ast::text(block ? type.getTypeName() : symbol.getName()), type, symbol.getId(), kWhole);
  glslang::TQualifier& qualifier = global.symbol->getQualifier();
  if (is_legacy(qualifier.builtIn)) make_ordinary(qualifier, qualifier.isPipeInput());
  if (block || global.is_system_value()) global.symbol = ids_.make(ast::text(symbol.getName()), type);
  global.symbol->setConstArray(symbol.getConstArray());
  if (block && global.name.starts_with("gl_")) split_legacy_members(global, symbol.getId());
  return global;
}

void Stage::split_legacy_members(Global& block, long long id) {
  glslang::TTypeList& members = ast::new_members() = *block.type().getStruct();
  block.symbol->getWritableType().setStruct(&members);
  for (int index = 0; index < static_cast<int>(members.size()); ++index) {
    ast::Type*& member = members[index].type;
    if (member->hiddenMember() || !is_legacy(member->getQualifier().builtIn)) continue;
    ast::Type& type = block.type().isArray() ? ast::array_of(*member, block.type().getOuterArraySize())
                                             : ast::copy(*member);
    make_ordinary(type.getQualifier(), block.qualifier().isPipeInput());
    add(ast::text(member->getFieldName()), type, id, index);
    member = &ast::copy(*member);
    member->hideMember();
  }
}

void Stage::use_implied_globals(const Survey& survey) {
  using namespace glslang;
  const auto uses = [&](std::string_view global_name) {
    return find(global_name) && find(global_name)->used;
  };
  if (survey.draw_buffers != 0) {
    ast::Symbol& outputs = *find("gl_FragData")->symbol;
    outputs.setType(ast::array_of(ast::element_type(outputs.getType()), survey.draw_buffers));
  }
  if (survey.transforms) {
    use("gl_Vertex", ast::Type(EbtFloat, EvqVaryingIn, 4));
    use("gl_ModelViewProjectionMatrix", ast::Type(EbtFloat, EvqUniform, 0, 4, 4));
  }
  if (uses("gl_VertexID")) use("gl_VertexIndex", system_input(EbvVertexIndex));
  if (uses("gl_InstanceID")) {
    use("gl_InstanceIndex", system_input(EbvInstanceIndex));
    // A module may have each built-in only once.
    const auto own = std::find_if(globals_.begin(), globals_.end(), [](const Global& global) {
      return global.qualifier().builtIn == EbvBaseInstance;
    });
    if (own != globals_.end()) own->name = "gl_FirstInstance";
    use("gl_FirstInstance", system_input(EbvBaseInstance));
  }
  if (uses("gl_FragCoord") && tree().getOriginUpperLeft()) {
    use("gl_FramebufferHeight", ast::Type(EbtFloat, EvqUniform));
  }
}

Global* Stage::find(std::string_view global_name) {
  const auto found = std::find_if(globals_.begin(), globals_.end(),
                                  [&](const Global& global) { return global.name == global_name; });
  return found != globals_.end() ? &*found : nullptr;
}

Global* Stage::find(const ast::Symbol& symbol, int member) {
  const auto found = by_id_.find({symbol.getId(), member});
  return found != by_id_.end() ? found->second : nullptr;
}

Global& Stage::use(std::string_view global_name, const ast::Type& type) {
  Global* global = find(global_name);
  if (global == nullptr) global = &add(std::string(global_name), type, -1, kWhole);
  global->used = true;
  return *global;
}

const ast::Type& Stage::vertex_type(const Global& global) const {
  const bool arrayed = global.type().isArray() && global.qualifier().isArrayedIo(language_of(kind));
  return arrayed ? ast::element_type(global.type()) : global.type();
}

}  // namespace shaderd::glsl
