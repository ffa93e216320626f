// Case files, and the corpus drawn through the library.

#include <fmt/core.h>
#include <seccomp.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <catch2/catch.hpp>
#include <csignal>
#include <list>

#include "cases/case_file.h"
#include "common/wire/convert.h"
#include "common/wire/snapshot_memory.h"
#include "library/handles.h"
#include "library/likely_draw.h"
#include "shaderd/v1/service.pb.h"
#include "tests/client/fixture.h"

namespace shaderd::client::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

const fs::path kCorpus = SHADERD_TESTS_DIR "/corpus";

TEST_CASE("a case survives each format") {
  const Site site;
  const v1::Case original = *cases::load_case(kCorpus / "compute/saxpy.aco32.json");
  for (const char* name : {"a.json", "b.txtpb", "c.binpb", "D.JSON"}) {
    REQUIRE_FALSE(cases::save_case(original, site.directory() / name));
    CHECK(cases::load_case(site.directory() / name)->SerializeAsString() == original.SerializeAsString());
  }
  cases::write_file(site.directory() / "notes.txt", "");
  const std::array paths{site.directory()};
  CHECK(cases::find_cases(paths)->size() == 4);

  const Site linked;
  cases::save_case(original, linked.directory() / "e.json");
  fs::create_directory_symlink(linked.directory(), site.directory() / "link");
  fs::create_directory_symlink(site.directory(), linked.directory() / "loop");
  CHECK(cases::find_cases(paths)->size() == 5);
}

TEST_CASE("a case may be written as editors and other tools write it") {
  const Site site;
  const auto load = [&](const char* name, std::string_view text) {
    cases::write_file(site.directory() / name, text);
    const auto loaded = cases::load_case(site.directory() / name);
    return loaded ? loaded->ShortDebugString() : loaded.error().message;
  };
  const std::string expected = R"(name: "x" requests { shader { wave_size: 32 } user_data: 16 })";
  CHECK(load("x.json",
             "\xef\xbb\xbf{\"requests\":\r\n[{\"userData\":[16],\"shader\":{\"waveSize\":32}}]}\r\n") ==
        expected);
  CHECK(load("x.txtpb",
             "\xef\xbb\xbf# note\r\nrequests {\r\n user_data: 0x10 shader { wave_size: 32 } }\r\n") ==
        expected);

  CHECK_THAT(load("x.json", R"({"requests":[{"shader":{"wave_sise":32}}]})"),
             Contains("x.json") && Contains("wave_sise"));
  CHECK_THAT(load("x.txtpb", "requests {\n user_dta: 1 }"), Contains("line 2") && Contains("user_dta"));
  CHECK_THAT(load("x.json", "{}"), Contains("no requests"));
  CHECK_THAT(load("x.json", "\xff\xfe{"), Contains("UTF-16"));
  CHECK_THAT(load("x.binpb", "\xff\xff\xff"), Contains("binary"));
}

// A case's first request, drawn through a read callback.
struct CorpusDraw {
  CorpusDraw(const Client& client, v1::RecompileRequest complete)
      : request(std::move(complete)), memory(request), shader(client.get()->shared, request) {
    draw.user_data = request.user_data().data();
    draw.code_address = request.shader().address();
    const DrawInputs inputs = wire::draw_inputs(request);
    std::copy(inputs.dispatch_threads.begin(), inputs.dispatch_threads.end(), draw.dispatch_threads);
    draw.range = std::bit_cast<shaderd_draw_range>(inputs.range);
    draw.back_code_address = inputs.back_address;
    draw.user_data_address = inputs.user_data_address;
    draw.back_user_data = inputs.back_user_data.data();
    draw.back_user_data_count = inputs.back_user_data.size();
    read_from(*this, draw);
  }

  bool read(uint64_t address, void* out, size_t size) {
    return memory.read(address, {static_cast<std::byte*>(out), size}) == ReadStatus::Ok;
  }
  Result resolve(const Resolver& resolver) { return Result(shaderd_resolve(resolver.get(), &shader, &draw)); }

  const v1::RecompileRequest request;
  wire::SnapshotMemory memory;
  shaderd_shader shader;
  shaderd_draw draw = make<shaderd_draw>();
};

// Runs `body` in a child that any system call kills. Returns its wait status.
int status_without_system_calls(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(exit_group), 0);
    syscall(SYS_exit_group, seccomp_load(filter) == 0 ? body() : 100);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST_CASE("the corpus drawn through the library") {
  const Site site;
  const Client client(site.options());
  const Resolver resolver(client);
  const std::array directories{kCorpus / "compute", kCorpus / "edge"};
  const std::vector<fs::path> files = *cases::find_cases(directories);

  // Gathering memory step by step must end where a request that has it all does.
  std::list<CorpusDraw> draws;
  for (const fs::path& file : files) {
    if (file.parent_path() == directories[0] && !file.string().ends_with(".aco64.json")) continue;
    v1::RecompileRequest request = cases::complete_request(*cases::load_case(file), 0);
    if (!request.has_compute()) continue;
    request.mutable_options()->set_skip_validation(true);
    CorpusDraw& draw = draws.emplace_back(client, request);
    const Result result = draw.resolve(resolver);
    v1::RecompileResponse direct;
    client.get()->shared->connection().recompile(request, direct, client.get()->shared->deadline(0),
                                                 {.with_resources = true});

    INFO(file << ": " << result.message());
    REQUIRE(result.status() == direct.error().code());
    if (!result) {
      draws.pop_back();
      continue;
    }
    CHECK(result.variant().content_id == direct.variant().content_id());
    const auto& data = direct.resources().data();
    CHECK(std::equal(data.begin(), data.end(), result->data, result->data + result->data_words));
  }
  REQUIRE(draws.size() >= 20);

  // A warm draw makes no system call and no allocation.
  const auto draw_all = [&] {
    const size_t before = allocations();
    for (int frame = 0; frame < 3; ++frame) {
      for (CorpusDraw& draw : draws) {
        const Result result = draw.resolve(resolver);
        if (!result || result->source != SHADERD_SOURCE_CLIENT) return 2;
      }
    }
    return allocations() == before ? 0 : 1;
  };
  draw_all();
  CHECK(status_without_system_calls(draw_all) == 0);

  // Both detectors do detect: a cold draw trips each.
  const Shader cold = make_shader(client, adding_code(1));
  const Guest guest;
  const auto draw_cold = [&] { return shaderd_resolve(resolver.get(), cold.get(), &guest.draw)->status; };
  CHECK(WTERMSIG(status_without_system_calls(draw_cold)) == SIGSYS);
  const size_t before = allocations();
  const shaderd_status status = draw_cold();
  const size_t after = allocations();
  CHECK(status == SHADERD_OK);
  CHECK(after > before);
}

TEST_CASE("a guess reads no more of a plan than is verified") {
  Plan plan;
  plan.nodes.push_back({.op = PlanOp::UserData});
  plan.nodes.push_back({PlanOp::Load, PlanNode::kWanted, 2, 0, {2, kZeroNode, kZeroNode, kOneNode}});
  plan.nodes.push_back({PlanOp::Load, PlanNode::kWanted, 64, 0, {1U << 30, 1U << 30}});
  plan.constants = {3, 4};
  REQUIRE(static_cast<bool>(parse_plan(serialise(plan))));
  v1::RecompileRequest request;
  request.add_user_data(0);
  REQUIRE(library::complete_as_likely(plan, library::UserData::Invented, request));
  CHECK(request.memory(0).address() == request.user_data(0));
  CHECK(request.memory(0).data().size() == 8);
}

// Of the first draws of the cases whose names end in `suffix`, the share that is warm.
double warm_share(std::string_view suffix, bool has_warm_up) {
  const Site site;
  const std::vector<fs::path> files = *cases::find_cases(std::array{kCorpus});
  std::map<std::string, std::array<int, 2>> counts;  // warm and all, by directory
  for (const fs::path& file : files) {
    if (!file.string().ends_with(suffix)) continue;
    const v1::Case test = *cases::load_case(file);
    for (int index = 0; index < test.requests_size(); ++index) {
      v1::RecompileRequest request = cases::complete_request(test, index);
      request.mutable_options()->set_skip_validation(true);
      // Cases share some shaders, and a first draw must find nothing of another's.
      const Client client(site.options());
      const Resolver resolver(client);
      CorpusDraw draw(client, request);
      draw.draw.flags = SHADERD_DRAW_NO_WAIT | SHADERD_DRAW_WARM_UP;
      has_warm_up ? void(draw.resolve(resolver)) : draw.shader.prepare();
      REQUIRE(client.next_compiled(std::chrono::minutes(1)) == &draw.shader);
      draw.draw.flags = 0;
      const Result result = draw.resolve(resolver);
      for (const std::string& name : {file.parent_path().filename().string(), std::string("all")}) {
        counts[name][0] += result && result->source == SHADERD_SOURCE_CLIENT ? 1 : 0;
        ++counts[name][1];
      }
    }
  }
  for (const auto& [name, count] : counts) fmt::print("{}: {} of {} warm\n", name, count[0], count[1]);
  return static_cast<double>(counts["all"][0]) / counts["all"][1];
}

TEST_CASE("most of the corpus's first draws are warm") {
  CHECK(warm_share(".aco64.json", false) >= 0.8);
  CHECK(warm_share(".aco64.json", true) >= 0.95);
}

TEST_CASE("the share of all first draws that are warm", "[.first-draws]") {
  CHECK(warm_share(".json", false) >= 0.8);
  CHECK(warm_share(".json", true) >= 0.95);
}

}  // namespace
}  // namespace shaderd::client::test
