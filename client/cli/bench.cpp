#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <thread>

#include "cli/corpus.h"
#include "cli/session.h"
#include "common/wire/validate.h"
#include "library/snapshot.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::cli {
namespace {

using library::Clock;

// Reading the clock costs a good part of a draw, so draws are timed in batches.
constexpr int kDrawsPerBatch = 64;
constexpr int kBatches = 301;
constexpr int kRoundTrips = 41;
constexpr int kColdDraws = 5;
constexpr std::chrono::milliseconds kDrawingTime{250};

template <typename Body>
double nanoseconds(const Body& body) {
  const auto start = Clock::now();
  body();
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

double median(std::vector<double> samples) {
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

// The slowest thread's median.
Result<double> time_warm_draws(const Session& session, CaseDraw& draw, unsigned threads) {
  std::vector<double> medians(threads);
  std::atomic<bool> all_hit = true;
  std::latch ready(threads);
  const auto draw_many = [&](double& result) {
    shaderd_resolver resolver(session.client());
    draw.resolve(resolver);
    std::vector<double> samples;
    ready.arrive_and_wait();
    const auto end = Clock::now() + kDrawingTime;
    do {
      bool hit = true;
      samples.push_back(nanoseconds([&] {
        for (int i = 0; i < kDrawsPerBatch; ++i)
          hit &= draw.resolve(resolver).source == SHADERD_SOURCE_CLIENT;
      }));
      if (!hit) all_hit = false;
    } while (all_hit && samples.size() < kBatches && Clock::now() < end);
    result = median(samples) / kDrawsPerBatch;
  };
  std::vector<std::thread> pool;
  for (double& result : medians) pool.emplace_back(draw_many, std::ref(result));
  for (std::thread& thread : pool) thread.join();
  if (!all_hit) return Error{ErrorCode::Internal, "the client's cache did not keep the variant"};
  return *std::max_element(medians.begin(), medians.end());
}

// Sends what the library would send on a miss, in turn with an empty call of the same size.
std::optional<Error> time_round_trips(const Session& session, CaseDraw& draw, Timing& timing) {
  v1::RecompileRequest request = draw.request();
  request.clear_memory();
  request.clear_unmapped();
  request.clear_memory_is_complete();
  const shaderd_result& result = draw.resolve();
  library::Snapshot(draw.memory(), request)
      .add({reinterpret_cast<const AddressRange*>(result.reads), result.read_count});

  v1::RecompileResponse first;
  session.connection().recompile(request, first, session.deadline());
  v1::EchoRequest echo;
  echo.mutable_payload()->resize(request.ByteSizeLong());
  echo.set_reply_bytes(first.ByteSizeLong());

  std::vector<double> hits;
  std::vector<double> echoes;
  for (int i = 0; i < kRoundTrips; ++i) {
    v1::RecompileResponse response;
    v1::EchoResponse echoed;
    std::optional<Error> failure;
    hits.push_back(
        nanoseconds([&] { session.connection().recompile(request, response, session.deadline()); }));
    echoes.push_back(
        nanoseconds([&] { failure = session.connection().call(echo, echoed, session.deadline()); }));
    if (failure) return failure;
    if (!response.has_variant() || response.cache() != v1::CACHE_LEVEL_MEMORY) {
      return Error{ErrorCode::Internal, "the daemon did not answer from its memory cache"};
    }
  }
  timing.daemon_hit_us = median(hits) / 1000;
  timing.echo_us = median(echoes) / 1000;
  return std::nullopt;
}

Result<double> time_cold_draws(const Session& uncached, const v1::RecompileRequest& request) {
  CaseDraw draw(uncached, request);
  std::vector<double> samples(kColdDraws);
  for (double& sample : samples) {
    Verdict verdict;
    sample = nanoseconds([&] { verdict = verdict_of(draw.resolve()); });
    if (verdict.cause) return *verdict.cause;
  }
  return median(samples) / 1000;
}

RequestReport measure(const Session& session, const Session& uncached, v1::RecompileRequest request,
                      unsigned threads) {
  if (const auto fault = wire::validate(request)) return {*fault};
  CaseDraw draw(session, std::move(request));
  if (const Verdict verdict = verdict_of(draw.resolve()); !verdict.ok()) return {verdict};
  const Result<double> warm = time_warm_draws(session, draw, threads);
  if (!warm) return {warm.error()};
  const Result<double> cold = time_cold_draws(uncached, draw.request());
  if (!cold) return {cold.error()};
  Timing timing{.warm_ns = *warm, .cold_us = *cold};
  if (const auto failure = time_round_trips(session, draw, timing)) return {*failure};
  return {.timing = timing};
}

}  // namespace

Exit bench(const DaemonFlags& daemon, const RequestFlags& flags, const CorpusFlags& corpus_flags,
           unsigned threads) {
  Corpus corpus(corpus_flags);
  const Session session(daemon);
  DaemonFlags without_cache = daemon;
  without_cache.no_cache = true;
  const Session uncached(without_cache);
  std::vector<double> warm;
  std::vector<double> hits;
  std::vector<double> ratios;
  const Exit exit = corpus.run("bench", [&](const v1::Case& test, CaseReport& report) {
    session.compile_glsl(test, flags, report);
    for (int i = 0; i < test.requests_size(); ++i) {
      report.add(measure(session, uncached, request_of(test, i, flags), threads));
      if (const auto& timing = report.requests.back().timing) {
        warm.push_back(timing->warm_ns);
        hits.push_back(timing->daemon_hit_us);
        ratios.push_back(timing->daemon_hit_us / timing->echo_us);
      }
    }
  });
  if (!warm.empty()) {
    fmt::print(corpus.notes(),
               "Medians: warm draw {:.0f} ns; daemon hit {:.0f} µs, {:.2f} times an empty call\n",
               median(warm), median(hits), median(ratios));
  }
  return exit;
}

}  // namespace shaderd::cli
