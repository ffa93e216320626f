find_package(spirv_cross_core REQUIRED)
find_package(spirv_cross_glsl REQUIRED)

add_library(shaderd_glsl STATIC
  ast.cpp
  constant_calls.cpp
  depth.cpp
  dialect.cpp
  essl/buffer_writer.cpp
  essl/built_ins.cpp
  essl/image_writer.cpp
  essl/interface_writer.cpp
  essl/translator.cpp
  essl/writer.cpp
  features.cpp
  feedback.cpp
  fixed_function.cpp
  folding.cpp
  interface.cpp
  layout.cpp
  limits.cpp
  lowering.cpp
  macros.cpp
  operations.cpp
  preprocessor.cpp
  program.cpp
  source.cpp
  stage.cpp
  tokens.cpp
  uniforms.cpp)
shaderd_export_headers(shaderd_glsl glsl)
target_link_libraries(shaderd_glsl
  PUBLIC shaderd_common shaderd_proto
  PRIVATE shaderd_glslang shaderd_os_programs spirv-cross-glsl)
# glslang is built without it, so its classes have no type information to derive from.
target_compile_options(shaderd_glsl PRIVATE $<IF:$<BOOL:${MSVC}>,/GR-,-fno-rtti>)
# Every file here reads the same large headers, and its time goes on them.
shaderd_build_as_one(shaderd_glsl)
