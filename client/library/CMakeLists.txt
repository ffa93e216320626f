# The parts that need no messages.
add_library(shaderd_client_core STATIC EXCLUDE_FROM_ALL
  cache.cpp code_size.cpp completions.cpp descriptors.cpp graphics.cpp header.cpp pointees.cpp register_file.cpp
  register_state.cpp views.cpp)
shaderd_export_headers(shaderd_client_core library)
target_link_libraries(shaderd_client_core PUBLIC shaderd_common shaderd_headers Threads::Threads PRIVATE shaderd_fields)
shaderd_build_as_one(shaderd_client_core)

# The library on Protobuf's messages, for shaderd's own programs, which hand it requests from cases.
add_library(shaderd_client STATIC EXCLUDE_FROM_ALL
  api.cpp
  background.cpp
  backlog.cpp
  capture.cpp
  captured_memory.cpp
  catalogue.cpp
  client.cpp
  clues.cpp
  connection.cpp
  glsl_api.cpp
  glsl_job.cpp
  glsl_view.cpp
  guess.cpp
  inputs.cpp
  launcher.cpp
  likely_draw.cpp
  line.cpp
  local_link.cpp
  miss.cpp
  recorder.cpp
  registers_api.cpp
  registration.cpp
  resolver.cpp
  shader.cpp
  shader_table.cpp
  snapshot.cpp)
target_link_libraries(shaderd_client PUBLIC shaderd_client_core shaderd_wire PRIVATE shaderd_fields PkgConfig::xxhash)
file(RELATIVE_PATH bin_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set(definitions SHADERD_BIN_FROM_LIB="${bin_from_lib}" SHADERD_VERSION="${PROJECT_VERSION}")
target_compile_definitions(shaderd_client PRIVATE ${definitions})
shaderd_build_as_one(shaderd_client)

# The same sources for a game: on the lite messages, with fmt and xxHash inlined, so that they link to nothing.
add_library(shaderd_thin_client OBJECT)
foreach(part IN ITEMS shaderd_common shaderd_os shaderd_wire shaderd_client_core shaderd_client)
  get_target_property(directory ${part} SOURCE_DIR)
  get_target_property(sources ${part} SOURCES)
  list(REMOVE_ITEM sources draw_resources.cpp runtime.cpp)
  list(TRANSFORM sources PREPEND ${directory}/)
  target_sources(shaderd_thin_client PRIVATE ${sources})
  set_property(SOURCE ${sources} PROPERTY UNITY_GROUP ${part})
endforeach()
set_target_properties(shaderd_thin_client PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_include_directories(shaderd_thin_client PRIVATE
  $<TARGET_PROPERTY:shaderd_client_core,INCLUDE_DIRECTORIES> ${xxhash_INCLUDE_DIRS})
target_compile_definitions(shaderd_thin_client PRIVATE ${definitions} XXH_INLINE_ALL)
target_link_libraries(shaderd_thin_client PRIVATE shaderd_lite_messages shaderd_inline_fmt)

add_library(libshaderd SHARED $<TARGET_OBJECTS:shaderd_thin_client>)
add_library(libshaderd_static STATIC $<TARGET_OBJECTS:shaderd_thin_client>)
add_library(shaderd::shaderd ALIAS libshaderd)
add_library(shaderd::static ALIAS libshaderd_static)
foreach(library IN ITEMS libshaderd libshaderd_static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
set_target_properties(libshaderd PROPERTIES
  OUTPUT_NAME shaderd
  EXPORT_NAME shaderd
  VERSION ${PROJECT_VERSION}
  SOVERSION 0)
if(WIN32)
  file(GLOB headers ${PROJECT_SOURCE_DIR}/client/include/shaderd/*.h)
  list(FILTER headers EXCLUDE REGEX /vulkan.h$)
  shaderd_export_api(libshaderd ${headers})
else()
  # A client that a program never destroys still has its thread, so the library is never unloaded.
  target_link_options(libshaderd PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:--as-needed)
  set_target_properties(libshaderd PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  if(NOT SHADERD_SANITIZE)  # Clang leaves a sanitizer's functions to the program
    target_link_options(libshaderd PRIVATE LINKER:-z,defs)
  endif()
endif()
set_target_properties(libshaderd_static PROPERTIES
  OUTPUT_NAME shaderd
  EXPORT_NAME static
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
