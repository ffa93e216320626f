# No Protobuf here, so that the recompiler can link it.
add_library(shaderd_common STATIC
  attribute_format.cpp
  descriptor.cpp
  error.cpp
  evaluator.cpp
  host_sampler.cpp
  image_descriptor.cpp
  image_format.cpp
  named_targets.cpp
  plan.cpp
  plan_machine.cpp
  spirv_extensions.cpp
  table.cpp
  table_misses.cpp
  table_scan.cpp
  watched_memory.cpp
  vertex_input.cpp
)
shaderd_export_headers(shaderd_common common)
target_link_libraries(shaderd_common PUBLIC fmt::fmt)
# A warm draw runs through most of these files, and gains from inlining across them.
shaderd_build_as_one(shaderd_common)

add_subdirectory(os)
add_subdirectory(wire)
