#pragma once

#include <cstdint>

#include "common/draw_inputs.h"
#include "common/error.h"
#include "common/evaluator.h"
#include "common/variant.h"

namespace shaderd {
struct HostInfo;
struct ShaderInfo;
struct Target;
}  // namespace shaderd

namespace shaderd::v1 {
class DrawResources;
class Error;
class Linkage;
class RecompileRequest;
class Target;
class Variant;
class VertexInterface;
}  // namespace shaderd::v1

// Between the protocol's messages and the plain structs. Reading fills in the defaults, and takes what fits
// of a message that validate() would refuse.
namespace shaderd::wire {

// The spans in these point into the request.
ShaderInfo shader_info(const v1::RecompileRequest& request);
DrawInputs draw_inputs(const v1::RecompileRequest& request);
HostInfo host_info(const v1::RecompileRequest& request);

// Each fills its own part of a request. A shader's user data is all zeros until the draw's is set.
void to_proto(const ShaderInfo& shader, v1::RecompileRequest& out);
void to_proto(const DrawInputs& draw, v1::RecompileRequest& out);
void to_proto(const HostInfo& host, v1::RecompileRequest& out);

void to_proto(const Target& target, v1::Target& out);
void to_proto(const Linkage& linkage, v1::Linkage& out);

// A code from a later release becomes ErrorCode::Internal.
Error from_proto(const v1::Error& error);
void to_proto(const Error& error, v1::Error& out);

// Expects a variant that has passed validate().
Variant from_proto(const v1::Variant& variant);
void to_proto(const Variant& variant, v1::Variant& out);
// What Variant.content_id must be.
uint64_t content_id(const v1::Variant& variant);

// The results of the evaluator's last run.
void to_proto(const Evaluator& evaluator, v1::DrawResources& out);
// Fills DrawResources.vertex_inputs from that run, which was of the variant's plan.
void add_vertex_inputs(const v1::VertexInterface& vertex, const Evaluator& evaluator, v1::DrawResources& out);

}  // namespace shaderd::wire
