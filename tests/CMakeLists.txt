add_library(shaderd_test_main STATIC main.cpp)
target_compile_definitions(shaderd_test_main PUBLIC
  CATCH_CONFIG_FAST_COMPILE
  SHADERD_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
shaderd_export_headers(shaderd_test_main tests)

# One Catch2 program, run by CTest as one test. Tests compile much faster unoptimised.
function(shaderd_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE shaderd_test_main ${arg_LIBRARIES})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
target_compile_options(shaderd_test_main PRIVATE -O0)
add_subdirectory(client)
add_subdirectory(execution)
add_subdirectory(model)
add_subdirectory(isa)
add_subdirectory(service)
add_subdirectory(glsl)
add_subdirectory(fuzz)
add_subdirectory(bench)
