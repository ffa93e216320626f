#include <catch2/catch.hpp>

#include "cases/case_file.h"
#include "shaderd/v1/worker.pb.h"
#include "worker/recompile_task.h"

namespace shaderd::test {
namespace {

struct Worker final : worker::Progress {
  void begin_pass(std::string_view name) override { lifts += name == "lift" ? 1 : 0; }
  void send(const v1::Report& report) override { response = report.recompiled(); }

  uint64_t compile(const v1::RecompileRequest& request) {
    task.run(request, *this);
    REQUIRE(response.error().message() == "");
    return response.variant().content_id();
  }

  worker::RecompileTask task;
  v1::RecompileResponse response;
  int lifts = 0;
};

v1::RecompileRequest request_of(const std::string& name) {
  const auto test = cases::load_case(SHADERD_TESTS_DIR "/corpus/compute/" + name + ".json");
  REQUIRE(test);
  return cases::complete_request(*test, 0);
}

TEST_CASE("A second variant runs no lift, and is what a fresh worker makes") {
  const v1::RecompileRequest first = request_of("tiled_light_culling.aco64");
  v1::RecompileRequest second = first;
  second.mutable_options()->set_force_full_wave(true);
  second.mutable_layout()->set_set(2);

  Worker worker;
  const uint64_t first_id = worker.compile(first);
  worker.compile(request_of("saxpy.llvm32"));
  const int lifts = worker.lifts;
  const uint64_t second_id = worker.compile(second);
  CHECK(second_id != first_id);
  CHECK(second_id == Worker().compile(second));
  CHECK(worker.compile(first) == first_id);
  CHECK(worker.lifts == lifts);

  second.mutable_call()->set_no_cache(true);
  for (int more = 1; more <= 2; ++more) {
    CHECK(worker.compile(second) == second_id);
    CHECK(worker.lifts == lifts + more);
  }
}

}  // namespace
}  // namespace shaderd::test
