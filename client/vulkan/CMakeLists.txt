find_package(Vulkan REQUIRED)

# Runs cases on a device of its own, through the binder. Link one form of libshaderd after it.
add_library(shaderd_vulkan STATIC
  case_images.cpp
  case_runner.cpp
  device.cpp
  draw_state.cpp
  executables.cpp
  guest_mirror.cpp
  render_targets.cpp
  texel_format.cpp)
shaderd_export_headers(shaderd_vulkan vulkan)
target_link_libraries(shaderd_vulkan PUBLIC shaderd_cases shaderd_common shaderd_headers Vulkan::Vulkan
  PRIVATE shaderd_binder shaderd_client_core shaderd_wire)
shaderd_build_as_one(shaderd_vulkan)
