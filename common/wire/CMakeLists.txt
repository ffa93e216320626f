# The protocol's messages as the plain structs of common/. Protobuf, but no gRPC.
add_library(shaderd_wire STATIC EXCLUDE_FROM_ALL
  convert.cpp
  draw_resources.cpp
  frames.cpp
  glsl.cpp
  keys.cpp
  runtime.cpp
  snapshot_memory.cpp
  validate.cpp)
target_link_libraries(shaderd_wire PUBLIC shaderd_common shaderd_os shaderd_proto PRIVATE shaderd_fields PkgConfig::xxhash)
shaderd_build_as_one(shaderd_wire)
