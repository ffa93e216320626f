find_package(SQLite3 REQUIRED)

add_library(service_support STATIC process.cpp)
target_include_directories(service_support
  PUBLIC $<TARGET_PROPERTY:shaderd_test_main,INTERFACE_INCLUDE_DIRECTORIES>
  PRIVATE $<TARGET_PROPERTY:shaderd_common,INCLUDE_DIRECTORIES>)
target_compile_definitions(service_support PUBLIC
  SHADERD_DAEMON="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/shaderd"
  SHADERD_MISBEHAVING_WORKER="${PROJECT_BINARY_DIR}/tests/bin/misbehaving-worker"
  SHADERD_SANITIZED=${shaderd_sanitized})
target_compile_options(service_support PUBLIC -O0)

add_executable(misbehaving-worker misbehaving_worker.cpp)
target_link_libraries(misbehaving-worker PRIVATE service_support shaderd_worker_loop)

# Without gRPC, so that it can run under ThreadSanitizer.
shaderd_test(engine_test
  SOURCES cache_test.cpp frames_test.cpp scheduler_test.cpp supervision_test.cpp wire_test.cpp
  LIBRARIES service_support shaderd_engine SQLite::SQLite3)
add_dependencies(engine_test misbehaving-worker)

shaderd_test(daemon_test SOURCES daemon_test.cpp LIBRARIES service_support shaderd_cases shaderd_grpc shaderd_wire)
add_dependencies(daemon_test shaderd shaderd-worker misbehaving-worker)

add_executable(soak soak.cpp)
target_link_libraries(soak PRIVATE service_support shaderd::shaderd fmt::fmt Threads::Threads)
add_dependencies(soak shaderd shaderd-worker)
add_test(NAME soak COMMAND soak 5000 2)

set_target_properties(misbehaving-worker soak PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
