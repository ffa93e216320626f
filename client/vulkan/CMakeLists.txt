find_package(Vulkan REQUIRED)

# Takes a result to a dispatch, and runs cases.
add_library(shaderd_vulkan STATIC
  case_images.cpp
  case_runner.cpp
  comparison.cpp
  device.cpp
  guest_mirror.cpp
  image_state.cpp
  page_table.cpp
  pipeline.cpp)
shaderd_export_headers(shaderd_vulkan vulkan)
target_link_libraries(shaderd_vulkan PUBLIC shaderd_common shaderd_headers Vulkan::Vulkan PRIVATE shaderd_client_core shaderd_proto)
