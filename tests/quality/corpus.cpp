#include "tests/quality/corpus.h"

#include <fmt/core.h>

#include <stdexcept>

#include "cases/case_file.h"
#include "common/evaluator.h"
#include "common/named_targets.h"
#include "common/wire/convert.h"
#include "common/wire/snapshot_memory.h"

namespace shaderd::test {
namespace {

namespace fs = std::filesystem;

template <typename T>
T value_of(Result<T> result, std::string_view subject) {
  if (!result) throw std::runtime_error(fmt::format("{}: {}", subject, result.error().message));
  return std::move(*result);
}

}  // namespace

std::vector<CompiledRequest> compile_corpus(Observer& observer, bool force_full_wave,
                                            const std::string& target, uint32_t loop_limit) {
  const std::vector<fs::path> corpus{SHADERD_TESTS_DIR "/corpus"};
  std::vector<CompiledRequest> compiled;
  Evaluator evaluator;
  for (const fs::path& file : value_of(cases::find_cases(corpus), "the corpus")) {
    const std::string stem = file.lexically_relative(corpus[0]).replace_extension().generic_string();
    const v1::Case test = value_of(cases::load_case(file), stem);
    for (int index = 0; index < test.requests_size(); ++index) {
      const std::string name = fmt::format("{}#{}", stem, index);
      const v1::RecompileRequest request = cases::complete_request(test, index);
      wire::SnapshotMemory memory(request);
      const DrawInputs draw = wire::draw_inputs(request);
      const SharedAnalysis shader =
          value_of(analyse(wire::shader_info(request), draw, memory, observer), name);
      if (evaluator.run(plan_of(*shader), draw, memory) != Evaluation::Ok)
        throw std::runtime_error(name + " is unresolved");
      HostInfo host = wire::host_info(request);
      if (!request.has_target()) host.target = named_targets().at(target);
      host.force_full_wave |= force_full_wave;
      host.loop_limit = loop_limit;
      compiled.push_back(
          {name, value_of(specialise(*shader, evaluator.specialisation(), host, observer), name)});
    }
  }
  return compiled;
}

}  // namespace shaderd::test
