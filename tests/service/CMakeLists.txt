find_package(SQLite3 REQUIRED)

add_library(service_support STATIC process.cpp process_${shaderd_system}.cpp)
target_include_directories(service_support
  PUBLIC $<TARGET_PROPERTY:shaderd_test_main,INTERFACE_INCLUDE_DIRECTORIES>
  PRIVATE $<TARGET_PROPERTY:shaderd_common,INCLUDE_DIRECTORIES>)
if(WIN32)
  target_link_libraries(service_support PRIVATE shaderd_os)
endif()
target_compile_definitions(service_support PUBLIC
  SHADERD_DAEMON="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/shaderd${CMAKE_EXECUTABLE_SUFFIX}"
  SHADERD_MISBEHAVING_WORKER="${test_programs}/misbehaving-worker${CMAKE_EXECUTABLE_SUFFIX}"
  SHADERD_SANITIZED=${shaderd_sanitized})
target_compile_options(service_support PUBLIC -O0)

shaderd_program(misbehaving-worker misbehaving_worker.cpp)
target_link_libraries(misbehaving-worker PRIVATE service_support shaderd_worker_loop)

shaderd_program(broken-worker broken_worker.c)

# Without gRPC, so that it can run under ThreadSanitizer.
shaderd_test(engine_test
  SOURCES cache_test.cpp frames_test.cpp scheduler_test.cpp supervision_test.cpp wire_test.cpp
  LIBRARIES service_support shaderd_engine SQLite::SQLite3)
target_compile_definitions(engine_test PRIVATE SHADERD_BROKEN_WORKER="$<TARGET_FILE:broken-worker>")
add_dependencies(engine_test broken-worker misbehaving-worker)

if(SHADERD_GRPC)
  shaderd_test(daemon_test SOURCES daemon_test.cpp LIBRARIES service_support shaderd_cases shaderd_grpc shaderd_wire)
  add_dependencies(daemon_test shaderd shaderd-worker misbehaving-worker)
endif()

shaderd_program(soak soak.cpp)
target_link_libraries(soak PRIVATE service_support shaderd::shaderd fmt::fmt Threads::Threads)
target_compile_definitions(soak PRIVATE SHADERD_GLSL=$<BOOL:${SHADERD_GLSL}>)
add_dependencies(soak shaderd shaderd-worker)
add_test(NAME soak COMMAND soak 5000 2)

set_target_properties(broken-worker misbehaving-worker soak PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${test_programs})
