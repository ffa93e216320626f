#include "glsl/depth.h"
#include "glsl/feedback.h"
#include "glsl/fixed_function.h"
#include "glsl/front_end.h"
#include "glsl/interface.h"
#include "glsl/lowering.h"
#include "glsl/refusal.h"
#include "glsl/uniforms.h"

namespace shaderd::glsl {
namespace {

Stage* find_stage(Stages& stages, v1::GlslStage kind) {
  const auto found =
      std::find_if(stages.begin(), stages.end(), [&](const Stage& stage) { return stage.kind == kind; });
  return found != stages.end() ? &*found : nullptr;
}

void check_stages(Stages& stages, bool separable) {
  const auto has = [&](v1::GlslStage kind) { return find_stage(stages, kind) != nullptr; };
  const Stage& first = stages.front();
  for (const Stage& stage : stages) {
    require(stage.is_es() == first.is_es(), "a program cannot mix GLSL ES with desktop GLSL");
    require(!first.is_es() || (stage.tree().getVersion() == 100) == (first.tree().getVersion() == 100),
            "a program cannot mix GLSL ES 1.00 with later versions");
  }
  if (has(v1::GLSL_STAGE_COMPUTE))
    return require(stages.size() == 1, "a compute shader cannot link with other stages");
  if (separable) return;
  require(first.kind == v1::GLSL_STAGE_VERTEX || first.kind == v1::GLSL_STAGE_FRAGMENT,
          "the {} shader needs a vertex shader, or a separable program", first.name());
  require(!has(v1::GLSL_STAGE_TESS_CONTROL) || has(v1::GLSL_STAGE_TESS_EVALUATION),
          "the tessellation control shader needs an evaluation shader");
  require(!first.is_es() || (has(v1::GLSL_STAGE_VERTEX) && has(v1::GLSL_STAGE_FRAGMENT)),
          "a GLSL ES program needs a vertex and a fragment shader, unless it is separable");
}

// The one that hands vertices to the rasteriser, if the program has it.
Stage* last_vertex_stage(Stages& stages) {
  for (const auto kind : {v1::GLSL_STAGE_GEOMETRY, v1::GLSL_STAGE_TESS_EVALUATION, v1::GLSL_STAGE_VERTEX}) {
    if (Stage* stage = find_stage(stages, kind)) return stage;
  }
  return nullptr;
}

void link_compute(const Stage& stage, const Limits& limits, v1::GlslReflection& reflection) {
  require(stage.tree().isLocalSizeSet(), "the compute shader declares no local size");
  uint64_t invocations = 1;
  for (int axis = 0; axis < 3; ++axis) {
    reflection.add_group_size(stage.tree().getLocalSize(axis));
    invocations *= stage.tree().getLocalSize(axis);
    limits.check("gl_MaxComputeWorkGroupInvocations", invocations, "a work group");
  }
  limits.check("gl_MaxComputeSharedMemorySize", stage.shared_bytes(), "the compute shader");
}

void link_graphics(Stages& stages, const v1::GlslProgram& program, const Limits& limits,
                   v1::GlslReflection& reflection) {
  if (Stage* last = last_vertex_stage(stages)) {
    link_feedback(*last, program, limits, reflection);
    clip_by_user_planes(*last, limits);
    if (program.remap_depth()) remap_depth(*last);
  } else {
    require(program.feedback_varyings().empty(), "transform feedback needs a stage that makes vertices");
  }
  link_interfaces(stages, program, limits, reflection);
  if (Stage* fragment = find_stage(stages, v1::GLSL_STAGE_FRAGMENT)) broadcast_colour(*fragment, limits);
}

}  // namespace

struct Program::Linked {
  ast::Variables ids;
  Stages stages;
  std::list<OpaqueParts> opaque;
};

Program::Program() = default;
Program::~Program() = default;

Verdict Program::link(const v1::GlslProgram& program, const Settings& limit_changes,
                      v1::GlslReflection& reflection) {
  Verdict verdict;
  try {
    const Limits limits(limit_changes);
    linked_ = std::make_unique<Linked>();
    Stages& stages = linked_->stages;
    for (int kind = v1::GLSL_STAGE_VERTEX; kind <= v1::GLSL_STAGE_COMPUTE; ++kind) {
      if (std::any_of(program.sources().begin(), program.sources().end(),
                      [&](const v1::GlslSource& source) { return source.stage() == kind; })) {
        stages.emplace_back(static_cast<v1::GlslStage>(kind), program, limits, linked_->ids, verdict.log);
      }
    }
    check_stages(stages, program.separable());
    if (stages.front().kind == v1::GLSL_STAGE_COMPUTE) {
      link_compute(stages.front(), limits, reflection);
    } else {
      link_graphics(stages, program, limits, reflection);
    }
    linked_->opaque = link_uniforms(stages, program, limits, linked_->ids, reflection);
  } catch (const Error& error) {
    reflection.Clear();
    verdict.error = error;
    if (verdict.log.find("ERROR: ") == std::string::npos) verdict.log += "ERROR: " + error.message + '\n';
  }
  return verdict;
}

Result<std::vector<v1::GlslModule>> Program::lower() try {
  std::vector<v1::GlslModule> modules;
  for (Stage& stage : linked_->stages)
    with_stack_for(stage.depth(), [&] { modules.push_back(lower_stage(stage, linked_->ids)); });
  return modules;
} catch (const Error& error) {
  return error;
}

}  // namespace shaderd::glsl
