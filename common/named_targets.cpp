#include "common/named_targets.h"

namespace shaderd {
namespace {

Target discrete_gpu(Features own) {
  using enum Feature;
  const Features shared = Features::of(
      {Float16, BufferInt64Atomics, SharedInt64Atomics, SubgroupSizeControl, PreserveSpecials64,
       ImageInt64Atomics, FragmentBarycentric, MeshSubgroupSizeControl, MaximalReconvergence,
       SubgroupUniformControlFlow, DeviceClock, ExactFloat16, SmallStorage, SubgroupArithmetic,
       FusedMultiplyAdd, NativeFloatEdges, NanPositionCulls, SharedMemoryLayout, BarrierAfterExit});
  return {.features = Target::common_features() | shared | own,
          .min_subgroup_size = 32,
          .max_stage_uniform_buffers = 15};
}

Target nvidia() {
  using enum Feature;
  Target target = discrete_gpu(Features::of({ImplicitFlush32, ImplicitPreserve64, FragmentInterlock}));
  target.max_subgroup_size = 32;
  target.max_shared_bytes = 48 << 10;
  target.device_clock_mhz = 1000;
  target.uniform_buffer_alignment = 64;
  target.absent_quirks = Quirks::absent_from(Driver::Nvidia);
  return target;
}

// RDNA 2 or later, under RADV.
Target amd() {
  using enum Feature;
  Target target = discrete_gpu(Features::of(
      {DenormFlush32, DenormPreserve32, DenormFlush64, DenormPreserve64, RadeonInstructions, StencilExport}));
  target.subgroup_size = 64;
  target.storage_buffer_alignment = target.uniform_buffer_alignment = 4;
  target.max_group_size_z = 1024;
  target.device_clock_mhz = 100;
  target.absent_quirks = Quirks::absent_from(Driver::Mesa);
  return target;
}

}  // namespace

const std::map<std::string, Target>& named_targets() {
  static const std::map<std::string, Target> kTargets{{"generic", {}}, {"nvidia", nvidia()}, {"amd", amd()}};
  return kTargets;
}

}  // namespace shaderd
