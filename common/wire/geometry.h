#pragma once

#include "common/geometry_state.h"

namespace shaderd::v1 {
class DrawRange;
class GeometryState;
class MeshLaunch;
class MeshLimits;
}  // namespace shaderd::v1

// Between the messages of geometry.proto and their plain structs. Reading fills in the defaults.
namespace shaderd::wire {

GeometryState from_proto(const v1::GeometryState& message);
void to_proto(const GeometryState& state, v1::GeometryState& out);

DrawRange from_proto(const v1::DrawRange& message);
void to_proto(const DrawRange& range, v1::DrawRange& out);

MeshLimits from_proto(const v1::MeshLimits& message);
void to_proto(const MeshLimits& limits, v1::MeshLimits& out);

MeshLaunch from_proto(const v1::MeshLaunch& message);
void to_proto(const MeshLaunch& launch, v1::MeshLaunch& out);

}  // namespace shaderd::wire
