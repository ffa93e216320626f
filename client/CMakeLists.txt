include(GNUInstallDirs)

# The public headers alone, for code that only reads results.
add_library(shaderd_headers INTERFACE)
target_include_directories(shaderd_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

add_subdirectory(cases)
add_subdirectory(library)
add_subdirectory(vulkan)
add_subdirectory(cli)

