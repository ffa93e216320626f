# The binder needs Vulkan's headers, but no loader.
find_path(Vulkan_INCLUDE_DIR vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
if(NOT Vulkan_INCLUDE_DIR)
  message(STATUS "Vulkan's headers were not found, so there is no shaderd::vulkan")
  return()
endif()

# Whatever links these objects links one form of libshaderd too.
add_library(shaderd_binder OBJECT
  abilities.cpp
  api.cpp
  arena.cpp
  descriptor_sets.cpp
  device.cpp
  dummy_images.cpp
  layout.cpp
  linker.cpp
  page_table.cpp
  pipeline_cache.cpp
  pipeline_key.cpp
  pipelines.cpp
  recipe.cpp
  recorder.cpp
  resources.cpp
  samplers.cpp
  views.cpp
  work_memory.cpp)
shaderd_export_headers(shaderd_binder binder)
target_include_directories(shaderd_binder PRIVATE
  $<TARGET_PROPERTY:shaderd_common,INTERFACE_INCLUDE_DIRECTORIES> ${xxhash_INCLUDE_DIRS})
target_include_directories(shaderd_binder SYSTEM PRIVATE ${Vulkan_INCLUDE_DIR})
target_compile_definitions(shaderd_binder PRIVATE VK_NO_PROTOTYPES XXH_INLINE_ALL)
target_link_libraries(shaderd_binder PRIVATE shaderd_headers shaderd_inline_fmt)
shaderd_build_as_one(shaderd_binder)

add_library(libshaderd_vulkan SHARED $<TARGET_OBJECTS:shaderd_binder>)
add_library(libshaderd_vulkan_static STATIC $<TARGET_OBJECTS:shaderd_binder>)
add_library(shaderd::vulkan ALIAS libshaderd_vulkan)
add_library(shaderd::vulkan_static ALIAS libshaderd_vulkan_static)
target_link_libraries(libshaderd_vulkan PUBLIC libshaderd)
target_link_libraries(libshaderd_vulkan_static PUBLIC libshaderd_static)
set_target_properties(libshaderd_vulkan PROPERTIES
  OUTPUT_NAME shaderd-vulkan
  EXPORT_NAME vulkan
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  INSTALL_RPATH $ORIGIN)
if(WIN32)
  shaderd_export_api(libshaderd_vulkan ${PROJECT_SOURCE_DIR}/client/include/shaderd/vulkan.h)
else()
  target_link_options(libshaderd_vulkan PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/../library/exports.map)
endif()
set_target_properties(libshaderd_vulkan_static PROPERTIES
  OUTPUT_NAME shaderd-vulkan
  EXPORT_NAME vulkan_static
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
