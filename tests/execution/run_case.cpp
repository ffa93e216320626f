// Runs cases through the harness, with no daemon. It is both a debugging aid and the corpus test.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <fstream>
#include <set>

#include "cases/case_file.h"
#include "execution/harness.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::test {
namespace {

namespace fs = std::filesystem;

enum ExitCode { kPassed = 0, kFailed = 1, kBadInput = 2, kSkipped = 77 };

// One path a line, relative to the list. A path that names no file is an error.
std::set<fs::path> read_waiting_list(const fs::path& list) {
  std::set<fs::path> paths;
  std::ifstream in(list);
  for (std::string line; std::getline(in, line);) {
    if (!line.empty() && !line.starts_with('#')) paths.insert(fs::canonical(list.parent_path() / line));
  }
  return paths;
}

std::string describe(const Variant& variant) {
  if (variant.spirv.empty()) return {};
  // By HostStage and by WaveModel.
  constexpr std::array kStages{"compute", "vertex", "control", "evaluation", "geometry", "fragment", "mesh"};
  constexpr std::array kModels{"", "one lane", "full wave", "partial wave", "patch wave"};
  std::string text = fmt::format("; {}, {} words, {}", kStages.at(static_cast<size_t>(variant.host_stage)),
                                 variant.spirv.size(), kModels.at(static_cast<size_t>(variant.wave_model)));
  if (variant.wave_model != WaveModel::OneLane) text += fmt::format(" ({})", variant.wave_model_reason);
  for (const Approximation& approximation : variant.approximations)
    text += ", approximates " + approximation.name;
  return text;
}

ExitCode run_file(const fs::path& path, RunOptions options, bool waiting) {
  const auto start = std::chrono::steady_clock::now();
  if (!options.dump_directory.empty()) options.dump_directory /= path.stem();
  const Result<v1::Case> test = cases::load_case(path);
  if (!test) throw std::runtime_error(test.error().message);
  const Outcome outcome = run(*test, options);

  std::string problem = outcome.problem();
  const char* verdict = problem.empty() ? "ok" : outcome.skipped ? "skipped" : waiting ? "waiting" : "FAILED";
  ExitCode code = problem.empty() || waiting ? kPassed : outcome.skipped ? kSkipped : kFailed;
  if (waiting && problem.empty()) {
    verdict = "FAILED";
    problem = "it passes, so take it off the waiting list";
    code = kFailed;
  }
  const auto elapsed =
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  std::string stages;
  for (const Compiled& stage : outcome.stages) stages += describe(stage.variant);
  fmt::print("{:8}{}: {} ms{}{}{}\n", verdict, path.stem().string(), elapsed.count(), stages,
             problem.empty() ? "" : ": ", problem);
  std::fflush(stdout);
  return code;
}

int run_command(int argc, char** argv) {
  RunOptions options;
  std::vector<fs::path> paths;
  fs::path waiting_list;
  CLI::App app("Compiles and runs cases in one process, with every check on");
  app.add_option("paths", paths, "Case files, or directories of them")->required();
  app.add_flag("--full-wave", options.force_full_wave, "Force the full-wave model");
  app.add_flag("--fast-math", options.fast_math, "Leave costly floating-point edge cases to the host");
  app.add_flag("--all-quirks", options.all_quirks, "Work round other drivers' quirks too");
  app.add_flag("!--no-push-constants", options.push_constants, "Leave all of a draw's data in its buffer");
  app.add_flag("!--no-layer", options.validation_layer,
               "Go without the validation layer, and use what it is too old for");
  app.add_flag_callback(
      "--no-mesh-shader", [&] { options.without.add(Feature::MeshShader); }, "Go without mesh shaders");
  app.add_flag("--compile-only", options.compile_only, "Stop after validating the module");
  app.add_option("--dump", options.dump_directory,
                 "Write each case's disassembly, CFG, IR and module under DIR");
  app.add_option("--waiting", waiting_list, "A list of cases that must fail")->check(CLI::ExistingFile);
  CLI11_PARSE(app, argc, argv);

  const std::set<fs::path> waiting = read_waiting_list(waiting_list);
  const Result<std::vector<fs::path>> files = cases::find_cases(paths);
  if (!files) throw std::runtime_error(files.error().message);
  std::set<ExitCode> codes;
  for (const fs::path& file : *files)
    codes.insert(run_file(file, options, waiting.contains(fs::canonical(file))));
  return codes.contains(kFailed) ? kFailed : codes.contains(kSkipped) ? kSkipped : kPassed;
}

}  // namespace
}  // namespace shaderd::test

int main(int argc, char** argv) try {
  return shaderd::test::run_command(argc, argv);
} catch (const std::exception& error) {
  fmt::print(stderr, "run_case: {}\n", error.what());
  return shaderd::test::kBadInput;
}
