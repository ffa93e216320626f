#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <barrier>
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
constexpr int kDrawsPerBatch = 100;
constexpr int kBatchesPerTurn = 7;
constexpr int kRounds = 31;
constexpr int kRoundTrips = 41;
constexpr size_t kColdDraws = 15;
// A slow shader gets fewer rounds and cold draws.
constexpr std::chrono::milliseconds kWarmTime{250};
constexpr std::chrono::seconds kColdTime{2};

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

double least(const std::vector<double>& samples) { return *std::min_element(samples.begin(), samples.end()); }

// In each round the threads first take a turn alone, and then one all together. A machine's speed drifts, so
// only turns that follow so closely can be compared.
class WarmDraws {
 public:
  WarmDraws(const Session& session, CaseDraw& draw, unsigned threads)
      : session_(session), draw_(draw), threads_(threads), barrier_(threads) {}

  std::optional<Error> time(Timing& timing) {
    std::vector<std::jthread> pool;
    for (Thread& thread : threads_) pool.emplace_back(&WarmDraws::run, this, std::ref(thread));
    pool.clear();
    if (missed_) return Error{ErrorCode::Internal, "the client's cache did not keep the variant"};
    std::vector<double> slowings;
    for (const Thread& thread : threads_) {
      timing.warm_ns = std::max(timing.warm_ns, median(thread.together));
      timing.least_warm_ns = std::max(timing.least_warm_ns, least(thread.together));
      slowings.insert(slowings.end(), thread.slowings.begin(), thread.slowings.end());
    }
    if (!slowings.empty()) timing.warm_slowing = median(slowings);
    return std::nullopt;
  }

 private:
  struct Thread {
    std::vector<double> together;  // each batch's time for a draw
    std::vector<double> slowings;  // each round's
  };

  void run(Thread& self) {
    shaderd_resolver resolver(session_.client());
    draw_.resolve(resolver);
    for (int round = 1; round <= rounds_; ++round) {
      double alone = 0;
      for (const Thread& thread : threads_) {
        if (&thread == &self && threads_.size() > 1) alone = median(turn(resolver));
        barrier_.arrive_and_wait();
      }
      draw_until_all_arrive(resolver, 2 * round - 1);
      const std::vector<double> together = turn(resolver);
      draw_until_all_arrive(resolver, 2 * round);
      self.together.insert(self.together.end(), together.begin(), together.end());
      if (alone != 0) self.slowings.push_back(median(together) / alone);
      if (missed_ || Clock::now() > end_) rounds_ = round;
      barrier_.arrive_and_wait();
    }
  }

  // A barrier that keeps its threads busy, so that none has a quiet start or end to its turn.
  void draw_until_all_arrive(shaderd_resolver& resolver, size_t meeting) {
    for (++arrivals_; arrivals_ < meeting * threads_.size();) draw(resolver);
  }

  std::vector<double> turn(shaderd_resolver& resolver) {
    std::vector<double> batches(kBatchesPerTurn);
    for (double& batch : batches) {
      batch = nanoseconds([&] {
                for (int i = 0; i < kDrawsPerBatch && draw(resolver); ++i) continue;
              }) /
              kDrawsPerBatch;
    }
    return batches;
  }

  bool draw(shaderd_resolver& resolver) {
    const bool hit = draw_.resolve(resolver).source == SHADERD_SOURCE_CLIENT;
    if (!hit) missed_ = true;
    return hit;
  }

  const Session& session_;
  CaseDraw& draw_;
  std::vector<Thread> threads_;
  const Clock::time_point end_ = Clock::now() + kWarmTime;
  alignas(64) std::barrier<> barrier_;
  std::atomic<size_t> arrivals_ = 0;
  std::atomic<int> rounds_ = kRounds;
  std::atomic<bool> missed_ = false;
};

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
  session.connection().recompile(request, first, session.deadline(), {});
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
        nanoseconds([&] { session.connection().recompile(request, response, session.deadline(), {}); }));
    echoes.push_back(nanoseconds(
        [&] { failure = session.connection().call(wire::Method::Echo, echo, echoed, session.deadline()); }));
    if (failure) return failure;
    if (!response.has_variant() || response.cache() != v1::CACHE_LEVEL_MEMORY) {
      return Error{ErrorCode::Internal, "the daemon did not answer from its memory cache"};
    }
  }
  timing.daemon_hit_us = median(hits) / 1000;
  timing.echo_us = median(echoes) / 1000;
  return std::nullopt;
}

std::optional<Error> time_cold_draws(const Session& uncached, const v1::RecompileRequest& request,
                                     Timing& timing) {
  CaseDraw draw(uncached, request);
  std::vector<double> samples;
  const auto end = Clock::now() + kColdTime;
  do {
    Verdict verdict;
    samples.push_back(nanoseconds([&] { verdict = verdict_of(draw.resolve()); }) / 1000);
    if (verdict.cause) return verdict.cause;
  } while (samples.size() < kColdDraws && Clock::now() < end);
  timing.cold_us = median(samples);
  timing.least_cold_us = least(samples);
  return std::nullopt;
}

RequestReport measure(const Session& session, const Session& uncached, v1::RecompileRequest request,
                      unsigned threads) {
  if (const auto fault = wire::validate(request)) return {*fault};
  CaseDraw draw(session, std::move(request));
  if (const Verdict verdict = verdict_of(draw.resolve()); !verdict.ok()) return {verdict};
  Timing timing;
  if (const auto failure = WarmDraws(session, draw, threads).time(timing)) return {*failure};
  if (const auto failure = time_cold_draws(uncached, draw.request(), timing)) return {*failure};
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
