find_package(Vulkan REQUIRED)

# Takes a result to a dispatch or a draw, and runs cases.
add_library(shaderd_vulkan STATIC
  case_images.cpp
  case_runner.cpp
  device.cpp
  draw_state.cpp
  guest_mirror.cpp
  image_state.cpp
  layout.cpp
  page_table.cpp
  pipeline.cpp
  render_targets.cpp
  texel_format.cpp)
shaderd_export_headers(shaderd_vulkan vulkan)
target_link_libraries(shaderd_vulkan PUBLIC shaderd_cases shaderd_common shaderd_headers Vulkan::Vulkan
  PRIVATE shaderd_client_core shaderd_wire)
shaderd_build_as_one(shaderd_vulkan)
