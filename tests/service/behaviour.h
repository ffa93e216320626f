#pragma once

#include <cstdint>

#include "shaderd/v1/request.pb.h"

namespace shaderd::test {

// What the misbehaving worker does with a request, given by its first code word. Unless it says otherwise,
// the plan has one buffer whose V# is user data 0 to 3, and the module ends with the second code word and
// user data 4 if that is guarded.
enum class Behaviour : uint32_t {
  Compile = 1,
  GuardsUserData,
  NeedsMemory,  // at kConstantAddress
  Refuses,
  NeedsStack,  // 4 MiB of it
  FailsToOptimise,

  Crashes,
  Aborts,
  CrashesUnlessFresh,
  CrashesOnOddStrides,  // while specialising
  Spins,
  Allocates,
  OpensFile,
  OpensSocket,
  Executes,

  SendsGarbage,
  SendsHugeFrame,
  SendsLoopingPlan,
  SendsNoModule,
  BindsAbsentDescriptor,
  LiesAboutSpecialisation,
  DumpsOutsideDirectory,
};

inline constexpr uint32_t kConstantAddress = 0x5000;
inline constexpr const char* kFatalPass = "doomed-pass";

// `shader` tells shaders apart, and `stride` the variants of one.
inline v1::RecompileRequest request_that(Behaviour behaviour, uint32_t shader = 0, uint32_t stride = 16) {
  v1::RecompileRequest request;
  request.mutable_shader()->add_code(static_cast<uint32_t>(behaviour));
  request.mutable_shader()->add_code(shader);
  request.mutable_shader()->set_address(0x100000);
  request.mutable_shader()->set_wave_size(32);
  request.mutable_compute()->add_group_size(64);
  for (const uint32_t word : {0x2000U, stride << 16, 64U, 0x00016facU, 0U}) request.add_user_data(word);
  return request;
}

}  // namespace shaderd::test
