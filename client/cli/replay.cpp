#include <fmt/core.h>

#include "cli/baseline.h"
#include "cli/corpus.h"
#include "cli/session.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::cli {

Exit replay(DaemonFlags daemon, const RequestFlags& request_flags, const CorpusFlags& corpus_flags,
            const BaselineFlags& flags) {
  Corpus corpus(corpus_flags);
  const Baseline baseline(flags);
  const bool comparing = !flags.compare.empty();
  // A cache hit has no compile time.
  daemon.no_cache |= comparing || !flags.save.empty();
  const Session session(daemon);

  const auto compile_case = [&](const v1::Case& test, CaseReport& report) {
    for (int i = 0; i < test.requests_size(); ++i) {
      v1::RecompileResponse response;
      report.add(session.recompile(request_of(test, i, request_flags), response, /*with_resources=*/false));
    }
    session.compile_glsl(test, request_flags, report);
  };
  Exit exit = baseline.gate(corpus, "replay", compile_case);

  if (comparing) {
    const Baseline::Totals totals = baseline.compare_totals(corpus.reports());
    fmt::print(corpus.notes(), "{}", totals.text);
    if (totals.too_slow) exit = std::max(exit, Exit::CaseFailed);
  }

  return exit;
}

}  // namespace shaderd::cli
