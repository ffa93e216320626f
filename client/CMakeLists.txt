# The public headers alone, for code that only reads results.
add_library(shaderd_headers INTERFACE)
target_include_directories(shaderd_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

add_subdirectory(library)
add_subdirectory(binder)

# shaderctl's interpreter needs 128-bit integers and a long double of 80 bits, which Microsoft's ABI lacks.
if(SHADERD_BUILD_PROGRAMS AND NOT MSVC)
  add_subdirectory(cases)
  add_subdirectory(vulkan)
  add_subdirectory(interpreter)
  add_subdirectory(check)
  add_subdirectory(cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  shaderd_program(game_loop examples/game_loop.cpp)
  target_link_libraries(game_loop PRIVATE shaderd::shaderd)
  if(TARGET shaderctl)
    find_package(Vulkan REQUIRED)
    find_package(PNG REQUIRED)
    shaderd_program(mini_emulator examples/mini_emulator.cpp)
    target_link_libraries(mini_emulator PRIVATE shaderd::vulkan Vulkan::Vulkan PNG::PNG)
  endif()
endif()

