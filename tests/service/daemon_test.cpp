// The daemon as its users meet it: a process behind a socket.

#include <fmt/core.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <sys/resource.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <fstream>
#include <future>
#include <list>

#include "cases/case_file.h"
#include "common/limits.h"
#include "common/plan.h"
#include "common/wire/protocol.h"
#include "shaderd/v1/service.grpc.pb.h"
#include "tests/service/behaviour.h"
#include "tests/service/child.h"
#include "tests/service/frame_client.h"
#include "tests/service/process.h"

namespace shaderd::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Catch::Contains;
using Request = v1::RecompileRequest;
using Response = v1::RecompileResponse;
using Stub = v1::Shaderd::Stub;

const fs::path kCorpus = SHADERD_TESTS_DIR "/corpus";
constexpr uint32_t kEndProgram = 0xbf810000;
constexpr uint32_t kNop = 0xbf800000;

Request corpus_request(const fs::path& path) {
  return cases::complete_request(*cases::load_case(kCorpus / path), 0);
}

Request request_with(const std::vector<uint32_t>& code) {
  Request request = request_that(Behaviour::Compile);
  request.mutable_shader()->mutable_code()->Assign(code.begin(), code.end());
  return request;
}

std::shared_ptr<grpc::Channel> open_channel(const std::string& address,
                                            const std::shared_ptr<grpc::ChannelCredentials>& credentials) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address, credentials, arguments);
}

struct Rig {
  std::vector<std::string> command(std::vector<std::string> more = {}) const {
    more.insert(more.begin(),
                {SHADERD_DAEMON, "--socket", socket, "--cache-dir", scratch / "cache", "--workers", "1"});
    return more;
  }

  void start(std::vector<std::string> more = {}) {
    daemon.emplace(command(std::move(more)), log);
    connect();
  }

  void start_misbehaving(std::vector<std::string> more = {}) {
    install_build(SHADERD_MISBEHAVING_WORKER, scratch / "worker", "first");
    more.insert(more.end(), {"--worker", scratch / "worker"});
    start(more);
  }

  void connect() {
    const bool answers = eventually([&] {
      channel = open_channel("unix:" + socket.string(), grpc::InsecureChannelCredentials());
      stub = v1::Shaderd::NewStub(channel);
      return status().pid() != 0;
    });
    INFO(read_text(log));
    REQUIRE(answers);
  }

  // A call that fails gives an empty reply.
  template <typename In, typename Out>
  Out call(grpc::Status (Stub::*method)(grpc::ClientContext*, const In&, Out*), const In& request = {}) {
    Out response;
    if (speaks_frames) {
      FrameClient client(socket);
      client.send({.method = method_for(request)}, request.SerializeAsString());
      const auto reply = client.receive();
      if (reply && reply->header.kind == wire::FrameKind::LastReply) response = reply->template as<Out>();
    } else {
      grpc::ClientContext context;
      ((*stub).*method)(&context, request, &response);
    }
    return response;
  }
  Response recompile(const Request& request) { return call(&Stub::Recompile, request); }
  v1::StatusResponse status() { return call(&Stub::Status); }

  // The first reply of any method, as bytes.
  std::string call_raw(const std::string& method, const std::string& request) {
    grpc::ClientContext context;
    const grpc::Slice slice(request);
    const grpc::ByteBuffer in(&slice, 1);
    grpc::ByteBuffer out;
    std::promise<void> done;
    grpc::GenericStub(channel).UnaryCall(&context, method, {}, &in, &out,
                                         [&](const grpc::Status&) { done.set_value(); });
    done.get_future().wait();
    grpc::Slice reply;
    return out.DumpToSingleSlice(&reply).ok() ? std::string(reply.begin(), reply.end()) : "";
  }

  pid_t freeze_worker() {
    pid_t pid = 0;
    REQUIRE(eventually([&] { return (pid = static_cast<pid_t>(status().workers(0).pid())) != 0; }));
    suspend(pid);
    return pid;
  }

  std::future<Response> begin_job(const Request& request) {
    auto answer = std::async(std::launch::async, [this, request] { return recompile(request); });
    REQUIRE(eventually([&] { return status().queue().running() == 1; }));
    return answer;
  }

  // A clean exit also shows that a sanitizer found nothing.
  ~Rig() {
    if (!daemon || daemon->has_ended()) return;
    const int exit_status = daemon->stop(SIGTERM);
    INFO(read_text(log));
    CHECK(exit_status == 0);
  }

  ScratchDirectory scratch;
  fs::path socket = scratch / "socket";
  fs::path log = scratch / "log";
  std::optional<Child> daemon;
  std::shared_ptr<grpc::Channel> channel;
  std::unique_ptr<Stub> stub;
  bool speaks_frames = false;
};

struct EitherDoor : Rig {
  EitherDoor() { speaks_frames = GENERATE(false, true); }
};

TEST_CASE_METHOD(EitherDoor, "bad code gets a typed error that names its cause, and the daemon carries on") {
  start();
  CHECK(recompile(request_with({})).error().code() == v1::ERROR_CODE_EMPTY_CODE);

  struct Bad {
    v1::ErrorCode code;
    uint32_t word;
  };
  for (const Bad bad : {Bad{v1::ERROR_CODE_TRUNCATED_CODE, 0xbe8003ff},  // s_mov_b32 without its literal
                        Bad{v1::ERROR_CODE_UNKNOWN_OPCODE, 0xbfff0000},
                        Bad{v1::ERROR_CODE_BRANCH_OUT_OF_RANGE, 0xbf820100}}) {
    const v1::Error error = recompile(request_with({kNop, bad.word})).error();
    INFO(error.DebugString());
    CHECK(error.code() == bad.code);
    CHECK(error.offset() == 4);
    CHECK((error.words_size() == 1 && error.words(0) == bad.word));
    CHECK_THAT(error.message(), Contains(fmt::format("{:08x}", bad.word)));
    CHECK(recompile(request_with({kNop, bad.word})).cache() == v1::CACHE_LEVEL_MEMORY);
  }

  Request oversized = request_with({kEndProgram});
  oversized.add_memory()->mutable_data()->resize(limits::kMemoryBytes + 1);
  CHECK(recompile(oversized).error().code() == v1::ERROR_CODE_LIMIT_EXCEEDED);
  CHECK(call_raw("/shaderd.v1.Shaderd/Recompile", "\xff\xff\xff").empty());

  CHECK(recompile(request_with({kEndProgram})).has_variant());
  CHECK(status().workers(0).restarts() == 0);
}

TEST_CASE_METHOD(EitherDoor, "a plain caller is told which memory is missing, and which is unmapped") {
  start();
  const Request whole = corpus_request("compute/saxpy.aco32.json");
  Request request = whole;
  request.clear_memory();
  request.set_memory_is_complete(false);
  const v1::Error missing = recompile(request).error();
  REQUIRE(missing.code() == v1::ERROR_CODE_MISSING_MEMORY);
  CHECK_THAT(missing.message(), Contains(fmt::format("{:#x}", missing.missing(0).address())));

  *request.mutable_unmapped() = missing.missing();
  const v1::Error unmapped = recompile(request).error();
  CHECK(unmapped.code() == v1::ERROR_CODE_UNMAPPED_MEMORY);
  CHECK_THAT(unmapped.message(), Contains(fmt::format("{:#x}", unmapped.address())));

  // This resumes the analysis that the first request left in the worker.
  const Response resumed = recompile(whole);
  REQUIRE(resumed.has_variant());
  request = whole;
  request.mutable_call()->set_no_cache(true);
  CHECK(recompile(request).variant().content_id() == resumed.variant().content_id());
}

TEST_CASE_METHOD(EitherDoor, "a refusal that depends on where a draw jumps is not kept for other draws") {
  start();
  Request request = request_with({0xbe802000, 0xbfff0000, kEndProgram});  // s_setpc_b64 s[0:1]
  request.set_user_data(1, 0);
  request.set_user_data(0, request.shader().address() + 4);
  CHECK(recompile(request).error().code() == v1::ERROR_CODE_UNKNOWN_OPCODE);
  request.set_user_data(0, request.shader().address() + 8);
  CHECK(recompile(request).has_variant());
}

TEST_CASE_METHOD(EitherDoor, "a refusal that depends on how far a draw jumps is not kept for other draws") {
  start();
  Request request = request_with({
      0xbe861f00,  // s_getpc_b64 s[6:7]
      0x80060006,  // s_add_u32 s6, s6, s0
      0x80069006,  // s_add_u32 s6, s6, 16
      kNop,
      0xbe802006,  // s_setpc_b64 s[6:7]
      0xbfff0000,
      kEndProgram,
  });
  for (int round = 0; round < 2; ++round) {
    request.set_user_data(0, 0);
    CHECK(recompile(request).error().code() == v1::ERROR_CODE_UNKNOWN_OPCODE);
    request.set_user_data(0, 4);
    CHECK(recompile(request).has_variant());
  }
}

TEST_CASE_METHOD(EitherDoor, "dumps and the optimiser work inside the sandbox") {
  start();
  Request request = corpus_request("compute/saxpy.llvm64.json");
  const Response plain = recompile(request);
  CHECK((plain.compile_us() > 0 && plain.tools_us() > 0));
  request.mutable_options()->set_optimise(true);
  request.mutable_call()->set_dumps(true);
  const Response optimised = recompile(request);
  INFO(optimised.error().message());
  CHECK(optimised.has_variant());
  CHECK(optimised.warnings().empty());
  CHECK(optimised.variant().content_id() != plain.variant().content_id());
  std::string names;
  for (const v1::Dump& dump : optimised.dumps()) names += dump.name() + " ";
  CHECK_THAT(names, Contains("code.s ") && Contains("cfg.dot ") && Contains(".ir "));
}

TEST_CASE_METHOD(Rig, "a module too large for the optimiser comes back without it") {
  start();
  std::vector<uint32_t> code;
  for (int i = 0; i < 10'000; ++i)
    code.insert(code.end(), {0xe0701000, 0x80000000, 0x4a000081});  // store v0 at v0; add 1
  code.push_back(kEndProgram);
  Request request = request_with(code);
  const Response plain = recompile(request);
  request.mutable_options()->set_optimise(true);
  const Response optimised = recompile(request);
  INFO(optimised.error().message());
  REQUIRE(optimised.warnings_size() == 1);
  CHECK_THAT(optimised.warnings(0), Contains("the optimiser's limit is 100000"));
  CHECK(optimised.variant().content_id() == plain.variant().content_id());
  CHECK(recompile(request).cache() == v1::CACHE_LEVEL_MEMORY);
}

TEST_CASE_METHOD(EitherDoor, "a worker killed in the middle of a replay changes no result") {
  start({"--no-cache"});
  std::vector<Request> requests;
  std::vector<uint64_t> expected;
  for (const char* flavour : {"aco32", "aco64", "llvm32", "llvm64"}) {
    requests.push_back(corpus_request(fmt::format("compute/saxpy.{}.json", flavour)));
    expected.push_back(recompile(requests.back()).variant().content_id());
    REQUIRE(expected.back() != 0);
  }
  for (size_t i = 0; i < requests.size(); ++i) {
    const pid_t worker = freeze_worker();
    auto answer = begin_job(requests[i]);
    kill(worker, SIGKILL);
    CHECK(answer.get().variant().content_id() == expected[i]);
  }
  CHECK(status().workers(0).restarts() == requests.size());
  CHECK(status().quarantined() == 0);
}

TEST_CASE_METHOD(Rig, "the default socket and cache are private, under the XDG directories") {
  fs::create_directory(scratch / "run");
  socket = scratch / "run/shaderd/shaderd.sock";
  daemon.emplace(std::vector<std::string>{SHADERD_DAEMON}, log,
                 std::vector{"XDG_RUNTIME_DIR=" + (scratch / "run").string(),
                             "XDG_CACHE_HOME=" + (scratch / "xdg").string()});
  connect();
  CHECK(eventually([&] { return fs::status(socket).permissions() == fs::perms(0600); }));
  CHECK(fs::status(socket.parent_path()).permissions() == fs::perms(0700));
  CHECK(fs::status(scratch / "xdg/shaderd").permissions() == fs::perms(0700));
  CHECK(fs::exists(scratch / "xdg/shaderd/cache-v1.sqlite"));
}

TEST_CASE_METHOD(Rig, "racing daemons end as one; a stale socket is replaced, a live one or a file never") {
  start();
  const auto worker = static_cast<pid_t>(freeze_worker());
  CHECK(Child(command(), log).wait() == 1);
  fs::remove(socket.string() + ".lock");
  CHECK(Child(command(), log).wait() == 1);
  CHECK(static_cast<pid_t>(status().pid()) == daemon->pid());

  daemon->stop(SIGKILL);
  CHECK(eventually([&] { return !is_running(worker); }));
  REQUIRE(fs::is_socket(socket));
  std::list<Child> racers;
  for (int i = 0; i < 4; ++i) racers.emplace_back(command(), log);
  REQUIRE(eventually(
      [&] { return racers.remove_if([](Child& racer) { return racer.has_ended(); }), racers.size() == 1; }));
  connect();
  CHECK(static_cast<pid_t>(status().pid()) == racers.front().pid());

  socket = scratch / "notes";
  std::ofstream(socket) << "keep";
  CHECK(Child(command(), log).wait() == 1);
  CHECK(read_text(socket) == "keep");
}

TEST_CASE_METHOD(Rig, "a daemon that cannot serve says why") {
  CHECK(Child(command({"--worker", scratch / "absent"}), log).wait() == 1);
  CHECK_THAT(read_text(log), Contains("absent: No such file"));
  CHECK(Child(command({"--listen", "127.0.0.1:0"}), log).wait() == 2);
  CHECK_THAT(read_text(log), Contains("requires --tls-"));
}

TEST_CASE_METHOD(EitherDoor, "a noted pipeline follows its variant, but only in a catalogue") {
  start();
  v1::NotePipelineRequest note;
  call(&Stub::NotePipeline, note);  // refused, since it has no variants
  note.mutable_pipeline()->add_content_ids(recompile(request_with({kEndProgram})).variant().content_id());
  note.mutable_pipeline()->set_state("blend");
  call(&Stub::NotePipeline, note);

  for (const bool catalogue : {false, true}) {
    v1::PreloadRequest request;
    request.set_catalogue(catalogue);
    grpc::ClientContext context;
    const auto stream = stub->Preload(&context, request);
    std::string seen;
    for (v1::KnownVariant known; stream->Read(&known);)
      seen += known.has_pipeline() ? known.pipeline().state() : "variant ";
    CHECK(stream->Finish().ok());
    CHECK(seen == (catalogue ? "variant blend" : "variant "));
  }
}

TEST_CASE_METHOD(EitherDoor, "two daemons share a cache directory") {
  start_misbehaving();
  CHECK(recompile(request_that(Behaviour::Compile)).cache() == v1::CACHE_LEVEL_MISS);
  CHECK(status().disk_cache().entries() == 2);
  socket = scratch / "second";
  const Child second(command({"--worker", scratch / "worker"}), log);
  connect();
  CHECK(recompile(request_that(Behaviour::Compile)).cache() == v1::CACHE_LEVEL_DISK);

  grpc::ClientContext context;
  const auto reader = stub->Preload(&context, {});
  v1::KnownVariant known;
  CHECK((reader->Read(&known) && known.response().has_variant() && !reader->Read(&known)));
}

TEST_CASE_METHOD(EitherDoor, "watchers hear of a new build, and SIGTERM lets calls finish") {
  start_misbehaving();
  grpc::ClientContext context;
  const auto watch = stub->Watch(&context, {});
  v1::Event event;
  REQUIRE(watch->Read(&event));
  CHECK(event.build_id() == status().build_id());

  CHECK(recompile(request_that(Behaviour::Crashes)).error().code() == v1::ERROR_CODE_QUARANTINED);
  CHECK(call(&Stub::ListQuarantine).entries_size() == 1);
  CHECK(call(&Stub::ClearQuarantine).cleared() == 1);
  REQUIRE(eventually([&] { return status().workers(0).pid() != 0; }));

  install_build(SHADERD_MISBEHAVING_WORKER, scratch / "worker", "second");
  const v1::RestartWorkersResponse restarted = call(&Stub::RestartWorkers);
  REQUIRE(restarted.build_changed());
  REQUIRE(watch->Read(&event));
  CHECK(event.build_id() == restarted.build_id());

  const pid_t worker = freeze_worker();
  auto answer = begin_job(request_that(Behaviour::Compile));
  kill(daemon->pid(), SIGTERM);
  CHECK(!watch->Read(&event));
  kill(worker, SIGCONT);
  CHECK(answer.get().has_variant());
  CHECK(daemon->wait() == 0);
  CHECK(!fs::exists(socket));
  CHECK(!is_running(worker));
}

TEST_CASE_METHOD(Rig, "a call that is cancelled or runs out of time leaves the queue") {
  start_misbehaving({"--drain-timeout", "0"});
  freeze_worker();
  auto stuck = begin_job(request_that(Behaviour::Compile, 1));
  Response response;

  grpc::ClientContext cancelled;
  auto waiting = std::async(std::launch::async, [&] {
    return stub->Recompile(&cancelled, request_that(Behaviour::Compile, 2), &response);
  });
  REQUIRE(eventually([&] { return status().queue().waiting() == 1; }));
  cancelled.TryCancel();
  CHECK(waiting.get().error_code() == grpc::StatusCode::CANCELLED);
  CHECK(eventually([&] { return status().queue().cancelled() == 1; }));

  grpc::ClientContext hurried;
  hurried.set_deadline(std::chrono::system_clock::now() + 200ms);
  const grpc::Status late = stub->Recompile(&hurried, request_that(Behaviour::Compile, 3), &response);
  CHECK((late.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED ||
         response.error().code() == v1::ERROR_CODE_DEADLINE_EXCEEDED));
  CHECK(eventually([&] { return status().queue().waiting() == 0; }));

  CHECK(daemon->stop(SIGTERM) == 0);
  CHECK(!stuck.get().has_variant());
}

TEST_CASE_METHOD(EitherDoor, "versions, health and reflection are served") {
  start_misbehaving();
  v1::HelloRequest hello;
  hello.set_protocol_version(wire::kProtocolVersion);
  hello.set_plan_format(kPlanFormat);
  CHECK(!call(&Stub::Hello, hello).has_error());
  hello.set_plan_format(kPlanFormat + 1);
  CHECK(call(&Stub::Hello, hello).error().code() == v1::ERROR_CODE_VERSION_MISMATCH);

  const std::string serving = "\x08\x01";
  const std::string list_services = "\x3a\x01*";
  CHECK(call_raw("/grpc.health.v1.Health/Check", "") == serving);
  CHECK_THAT(call_raw("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", list_services),
             Contains("shaderd.v1.Shaderd"));
}

TEST_CASE_METHOD(EitherDoor, "a daemon stops when it is asked to") {
  start_misbehaving();
  call(&Stub::Stop);
  CHECK(daemon->wait() == 0);
  CHECK(!fs::exists(socket));
}

TEST_CASE_METHOD(Rig, "gRPC's statuses say why a call has failed") {
  start_misbehaving();
  const auto code_of = []<typename In, typename Out>(
                           Stub& to, grpc::Status (Stub::*method)(grpc::ClientContext*, const In&, Out*),
                           const In& request) {
    grpc::ClientContext context;
    Out response;
    return (to.*method)(&context, request, &response).error_code();
  };
  v1::RestartWorkersRequest unknown_worker;
  unknown_worker.set_id(9);
  CHECK(code_of(*stub, &Stub::RestartWorkers, unknown_worker) == grpc::StatusCode::NOT_FOUND);
  v1::EchoRequest too_much;
  too_much.set_reply_bytes(~0U);
  CHECK(code_of(*stub, &Stub::Echo, too_much) == grpc::StatusCode::INVALID_ARGUMENT);
  CHECK(code_of(*stub, &Stub::Echo, v1::EchoRequest()) == grpc::StatusCode::OK);
  install_build("/bin/false", scratch / "worker", "");
  CHECK(code_of(*stub, &Stub::RestartWorkers, v1::RestartWorkersRequest()) ==
        grpc::StatusCode::FAILED_PRECONDITION);
}

TEST_CASE_METHOD(Rig, "a small stack limit on the daemon is no shader's fault") {
  std::vector<std::string> limited = command({"--worker", SHADERD_MISBEHAVING_WORKER});
  limited.insert(limited.begin(), {"/bin/sh", "-c", R"(ulimit -s 256 && exec "$@")", "sh"});
  daemon.emplace(limited, log);
  connect();
  CHECK(recompile(request_that(Behaviour::NeedsStack)).has_variant());
}

TEST_CASE_METHOD(Rig, "a daemon that runs out of memory fails the request, and carries on") {
  if (SHADERD_SANITIZED) {
    WARN("sanitizers cannot run under a limit on memory");
    return;
  }
  // Each of 16 tables has 65,536 different buffers.
  std::vector<uint32_t> code{0x8f058405};  // s_lshl_b32 s5, s5, 4
  for (uint32_t table = 0; table < 16;
       ++table)  // s_load_dwordx4 s[8:11], s[0:1], s5 offset:16n; buffer_store_dword
    code.insert(code.end(), {0xf4080200, 0x0a000000 + 16 * table, 0xe0700000, 0x80020000});
  code.push_back(kEndProgram);
  Request request = request_with(code);
  request.mutable_compute()->add_group_id_enabled(true);
  request.set_user_data(0, 0x1000000);
  request.set_user_data(1, 0);
  request.mutable_analysis()->set_variable_tables(true);
  request.set_memory_is_complete(true);
  v1::MemoryRegion& records = *request.add_memory();
  records.set_address(0x1000000);
  for (uint32_t n = 0; n < 1 << 16; ++n) {
    const std::array<uint32_t, 4> buffer{0x2000000 + 4 * n, 0, 4, 0x31016fac};
    records.mutable_data()->append(reinterpret_cast<const char*>(buffer.data()), sizeof buffer);
  }

  speaks_frames = true;
  start();
  const std::string usage = read_text(fmt::format("/proc/{}/status", daemon->pid()));
  const rlim_t used = std::stoul(usage.substr(usage.find("VmData:") + 7)) << 10;
  // It runs short while it checks the worker's plan, or while it makes the reply.
  const rlimit limit{used + (GENERATE(as<rlim_t>(), 64, 400) << 20), RLIM_INFINITY};
  REQUIRE(prlimit(daemon->pid(), RLIMIT_DATA, &limit, nullptr) == 0);
  CHECK_THAT(recompile(request).error().message(), Contains("too little memory"));
  CHECK(recompile(request_with({kEndProgram})).has_variant());
  CHECK(status().quarantined() == 0);
}

TEST_CASE_METHOD(Rig, "a daemon with no clients exits if asked to") {
  CHECK(Child(command({"--idle-exit", "1"}), log).wait() == 0);
}

TEST_CASE_METHOD(Rig, "the TCP listener serves only clients whose certificate it trusts") {
  for (const std::string name : {"server", "client", "stranger"}) {
    REQUIRE(Child({"/usr/bin/openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                   "-nodes", "-subj", "/CN=" + name, "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
                   scratch / (name + ".key"), "-out", scratch / (name + ".pem")},
                  log)
                .wait() == 0);
  }
  start_misbehaving({"--listen", "127.0.0.1:0", "--tls-cert", scratch / "server.pem", "--tls-key",
                     scratch / "server.key", "--tls-client-ca", scratch / "client.pem"});
  const std::string marker = "TCP port ";
  REQUIRE(eventually([&] { return read_text(log).find(marker) != std::string::npos; }));
  const std::string text = read_text(log);
  const std::string address =
      fmt::format("ipv4:127.0.0.1:{}", std::stoi(text.substr(text.find(marker) + marker.size())));

  const auto is_served = [&](const std::shared_ptr<grpc::ChannelCredentials>& credentials) {
    stub = v1::Shaderd::NewStub(open_channel(address, credentials));
    return recompile(request_that(Behaviour::Compile)).has_variant();
  };
  const auto as = [&](const std::string& name) {
    return grpc::SslCredentials({read_text(scratch / "server.pem"), read_text(scratch / (name + ".key")),
                                 read_text(scratch / (name + ".pem"))});
  };
  CHECK(is_served(as("client")));
  CHECK(!is_served(as("stranger")));
  CHECK(!is_served(grpc::SslCredentials({read_text(scratch / "server.pem")})));
  CHECK(!is_served(grpc::InsecureChannelCredentials()));
}

}  // namespace
}  // namespace shaderd::test
