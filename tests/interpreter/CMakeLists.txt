shaderd_execution_test(interpreter_test
  SOURCES check_test.cpp graphics_test.cpp harness_device.cpp interpreter_test.cpp
  LIBRARIES shaderd_check)
shaderd_build_as_one(interpreter_test)

shaderd_test(capture_test SOURCES capture_test.cpp
  LIBRARIES client_fixture shaderd::shaderd shaderd_cases shaderd_interpreter)
add_dependencies(capture_test shaderd shaderd-worker shaderctl)
shaderd_on_lavapipe(capture_test 8)

add_test(NAME corpus.interpreted COMMAND shaderctl run --interpret compute draw edge geometry pixel random scale
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/corpus)

find_package(Python3 REQUIRED)
foreach(name commands_test fuzz_guests)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py)
  shaderd_on_lavapipe(${name} 8)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
    SHADERD_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/client)
endforeach()
