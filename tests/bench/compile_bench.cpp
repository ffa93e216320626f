// Times the recompiler alone, in this process: the least CPU time of several compiles of each request.

#include <fmt/core.h>
#include <malloc.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include <cmath>
#include <ctime>
#include <map>
#include <utility>

#include "cases/case_file.h"
#include "common/evaluator.h"
#include "common/wire/convert.h"
#include "common/wire/snapshot_memory.h"
#include "recompiler/recompiler.h"

namespace shaderd {
namespace {

double cpu_microseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
}

using PassTimes = std::map<std::string_view, double>;

class PassTimer : public Observer {
 public:
  void begin_pass(std::string_view name) override {
    const double now = cpu_microseconds();
    if (!running_.empty()) times[running_] += now - since_;
    running_ = name;
    since_ = now;
  }

  PassTimes times;

 private:
  std::string_view running_;
  double since_ = 0;
};

class Bench {
 public:
  int repeats = 15;
  bool by_pass = false;

  void measure(const std::string& test, const v1::RecompileRequest& request) {
    const auto* stage = v1::RecompileRequest::GetDescriptor()->FindFieldByNumber(request.stage_case());
    const std::string name = fmt::format("{}\t{}", test, stage != nullptr ? stage->name() : "none");
    wire::SnapshotMemory memory(request);
    const DrawInputs draw = wire::draw_inputs(request);
    Observer quiet;
    PassTimer timer;
    Observer& observer = by_pass ? timer : quiet;
    double least = HUGE_VAL;
    PassTimes least_by_pass;
    Result<Variant> variant = Error{};
    for (int repeat = 0; repeat < repeats; ++repeat) {
      const double start = cpu_microseconds();
      Result<SharedAnalysis> shader = analyse(wire::shader_info(request), draw, memory, observer);
      if (!shader) return fmt::print("{}\t{}\n", name, name_of(shader.error().code));
      if (evaluator_.run(plan_of(**shader), draw, memory) != Evaluation::Ok)
        return fmt::print("{}\tunresolved\n", name);
      variant = specialise(**shader, evaluator_.specialisation(), wire::host_info(request), observer);
      (*shader).reset();
      observer.begin_pass({});
      least = std::min(least, cpu_microseconds() - start);
      for (const auto& [pass, time] : std::exchange(timer.times, {}))
        least_by_pass[pass] = repeat == 0 ? time : std::min(least_by_pass[pass], time);
      if (!variant) return fmt::print("{}\t{}\n", name, name_of(variant.error().code));
    }
    const double words = request.shader().code_size();
    fmt::print("{}\t{}\t{}\t{}\t{:.1f}\t{:.2f}\n", name,
               variant->wave_model == WaveModel::OneLane ? "one_lane" : "full_wave", words,
               variant->spirv.size(), least, least / words);
    log_time_ += std::log(least / words);
    log_size_ += std::log(static_cast<double>(variant->spirv.size()) / words);
    ++count_;
    for (const auto& [pass, time] : least_by_pass) totals_[pass] += time;
  }

  void summarise() const {
    fmt::print("# geometric means over {} requests: {:.2f} us and {:.1f} SPIR-V words per guest word\n",
               count_, std::exp(log_time_ / count_), std::exp(log_size_ / count_));
    for (const auto& [pass, total] : totals_) fmt::print("# {:16} {:9.0f} us\n", pass, total);
  }

 private:
  Evaluator evaluator_;
  PassTimes totals_;
  double log_time_ = 0;
  double log_size_ = 0;
  int count_ = 0;
};

// `count` branches, one after another or one inside another, on SCC or on EXEC.
v1::RecompileRequest branches(uint32_t count, bool nested, bool masked) {
  v1::RecompileRequest request;
  v1::Shader& shader = *request.mutable_shader();
  shader.set_wave_size(32);
  for (const uint32_t size : {32, 1, 1}) request.mutable_compute()->add_group_size(size);
  for (const uint32_t word : {0x10000U, 0U, 128U, 0x31016facU, 7U}) request.add_user_data(word);
  for (uint32_t n = 0; n < count; ++n) {
    const uint32_t skipped = nested ? 4 * (count - n) - 3 + (count - n - 1) : 1;
    shader.add_code(0x81048304);                        // s_add_i32 s4, s4, 3
    shader.add_code(masked ? 0x7da20004 : 0xbf0d8504);  // v_cmpx_lt_u32 s4, v0 or s_bitcmp1_b32 s4, 5
    shader.add_code((masked ? 0xbf880000 : 0xbf850000) | skipped);  // s_cbranch_execz or s_cbranch_scc1
    shader.add_code(0x4a020300);                                    // v_add_nc_u32 v1, v0, v1
    if (!nested) shader.add_code(0xbefe03c1);                       // s_mov_b32 exec_lo, -1
  }
  for (uint32_t n = 0; nested && n < count; ++n) shader.add_code(0x3a020300);  // v_xor_b32 v1, v0, v1
  // buffer_store_dword v1, v0, s[0:3], 0 offen; s_endpgm
  for (const uint32_t word : {0xe0701000, 0x80000100, 0xbf810000}) shader.add_code(word);
  return request;
}

}  // namespace
}  // namespace shaderd

int main(int argc, char** argv) {
  using namespace shaderd;
  // A worker also keeps freed memory for its next compile.
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  Bench bench;
  std::vector<std::filesystem::path> paths;
  std::vector<uint32_t> branch_counts;
  CLI::App app("Times the recompiler on cases, without SPIRV-Tools");
  app.add_option("paths", paths, "Cases, or directories of them");
  app.add_option("--repeats", bench.repeats, "Compiles of each request")->check(CLI::PositiveNumber);
  app.add_option("--branches", branch_counts, "Also times shaders with these many branches")
      ->check(CLI::Range(1, 6000));
  app.add_flag("--passes", bench.by_pass, "Also gives the time of each pass");
  CLI11_PARSE(app, argc, argv);

  const auto files = cases::find_cases(paths);
  if (!files) return fmt::print(stderr, "{}\n", files.error().message), 2;
  fmt::print("case\tstage\tmodel\tcode_words\tspirv_words\tcompile_us\tus_per_word\n");
  for (const auto& file : *files) {
    const auto test = cases::load_case(file);
    if (!test) return fmt::print(stderr, "{}\n", test.error().message), 2;
    for (int index = 0; index < test->requests_size(); ++index)
      bench.measure(test->name(), cases::complete_request(*test, index));
  }
  for (const int shape : {0, 1, 2, 3}) {
    const bool nested = (shape & 1) != 0;
    const bool masked = (shape & 2) != 0;
    for (const uint32_t count : branch_counts) {
      bench.measure(fmt::format("{}_{}.{}", nested ? "nested" : "sequential", masked ? "exec" : "scc", count),
                    branches(count, nested, masked));
    }
  }
  bench.summarise();
}
