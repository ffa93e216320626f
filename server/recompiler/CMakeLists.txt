add_subdirectory(isa)

add_library(shaderd_support INTERFACE)
shaderd_export_headers(shaderd_support recompiler/support ${CMAKE_CURRENT_SOURCE_DIR}/support)
target_compile_definitions(shaderd_support INTERFACE SHADERD_SANITIZED=${shaderd_sanitized})
target_link_libraries(shaderd_support INTERFACE shaderd_isa)

# Each layer sees only the headers of those before it, so a backward include does not compile.
set(below shaderd_support)
foreach(layer cfg ir analysis lift opt plan lower spirv stages)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_library(shaderd_${layer} STATIC ${sources})
  shaderd_export_headers(shaderd_${layer} recompiler/${layer} ${CMAKE_CURRENT_SOURCE_DIR}/${layer})
  target_link_libraries(shaderd_${layer} PUBLIC ${below})
  set(below shaderd_${layer})

  # A directory is one translation unit, which builds in half the time and lets small functions inline.
  # .ci/lint checks that each file compiles alone too.
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(shaderd_${layer} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endforeach()

add_library(shaderd_recompiler STATIC pipeline.cpp recompiler.cpp)
shaderd_export_headers(shaderd_recompiler recompiler)
shaderd_build_as_one(shaderd_recompiler)
target_link_libraries(shaderd_recompiler PUBLIC ${below})
