# A project of its own, which uses shaderd as an emulator would.
cmake_minimum_required(VERSION 3.25)
project(shaderd_examples LANGUAGES CXX)

set(SHADERD_GIT_URL "" CACHE STRING "Build shaderd from this repository, rather than use the installed one")
set(SHADERD_GIT_TAG main CACHE STRING "The commit, tag or branch to build")

if(SHADERD_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(shaderd GIT_REPOSITORY ${SHADERD_GIT_URL} GIT_TAG ${SHADERD_GIT_TAG})
  FetchContent_MakeAvailable(shaderd)
else()
  find_package(shaderd REQUIRED)
endif()

add_executable(game_loop game_loop.cpp)
target_compile_features(game_loop PRIVATE cxx_std_17)
target_link_libraries(game_loop PRIVATE shaderd::shaderd)

find_package(Vulkan)
find_package(PNG)
if(TARGET shaderd::vulkan AND Vulkan_FOUND AND PNG_FOUND)
  add_executable(mini_emulator mini_emulator.cpp)
  target_compile_features(mini_emulator PRIVATE cxx_std_17)
  target_link_libraries(mini_emulator PRIVATE shaderd::vulkan Vulkan::Vulkan PNG::PNG)
endif()
