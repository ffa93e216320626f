#pragma once

#include <deque>
#include <list>
#include <map>
#include <vector>

#include "glsl/ast.h"
#include "glsl/source.h"

namespace shaderd::glsl {

// A uniform with samplers, images or atomic counters in it: one variable for each path of members that
// leads to some, such as ".material.albedo", holding those of every array element on the way.
struct Opaque {
  ast::Expression* variable;
  int first = 0;  // its first element there; only atomic counters share a variable
};
using OpaqueParts = std::map<std::string, Opaque>;

// A variable through which a stage meets the outside, or a member of a built-in block that Vulkan lacks.
struct Global {
  const ast::Type& type() const { return symbol->getType(); }
  const glslang::TQualifier& qualifier() const { return type().getQualifier(); }
  bool is_block() const { return type().getBasicType() == glslang::EbtBlock; }
  // Vulkan has it as a built-in too.
  bool is_system_value() const { return type().containsBuiltIn(); }
  // An input or an output stays, as a variable that no other stage sees.
  void make_private();

  std::string name;     // a block's own, not its instance's
  ast::Symbol* symbol;  // Linking gives an input or an output its location here.
  bool used = false;
  bool kept = false;  // in the module whether or not it is used

  // What a loose uniform becomes.
  ast::Expression* data = nullptr;
  const OpaqueParts* opaque = nullptr;
};

// GLSL's reserved prefix cannot go into a module that may become ESSL.
std::string unreserved(std::string_view name);

// The sources of one stage, linked to each other. Other files then settle what each global becomes.
class Stage {
 public:
  // Appends to `log`.
  Stage(v1::GlslStage stage_kind, const v1::GlslProgram& program, const Limits& limits, ast::Variables& ids,
        std::string& log);

  const char* name() const { return name_of(kind); }
  uint32_t bit() const { return 1U << kind; }
  glslang::TIntermediate& tree() const { return *program_.getIntermediate(language_of(kind)); }
  bool is_es() const { return tree().getProfile() == EEsProfile; }
  // The latest that a source declares.
  int version() const { return version_; }
  // For with_stack_for().
  size_t depth() const { return depth_; }

  // In order of declaration.
  std::deque<Global>& globals() { return globals_; }
  Global* find(std::string_view global_name);
  // Of a symbol in the tree, or a member of that block.
  Global* find(const ast::Symbol& symbol, int member = kWhole);
  // Finds or adds one, and marks it used.
  Global& use(std::string_view global_name, const ast::Type& type);

  // Of the built-in outputs that each vertex has, and the code names.
  uint64_t built_in_output_components() const;

  // Of the shared variables that the code uses, without padding.
  uint64_t shared_bytes() const { return shared_bytes_; }

  // An input's or an output's type for one vertex.
  const ast::Type& vertex_type(const Global& global) const;

  const v1::GlslStage kind;
  // Statements to run each time that a vertex or a fragment is complete.
  ast::Aggregate* epilogue = nullptr;

 private:
  static constexpr int kWhole = -1;
  class Survey;

  void link_sources(std::string& log);
  Global& add(std::string global_name, const ast::Type& type, long long id, int member);
  bool becomes_ordinary(glslang::TBuiltInVariable built_in, bool input) const;
  Global& declare(const ast::Symbol& symbol);
  void split_legacy_members(Global& block, long long id);
  void use_implied_globals(const Survey& survey);

  ast::Variables& ids_;
  std::list<Source> sources_;
  // Of the stages before the rasteriser, in this program.
  bool follows_vertex_stage_ = false;
  bool precedes_vertex_stage_ = false;
  int version_ = 0;
  size_t depth_ = 0;
  uint64_t shared_bytes_ = 0;
  glslang::TProgram program_;
  std::deque<Global> globals_;
  std::map<std::pair<long long, int>, Global*> by_id_;
  std::map<glslang::TBuiltInVariable, uint64_t> built_in_outputs_;  // with their components
};

// In pipeline order.
using Stages = std::deque<Stage>;

// The variable that an expression such as gl_in[n] indexes, if it is no more than that.
const ast::Symbol* block_instance(const ast::Expression& base);

}  // namespace shaderd::glsl
