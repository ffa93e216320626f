#pragma once

#include "common/evaluator.h"
#include "common/variant.h"

namespace shaderd::v1 {
class DrawResources;
class Linkage;
class VertexInterface;
class VertexState;
}  // namespace shaderd::v1

// Conversions for linkage and for the vertex stage. Each to_proto() replaces what the message held.
namespace shaderd::wire {

Linkage from_proto(const v1::Linkage& linkage);
void to_proto(const Linkage& linkage, v1::Linkage& out);

VertexState from_proto(const v1::VertexState& state);
void to_proto(const VertexState& state, v1::VertexState& out);

VertexInterface from_proto(const v1::VertexInterface& vertex);
void to_proto(const VertexInterface& vertex, v1::VertexInterface& out);

// Fills DrawResources.vertex_inputs from the evaluator's last run, which was of the variant's plan.
void add_vertex_inputs(const v1::VertexInterface& vertex, const Evaluator& evaluator, v1::DrawResources& out);

}  // namespace shaderd::wire
