#pragma once

#include "recompiler/ir/stage.h"
#include "recompiler/spirv/interface.h"

namespace shaderd {

// Gives a location to each input that a fragment module turns out to read, and lists it in Variant::reads.
//
// On a target without barycentrics, a geometry module supplies the weights and the vertices' own values, in
// locations that only the two modules know of.
class PixelInputs {
 public:
  // Each of `parameters` has first call on the location of its number.
  PixelInputs(const PixelState& state, uint32_t parameters) : state_(state), parameters_(parameters) {}
  // Attribute, FlatAttribute, VertexValue and Weight.
  spirv::Id emit(spirv::Emitter& emitter, spirv::Interface& interface, const ir::Inst& inst);

  bool needs_geometry() const;
  void begin_geometry(VariantContext& context) const;
  void generate_geometry(Lowering& lowering) const;
  void declare_geometry(spirv::Module& module) const;

 private:
  enum class Source : uint8_t { Parameter, AllVertices, OneVertex, Weights };

  struct Input {
    Source source;
    ir::Channel channel;  // with component 0
    uint32_t location;
  };

  uint32_t vertices() const { return state_.primitive == PixelState::Primitive::Lines ? 2 : 3; }
  ir::Port port_of(const VariantContext& context, Source source, ir::Channel channel);
  uint32_t free_location(uint32_t taken, std::optional<uint32_t> preferred) const;
  spirv::Id emit_host_weight(spirv::Emitter& emitter, spirv::Interface& interface, ir::Channel channel) const;
  void pass_on_route(Lowering& lowering, uint32_t vertex) const;
  ir::Value supply(Lowering& lowering, const Input& input, uint32_t vertex) const;

  const PixelState& state_;
  uint32_t parameters_ = 0;
  uint32_t taken_ = 0;
  std::vector<Input> inputs_;
};

}  // namespace shaderd
