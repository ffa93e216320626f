#pragma once

#include <memory>

#include "recompiler/lower/specialise.h"
#include "recompiler/spirv/operations.h"
#include "recompiler/stages/analysed_shader.h"

namespace shaderd {

// What one of the host's stages makes of a program, for one module of one variant. Making one checks the
// target, and fills in that stage's part of the variant.
class Backend : public StageLowering, public spirv::StageEmitter {
 public:
  // The module that has to be generated to go with this one, which is finished.
  virtual std::unique_ptr<Backend> companion(VariantContext& /*context*/) { return nullptr; }
  // Fills a companion's blocks with operations that need no lowering.
  virtual const Graph& graph() const { return Graph::one_block(); }
  virtual void generate(Lowering& /*lowering*/) {}
};

// For the module that the program itself becomes.
std::unique_ptr<Backend> make_backend(const AnalysedShader& shader, VariantContext& context);
std::unique_ptr<Backend> make_compute_backend();
std::unique_ptr<Backend> make_vertex_backend(const AnalysedShader& shader,
                                             VariantContext& context);  // or domain
std::unique_ptr<Backend> make_hull_backend(const AnalysedShader& shader, VariantContext& context);
// It chooses between a mesh shader and a pass.
std::unique_ptr<Backend> make_group_backend(const AnalysedShader& shader, VariantContext& context);
std::unique_ptr<Backend> make_pixel_backend(const AnalysedShader& shader, VariantContext& context);

// Of the program, as a compute or mesh shader.
void declare_workgroup(spirv::Module& module, const VariantContext& context);

}  // namespace shaderd
