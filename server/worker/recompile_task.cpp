#include "worker/recompile_task.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/evaluator.h"
#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "common/wire/snapshot_memory.h"
#include "common/wire/validate.h"
#include "recompiler/recompiler.h"
#include "shaderd/v1/worker.pb.h"
#include "worker/analysis_cache.h"
#include "worker/spirv_tools.h"
#include "worker/timing.h"

namespace shaderd::worker {
namespace {

// With kModuleBytes, this stays within wire::kMessageBytes.
constexpr size_t kDumpBytes = 24 << 20;

// Notices whether a result may depend on guest memory.
struct WatchedMemory final : GuestMemory {
  explicit WatchedMemory(GuestMemory& watched) : memory(watched) {}
  ReadStatus read(uint64_t address, std::span<std::byte> out) override {
    was_read = true;
    return memory.read(address, out);
  }

  GuestMemory& memory;
  bool was_read = false;
};

// One request's way through the worker, and the reply that it gathers.
struct Job final : Observer {
  Job(const v1::RecompileRequest& asked, Progress& listener, v1::RecompileResponse& out)
      : request(asked), progress(listener), response(out) {}

  void begin_pass(std::string_view name) override { progress.begin_pass(name); }
  bool wants_verification() const override { return request.call().verify_ir(); }
  bool wants_dumps() const override { return request.call().dumps(); }

  void dump(std::string_view name, std::string_view text) override {
    auto& dumps = *response.mutable_dumps();
    if (const auto earlier = std::find_if(dumps.begin(), dumps.end(),
                                          [&](const v1::Dump& dump) { return dump.name() == name; });
        earlier != dumps.end()) {
      dump_bytes -= earlier->text().size();
      dumps.erase(earlier);
    }
    if (dump_bytes + text.size() > kDumpBytes) {
      return response.add_warnings(
          fmt::format("{} is left out: dumps are limited to {} bytes", name, kDumpBytes));
    }
    dump_bytes += text.size();
    v1::Dump& added = *response.add_dumps();
    added.set_name(name.data(), name.size());
    added.set_text(text.data(), text.size());
  }

  void fail(const Error& error) { wire::to_proto(error, *response.mutable_error()); }

  const v1::RecompileRequest& request;
  Progress& progress;
  v1::RecompileResponse& response;
  size_t dump_bytes = 0;
  double compile_us = 0;
  double tools_us = 0;
};

}  // namespace

class RecompileTask::State {
 public:
  void run(Job& job) {
    const v1::RecompileRequest& request = job.request;
    if (const auto invalid = wire::validate(request)) return job.fail(*invalid);
    wire::SnapshotMemory memory(request);
    const DrawInputs draw = wire::draw_inputs(request);
    Evaluation evaluation = Evaluation::GuardFailed;
    const auto suits = [&](const AnalysedShader& shader) {
      job.begin_pass("evaluate");
      return (evaluation = evaluator_.run(plan_of(shader), draw, memory)) != Evaluation::GuardFailed;
    };

    AnalysisCache& cache = request.call().no_cache() ? awaiting_memory_ : analysed_;
    std::string key = wire::plan_key(request);
    SharedAnalysis shader = job.wants_dumps() || job.wants_verification() ? nullptr : cache.find(key, suits);
    if (!shader) {
      shader = analyse_request(draw, memory, job);
      if (!shader) return;
      if (!suits(*shader))
        return job.fail({ErrorCode::Internal, "a plan's guards refuse the request that it was made from"});
      if (!job.wants_dumps() && !job.wants_verification()) cache.add(std::move(key), shader);
    }

    v1::Report analysed;
    analysed.set_plan(serialise(plan_of(*shader)));
    job.progress.send(analysed);
    if (evaluation == Evaluation::Failed) return job.fail(evaluator_.error());
    make_variant(*shader, job);
    awaiting_memory_ = {};
  }

  Replacements replacements;

 private:
  static SharedAnalysis analyse_request(const DrawInputs& draw, GuestMemory& memory, Job& job) {
    WatchedMemory watched(memory);
    const ShaderInfo shader = wire::shader_info(job.request);
    job.begin_pass("analyse");
    const Result<SharedAnalysis> analysed =
        timed(job.compile_us, [&] { return analyse(shader, draw, watched, job); });
    if (analysed) return *analysed;
    job.fail(analysed.error());
    if (!watched.was_read && fails_on_any_draw(shader, memory, analysed.error()))
      job.response.set_reuse(v1::REUSE_PLAN_KEY);
    return nullptr;
  }

  // Without reading memory, user data can still send a jump into the shader's own code. A draw without
  // any fails in another way as soon as a jump needs some.
  static bool fails_on_any_draw(const ShaderInfo& shader, GuestMemory& memory, const Error& error) {
    WatchedMemory watched(memory);
    Observer nobody;
    const Result<SharedAnalysis> again =
        analyse(shader, {.code_address = kAddressMask / 2 + 1}, watched, nobody);
    return !again && !watched.was_read && again.error().message == error.message;
  }

  void make_variant(const AnalysedShader& shader, Job& job) {
    const std::span<const uint32_t> specialisation = evaluator_.specialisation();
    job.response.mutable_specialisation()->Assign(specialisation.begin(), specialisation.end());
    job.response.set_reuse(v1::REUSE_VARIANT_KEY);

    const HostInfo host = wire::host_info(job.request);
    job.begin_pass("specialise");
    Result<Variant> variant =
        timed(job.compile_us, [&] { return specialise(shader, specialisation, host, job); });
    if (!variant) return job.fail(variant.error());
    if (const auto error = timed(job.tools_us, [&] { return finish_modules(*variant, job); })) {
      return job.fail(*error);
    }
    job.begin_pass("reply");
    wire::to_proto(*variant, *job.response.mutable_variant());
    if (!replacements.empty()) replace_modules(*variant, job);
  }

  // Whatever the request's options, a replacement is validated, and is not optimised.
  void replace_modules(Variant& variant, Job& job) {
    const uint64_t content_id = job.response.variant().content_id();
    bool is_replaced = false;
    for (size_t number = 0; number <= variant.further_modules.size(); ++number) {
      const Replacements::Module* replacement = replacements.find(content_id, number);
      if (replacement == nullptr) continue;
      std::vector<uint32_t>& module = number == 0 ? variant.spirv : variant.further_modules[number - 1].spirv;
      module = replacement->spirv;
      if (auto error = tools_.finish(module, false, job.progress).error) {
        error->message = fmt::format("{}: {}", replacement->file_name, error->message);
        return job.fail(*error);
      }
      job.response.add_warnings(fmt::format("a module is replaced by {}", replacement->file_name));
      is_replaced = true;
    }
    if (is_replaced) wire::to_proto(variant, *job.response.mutable_variant());
  }

  std::optional<Error> finish_modules(Variant& variant, Job& job) {
    size_t bytes = std::span(variant.spirv).size_bytes();
    for (const StageModule& module : variant.further_modules) bytes += std::span(module.spirv).size_bytes();
    if (bytes > kModuleBytes) {
      return Error{ErrorCode::LimitExceeded,
                   fmt::format("the module has {} bytes; the limit is {}", bytes, kModuleBytes)};
    }
    for (StageModule& module : variant.further_modules) {
      if (auto error = finish_module(module.spirv, job)) return error;
    }
    return finish_module(variant.spirv, job);
  }

  std::optional<Error> finish_module(std::vector<uint32_t>& module, Job& job) {
    const v1::CodeOptions& options = job.request.options();
    // The optimiser assumes valid input.
    if (options.skip_validation() && !options.optimise()) return std::nullopt;
    const SpirvTools::Outcome outcome = tools_.finish(module, options.optimise(), job.progress);
    if (outcome.warning) job.response.add_warnings(*outcome.warning);
    if (!outcome.reusable) job.response.set_reuse(v1::REUSE_NEVER);
    return outcome.error;
  }

  Evaluator evaluator_;
  SpirvTools tools_;
  AnalysisCache analysed_;
  // A client's first request for a shader lacks the memory that only the plan can name. Its second finds the
  // analysis here, even if it asks for no cache.
  AnalysisCache awaiting_memory_;
};

RecompileTask::RecompileTask() : state_(std::make_unique<State>()) {}
RecompileTask::~RecompileTask() = default;

void RecompileTask::substitute(Replacements replacements) { state_->replacements = std::move(replacements); }

void RecompileTask::run(const v1::RecompileRequest& request, Progress& progress) {
  v1::Report report;
  report.set_last(true);
  Job job(request, progress, *report.mutable_recompiled());
  state_->run(job);
  job.response.set_compile_us(job.compile_us);
  job.response.set_tools_us(job.tools_us);
  progress.send(report);
}

}  // namespace shaderd::worker
