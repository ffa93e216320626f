shaderd_test(glsl_test
  SOURCES draw_test.cpp gl_program.cpp job_test.cpp
  LIBRARIES client_fixture shaderd_vulkan shaderd::shaderd)
target_compile_definitions(glsl_test PRIVATE SHADERD_MISBEHAVING_WORKER="$<TARGET_FILE:misbehaving-worker>")
add_dependencies(glsl_test shaderd shaderd-worker shaderctl misbehaving-worker)
shaderd_on_lavapipe(glsl_test 8)

find_package(Python3 REQUIRED)
add_test(NAME mesa_test COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/mesa_test.py)
set_property(TEST mesa_test PROPERTY ENVIRONMENT
  SHADERD_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/client)

add_executable(glsl_bench bench.cpp)
target_link_libraries(glsl_bench PRIVATE shaderd::shaderd fmt::fmt)
target_compile_options(glsl_bench PRIVATE -O0)
set_target_properties(glsl_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
