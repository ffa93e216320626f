pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
find_package(SPIRV-Tools-opt REQUIRED)

# The main loop and the sandbox, which know nothing of what a task is.
add_library(shaderd_worker_loop STATIC loop.cpp sandbox.cpp)
shaderd_export_headers(shaderd_worker_loop worker)
target_link_libraries(shaderd_worker_loop PUBLIC shaderd_channel PRIVATE PkgConfig::seccomp PkgConfig::xxhash)

add_library(shaderd_worker_tasks STATIC recompile_task.cpp spirv_tools.cpp)
target_link_libraries(shaderd_worker_tasks PUBLIC shaderd_worker_loop shaderd_recompiler PRIVATE SPIRV-Tools-opt)

add_executable(shaderd-worker glsl_task.cpp main.cpp)
target_link_libraries(shaderd-worker PRIVATE shaderd_worker_tasks shaderd_glsl)
