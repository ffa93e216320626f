# The protocol's messages as the plain structs of common/. Protobuf, but no gRPC.
add_library(shaderd_wire STATIC
  convert.cpp
  draw_resources.cpp
  glsl.cpp
  keys.cpp
  paths.cpp
  snapshot_memory.cpp
  socket.cpp
  validate.cpp)
target_link_libraries(shaderd_wire PUBLIC shaderd_common shaderd_proto PRIVATE shaderd_fields PkgConfig::xxhash)
shaderd_build_as_one(shaderd_wire)
