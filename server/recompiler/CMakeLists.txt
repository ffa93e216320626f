add_subdirectory(isa)

add_library(shaderd_recompiler STATIC
  ir/builder.cpp
  ir/evaluate.cpp
  ir/fold.cpp
  ir/fold_float.cpp
  ir/function.cpp

  lift/lifter.cpp
  lift/variables.cpp

  spirv/emitter.cpp
  spirv/module.cpp
  spirv/operations.cpp
)
shaderd_export_headers(shaderd_recompiler recompiler)
target_link_libraries(shaderd_recompiler PUBLIC shaderd_common shaderd_isa)
