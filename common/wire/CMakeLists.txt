# The protocol's messages as the plain structs of common/. Protobuf, but no gRPC.
add_library(shaderd_wire STATIC
  convert.cpp
  decoded_descriptor.cpp
  geometry.cpp
  glsl.cpp
  keys.cpp
  paths.cpp
  pixel.cpp
  snapshot_memory.cpp
  socket.cpp
  stages.cpp
  tessellation.cpp
  validate.cpp)
target_link_libraries(shaderd_wire PUBLIC shaderd_common shaderd_proto PRIVATE PkgConfig::xxhash)
shaderd_build_as_one(shaderd_wire)
