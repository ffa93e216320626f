find_package(SPIRV-Tools REQUIRED)

# The lavapipe that deploy/setup.sh takes from conda-forge, or else Debian's.
file(GLOB lavapipe ${PROJECT_SOURCE_DIR}/.deps/share/vulkan/icd.d/lvp_icd*.json)
if(NOT lavapipe)
  file(GLOB lavapipe /usr/share/vulkan/icd.d/lvp_icd*.json)
endif()
list(JOIN lavapipe : lavapipe)

# Runs a test on lavapipe with subgroups of `size`: 4, 8 or 16.
function(shaderd_on_lavapipe test size)
  math(EXPR width "${size} * 32")
  # Left to itself, lavapipe filters in 8 bits and shares one LOD among four invocations.
  set_tests_properties(${test} PROPERTIES ENVIRONMENT
    "VK_ICD_FILENAMES=${SHADERD_LAVAPIPE};LP_NATIVE_VECTOR_WIDTH=${width};GALLIVM_PERF=no_aos_sampling,no_quad_lod;MESA_SHADER_CACHE_DISABLE=true")
endfunction()
set(SHADERD_LAVAPIPE ${lavapipe} CACHE INTERNAL "")

add_library(shaderd_harness STATIC assembler.cpp drawing.cpp harness.cpp snippet.cpp)
shaderd_export_headers(shaderd_harness execution)
target_compile_options(shaderd_harness PRIVATE -O0)
target_link_libraries(shaderd_harness
  PUBLIC shaderd_common
  PRIVATE shaderd_cases shaderd_recompiler shaderd_vulkan shaderd_client shaderd_wire shaderd_validator
    SPIRV-Tools-static)

# A Catch2 program on the harness. CTest runs it once for each of SUBGROUP_SIZES, which defaults to 8.
function(shaderd_execution_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;SUBGROUP_SIZES")
  shaderd_test(${name} SOURCES ${arg_SOURCES} LIBRARIES shaderd_harness ${arg_LIBRARIES})
  if(NOT arg_SUBGROUP_SIZES)
    set(arg_SUBGROUP_SIZES 8)
  endif()
  set(test ${name})
  foreach(size IN LISTS arg_SUBGROUP_SIZES)
    if(NOT test)
      set(test ${name}.subgroup${size})
      add_test(NAME ${test} COMMAND ${name})
    endif()
    shaderd_on_lavapipe(${test} ${size})
    set_tests_properties(${test} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: .*All tests passed")
    set(test "")
  endforeach()
endfunction()

shaderd_execution_test(image_test
  SOURCES images/kernel.cpp images/model.cpp images/sampling_test.cpp images/table_test.cpp images/texel_test.cpp
  LIBRARIES shaderd_interpreter shaderd_recompiler
  SUBGROUP_SIZES 16)

add_executable(run_case run_case.cpp)
target_link_libraries(run_case PRIVATE shaderd_harness shaderd_cases)
target_compile_options(run_case PRIVATE -O0)
set_target_properties(run_case PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

set(corpus ${PROJECT_SOURCE_DIR}/tests/corpus)

# What follows `size` goes to run_case, and CONFIGURATIONS to CTest.
function(shaderd_corpus_test name size)
  add_test(NAME corpus.${name}.subgroup${size} COMMAND run_case --waiting waiting.txt ${ARGN}
    WORKING_DIRECTORY ${corpus})
  shaderd_on_lavapipe(corpus.${name}.subgroup${size} ${size})
  set_tests_properties(corpus.${name}.subgroup${size} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

foreach(directory compute edge random scale geometry groups)
  shaderd_corpus_test(${directory} 8 ${directory})
endforeach()

# One wave size of each program again, as passes.
file(GLOB in_groups CONFIGURE_DEPENDS RELATIVE ${corpus} ${corpus}/geometry/*.aco32.json ${corpus}/groups/*.aco32.json)
shaderd_corpus_test(passes 8 --no-mesh-shader ${in_groups})
shaderd_corpus_test(all_passes 8 --no-mesh-shader geometry groups CONFIGURATIONS Slow)

# A draw's data is seldom so long that it overflows the push constants, which changes how it is read.
file(GLOB indirect CONFIGURE_DEPENDS RELATIVE ${corpus} ${corpus}/*/indirect_*.aco64.json)
shaderd_corpus_test(unpushed 8 --no-push-constants ${indirect} draw/bindless_materials.aco64.json
  geometry/ribbons.aco64.json tessellation/terrain.aco64.json)

# lavapipe takes minutes to compile the longest shaders, so only `ctest -C Slow` runs them more than once.
file(GLOB short CONFIGURE_DEPENDS RELATIVE ${corpus} ${corpus}/compute/*.json)
file(GLOB long RELATIVE ${corpus} ${corpus}/compute/ambient_occlusion.* ${corpus}/compute/volumetric_fog.*)
list(REMOVE_ITEM short ${long})
shaderd_corpus_test(short 4 --all-quirks ${short} edge random)
shaderd_corpus_test(short 16 ${short} edge random)
foreach(size 4 16)
  shaderd_corpus_test(long ${size} ${long} scale CONFIGURATIONS Slow)
endforeach()
# With several lanes to an invocation, emulated doubles take minutes too.
file(GLOB doubles RELATIVE ${corpus} ${corpus}/compute/double_world_origin.*64.json)
list(REMOVE_ITEM short ${doubles})
shaderd_corpus_test(short.full_wave 16 --full-wave ${short} edge)
shaderd_corpus_test(long.full_wave 16 --full-wave ${long} ${doubles} CONFIGURATIONS Slow)

# For `tests/run.sh --quick`: each stage, each wave model and both compilers. The rest of the suite has all of these.
set(sample compute/after_divergent_loop.llvm64 compute/descriptor_index_waterfall.aco32 compute/image_atomic_splat.aco64
  compute/prefix_sum_wave.llvm32 compute/stream_compaction.aco64 compute/tiled_light_culling.aco64 random/random01.aco64
  draw/derivatives.aco64 draw/skinned_mesh.llvm32 pixel/discard_then_sample.aco32 pixel/pixel_wave_operations.llvm64
  geometry/culled_grid.aco64 tessellation/terrain.llvm64)
list(TRANSFORM sample APPEND .json)
shaderd_corpus_test(sample 8 edge ${sample})

# Only partial waves depend on the subgroup size. At 16, lavapipe's blending code crashes.
shaderd_corpus_test(draw 8 draw pixel)
set(partial alpha_tested_foliage.llvm64 bindless_materials.aco32 demote_decal.aco64 derivatives.llvm32
  pixel_stores_and_atomics.aco64 pixel_stores_and_atomics.llvm32)
list(TRANSFORM partial REPLACE .+ draw/\\0.json)
foreach(size 4 8)
  shaderd_corpus_test(draw.partial ${size} --full-wave ${partial})
endforeach()

# The validation layer may be too old for maximal reconvergence, without which a wave of pixels is one quad.
file(GLOB pixel_waves RELATIVE ${corpus} ${corpus}/pixel/pixel_*.json)
shaderd_corpus_test(reconvergent 8 --no-layer ${pixel_waves})

shaderd_execution_test(mesh_test SOURCES mesh_test.cpp)
shaderd_execution_test(pixel_test
  SOURCES pixels/input_test.cpp pixels/output_test.cpp pixels/quad_test.cpp pixels/wave_test.cpp)
shaderd_execution_test(float_test SOURCES float_test.cpp)
shaderd_execution_test(tessellation_test SOURCES tessellation_test.cpp)
# Patches use no subgroups. The narrowest vectors split them most, which is what shows a missing barrier.
shaderd_corpus_test(tessellation 4 tessellation)
shaderd_execution_test(wave_tests SOURCES control/atomics.cpp control/jumps.cpp control/waves.cpp SUBGROUP_SIZES 8 4 16)
shaderd_execution_test(graph_tests SOURCES control/graphs.cpp control/wave_program.cpp
  LIBRARIES shaderd_cases shaderd_interpreter SUBGROUP_SIZES 16)
shaderd_execution_test(resource_test
  SOURCES buffer_test.cpp descriptor_test.cpp plan_test.cpp range_test.cpp
  LIBRARIES shaderd_recompiler shaderd_wire)
shaderd_execution_test(vertex_test SOURCES vertex_test.cpp)
