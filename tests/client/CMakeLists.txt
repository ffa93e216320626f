shaderd_test(client_cache_test SOURCES cache_test.cpp LIBRARIES shaderd_client_core)

add_library(client_fixture STATIC fixture.cpp)
target_link_libraries(client_fixture PUBLIC shaderd_test_main shaderd_headers PRIVATE service_support)
target_compile_options(client_fixture PRIVATE -O0)

# The library as a game gets it.
shaderd_test(client_test
  SOURCES background_test.cpp c_caller.c library_test.cpp registers_test.cpp stale_memory_test.cpp stutter_test.cpp
  LIBRARIES client_fixture shaderd::shaderd)
set_target_properties(client_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

# They start the programs. A sanitised library can do without building them: see docs/service.md.
set(SHADERD_TEST_PROGRAMS "" CACHE PATH "Another build's bin directory, for the library's tests to use")
if(SHADERD_TEST_PROGRAMS)
  target_compile_definitions(client_fixture PUBLIC SHADERD_BIN_DIR="${SHADERD_TEST_PROGRAMS}")
else()
  target_compile_definitions(client_fixture PUBLIC SHADERD_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  set(programs shaderd shaderd-worker shaderctl)
  add_dependencies(client_test ${programs})
endif()

# The rest look inside a Linux process.
if(WIN32)
  return()
endif()
target_sources(client_test PRIVATE allocations.cpp host_test.cpp)
shaderd_test(client_fault_test SOURCES fault_test.cpp LIBRARIES client_fixture shaderd::static ${CMAKE_DL_LIBS})
target_compile_definitions(client_fault_test PRIVATE SHADERD_GLSL=$<BOOL:${SHADERD_GLSL}>)

add_library(lite_messages_for_test STATIC lite_messages.cpp)
target_link_libraries(lite_messages_for_test PRIVATE shaderd_common shaderd_lite_messages shaderd_test_main)
target_compile_options(lite_messages_for_test PRIVATE -O0)

# The library from inside, with Protobuf's messages.
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
shaderd_test(client_messages_test
  SOURCES allocations.cpp case_test.cpp fields_test.cpp lite_test.cpp
  LIBRARIES client_fixture lite_messages_for_test shaderd_client shaderd_cases PkgConfig::seccomp)
if(programs)
  add_dependencies(client_fault_test ${programs})
  add_dependencies(client_messages_test ${programs})
endif()

find_package(Python3 REQUIRED)
set(scripts shaderctl_test example_test)
if(SHADERD_GLSL)
  list(APPEND scripts program_test)
endif()
if(NOT SHADERD_SANITIZE)  # an ordinary program cannot load a sanitised library
  list(APPEND scripts install_test)
endif()
foreach(name IN LISTS scripts)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py)
  set_property(TEST ${name} PROPERTY ENVIRONMENT SHADERD_BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
