# Most of the time that SPIRV-Tools takes to build goes on these headers.
cmake_language(DEFER CALL target_precompile_headers SPIRV-Tools-static PRIVATE source/val/validation_state.h)
cmake_language(DEFER CALL target_precompile_headers SPIRV-Tools-opt PRIVATE source/opt/ir_builder.h source/opt/pass.h)
