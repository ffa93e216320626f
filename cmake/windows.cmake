# Windows 10 is the first that can start a process inside a job.
add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0A00 _CRT_SECURE_NO_WARNINGS)

if(MSVC)
  add_compile_options($<$<CXX_COMPILER_ID:MSVC>:/FI${CMAKE_CURRENT_LIST_DIR}/msvc_hints.h>)
  set(shaderd_manifest ${PROJECT_SOURCE_DIR}/deploy/windows/program.manifest)
else()
  enable_language(RC)
  set(shaderd_manifest ${PROJECT_SOURCE_DIR}/deploy/windows/program.rc)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>)
  add_library(shaderd_mingw_utf8 STATIC ${PROJECT_SOURCE_DIR}/common/os/windows/mingw_utf8.cpp)
endif()

# Has a DLL export what the headers declare with SHADERD_API, and nothing else. It needs OUTPUT_NAME.
function(shaderd_export_api library)
  get_target_property(name ${library} OUTPUT_NAME)
  set(text "LIBRARY lib${name}.dll\nEXPORTS\n")
  foreach(header IN LISTS ARGN)
    file(READ ${header} source)
    string(REGEX MATCHALL "\nSHADERD_(VK_)?API [^(]*" declarations "${source}")
    list(TRANSFORM declarations REPLACE "^.*[ *\n]([a-z0-9_]+)$" "  \\1\n")
    string(APPEND text ${declarations})
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(CONFIGURE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${name}.def CONTENT "${text}")
  target_sources(${library} PRIVATE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${name}.def)
  # The prefix keeps its files apart from the daemon's and the static library's.
  set_target_properties(${library} PROPERTIES
    PREFIX lib IMPORT_PREFIX lib ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
endfunction()
