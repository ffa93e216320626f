// A worker with the real loop and sandbox, which fails on request in every way that a recompiler might.

#ifndef _WIN32
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>
#endif

#include <csignal>
#include <utility>

#include "channel/channel.h"
#include "common/buffer_descriptor.h"
#include "common/os/child.h"
#include "common/wire/convert.h"
#include "common/wire/snapshot_memory.h"
#include "shaderd/v1/worker.pb.h"
#include "tests/service/behaviour.h"
#include "worker/loop.h"

namespace shaderd::test {
namespace {

__attribute__((no_sanitize("undefined"))) void store_unchecked(char* place) { *place = 0; }

// A sanitizer would otherwise catch the fault and exit.
void crash() {
  std::signal(SIGSEGV, SIG_DFL);
  char* volatile nowhere = nullptr;
  store_unchecked(nowhere);
}

void use_stack() {
  volatile char frame[4 << 20];
  for (size_t at = sizeof frame; at != 0; at -= 4096) frame[at - 1] = 0;
}

void misbehave_in_analysis(Behaviour behaviour, bool fresh) {
  switch (behaviour) {
  case Behaviour::NeedsStack: return use_stack();
  case Behaviour::Crashes: return crash();
  case Behaviour::Aborts: std::abort();
  case Behaviour::CrashesUnlessFresh: return fresh ? void() : crash();
  case Behaviour::Spins:
    for (volatile bool forever = true; forever;) continue;
    return;
  case Behaviour::Allocates:
    for (std::vector<std::unique_ptr<char[]>> hoard;;) hoard.emplace_back(new char[64 << 20]);
#ifndef _WIN32
  case Behaviour::OpensFile: return void(open("/dev/null", O_RDONLY));
  case Behaviour::OpensSocket: return void(socket(AF_UNIX, SOCK_STREAM, 0));
  case Behaviour::Executes: return void(execl("/bin/true", "true", nullptr));
#endif
  case Behaviour::SendsGarbage: return void(channel::send_frame(os::parent().socket, "\xff\xff\xff"));
  case Behaviour::SendsHugeFrame: return void(os::send_some(os::parent().socket, "\xff\xff\xff\xff", {}));
  default: return;
  }
}

Plan plan_for(Behaviour behaviour, const DrawInputs& draw) {
  Plan plan;
  const auto add = [&](PlanNode node) {
    plan.nodes.push_back(node);
    return static_cast<NodeId>(plan.nodes.size() - 1);
  };
  PlanResource& buffer = plan.resources.emplace_back();
  buffer.use.flags = kBufferIndexed;
  for (uint32_t i = 0; i < 4; ++i) buffer.words[i] = add({.op = PlanOp::UserData, .imm = i});
  if (behaviour == Behaviour::GuardsUserData) {
    plan.guards.push_back({add({.op = PlanOp::UserData, .imm = 4}), draw.user_data[4]});
  }
  if (behaviour == Behaviour::NeedsMemory) {
    const NodeId address = add({.imm = kConstantAddress});
    plan.constants.push_back(add({.op = PlanOp::Load,
                                  .flags = PlanNode::kWanted | PlanNode::kCertain,
                                  .operands = {address, kZeroNode, kZeroNode, kOneNode}}));
  }
  return plan;
}

void specialise(const v1::RecompileRequest& request, Behaviour behaviour, v1::RecompileResponse& response) {
  if (behaviour == Behaviour::CrashesOnOddStrides && (request.user_data(1) >> 16 & 1) != 0) crash();
  Variant variant;
  variant.spirv = {behaviour == Behaviour::SendsNoModule ? 0U : 0x07230203, 0x10500, 0, 1, 0};
  variant.spirv.insert(variant.spirv.end(), response.specialisation().begin(),
                       response.specialisation().end());
  variant.spirv.push_back(request.shader().code(1));
  if (behaviour == Behaviour::GuardsUserData) variant.spirv.push_back(request.user_data(4));
  variant.bindings.push_back({.first_descriptor = behaviour == Behaviour::BindsAbsentDescriptor ? 1U : 0U});
  wire::to_proto(variant, *response.mutable_variant());

  response.set_reuse(behaviour == Behaviour::FailsToOptimise ? v1::REUSE_NEVER : v1::REUSE_VARIANT_KEY);
  if (behaviour == Behaviour::LiesAboutSpecialisation) response.add_specialisation(7);
  if (behaviour == Behaviour::DumpsOutsideDirectory) response.add_dumps()->set_name("../code.s");
}

void recompile(const v1::RecompileRequest& request, bool fresh, worker::Progress& progress,
               v1::RecompileResponse& response) {
  const auto behaviour = static_cast<Behaviour>(request.shader().code(0));
  progress.begin_pass(kFatalPass);
  misbehave_in_analysis(behaviour, fresh);
  if (behaviour == Behaviour::Refuses) {
    response.set_reuse(v1::REUSE_PLAN_KEY);
    return wire::to_proto(Error{ErrorCode::UnknownOpcode, "refused"}, *response.mutable_error());
  }

  const DrawInputs draw = wire::draw_inputs(request);
  Plan plan = plan_for(behaviour, draw);
  Evaluator evaluator;
  wire::SnapshotMemory memory(request);
  const Evaluation evaluation = evaluator.run(plan, draw, memory);
  if (behaviour == Behaviour::SendsLoopingPlan) plan.nodes[2] = {.op = PlanOp::Select, .operands = {2, 2, 2}};
  v1::Report analysed;
  analysed.set_plan(serialise(plan));
  progress.send(analysed);
  if (evaluation != Evaluation::Ok) return wire::to_proto(evaluator.error(), *response.mutable_error());

  for (const uint32_t word : evaluator.specialisation()) response.add_specialisation(word);
  specialise(request, behaviour, response);
}

// A link does as its first source says.
void compile_glsl(const v1::GlslRequest& request, worker::Progress& progress, v1::GlslResponse& response) {
  response.set_reusable(true);
  if (!request.has_link()) return;
  const std::string& behaviour = request.link().sources(0).text();
  if (behaviour == "crashes") crash();
  v1::GlslReflection& reflection = *response.mutable_reflection();
  reflection.add_attributes();
  if (behaviour == "puts a uniform outside its block") {
    reflection.add_bindings()->set_kind(v1::GLSL_BINDING_KIND_DEFAULT_BLOCK);
    reflection.add_uniforms();
    reflection.add_locations()->set_offset(16);
  }
  v1::Report reflected;
  *reflected.mutable_glsl() = response;
  progress.send(reflected);
  if (behaviour == "stalls after reflecting") misbehave_in_analysis(Behaviour::Spins, true);

  v1::GlslModule& module = *response.add_modules();
  module.set_stage(v1::GLSL_STAGE_VERTEX);
  for (const uint32_t word : {0x07230203, 0x10300, 0, 1, 0, 0}) module.add_spirv(word);
  if (behaviour == "fails to optimise") {
    response.add_warnings("the optimiser failed");
    response.set_reusable(false);
  }
}

}  // namespace
}  // namespace shaderd::test

int main() {
  using namespace shaderd;
  bool fresh = true;
  worker::serve([&](v1::Task& task, worker::Progress& progress) {
    v1::Report report;
    report.set_last(true);
    if (task.has_glsl()) {
      test::compile_glsl(task.glsl(), progress, *report.mutable_glsl());
    } else {
      test::recompile(task.recompile(), std::exchange(fresh, false), progress, *report.mutable_recompiled());
    }
    progress.send(report);
  });
}
