#include "daemon/scheduler.h"

#include <catch2/catch.hpp>
#include <thread>

#include "shaderd/v1/service.pb.h"

namespace shaderd::daemon {
namespace {

using namespace std::chrono_literals;

struct NamedJob final : Job {
  explicit NamedJob(std::string name) { key = std::move(name); }
  std::string begin(const std::string&) override { return {}; }
  std::optional<std::string> receive(v1::Report&) override { return {}; }
  void condemn(const Failure&) override {}
};

struct Listener final : Waiter {
  using Waiter::Waiter;
  void finished(const Job& job) override { heard += job.key; }
  void refused(const Error& error) override { heard += name_of(error.code); }
  std::string heard;
};

struct Rig {
  std::shared_ptr<Listener> submit(std::string job, Caller caller = {}) {
    auto listener = std::make_shared<Listener>(std::move(caller));
    scheduler.submit(listener, std::make_shared<NamedJob>(std::move(job)));
    return listener;
  }

  // The jobs' names in the order in which they run.
  std::string drain() {
    std::string order;
    while (const auto job = scheduler.take(taker)) {
      order += job->key;
      scheduler.finish(job);
    }
    return order;
  }

  v1::QueueStatus status() const {
    v1::QueueStatus status;
    scheduler.report(status);
    return status;
  }

  Scheduler scheduler{{.calls = 64, .bytes = 1000}};
  int wakes = 0;
  Scheduler::Taker taker{[this] { ++wakes; }};
};

TEST_CASE_METHOD(Rig, "a draw goes before other work, and warm-up last") {
  submit("w", {"game", Priority::WarmUp});
  submit("n", {"other", Priority::Normal});
  submit("d", {"game", Priority::Draw});
  CHECK(drain() == "dnw");
}

TEST_CASE_METHOD(Rig, "identical requests share a job, which takes the highest of their priorities") {
  submit("a", {"game", Priority::WarmUp});
  const auto warm_up = submit("b", {"game", Priority::WarmUp});
  const auto draw = submit("b", {"game", Priority::Draw});
  const auto running = scheduler.take(taker);
  const auto late = submit("b", {"other"});
  scheduler.finish(running);
  CHECK(warm_up->heard + draw->heard + late->heard == "bbb");
  CHECK(drain() == "a");
  CHECK(status().shared() == 2);
}

TEST_CASE_METHOD(Rig, "clients take turns") {
  for (const char* job : {"a", "b", "c", "d"}) submit(job, {"flood"});
  for (const char* job : {"1", "2"}) submit(job, {"modest"});
  CHECK(drain() == "a1b2cd");
}

TEST_CASE_METHOD(Rig, "one client's draws do not starve another's warm-up") {
  submit("!", {"modest", Priority::WarmUp});
  for (char job = 'A'; job <= 'Z'; ++job) submit({job}, {"flood", Priority::Draw});
  CHECK(drain().find('!') == Scheduler::kPatience);
}

TEST_CASE_METHOD(Rig, "a full queue refuses the flood and still admits others") {
  for (int job = 0; job < 32; ++job)
    REQUIRE(submit(std::to_string(job), {"flood", Priority::WarmUp})->heard.empty());
  CHECK(submit("x", {"flood", Priority::WarmUp})->heard == "queue_full");
  CHECK(submit("y", {"flood", Priority::Draw})->heard.empty());
  CHECK(submit("z", {"modest", Priority::WarmUp})->heard.empty());
  CHECK(submit("big", {.client = "large", .bytes = 1001})->heard == "queue_full");
  CHECK(status().refused() == 2);
  drain();
  CHECK(submit("x", {"flood", Priority::WarmUp})->heard.empty());
}

TEST_CASE_METHOD(Rig, "a cancelled call is answered at once, and its job runs only if another wants it") {
  const auto alone = submit("a");
  const auto first = submit("b");
  const auto second = submit("b");
  scheduler.cancel(*alone);
  scheduler.cancel(*first);
  CHECK(drain() == "b");
  scheduler.cancel(*second);
  CHECK(alone->heard + first->heard + second->heard == "cancelledcancelledb");

  scheduler.submit(alone, std::make_shared<NamedJob>("c"));
  CHECK(drain().empty());
}

TEST_CASE_METHOD(Rig, "a call whose deadline has passed is not started") {
  const auto late = submit("a", {.deadline = Clock::now() + 20ms});
  submit("b");
  while (Clock::now() < late->caller.deadline) std::this_thread::sleep_for(1ms);
  CHECK(drain() == "b");
  CHECK(late->heard == "deadline_exceeded");
  CHECK(status().expired() == 1);
}

TEST_CASE_METHOD(Rig, "a job wakes the taker that had its shader, and another if that one withdraws") {
  int other_wakes = 0;
  Scheduler::Taker other{[&] { ++other_wakes; }};
  taker.affinity = 7;
  REQUIRE(!scheduler.take(taker));
  REQUIRE(!scheduler.take(other));
  const auto job = std::make_shared<NamedJob>("a");
  job->affinity = 7;
  scheduler.submit(std::make_shared<Listener>(Caller()), job);
  CHECK((wakes == 1 && other_wakes == 0));
  scheduler.withdraw(taker);
  CHECK(other_wakes == 1);
}

TEST_CASE_METHOD(Rig, "a job that is put back keeps its place, and closing lets waiting jobs run") {
  submit("a");
  submit("b");
  scheduler.put_back(scheduler.take(taker));
  scheduler.close();
  CHECK(submit("c")->heard == "unavailable");
  CHECK(drain() == "ab");
}

}  // namespace
}  // namespace shaderd::daemon
