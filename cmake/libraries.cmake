# The libraries that several directories use, and every allowance for a library's version.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)  # whose <fmt/core.h> otherwise lacks fmt::format
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()

# For the libraries that a game links: inlined, and in a namespace where it cannot clash with another copy.
add_library(shaderd_inline_fmt INTERFACE)
target_link_libraries(shaderd_inline_fmt INTERFACE fmt::fmt-header-only)
target_compile_definitions(shaderd_inline_fmt INTERFACE
  "FMT_BEGIN_NAMESPACE=namespace fmt { inline namespace in_shaderd {" "FMT_END_NAMESPACE=}}")

# Debian's has no package file, and only that file knows which Abseil a later one needs.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
if(NOT TARGET protobuf::protoc)  # as in a cross build
  find_program(SHADERD_PROTOC protoc REQUIRED)
  add_executable(protobuf::protoc IMPORTED)
  set_target_properties(protobuf::protoc PROPERTIES IMPORTED_LOCATION ${SHADERD_PROTOC})
endif()

if(NOT SHADERD_BUILD_PROGRAMS)
  return()
endif()

find_package(spdlog REQUIRED)

find_package(mimalloc REQUIRED)  # takes a fifth off the validator's time
add_library(shaderd_mimalloc INTERFACE)
target_link_libraries(shaderd_mimalloc INTERFACE $<IF:$<TARGET_EXISTS:mimalloc>,mimalloc,mimalloc-static>)
if(mimalloc_VERSION VERSION_LESS 2.1)
  target_compile_definitions(shaderd_mimalloc INTERFACE mi_option_purge_delay=mi_option_decommit_delay)
endif()

if(SHADERD_BUILD_TESTS)
  add_library(shaderd_catch INTERFACE)
  find_package(Catch2 3 QUIET)
  if(Catch2_FOUND)
    target_include_directories(shaderd_catch INTERFACE ${CMAKE_CURRENT_LIST_DIR}/catch3)
    target_link_libraries(shaderd_catch INTERFACE Catch2::Catch2WithMain)
  else()
    find_path(SHADERD_CATCH2_HEADERS catch2/catch.hpp REQUIRED)
    target_include_directories(shaderd_catch SYSTEM INTERFACE ${SHADERD_CATCH2_HEADERS})
  endif()
endif()

# The GLSL front end rewrites glslang's syntax trees. Since release 14 glslang does not install their headers, nor
# export their classes, so the build then compiles a copy of its own.
if(SHADERD_GLSL)
  find_path(SHADERD_GLSLANG_SOURCE glslang/MachineIndependent/Intermediate.cpp
    PATHS ${PROJECT_SOURCE_DIR}/.sources/glslang NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "glslang's source tree")
  add_library(shaderd_glslang INTERFACE)
  if(SHADERD_GLSLANG_SOURCE)
    block()
      set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
      foreach(option IN ITEMS BUILD_EXTERNAL BUILD_SHARED_LIBS ENABLE_CTEST ENABLE_HLSL ENABLE_SPVREMAPPER)
        set(${option} OFF)
      endforeach()
      set(SKIP_GLSLANG_INSTALL ON)
      set(ALLOW_EXTERNAL_SPIRV_TOOLS ON)
      get_directory_property(own_options COMPILE_OPTIONS)
      add_compile_options(-w)
      add_subdirectory(${SHADERD_GLSLANG_SOURCE} glslang EXCLUDE_FROM_ALL SYSTEM)
      set_directory_properties(PROPERTIES COMPILE_OPTIONS "${own_options}")
    endblock()
    target_link_libraries(shaderd_glslang INTERFACE SPIRV glslang glslang-default-resource-limits)
  else()
    find_path(SHADERD_GLSLANG_HEADERS glslang/MachineIndependent/localintermediate.h)
    if(NOT SHADERD_GLSLANG_HEADERS)
      message(FATAL_ERROR "GLSL needs glslang 13 or older, or the source of a later one. "
        "Give -DSHADERD_GLSLANG_SOURCE=DIRECTORY, or build without GLSL by -DSHADERD_GLSL=OFF.")
    endif()
    find_package(SPIRV-Tools-opt REQUIRED)
    find_package(SPIRV-Tools-link REQUIRED)
    find_package(glslang REQUIRED)
    target_include_directories(shaderd_glslang SYSTEM INTERFACE ${SHADERD_GLSLANG_HEADERS}/glslang)
    target_link_libraries(shaderd_glslang INTERFACE
      glslang::SPIRV glslang::glslang glslang::glslang-default-resource-limits)
  endif()
endif()
