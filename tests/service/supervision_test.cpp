// The engine with real processes that really fail.

#include <google/protobuf/util/json_util.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <future>
#include <thread>

#include "daemon/preload.h"
#include "daemon/recompile.h"
#include "shaderd/v1/case.pb.h"
#include "tests/service/behaviour.h"
#include "tests/service/process.h"

namespace shaderd::test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Request = v1::RecompileRequest;
using Response = v1::RecompileResponse;
using enum Behaviour;

constexpr uint32_t kCrashCode = kOnWindows ? 0xc0000005 : SIGSEGV;
constexpr const char* kCrashName = kOnWindows ? "0xC0000005" : "SIGSEGV";

uint32_t last_word(const Response& response) {
  return response.has_variant() ? *response.variant().spirv().rbegin() : ~0U;
}

struct Rig {
  Rig() {
    install_build(SHADERD_MISBEHAVING_WORKER, options.workers.executable, "first");
    options.workers.job_timeout = options.workers.stall_timeout = 5min;
  }

  void start() {
    engine.reset();
    engine.emplace(options, [this](const std::string&) { ++builds; });
    REQUIRE(!engine->supervisor().await_ready());
    REQUIRE(eventually([&] { return status().workers().rbegin()->pid() != 0 && worker_pid() != 0; }));
  }

  std::future<Response> send(Request request) {
    const auto promise = std::make_shared<std::promise<Response>>();
    daemon::recompile(*engine, std::move(request), "test", daemon::Clock::time_point::max(),
                      [promise](Response&& response) { promise->set_value(std::move(response)); });
    return promise->get_future();
  }
  Response call(Request request) { return send(std::move(request)).get(); }

  v1::StatusResponse status() {
    v1::StatusResponse status;
    engine->report(status);
    return status;
  }
  int worker_pid(int id = 0) { return static_cast<int>(status().workers(id).pid()); }

  // Stops the only worker, so that jobs stay in flight until it is continued or killed.
  int freeze() {
    int pid = 0;
    REQUIRE(eventually([&] { return (pid = worker_pid()) != 0; }));
    suspend(pid);
    return pid;
  }
  void await_running() {
    REQUIRE(eventually([&] { return status().workers(0).state() == v1::WORKER_STATE_BUSY; }));
  }

  std::vector<v1::KnownVariant> preload(const v1::PreloadRequest& request) {
    std::vector<v1::KnownVariant> known;
    daemon::preload(*engine, request,
                    [&](const v1::KnownVariant& each) { return known.push_back(each), true; });
    return known;
  }

  ScratchDirectory scratch;
  daemon::EngineOptions options{scratch / "cache", {scratch / "worker"}};
  std::atomic<int> builds = 0;
  std::optional<daemon::Engine> engine;
};

TEST_CASE_METHOD(Rig, "a variant is compiled once, and serves every draw with its specialisation") {
  start();
  const Response first = call(request_that(Compile, 7));
  CHECK(last_word(first) == 7);
  CHECK(first.cache() == v1::CACHE_LEVEL_MISS);

  Request moved = request_that(Compile, 7);
  moved.set_user_data(0, 0x9000);
  moved.mutable_shader()->set_address(0x7700);
  const Response hit = call(moved);
  CHECK(hit.cache() == v1::CACHE_LEVEL_MEMORY);
  CHECK(hit.resources().descriptors(0).address() == 0x9000);
  CHECK(hit.plan() == first.plan());
  CHECK(call(request_that(Compile, 7, 32)).variant().content_id() != first.variant().content_id());
  moved.mutable_call()->set_no_cache(true);
  CHECK(call(moved).cache() == v1::CACHE_LEVEL_MISS);

  start();
  const Response from_disk = call(request_that(Compile, 7));
  CHECK(from_disk.cache() == v1::CACHE_LEVEL_DISK);
  CHECK(from_disk.variant().SerializeAsString() == first.variant().SerializeAsString());

  options.cache = {0, 0};
  start();
  for (int i = 0; i < 2; ++i) CHECK(call(request_that(Compile, 7)).cache() == v1::CACHE_LEVEL_MISS);
}

TEST_CASE_METHOD(Rig, "one key holds a plan for each value that is guarded") {
  start();
  for (const auto level : {v1::CACHE_LEVEL_MISS, v1::CACHE_LEVEL_MEMORY, v1::CACHE_LEVEL_DISK}) {
    if (level == v1::CACHE_LEVEL_DISK) start();
    for (const uint32_t callee : {10, 20, 30}) {
      Request request = request_that(GuardsUserData);
      request.set_user_data(4, callee);
      const Response response = call(request);
      CHECK(last_word(response) == callee);
      CHECK(response.cache() == level);
    }
  }
}

TEST_CASE_METHOD(Rig, "refusals are cached, but not missing memory or a failed optimiser") {
  start();
  CHECK(call(request_that(Refuses)).error().code() == v1::ERROR_CODE_UNKNOWN_OPCODE);
  CHECK(call(request_that(Refuses)).cache() == v1::CACHE_LEVEL_MEMORY);
  for (int i = 0; i < 2; ++i) CHECK(call(request_that(FailsToOptimise)).cache() == v1::CACHE_LEVEL_MISS);

  Request request = request_that(NeedsMemory);
  const Response missing = call(request);
  REQUIRE(missing.error().code() == v1::ERROR_CODE_MISSING_MEMORY);
  CHECK(missing.error().missing(0).address() == kConstantAddress);
  CHECK(missing.reuse() == v1::REUSE_NEVER);
  CHECK(!missing.plan().empty());
  request.add_memory()->set_address(kConstantAddress);
  request.mutable_memory(0)->set_data("AAAA");
  CHECK(*call(request).resources().data().rbegin() == 0x41414141);
}

TEST_CASE_METHOD(Rig, "draws of one shader share its job as far as their variants agree") {
  if (GENERATE(false, true)) options.cache = {0, 0};
  start();
  const int worker = freeze();
  std::vector<std::future<Response>> answers;
  for (uint32_t draw = 0; draw < 8; ++draw) {
    Request request = request_that(Compile, 1, draw < 6 ? 16 : 32);
    request.set_user_data(0, 0x1000 * (draw + 1));
    answers.push_back(send(request));
  }
  resume(worker);
  for (uint32_t draw = 0; draw < 8; ++draw) {
    const Response response = answers[draw].get();
    REQUIRE(response.has_variant());
    CHECK(response.resources().descriptors(0).address() == 0x1000 * (draw + 1));
    CHECK(response.variant().spirv(5) >> 16 == (draw < 6 ? 16 : 32));
  }
  CHECK(status().workers(0).jobs() == 2);
}

TEST_CASE_METHOD(Rig, "a restarted game loads its variants without memory") {
  start();
  Request request = request_that(NeedsMemory, 1);
  request.add_memory()->set_address(kConstantAddress);
  request.mutable_memory(0)->set_data("AAAA");
  const Response original = call(request);
  request.mutable_call()->set_game("it's; a game");
  call(request);
  call(request_that(Compile, 2, 16));
  call(request_that(Compile, 2, 32));

  start();
  v1::PreloadRequest wanted;
  CHECK(preload(wanted).size() == 3);
  wanted.set_game("it's; a game");
  const auto known = preload(wanted);
  REQUIRE(known.size() == 1);
  CHECK(known[0].request().shader().code(1) == 1);
  CHECK(known[0].response().plan() == original.plan());
  CHECK(known[0].response().variant().content_id() == original.variant().content_id());
  CHECK(std::ranges::equal(known[0].response().specialisation(), original.specialisation()));
  *wanted.mutable_like() = request_that(Compile, 2);
  CHECK(preload(wanted).size() == 2);
  wanted.mutable_like()->mutable_layout()->set_set(1);
  CHECK(preload(wanted).empty());
  CHECK(status().queue().completed() == 0);
}

TEST_CASE_METHOD(Rig, "a job that meets a damaged worker succeeds on a fresh one") {
  start();
  call(request_that(Compile));
  CHECK(last_word(call(request_that(CrashesUnlessFresh, 3))) == 3);
  CHECK(status().workers(0).restarts() == 1);
  CHECK(status().queue().retried() == 1);
  CHECK(status().quarantined() == 0);
}

TEST_CASE_METHOD(Rig, "a worker that is killed from outside costs no job") {
  start();
  const int worker = freeze();
  auto running = send(request_that(Compile, 1));
  auto waiting = send(request_that(Compile, 2));
  await_running();
  kill_process(worker);
  CHECK(last_word(running.get()) == 1);
  CHECK(last_word(waiting.get()) == 2);

  kill_process(worker_pid());
  CHECK(eventually([&] { return status().workers(0).restarts() == 2; }));
}

TEST_CASE_METHOD(Rig, "a request that kills two workers is quarantined") {
  struct Killer {
    Behaviour behaviour;
    const char* cause;
  };
  const Killer killer = GENERATE(values<Killer>({
      {Crashes, kCrashName},
      {Aborts, kOnWindows ? "abort" : "SIGABRT"},
      {Spins, "time limit"},
      {Allocates, "out of memory"},
      {OpensFile, "SIGSYS"},
      {OpensSocket, "SIGSYS"},
      {Executes, "SIGSYS"},
      {SendsGarbage, "malformed"},
      {SendsHugeFrame, "oversized"},
      {SendsLoopingPlan, "plan is malformed"},
      {SendsNoModule, "not a SPIR-V module"},
      {BindsAbsentDescriptor, "descriptors"},
      {LiesAboutSpecialisation, "specialisation"},
      {DumpsOutsideDirectory, "file name"},
  }));
  // Windows fails what its sandbox forbids, and kills nobody for it. Wine enforces no limit on memory.
  if (kOnWindows && killer.behaviour >= Allocates && killer.behaviour <= Executes) return;
  if (killer.behaviour == Allocates && SHADERD_SANITIZED) {
    WARN("sanitizers cannot run under RLIMIT_AS");
    return;
  }
  if (killer.behaviour == Allocates) options.workers.memory_bytes = 512 << 20;
  if (killer.behaviour == Spins) options.workers.job_timeout = 500ms;
  start();

  const v1::Error error = call(request_that(killer.behaviour)).error();
  CHECK(error.code() == v1::ERROR_CODE_QUARANTINED);
  CHECK_THAT(error.message(), Contains(killer.cause));
  const uint64_t completed = status().queue().completed();
  CHECK(call(request_that(killer.behaviour)).error().message() == error.message());
  CHECK(status().queue().completed() == completed);
  if (killer.behaviour != Spins) CHECK(last_word(call(request_that(Compile, 4))) == 4);
}

TEST_CASE_METHOD(Rig, "quarantine saves a case, outlives the daemon, and can be cleared") {
  start();
  call(request_that(Crashes, 5));
  start();
  const auto entries = engine->quarantine().list();
  REQUIRE(entries.size() == 1);
  CHECK(entries[0].signal() == kCrashCode);
  CHECK(entries[0].pass() == kFatalPass);
  CHECK(entries[0].step() == "analyse");

  v1::Case saved;
  REQUIRE(google::protobuf::util::JsonStringToMessage(read_text(entries[0].case_path()), &saved).ok());
  CHECK_THAT(saved.about(), Contains(kCrashName) && Contains(kFatalPass));
  CHECK(call(saved.requests(0)).error().code() == v1::ERROR_CODE_QUARANTINED);
  CHECK(status().workers(0).restarts() == 0);

  CHECK(engine->quarantine().clear("../worker") == 0);
  CHECK(engine->quarantine().clear(entries[0].id()) == 1);
  CHECK(!std::filesystem::exists(entries[0].case_path()));
  call(saved.requests(0));
  CHECK(status().queue().retried() == 1);
}

TEST_CASE_METHOD(Rig, "a crash while specialising bars that variant alone") {
  if (GENERATE(false, true)) options.cache = {0, 0};
  start();
  for (int i = 0; i < 2; ++i) {
    CHECK(call(request_that(CrashesOnOddStrides, 1, 3)).error().code() == v1::ERROR_CODE_QUARANTINED);
    CHECK(call(request_that(CrashesOnOddStrides, 1, 4)).has_variant());
  }
  CHECK(engine->quarantine().list().at(0).step() == "specialise");
  CHECK(status().workers(0).restarts() == 2);
}

TEST_CASE_METHOD(Rig, "a restart loses no job, and a new build turns everything over") {
  start();
  const std::string old_build = call(request_that(Compile, 1)).build_id();
  call(request_that(Crashes));
  CHECK(*engine->supervisor().restart({}) == 1);
  CHECK(call(request_that(Compile, 1)).cache() == v1::CACHE_LEVEL_MEMORY);
  CHECK(builds == 1);
  CHECK(engine->supervisor().restart(1).error().code == ErrorCode::InvalidRequest);

  const int worker = freeze();
  auto running = send(request_that(Compile, 2));
  auto waiting = send(request_that(Compile, 3));
  await_running();
  install_build(SHADERD_MISBEHAVING_WORKER, options.workers.executable, "second");
  auto restarted = std::async(std::launch::async, [&] { return engine->supervisor().restart({}); });
  resume(worker);
  CHECK(*restarted.get() == 1);
  CHECK(last_word(running.get()) == 2);
  CHECK(last_word(waiting.get()) == 3);

  const Response fresh = call(request_that(Compile, 1));
  CHECK(fresh.cache() == v1::CACHE_LEVEL_MISS);
  CHECK(fresh.build_id() != old_build);
  CHECK(builds == 2);
  CHECK(status().quarantined() == 0);
  CHECK(!is_running(worker));
}

TEST_CASE_METHOD(Rig, "the other workers follow one that brings a new build") {
  options.workers.count = 2;
  start();
  const int other = worker_pid(1);
  install_build(SHADERD_MISBEHAVING_WORKER, options.workers.executable, "second");
  CHECK(*engine->supervisor().restart(0) == 1);
  CHECK(eventually([&] { return status().workers(1).restarts() == 1; }));
  CHECK(!is_running(other));
  CHECK(builds == 2);
}

TEST_CASE_METHOD(Rig, "a build that does not start is refused, backed off from, and recovered from") {
  start();
  install_build(SHADERD_BROKEN_WORKER, options.workers.executable, "");
  CHECK_THAT(engine->supervisor().restart({}).error().message, Contains("exited with status 1"));
  CHECK(call(request_that(Compile, 1)).has_variant());

  kill_process(worker_pid());
  CHECK(call(request_that(Compile, 2)).error().code() == v1::ERROR_CODE_WORKER_FAILED);
  CHECK(eventually([&] { return status().workers(0).state() == v1::WORKER_STATE_BACKING_OFF; }));
  CHECK(call(request_that(Compile, 1)).has_variant());

  install_build(SHADERD_MISBEHAVING_WORKER, options.workers.executable, "first");
  CHECK(eventually([&] { return call(request_that(Compile, 2)).has_variant(); }));
}

TEST_CASE_METHOD(Rig, "stopping answers every call") {
  start();
  const int worker = freeze();
  auto running = send(request_that(Compile, 1));
  auto waiting = send(request_that(Compile, 2));
  await_running();
  engine.reset();
  CHECK(running.get().error().code() == v1::ERROR_CODE_UNAVAILABLE);
  CHECK(waiting.get().error().code() == v1::ERROR_CODE_UNAVAILABLE);
  CHECK(!is_running(worker));
}

TEST_CASE_METHOD(Rig, "every answer is right while threads call, cancel, restart and evict") {
  options.workers.count = 3;
  options.cache = {20'000, 80'000};
  start();
  std::atomic<int> wrong = 0;
  const auto client = [&](uint32_t seed) {
    for (uint32_t i = 0; i < 150; ++i) {
      const uint32_t shader = (seed * i) % 40;
      const uint32_t stride = 4 + 4 * (i % 3);
      std::promise<Response> answer;
      auto future = answer.get_future();
      const auto waiter =
          daemon::recompile(*engine, request_that(Compile, shader, stride), std::to_string(seed),
                            daemon::Clock::time_point::max(),
                            [promise = std::make_shared<decltype(answer)>(std::move(answer))](
                                Response&& response) { promise->set_value(std::move(response)); });
      if (i % 7 == 0) engine->scheduler().cancel(*waiter);
      const Response response = future.get();
      const bool cancelled = i % 7 == 0 && response.error().code() == v1::ERROR_CODE_CANCELLED;
      if (!cancelled && (last_word(response) != shader || response.variant().spirv(5) >> 16 != stride))
        ++wrong;
    }
  };
  std::vector<std::thread> clients;
  for (uint32_t seed = 1; seed <= 6; ++seed) clients.emplace_back(client, seed);
  for (int round = 0; round < 4; ++round) {
    CHECK(engine->supervisor().restart({}));
    status();
  }
  for (std::thread& each : clients) each.join();
  CHECK(wrong == 0);
  CHECK(status().queue().waiting() == 0);
}

TEST_CASE_METHOD(Rig,
                 "a worker that is starved of CPU time is not late, and one that gets none is not blamed") {
  options.workers.job_timeout = 100ms;
  const bool is_continued = GENERATE(true, false);
  if (!is_continued) options.workers.stall_timeout = 300ms;
  start();
  const int worker = freeze();
  auto answer = send(request_that(Compile, 1));
  if (is_continued) {
    CHECK(answer.wait_for(500ms) == std::future_status::timeout);
    resume(worker);
  }
  CHECK(last_word(answer.get()) == 1);
  CHECK((status().workers(0).restarts() == 0) == is_continued);
}

#ifndef _WIN32
TEST_CASE_METHOD(Rig, "signals from outside quarantine nothing") {
  start();
  call(request_that(Compile));
  auto answer = send(request_that(Spins));
  uint64_t restarts = 0;
  for (const int signal : {SIGXCPU, SIGHUP, SIGUSR1}) {
    await_running();
    kill(worker_pid(), signal);
    ++restarts;
    REQUIRE(eventually([&] { return status().workers(0).restarts() == restarts; }));
  }
  CHECK(status().quarantined() == 0);
}
#endif

TEST_CASE_METHOD(Rig, "kills from outside quarantine nothing") {
  start();
  call(request_that(Compile));
  auto answer = send(request_that(Spins));
  for (uint64_t restarts = 1; restarts <= 3; ++restarts) {
    await_running();
    kill_process(worker_pid());
    REQUIRE(eventually([&] { return status().workers(0).restarts() == restarts; }));
  }
  CHECK(status().quarantined() == 0);
}

TEST_CASE_METHOD(Rig, "a request that ran past a limit is tried again under a greater one") {
  options.workers.job_timeout = 50ms;
  start();
  REQUIRE(call(request_that(Spins)).error().code() == v1::ERROR_CODE_QUARANTINED);
  REQUIRE(call(request_that(Crashes)).error().code() == v1::ERROR_CODE_QUARANTINED);
  start();
  CHECK(status().quarantined() == 2);
  options.workers.job_timeout = 100ms;
  start();
  CHECK(status().quarantined() == 1);
}

TEST_CASE_METHOD(Rig, "a job that nobody waits for any more is not tried again") {
  start();
  const int worker = freeze();
  const auto waiter = daemon::recompile(*engine, request_that(Compile), "test",
                                        daemon::Clock::time_point::max(), [](Response&&) {});
  await_running();
  engine->scheduler().cancel(*waiter);
  kill_process(worker);
  CHECK(last_word(call(request_that(Compile, 2))) == 2);
  CHECK(status().queue().retried() == 0);
  CHECK(status().queue().completed() == 1);
}

}  // namespace
}  // namespace shaderd::test
