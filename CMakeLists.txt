cmake_minimum_required(VERSION 3.25)
project(shaderd VERSION 0.1.0 DESCRIPTION "Out-of-process RDNA shader recompiler" LANGUAGES C CXX)

option(SHADERD_BUILD_PROGRAMS "Build the daemon, its worker and shaderctl, not only libshaderd" ON)
option(SHADERD_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(SHADERD_WERROR "Treat compiler warnings as errors" ${PROJECT_IS_TOP_LEVEL})
set(SHADERD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${SHADERD_WERROR}>:-Werror>)
# GCC 12 reports overlaps that cannot happen inside std::string's operator+ (GCC bug 105329).
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)

set(shaderd_sanitized 0)
if(SHADERD_SANITIZE)
  set(shaderd_sanitized 1)
  # The vptr check opens a pipe, which the worker's sandbox forbids.
  add_compile_options(-fsanitize=${SHADERD_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SHADERD_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Protobuf MODULE REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Lets `target` and whatever links it include a directory's headers as "NAME/header.h", and no others. A
# target that does not link a layer cannot include it, so includes point one way. The directory is the
# calling one, unless a third argument names another.
function(shaderd_export_headers target name)
  set(root ${PROJECT_BINARY_DIR}/include/${target})
  cmake_path(GET name PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  set(directories ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR})
  list(GET directories 0 directory)
  file(CREATE_LINK ${directory} ${root}/${name} SYMBOLIC)
  set_property(TARGET ${target} APPEND PROPERTY INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${root}>)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${root}>)
endfunction()

# Compiles a target's sources together, since most of the time goes on the headers that they share.
function(shaderd_build_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

add_subdirectory(proto)
add_subdirectory(common)
if(SHADERD_BUILD_PROGRAMS)
  add_subdirectory(server)
endif()
add_subdirectory(client)
add_subdirectory(deploy/packaging)

if(SHADERD_BUILD_TESTS AND SHADERD_BUILD_PROGRAMS)
  enable_testing()
  add_subdirectory(tests)
endif()
