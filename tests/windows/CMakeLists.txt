shaderd_test(system_test SOURCES system_test.cpp LIBRARIES service_support shaderd_os_programs)
target_compile_definitions(system_test PRIVATE SHADERD_SANDBOXED="$<TARGET_FILE:sandboxed>")
shaderd_program(sandboxed sandboxed.cpp)
target_link_libraries(sandboxed PRIVATE shaderd_worker_loop)
add_dependencies(system_test sandboxed)

if(CMAKE_CROSSCOMPILING)
  find_package(Python3 REQUIRED)
  add_test(NAME wine_test COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/wine_test.py)
  set_property(TEST wine_test PROPERTY ENVIRONMENT
    SHADERD_WINDOWS_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/client)
endif()
