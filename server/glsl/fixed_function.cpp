#include "glsl/fixed_function.h"

#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

Global* find_output_named(Stage& stage, std::string_view name) {
  for (Global& global : stage.globals()) {
    if (global.name == name && global.qualifier().isPipeOutput()) return &global;
  }
  return nullptr;
}

// A built-in output is a variable before GLSL 1.50, and a member of gl_PerVertex from then on.
struct BuiltInOutput {
  Global* global = nullptr;
  std::optional<int> member;
};

BuiltInOutput find_built_in(Stage& stage, glslang::TBuiltInVariable built_in) {
  for (Global& global : stage.globals()) {
    if (!global.qualifier().isPipeOutput()) continue;
    if (global.qualifier().builtIn == built_in) return {&global};
    for (int n = 0; global.is_block() && n < std::ssize(*global.type().getStruct()); ++n) {
      const ast::Type& member = *(*global.type().getStruct())[n].type;
      if (!member.hiddenMember() && member.getQualifier().builtIn == built_in) return {&global, n};
    }
  }
  return {};
}

ast::Expression* expression_for(const BuiltInOutput& output) {
  return output.member ? ast::member(output.global->symbol, *output.member) : output.global->symbol;
}

ast::Expression* declare_clip_distances(Stage& stage, int count) {
  ast::Type& type = ast::array_of(ast::Type(glslang::EbtFloat, glslang::EvqVaryingOut), count);
  type.getQualifier().builtIn = glslang::EbvClipDistance;
  const BuiltInOutput known = find_built_in(stage, glslang::EbvClipDistance);
  if (known.global == nullptr) return stage.use("gl_UserClipDistance", type).symbol;
  if (known.member) {
    type.setFieldName("gl_ClipDistance");
    (*known.global->symbol->getWritableType().getWritableStruct())[*known.member].type = &type;
  } else {
    known.global->symbol->setType(type);
  }
  return expression_for(known);
}

void assign_at_end(Stage& stage, ast::Expression* target, ast::Expression* value) {
  stage.epilogue->getSequence().push_back(ast::binary(glslang::EOpAssign, target, value));
}

}  // namespace

void clip_by_user_planes(Stage& stage, const Limits& limits) {
  Global* vertex = find_output_named(stage, "gl_ClipVertex");
  if (vertex == nullptr) return;
  if (!vertex->kept) vertex->make_private();
  if (!vertex->used) return;
  const ast::Type& plane = *new ast::Type(glslang::EbtFloat, glslang::EvqUniform, 4);
  ast::Symbol* planes = stage.use("gl_ClipPlane", ast::array_of(plane, limits.maxClipPlanes)).symbol;
  const int count =
      std::min({limits.maxClipPlanes, limits.maxClipDistances, planes->getType().getOuterArraySize()});
  if (count == 0) return;
  ast::Expression* distances = declare_clip_distances(stage, count);
  for (int n = 0; n < count; ++n) {
    assign_at_end(stage, ast::element(distances, ast::constant(n)),
                  ast::aggregate(glslang::EOpDot, ast::vector_type(glslang::EbtFloat),
                                 {vertex->symbol, ast::element(planes, ast::constant(n))}));
  }
}

void remap_depth(Stage& stage) {
  const BuiltInOutput output = find_built_in(stage, glslang::EbvPosition);
  if (output.global == nullptr) return;
  ast::Expression* position = expression_for(output);
  ast::Expression* z = ast::element(position, ast::constant(2));
  ast::Expression* sum = ast::binary(glslang::EOpAdd, z, ast::element(position, ast::constant(3)));
  assign_at_end(stage, z, ast::binary(glslang::EOpMul, sum, ast::constant(0.5)));
}

void broadcast_colour(Stage& stage, const Limits& limits) {
  const Global* colour = find_output_named(stage, "gl_FragColor");
  // Blending from two sources has only one draw buffer.
  if (colour == nullptr || !colour->used || find_output_named(stage, "gl_SecondaryFragColorEXT") != nullptr)
    return;
  require(limits.maxDrawBuffers < static_cast<int>(glslang::TQualifier::layoutLocationEnd),
          "gl_FragColor cannot go to {} draw buffers", limits.maxDrawBuffers);
  for (int buffer = 1; buffer < limits.maxDrawBuffers; ++buffer) {
    ast::Symbol* copy = stage.use(fmt::format("gl_ColourCopy{}", buffer), colour->type()).symbol;
    copy->getQualifier().layoutLocation = buffer;
    assign_at_end(stage, copy, colour->symbol);
  }
}

}  // namespace shaderd::glsl
