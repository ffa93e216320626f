#pragma once

#include <cstdint>
#include <initializer_list>

namespace shaderd {

// Numbered as shaderd.v1.Feature.
enum class Feature : uint8_t {
  Float16 = 1,
  Float64,
  Int64,
  BufferInt64Atomics,
  SharedInt64Atomics,
  RobustBufferAccess2,
  SubgroupOperations,
  SubgroupSizeControl,
  BufferDeviceAddress,
  DescriptorIndexing,
  PreserveSpecials32,
  PreserveSpecials64,
  DenormFlush32,
  DenormPreserve32,
  DenormFlush64,
  DenormPreserve64,
  StorageImageWithoutFormat,
  ImageGatherExtended,
  ShaderClock,
  RobustImageAccess2,
  ImageCubeArray,
  StorageImageMultisample,
  ImageInt64Atomics,
  ResourceMinLod,
  FusedMultiplyAdd,
  ImplicitFlush32,
  LockstepSubgroups,
  ClipDistance,
  CullDistance,
  OutputLayer,
  OutputViewport,
  DrawParameters,
  VertexStores,
  TessellationShader,
  TessellationPointSize,
  Demote,
  FragmentBarycentric,
  SampleRateShading,
  StencilExport,
  DualSourceBlend,
  FragmentStores,
  FragmentSubgroupOperations,
  VertexSubgroupOperations,
  GeometryShader,
  FragmentInterlock,
  PostDepthCoverage,
  BarrierAfterExit,
  MeshShader,
  MeshSubgroupOperations,
  MeshSubgroupSizeControl,
  MaximalReconvergence,
  SubgroupUniformControlFlow,
  DeviceClock,
  ExactFloat16,
  ImplicitPreserve64,
  FmaInstruction,
  RadeonInstructions,
  SmallStorage,
  SubgroupArithmetic,
  NanPositionCulls,
  NativeFloatEdges,
  SharedMemoryLayout,
  NullDescriptor,
};

struct Features {
  uint64_t bits = 0;  // bit n is the feature numbered n

  static constexpr Features of(std::initializer_list<Feature> list) {
    Features all;
    for (const Feature feature : list) all.add(feature);
    return all;
  }
  constexpr Features operator|(Features other) const { return {bits | other.bits}; }
  constexpr Features without(Feature feature) const {
    return {bits & ~(uint64_t{1} << static_cast<int>(feature))};
  }
  constexpr bool has(Feature feature) const { return (bits >> static_cast<int>(feature) & 1) != 0; }
  constexpr void add(Feature feature) { bits |= uint64_t{1} << static_cast<int>(feature); }
  constexpr void remove(Feature feature) { bits &= ~(uint64_t{1} << static_cast<int>(feature)); }
};

}  // namespace shaderd
