#include "glsl/stage.h"

#include <set>

#include "glsl/depth.h"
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

void Global::make_private() {
  glslang::TQualifier& own = symbol->getQualifier();
  own.makeTemporary();
  own.storage = glslang::EvqGlobal;
  own.invariant = false;
}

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
    if (symbol->getQualifier().storage == glslang::EvqShared && shared_.insert(symbol->getId()).second)
      stage_.shared_bytes_ +=
          ast::count_components(symbol->getType()) * (symbol->getBasicType() == glslang::EbtDouble ? 8 : 4);
    if (!is_interface(symbol->getQualifier())) return;
    stage_.declare(*symbol).used = true;
    note_output(*symbol, symbol->getType());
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
    note_output(*block, *(*block->getType().getStruct())[*ast::value_of(node->getRight())].type);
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
  void note_output(const ast::Symbol& variable, const ast::Type& part) {
    if (variable.getQualifier().isPipeOutput() && part.isBuiltIn())
      stage_.built_in_outputs_[part.getQualifier().builtIn] = ast::count_components(part);
  }

  Stage& stage_;
  std::set<long long> shared_;
};

Stage::Stage(v1::GlslStage stage_kind, const v1::GlslProgram& program, const Limits& limits,
             ast::Variables& ids, std::string& log)
    : kind(stage_kind), ids_(ids) {
  for (const v1::GlslSource& given : program.sources()) {
    if (given.stage() < v1::GLSL_STAGE_FRAGMENT && kind < v1::GLSL_STAGE_FRAGMENT) {
      follows_vertex_stage_ |= given.stage() < kind;
      precedes_vertex_stage_ |= given.stage() > kind;
    }
    if (given.stage() != kind) continue;
    Source& source = sources_.emplace_back(kind, given.text(), limits);
    if (!source.verdict().log.empty())
      log += fmt::format("In the {} shader:\n{}", name(), source.verdict().log);
    if (source.verdict().error) throw Error(*source.verdict().error);
    program_.addShader(&source.shader());
    version_ = std::max(version_, source.version());
    depth_ = std::max(depth_, source.depth());
  }
  with_stack_for(depth_, [&] { link_sources(log); });
}

void Stage::link_sources(std::string& log) {
  const bool linked = program_.link(EShMsgDefault);
  const std::string complaints = tidy_log(program_.getInfoLog());
  log += complaints;
  require(linked, "{}", first_error(complaints));

  epilogue = ast::sequence();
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
  // The epilogue names a global by its own symbol.
  by_id_[{global.symbol->getId(), kWhole}] = &global;
  if (id >= 0) by_id_[{id, member}] = &global;
  return global;
}

// Distances mean nothing until they reach the rasteriser, and GLES can hardly pass them on as built-ins.
bool Stage::becomes_ordinary(glslang::TBuiltInVariable built_in, bool input) const {
  const bool is_distance = built_in == glslang::EbvClipDistance || built_in == glslang::EbvCullDistance;
  return is_legacy(built_in) || (is_distance && (input ? follows_vertex_stage_ : precedes_vertex_stage_));
}

Global& Stage::declare(const ast::Symbol& symbol) {
  if (Global* known = find(symbol)) return *known;
  const ast::Type& type = symbol.getType();
  const bool block = type.getBasicType() == glslang::EbtBlock;
  Global& global =
      add(ast::text(block ? type.getTypeName() : symbol.getName()), type, symbol.getId(), kWhole);
  glslang::TQualifier& qualifier = global.symbol->getQualifier();
  if (becomes_ordinary(qualifier.builtIn, qualifier.isPipeInput()))
    make_ordinary(qualifier, qualifier.isPipeInput());
  if (block || global.is_system_value())
    global.symbol = ast::symbol(global.symbol->getId(), ast::text(symbol.getName()), type);
  global.symbol->setConstArray(symbol.getConstArray());
  if (block && global.name.starts_with("gl_")) split_legacy_members(global, symbol.getId());
  return global;
}

void Stage::split_legacy_members(Global& block, long long id) {
  glslang::TTypeList& members = ast::new_members() = *block.type().getStruct();
  block.symbol->getWritableType().setStruct(&members);
  for (int index = 0; index < static_cast<int>(members.size()); ++index) {
    ast::Type*& member = members[index].type;
    if (member->hiddenMember() ||
        !becomes_ordinary(member->getQualifier().builtIn, block.qualifier().isPipeInput()))
      continue;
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

uint64_t Stage::built_in_output_components() const {
  using namespace glslang;
  uint64_t components = 0;
  for (const TBuiltInVariable built_in : {EbvPosition, EbvPointSize, EbvClipDistance, EbvCullDistance}) {
    if (built_in_outputs_.contains(built_in)) components += built_in_outputs_.at(built_in);
  }
  return components;
}

const ast::Type& Stage::vertex_type(const Global& global) const {
  const bool arrayed = global.type().isArray() && global.qualifier().isArrayedIo(language_of(kind));
  return arrayed ? ast::element_type(global.type()) : global.type();
}

}  // namespace shaderd::glsl
