#pragma once

#include "recompiler/stages/backend.h"
#include "recompiler/stages/vertex_outputs.h"

namespace shaderd {

// What the passes before a program that runs in groups know of it.
struct PassInputs {
  // One of the guest's buffers, and the words of the draw's data that hold its address and its size.
  struct Buffer {
    uint16_t binding = 0;
    uint32_t address = 0;
    uint32_t size = 0;
  };

  ir::Value word(ir::Builder& b, LaunchWord which) const {
    return b.data_word(words[static_cast<size_t>(which)]);
  }
  ir::Value is_given(ir::Builder& b, ir::DrawBuffer which) const {
    return b.not_equal(b.data_word(buffers[which].size), 0);
  }
  // The dword at a byte offset, or zero past the buffer's end.
  ir::Value load(Lowering& lowering, ir::DrawBuffer which, ir::Value lanes, ir::Arg offset) const;

  const AnalysedShader& shader;
  const GroupShape& shape = *shader.stage.group;
  // What each group leaves in pass memory.
  uint32_t record_dwords = 0;
  uint32_t indices = 0;
  std::array<uint32_t, static_cast<size_t>(LaunchWord::End)> words{};
  std::array<Buffer, ir::kDrawBuffers> buffers{};
};

// A program that runs in groups. Its companions are the passes that it needs before it.
class GroupBackend : public Backend {
 public:
  // `record_dwords` is zero for a mesh shader.
  GroupBackend(const AnalysedShader& shader, VariantContext& context, uint32_t record_dwords,
               uint32_t indices = 0);

  ir::Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) override;
  void declare(spirv::Module& module, const VariantContext& context) override {
    declare_workgroup(module, context);
  }
  std::unique_ptr<Backend> companion(VariantContext& context) override;

 protected:
  PassInputs inputs_;
};

// Each of these is followed by the next that the program needs.
std::unique_ptr<Backend> make_listing_pass(const PassInputs& inputs, VariantContext& context);
std::unique_ptr<Backend> make_restart_pass(const PassInputs& inputs, VariantContext& context);
std::unique_ptr<Backend> make_record_drawer(const PassInputs& inputs, VariantContext& context);

inline bool is_line_from_last(const AnalysedShader& shader) {
  return shader.stage.group->output == MeshOutput::Lines && shader.info.geometry->last_vertex_provokes;
}

// Whether the target has a mesh stage that the program, with Variant::writes, is exact in.
bool suits_mesh_shader(const AnalysedShader& shader, const VariantContext& context);
std::unique_ptr<Backend> make_mesh_backend(const AnalysedShader& shader, VariantContext& context,
                                           VertexOutputs outputs);
// A pass that leaves its vertices and primitives in records, for a vertex shader to draw.
std::unique_ptr<Backend> make_record_backend(const AnalysedShader& shader, VariantContext& context,
                                             VertexOutputs outputs);

}  // namespace shaderd
