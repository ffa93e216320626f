foreach(bench compile_bench plan_bench)
  add_executable(${bench} ${bench}.cpp)
  target_link_libraries(${bench} PRIVATE shaderd_cases shaderd_recompiler shaderd_wire)
  target_compile_options(${bench} PRIVATE -O0)
  set_target_properties(${bench} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()

find_package(mimalloc REQUIRED)
target_link_libraries(compile_bench PRIVATE mimalloc)  # as a worker does
