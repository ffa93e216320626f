# No gRPC here, so that ThreadSanitizer can run it.
shaderd_test(client_cache_test SOURCES cache_test.cpp LIBRARIES shaderd_client_core)

pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
shaderd_test(client_test
  SOURCES allocations.cpp c_caller.c case_test.cpp fields_test.cpp fixture.cpp library_test.cpp registers_test.cpp
  LIBRARIES shaderd_client shaderd_cases shaderd_wire PkgConfig::seccomp)
target_compile_definitions(client_test PRIVATE SHADERD_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
set_target_properties(client_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
add_dependencies(client_test shaderd shaderd-worker shaderctl)

find_package(Python3 REQUIRED)
set(scripts shaderctl_test example_test program_test)
if(NOT SHADERD_SANITIZE)  # an ordinary program cannot load a sanitised library
  list(APPEND scripts install_test)
endif()
foreach(name IN LISTS scripts)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py)
  set_property(TEST ${name} PROPERTY ENVIRONMENT SHADERD_BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
