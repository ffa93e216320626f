cmake_minimum_required(VERSION 3.25)
project(shaderd VERSION 0.1.0 DESCRIPTION "Out-of-process RDNA shader recompiler" LANGUAGES C CXX)

option(SHADERD_BUILD_PROGRAMS "Build the daemon, its worker and shaderctl, not only libshaderd" ON)
include(CMakeDependentOption)
cmake_dependent_option(SHADERD_GRPC "Also serve and call over gRPC" ON "NOT WIN32" OFF)
option(SHADERD_GLSL "Compile GLSL too, with glslang and SPIRV-Cross" ON)
option(SHADERD_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
# Another compiler's new warnings should not stop a user's build.
set(shaderd_is_as_in_ci OFF)
if(PROJECT_IS_TOP_LEVEL AND LINUX AND "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^GNU 12")
  set(shaderd_is_as_in_ci ON)
endif()
option(SHADERD_WERROR "Treat compiler warnings as errors" ${shaderd_is_as_in_ci})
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
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")
endif()

if(MSVC)
  # C5030 is an attribute that is meant for another compiler.
  add_compile_options(/utf-8 /permissive- /bigobj /wd5030 $<$<CXX_COMPILER_ID:MSVC>:/Zc:preprocessor>)
  set(shaderd_unoptimised /Od)
else()
  add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${SHADERD_WERROR}>:-Werror>)
  # GCC 12 reports overlaps that cannot happen inside std::string's operator+ (GCC bug 105329).
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)
  set(shaderd_unoptimised -O0)
endif()

set(shaderd_system linux)
if(WIN32)
  set(shaderd_system windows)
  include(cmake/windows.cmake)
endif()

set(shaderd_sanitized 0)
if(SHADERD_SANITIZE)
  set(shaderd_sanitized 1)
  # The vptr check opens a pipe, which the worker's sandbox forbids.
  add_compile_options(-fsanitize=${SHADERD_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SHADERD_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/libraries.cmake)

# Lets `target` and whatever links it include a directory's headers as "NAME/header.h", and no others. A
# target that does not link a layer cannot include it, so includes point one way. The directory is the
# calling one, unless a third argument names another.
function(shaderd_export_headers target name)
  set(directories ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR})
  list(GET directories 0 directory)
  if(WIN32)
    # Few users may make links there, so the other systems' builds keep the layers apart.
    string(REGEX REPLACE "/${name}$" "" root ${directory})
  else()
    set(root ${PROJECT_BINARY_DIR}/include/${target})
    cmake_path(GET name PARENT_PATH parent)
    file(MAKE_DIRECTORY ${root}/${parent})
    file(CREATE_LINK ${directory} ${root}/${name} SYMBOLIC)
  endif()
  set_property(TARGET ${target} APPEND PROPERTY INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${root}>)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${root}>)
endfunction()

# Compiles a target's sources together, since most of the time goes on the headers that they share.
function(shaderd_build_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Makes an executable, whose arguments and paths are UTF-8 on every system.
function(shaderd_program name)
  add_executable(${name} ${ARGN} ${shaderd_manifest})
  if(MINGW)
    target_link_libraries(${name} PRIVATE shaderd_mingw_utf8 -Wl,--wrap=mbrtowc,--undefined=__wrap_mbrtowc)
  endif()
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
