# A project of its own, which uses shaderd as an emulator would.
cmake_minimum_required(VERSION 3.25)
project(game_loop LANGUAGES CXX)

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
