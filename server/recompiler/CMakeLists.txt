add_subdirectory(isa)

add_library(shaderd_recompiler STATIC
  cfg/graph.cpp
  cfg/listing.cpp
  cfg/program.cpp

  ir/builder.cpp
  ir/evaluate.cpp
  ir/fold.cpp
  ir/fold_float.cpp
  ir/function.cpp
  ir/printer.cpp
  ir/range.cpp
  ir/verifier.cpp
  ir/wide.cpp

  lift/cross_lane.cpp
  lift/data_share.cpp
  lift/image.cpp
  lift/image_queries.cpp
  lift/lift.cpp
  lift/lifter.cpp
  lift/memory.cpp
  lift/memory_access.cpp
  lift/scalar_memory.cpp
  lift/variables.cpp

  lift/alu/bits.cpp
  lift/alu/bytewise.cpp
  lift/alu/comparison.cpp
  lift/alu/conversion.cpp
  lift/alu/division.cpp
  lift/alu/float.cpp
  lift/alu/hardware_registers.cpp
  lift/alu/integer.cpp
  lift/alu/relative_registers.cpp
  lift/alu/scalar.cpp
  lift/alu/vector.cpp

  passes/demand.cpp
  passes/jumps.cpp
  passes/liveness.cpp
  passes/lower_float.cpp
  passes/mask_tree.cpp
  passes/masks.cpp
  passes/specialise.cpp
  passes/structure.cpp
  passes/structure_verifier.cpp
  passes/trivial_phis.cpp

  float/emulation.cpp
  float/native.cpp
  float/run_time_values.cpp
  float/software.cpp

  resources/addressing.cpp
  resources/constant_fill.cpp
  resources/evaluability.cpp
  resources/format_codec.cpp
  resources/key_finder.cpp
  resources/key_range.cpp
  resources/location.cpp
  resources/plan_builder.cpp
  resources/resource_lowering.cpp
  resources/table_finder.cpp
  resources/tracking.cpp

  images/conversion.cpp
  images/lower.cpp
  images/ray_tests.cpp
  images/registers.cpp
  images/sampled_image.cpp
  images/sampling.cpp
  images/texel_filter.cpp
  images/texels.cpp
  images/view.cpp

  waves/convergence.cpp
  waves/divergent_barriers.cpp
  waves/full_wave.cpp
  waves/hazards.cpp
  waves/helper_lanes.cpp
  waves/host_wave.cpp
  waves/idle_lanes.cpp
  waves/lane_facts.cpp
  waves/lane_patterns.cpp
  waves/lane_uses.cpp
  waves/lockstep.cpp
  waves/mask_algebra.cpp
  waves/patch_wave.cpp
  waves/pooled_atomics.cpp
  waves/quads.cpp
  waves/rehearsal.cpp
  waves/uniformity.cpp
  waves/wave_analysis.cpp
  waves/wave_model.cpp

  stages/compute.cpp
  stages/domain.cpp
  stages/draw_indices.cpp
  stages/embedded_fetch.cpp
  stages/group_shape.cpp
  stages/hull.cpp
  stages/interpolation.cpp
  stages/mesh.cpp
  stages/pixel.cpp
  stages/pixel_exports.cpp
  stages/pixel_inputs.cpp
  stages/pixel_quads.cpp
  stages/primitive_assembly.cpp
  stages/rectangles.cpp
  stages/stage.cpp
  stages/vertex.cpp
  stages/vertex_exports.cpp

  tessellation/factors.cpp
  tessellation/patch_branches.cpp
  tessellation/patch_memory.cpp
  tessellation/patch_ordering.cpp
  tessellation/patch_values.cpp
  tessellation/rings.cpp
  tessellation/vertex_relay.cpp

  spirv/atomics.cpp
  spirv/control_flow.cpp
  spirv/emitter.cpp
  spirv/float_modes.cpp
  spirv/image_emitter.cpp
  spirv/interface.cpp
  spirv/memory_order.cpp
  spirv/module.cpp
  spirv/operations.cpp
  spirv/resource_emitter.cpp
  spirv/writer.cpp

  recompiler.cpp
)

# A directory is one translation unit, which builds in half the time and lets small functions inline.
get_target_property(sources shaderd_recompiler SOURCES)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH directory)
  string(MAKE_C_IDENTIFIER "in_${directory}" group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_target_properties(shaderd_recompiler PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

shaderd_export_headers(shaderd_recompiler recompiler)
target_link_libraries(shaderd_recompiler PUBLIC shaderd_common shaderd_isa)
