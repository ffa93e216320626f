#include "recompiler/stages/vertex_relay.h"

#include <algorithm>

namespace shaderd {
namespace {

using ir::Op;
using ir::Port;
using ir::Value;

// They share the first locations, and the attributes follow.
constexpr std::array kBuiltIns{spv::BuiltInVertexIndex, spv::BuiltInInstanceIndex, spv::BuiltInBaseVertex,
                               spv::BuiltInBaseInstance, spv::BuiltInDrawIndex};

// As the vertex module writes it, or nothing if it is one of the control stage's own inputs.
std::optional<Port> relayed(const VariantContext& context, Port input) {
  if (!input.is_built_in) {
    input.number += context.shader.vertex.draw_index_sgpr != 0 ? 2 : 1;
    return input;
  }
  for (uint32_t component = 0; component < kBuiltIns.size(); ++component) {
    if (input.is(kBuiltIns[component]))
      return Port::location(component / 4, NumberClass::Uint).at(component % 4);
  }
  return std::nullopt;
}

class RelayBackend final : public Backend {
 public:
  void generate(Lowering& lowering) override {
    for (const Port input : lowering.relayed_inputs) {
      const ir::Type type = ir::vector_of(input.is_built_in ? 1 : input.length);
      lowering.b.store_output({relayed(lowering, input)->imm()}, ir::kTrue, 0,
                              lowering.b.load_input({input.imm(), type}, 0));
    }
  }
};

}  // namespace

void relay_vertex_inputs(ir::Function& function, VariantContext& context) {
  const Value lane = function.insert(kEntryBlock, {}, Op::LaneId, ir::Type::Word);
  // Lanes past the last vertex have no local thread.
  const Value last = function.add_constant(ir::Type::Word, context.input_vertices - 1);
  const Value vertex = function.insert_after(lane, Op::UMin, ir::Type::Word, {lane, last});

  const uint32_t most = context.host.target.tessellation.max_output_components;
  for (const Value value : function.find_all(Op::LoadInput)) {
    const Port input = Port::from(function[value].imm);
    const auto output = relayed(context, input);
    if (!output) continue;
    if (4 * (output->number + 1U) > most) {
      refuse(ErrorCode::UnsupportedTarget,
             "the local shader's attributes need over {} components, which is "
             "maxTessellationControlPerVertexInputComponents; without `fetch` it loads them itself",
             most);
    }
    function.redefine(value, Op::LoadInput, {vertex}, output->with(Port::Rate::PerVertex).imm());
    if (std::ranges::count(context.relayed_inputs, input.imm(), &Port::imm) == 0)
      context.relayed_inputs.push_back(input);
  }
}

std::unique_ptr<Backend> make_relay_backend(VariantContext& context) {
  context.begin_companion(HostStage::Vertex);
  return std::make_unique<RelayBackend>();
}

}  // namespace shaderd
