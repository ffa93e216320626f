find_package(SPIRV-Tools-opt REQUIRED)

# The main loop, the sandbox and the allocator, which know nothing of what a task is.
add_library(shaderd_worker_loop STATIC loop.cpp sandbox_${shaderd_system}.cpp)
shaderd_export_headers(shaderd_worker_loop worker)
target_link_libraries(shaderd_worker_loop PUBLIC shaderd_channel PRIVATE shaderd_mimalloc PkgConfig::xxhash)
if(NOT WIN32)
  pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
  target_link_libraries(shaderd_worker_loop PRIVATE PkgConfig::seccomp)
endif()

add_library(shaderd_validator STATIC validator/composites.cpp validator/control_flow.cpp validator/declarations.cpp
  validator/functions.cpp validator/images.cpp validator/interface.cpp validator/memory.cpp validator/preamble.cpp
  validator/signatures.cpp validator/validator.cpp)
shaderd_export_headers(shaderd_validator worker)
target_link_libraries(shaderd_validator PRIVATE shaderd_common)
shaderd_build_as_one(shaderd_validator)

add_library(shaderd_worker_tasks STATIC analysis_cache.cpp recompile_task.cpp replacements.cpp spirv_tools.cpp)
shaderd_export_headers(shaderd_worker_tasks worker)
target_link_libraries(shaderd_worker_tasks PUBLIC shaderd_channel shaderd_recompiler shaderd_validator
  PRIVATE SPIRV-Tools-opt PkgConfig::xxhash)

shaderd_program(shaderd-worker main.cpp)
target_link_libraries(shaderd-worker PRIVATE shaderd_worker_loop shaderd_worker_tasks)
if(SHADERD_GLSL)
  target_sources(shaderd-worker PRIVATE glsl_task.cpp)
  target_link_libraries(shaderd-worker PRIVATE shaderd_glsl)
else()
  target_sources(shaderd-worker PRIVATE no_glsl_task.cpp)
endif()
