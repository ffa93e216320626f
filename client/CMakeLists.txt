# The public headers alone, for code that only reads results.
add_library(shaderd_headers INTERFACE)
target_include_directories(shaderd_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

add_subdirectory(library)
add_subdirectory(binder)

if(SHADERD_BUILD_PROGRAMS)
  add_subdirectory(cases)
  add_subdirectory(vulkan)
  add_subdirectory(interpreter)
  add_subdirectory(check)
  add_subdirectory(cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_executable(game_loop examples/game_loop.cpp)
  target_link_libraries(game_loop PRIVATE shaderd::shaderd)
endif()

