# The reference interpreter. Only shaderctl and the tests link it, never libshaderd or the daemon.
add_library(shaderd_interpreter STATIC
  block_compression.cpp
  buffer_memory.cpp
  compute.cpp
  data_share.cpp
  flat_memory.cpp
  formats.cpp
  framebuffer.cpp
  geometry_engine.cpp
  image_memory.cpp
  image_view.cpp
  indirect_draws.cpp
  input_assembly.cpp
  interpreter.cpp
  machine.cpp
  memory.cpp
  moves.cpp
  pixel.cpp
  pixel_inputs.cpp
  program.cpp
  program_flow.cpp
  rasteriser.cpp
  ray_intersection.cpp
  real.cpp
  sampler.cpp
  scalar_alu.cpp
  scalar_memory.cpp
  scheduler.cpp
  transfer.cpp
  vector_alu.cpp
  vector_operations.cpp
  wave.cpp)
shaderd_export_headers(shaderd_interpreter interpreter)
target_link_libraries(shaderd_interpreter PUBLIC shaderd_isa PRIVATE shaderd_cases shaderd_wire)
target_compile_options(shaderd_interpreter PRIVATE -O2 -frounding-math)
shaderd_build_as_one(shaderd_interpreter)
