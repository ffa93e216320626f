#include "recompiler/recompiler.h"

#include "recompiler/cfg/listing.h"
#include "recompiler/ir/printer.h"
#include "recompiler/ir/verifier.h"
#include "recompiler/pipeline.h"

namespace shaderd {
namespace {

// The function, and what the analyses keep for each of its values and blocks.
constexpr size_t kBytesPerValue = 96;
constexpr size_t kBytesPerBlock = 256;

void inspect_more(const AnalysisJob& job, std::string_view pass, Observer& observer) {
  if (pass != "decode" || !observer.wants_dumps()) return;
  observer.dump("code.s", list_code(job.program, job.shader.info.wave_size));
  observer.dump("cfg.dot", draw_graph(job.program, job.shader.info.wave_size));
}

void inspect_more(const ModuleJob& job, std::string_view pass, Observer& observer) {
  if (pass == "structurise" && observer.wants_verification()) verify(job.structure, job.function);
}

// Names the pass for the observer and for errors, and dumps and checks what it leaves.
template <typename Job>
void run_pass(const Pass<Job>& pass, size_t number, Job& job, Observer& observer) try {
  if (!pass.applies(job)) return;
  observer.begin_pass(pass.name);
  pass.run(job);
  if (pass.leaves) {
    if (observer.wants_dumps())
      observer.dump(fmt::format("{:02}-{}.ir", number, pass.name), print(job.function));
    if (observer.wants_verification()) verify(job.function, *pass.leaves);
    observer.end_pass(pass.name, job.function);
  }
  inspect_more(job, pass.name, observer);
} catch (Refusal& refusal) {
  refusal.error.pass = pass.name;
  throw;
}

}  // namespace

void run_passes(std::span<const Pass<AnalysisJob>> passes, AnalysisJob& job, Observer& observer) {
  for (size_t next = 0; next < passes.size(); next = std::exchange(job.start_over, false) ? 0 : next + 1)
    run_pass(passes[next], next + 1, job, observer);
}

Variant run_passes(std::span<const Pass<ModuleJob>> passes, const AnalysedShader& shader,
                   std::span<const uint32_t> specialisation, const HostInfo& host, Observer& observer) {
  Variant variant;
  ir::Builder builder;
  Lowering lowering{{.shader = shader.info, .host = host, .variant = variant}, builder, specialisation};
  size_t number = pipeline().analysis.size();
  for (auto backend = make_backend(shader, lowering); backend; backend = backend->companion(lowering)) {
    ModuleJob job{shader, lowering, *backend};
    for (const Pass<ModuleJob>& pass : passes) run_pass(pass, ++number, job, observer);
    if (lowering.is_companion) variant.further_modules.push_back({lowering.stage});
    (lowering.is_companion ? variant.further_modules.back().spirv : variant.spirv) = std::move(job.spirv);
  }
  return variant;
}

Result<SharedAnalysis> analyse(const ShaderInfo& shader, const DrawInputs& draw, GuestMemory& memory,
                               Observer& observer) try {
  const auto analysed = std::make_shared<AnalysedShader>(shader);
  AnalysisJob job{*analysed, draw, memory};
  run_passes(pipeline().analysis, job, observer);
  analysed->info.code = analysed->info.back_code = {};
  return SharedAnalysis(analysed);
} catch (Refusal& refusal) {
  if (refusal.error.pass.empty()) refusal.error.pass = "decode";
  return std::move(refusal.error);
}

const Plan& plan_of(const AnalysedShader& shader) { return shader.plan; }

size_t bytes_of(const AnalysedShader& shader) {
  return sizeof shader + shader.listing.size() + kBytesPerValue * shader.function.size() +
         kBytesPerBlock * shader.graph.size();
}

Result<Variant> specialise(const AnalysedShader& shader, std::span<const uint32_t> specialisation,
                           const HostInfo& host, Observer& observer) try {
  return run_passes(pipeline().module, shader, specialisation, host, observer);
} catch (Refusal& refusal) {
  if (refusal.error.pass.empty()) refusal.error.pass = "specialise";
  return std::move(refusal.error);
}

}  // namespace shaderd
