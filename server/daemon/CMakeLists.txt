find_package(SQLite3 REQUIRED)
find_package(CLI11 REQUIRED)

# All of the daemon but gRPC, inside which ThreadSanitizer cannot tell real races from false ones.
add_library(shaderd_engine STATIC
  cache.cpp
  disk_cache.cpp
  dispatcher.cpp
  engine.cpp
  frame_session.cpp
  glsl.cpp
  memory_cache.cpp
  preload.cpp
  quarantine.cpp
  recompile.cpp
  recompile_job.cpp
  scheduler.cpp
  socket_claim.cpp
  socket_door.cpp
  supervisor.cpp
  worker_process.cpp)
shaderd_export_headers(shaderd_engine daemon)
target_compile_definitions(shaderd_engine PUBLIC SHADERD_VERSION="${PROJECT_VERSION}")
target_link_libraries(shaderd_engine
  PUBLIC shaderd_channel spdlog::spdlog Threads::Threads
  PRIVATE PkgConfig::xxhash SQLite::SQLite3)

shaderd_program(shaderd main.cpp settings.cpp)
target_compile_definitions(shaderd PRIVATE SHADERD_SANITIZED=${shaderd_sanitized})
target_link_libraries(shaderd PRIVATE shaderd_engine CLI11::CLI11)
if(SHADERD_GRPC)
  find_library(SHADERD_GRPC_REFLECTION grpc++_reflection REQUIRED)
  target_sources(shaderd PRIVATE grpc_door.cpp)
  target_link_libraries(shaderd PRIVATE shaderd_grpc ${SHADERD_GRPC_REFLECTION})
else()
  target_sources(shaderd PRIVATE no_grpc_door.cpp)
endif()
# Nothing gains from optimising the command line's parser, and that takes long.
set_source_files_properties(settings.cpp PROPERTIES COMPILE_OPTIONS ${shaderd_unoptimised})
shaderd_build_as_one(shaderd_engine)
