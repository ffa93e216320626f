pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
find_package(SPIRV-Tools-opt REQUIRED)
find_package(mimalloc REQUIRED)  # takes a fifth off the validator's time

# The main loop, the sandbox and the allocator, which know nothing of what a task is.
add_library(shaderd_worker_loop STATIC loop.cpp sandbox.cpp)
shaderd_export_headers(shaderd_worker_loop worker)
target_link_libraries(shaderd_worker_loop PUBLIC shaderd_channel PRIVATE mimalloc PkgConfig::seccomp PkgConfig::xxhash)

add_library(shaderd_worker_tasks STATIC analysis_cache.cpp recompile_task.cpp spirv_tools.cpp)
shaderd_export_headers(shaderd_worker_tasks worker)
target_link_libraries(shaderd_worker_tasks PUBLIC shaderd_channel shaderd_recompiler PRIVATE SPIRV-Tools-opt)

add_executable(shaderd-worker glsl_task.cpp main.cpp)
target_link_libraries(shaderd-worker PRIVATE shaderd_worker_loop shaderd_worker_tasks shaderd_glsl)
