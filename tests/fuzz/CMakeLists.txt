add_library(fuzz_targets STATIC frames.cpp seeds.cpp targets.cpp)
target_include_directories(fuzz_targets PUBLIC $<TARGET_PROPERTY:shaderd_test_main,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(fuzz_targets PRIVATE SHADERD_CORPUS="${PROJECT_SOURCE_DIR}/tests/corpus")
target_link_libraries(fuzz_targets PRIVATE
  client_fixture service_support shaderd::shaderd shaderd_cases shaderd_engine shaderd_worker_tasks)
add_dependencies(fuzz_targets shaderd-worker)
target_compile_options(fuzz_targets PRIVATE -O0)

shaderd_test(property_test SOURCES property_test.cpp LIBRARIES fuzz_targets)

# Needs Clang, and -DSHADERD_SANITIZE=fuzzer-no-link,address,undefined.
if(SHADERD_SANITIZE MATCHES fuzzer)
  foreach(target request code plan client_frames daemon_frames)
    add_executable(fuzz-${target} fuzzer.cpp)
    target_compile_definitions(fuzz-${target} PRIVATE FUZZ_TARGET=${target})
    target_link_libraries(fuzz-${target} PRIVATE fuzz_targets)
    target_link_options(fuzz-${target} PRIVATE -fsanitize=fuzzer)
  endforeach()
else()
  # Compiled all the same, so that it is kept working and can be linted.
  add_library(fuzzer_entry OBJECT fuzzer.cpp)
  target_compile_definitions(fuzzer_entry PRIVATE FUZZ_TARGET=code)
  target_link_libraries(fuzzer_entry PRIVATE fuzz_targets)
endif()
