# The parts with neither Protobuf nor gRPC.
add_library(shaderd_client_core STATIC
  cache.cpp descriptors.cpp graphics.cpp header.cpp register_file.cpp register_state.cpp views.cpp)
shaderd_export_headers(shaderd_client_core library)
target_link_libraries(shaderd_client_core PUBLIC shaderd_common shaderd_headers Threads::Threads PRIVATE shaderd_fields)

# libshaderd as a static library, for programs that use the protocol's messages themselves: a process that
# held them twice would abort as it starts.
add_library(shaderd_client STATIC
  api.cpp
  client.cpp
  connection.cpp
  direct_lines.cpp
  glsl_api.cpp
  glsl_job.cpp
  glsl_view.cpp
  inputs.cpp
  launcher.cpp
  recorder.cpp
  registers_api.cpp
  resolver.cpp
  shader.cpp
  snapshot.cpp)
target_link_libraries(shaderd_client
  PUBLIC shaderd_client_core
  PRIVATE shaderd_cases shaderd_fields shaderd_wire shaderd_grpc PkgConfig::xxhash ${CMAKE_DL_LIBS})
file(RELATIVE_PATH bin_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set_property(SOURCE launcher.cpp PROPERTY COMPILE_DEFINITIONS SHADERD_BIN_FROM_LIB="${bin_from_lib}")
set_property(SOURCE api.cpp PROPERTY COMPILE_DEFINITIONS SHADERD_VERSION="${PROJECT_VERSION}")

add_library(libshaderd SHARED $<TARGET_OBJECTS:shaderd_client> $<TARGET_OBJECTS:shaderd_client_core>)
add_library(shaderd::shaderd ALIAS libshaderd)
target_link_libraries(libshaderd PRIVATE shaderd_client)
target_include_directories(libshaderd INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Threads of gRPC's and of our own outlive the last client, so the library is never unloaded.
target_link_options(libshaderd PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs LINKER:-z,nodelete
  LINKER:--as-needed)
set_target_properties(libshaderd PROPERTIES
  OUTPUT_NAME shaderd
  EXPORT_NAME shaderd
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
shaderd_build_as_one(shaderd_client)
set_property(SOURCE connection.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
