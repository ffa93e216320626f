// Clients draw through libshaderd while their workers and their daemon are killed and stopped over and over.
//
//   soak REQUESTS SECONDS_BETWEEN_DAEMON_KILLS
//
// SIGINT ends it early, with its verdict so far.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <random>
#include <thread>

#include "shaderd/glsl.hpp"
#include "tests/service/process.h"

namespace shaderd::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr uint32_t kClients = 16;
constexpr uint32_t kShaders = 1000;
constexpr uint32_t kPrograms = 100;
constexpr uint32_t kStrides = 3;
constexpr auto kWorkerKillPeriod = 100ms;
constexpr auto kPatience = 120s;
constexpr auto kStopTime = 30ms;
// One draw in kHurriedShare has a deadline that a stopped daemon will miss. It may end this much later.
constexpr uint32_t kHurriedShare = 16;
constexpr auto kHurriedTimeout = 20ms;
constexpr auto kLateness = 5s;
constexpr uint64_t kTableAddress = 0x40000;

volatile std::sig_atomic_t interrupted = 0;

struct Tally {
  std::atomic<bool> stop = false;
  std::atomic<uint64_t> requests = 0;  // draws that reached the daemon
  std::array<std::atomic<uint64_t>, 4> by_source{};
  std::atomic<uint64_t> wrong = 0;
  std::atomic<uint64_t> lost = 0;
  std::atomic<uint64_t> late = 0;
  std::atomic<uint64_t> expired = 0;
  std::array<std::atomic<uint64_t>, kShaders * kStrides> content_ids{};
};

// A page that starts with one V#.
struct Memory {
  bool read(uint64_t address, void* out, size_t size) const {
    if (address < kTableAddress || address + size > kTableAddress + sizeof page) return false;
    std::memcpy(out, reinterpret_cast<const char*>(page.data()) + (address - kTableAddress), size);
    return true;
  }
  std::array<uint32_t, 1024> page{};
};

// Each shader stores a constant of its own, by which its module can be recognised.
void draw_once(const client::Client& client, client::Resolver& resolver, std::mt19937& random, Tally& tally) {
  const uint32_t number = random() % kShaders;
  const uint32_t stride = random() % kStrides;
  const uint32_t constant = 0x51ade000 + number;
  const uint32_t code[] = {
      0xf4080100, 0xfa000000,  // s_load_dwordx4 s[4:7], s[0:1], 0
      0x7e0202ff, constant,    // v_mov_b32 v1, constant
      0xbf8cc07f,              // s_waitcnt lgkmcnt(0)
      0xe0702000, 0x80010100,  // buffer_store_dword v1, v0, s[4:7], 0 idxen
      0xbf810000,              // s_endpgm
  };
  const shaderd_compute_state compute{.struct_size = sizeof compute, .group_size = {64, 1, 1}};
  const client::Shader shader(client, {.struct_size = sizeof(shaderd_shader_info),
                                       .code = code,
                                       .code_words = std::size(code),
                                       .wave_size = 32,
                                       .user_data_count = 2,
                                       .compute = &compute});

  const uint32_t buffer_address = 0x1000000 + random() % 4096 * 256;
  const Memory memory{{buffer_address, (12 + 8 * stride) << 16, 64, 0x00016fac}};
  const uint32_t user_data[] = {kTableAddress, 0};
  shaderd_draw draw{.struct_size = sizeof draw, .user_data = user_data, .code_address = 0x100000};
  client::read_from(memory, draw);

  if (random() % 4 == 0) draw.flags = SHADERD_DRAW_NO_WAIT;
  if (random() % kHurriedShare == 0) draw.timeout_us = kHurriedTimeout / 1us;
  const Clock::time_point start = Clock::now();
  client::Result result = resolver.resolve(shader, draw);
  const bool was_pending = result.pending();
  for (; result.pending() && Clock::now() - start < kPatience; result = resolver.resolve(shader, draw))
    std::this_thread::sleep_for(1ms);
  if (draw.timeout_us != 0 && Clock::now() - start > kHurriedTimeout + kLateness) ++tally.late;
  if (draw.timeout_us != 0 && result.status() == SHADERD_ERROR_DEADLINE_EXCEEDED)
    return void(++tally.expired);
  if (!result || was_pending || result->source != SHADERD_SOURCE_CLIENT) ++tally.requests;
  if (!result) {
    if (++tally.lost <= 5) fmt::print("lost: {}\n", result.message());
    return;
  }
  ++tally.by_source.at(result->source);
  const shaderd_variant& variant = result.variant();
  uint64_t known_id = 0;
  const bool first =
      tally.content_ids[number * kStrides + stride].compare_exchange_strong(known_id, variant.content_id);
  const bool right = (first || known_id == variant.content_id) &&
                     std::count(variant.spirv, variant.spirv + variant.spirv_words, constant) != 0 &&
                     result->descriptor_count == 1 && result.descriptor(0).address == buffer_address;
  if (!right) ++tally.wrong;
}

// Each program has a uniform with a name of its own.
void link_once(const client::Client& client, std::mt19937& random, Tally& tally) {
  const std::string name = fmt::format("value{}", random() % kPrograms);
  const std::string text =
      fmt::format("#version 330\nuniform vec4 {0}; void main() {{ gl_Position = {0}; }}", name);
  const auto stage = client::GlslJob::compile(client, SHADERD_GLSL_VERTEX, text);
  const auto link = client::GlslJob::link(
      client, {&stage}, {.struct_size = sizeof(shaderd_glsl_program), .flags = SHADERD_GLSL_SEPARABLE});
  const shaderd_glsl_result& result = link.wait();
  if (result.status != SHADERD_OK) {
    if (++tally.lost <= 5) fmt::print("lost: {}\n", result.error->message);
    return;
  }
  if (result.source != SHADERD_SOURCE_CLIENT) ++tally.requests;
  ++tally.by_source.at(result.source);
  if (result.module_count != 1 || result.reflection->uniforms[0]->name != name) ++tally.wrong;
}

// A process's peak use, early and late in its life.
struct Usage {
  void sample(int pid, bool late) {
    const Footprint now = footprint_of(pid);
    mebibytes[late] = std::max(mebibytes[late], now.resident_bytes >> 20);
    descriptors[late] = std::max(descriptors[late], now.handles);
  }

  // The slack covers connections and starts that a sample happens to catch. Sanitizers hold freed memory.
  bool report(std::string_view name) const {
    fmt::print("{}: {} then {} MiB, {} then {} descriptors\n", name, mebibytes[0], mebibytes[1],
               descriptors[0], descriptors[1]);
    return (SHADERD_SANITIZED || mebibytes[1] <= mebibytes[0] + 24) &&
           descriptors[1] <= descriptors[0] + 2 * kClients + 8;
  }

  std::array<size_t, 2> mebibytes{};
  std::array<size_t, 2> descriptors{};
};

struct Reaper {
  // Kills for as long as the clients have requests left, and at least until a daemon has died.
  void run(const Tally& tally, uint64_t requests, std::chrono::seconds daemon_period) {
    std::mt19937 random(0);
    Clock::time_point born = Clock::now();
    for (auto tick = born; (tally.requests < requests && interrupted == 0) || daemons_killed == 0;) {
      std::this_thread::sleep_until(tick += kWorkerKillPeriod);
      const bool late = tally.requests > requests / 2 && clients.descriptors[0] != 0;
      clients.sample(own_pid(), late);
      has_descendants();  // which reaps the dead
      const std::vector<int> daemons = live_children(own_pid(), "shaderd");
      if (daemons.empty()) {
        born = Clock::now();
        continue;
      }
      const auto age = Clock::now() - born;
      daemon.sample(daemons[0], daemon.descriptors[0] != 0 && (late || 2 * age > daemon_period));
      if (age >= daemon_period) {
        kill_process(daemons[0]);
        ++daemons_killed;
        born = Clock::now();
      } else if (const auto workers = live_children(daemons[0], "shaderd-worker"); !workers.empty()) {
        const int worker = workers[random() % workers.size()];
        if (random() % 8 == 0) pause(random() % 2 == 0 ? worker : daemons[0]);
        kill_process(worker);
        ++workers_killed;
      }
    }
  }

  void pause(int pid) {
    suspend(pid);
    std::this_thread::sleep_for(kStopTime);
    resume(pid);
    ++stops;
  }

  Usage clients;
  int stops = 0;
  Usage daemon;
  int workers_killed = 0;
  int daemons_killed = 0;
};

// Only the daemon is killed, and its workers have to follow.
bool everything_ends() {
  return eventually([] {
    for (const int daemon : live_children(own_pid(), "shaderd")) kill_process(daemon);
    return !has_descendants();
  });
}

bool soak(uint64_t requests, std::chrono::seconds daemon_period) {
  adopt_descendants();
  std::signal(SIGINT, [](int) { interrupted = 1; });
  const ScratchDirectory scratch;
  const std::string socket = (scratch / "socket").string();
  const std::string cache = (scratch / "cache").string();
  // Caches so small that every level both hits and evicts.
  const char* const arguments[] = {"--cache-dir",    cache.c_str(), "--workers",    "4",
                                   "--memory-cache", "2MiB",        "--disk-cache", "6MiB",
                                   "--idle-exit",    "60",          nullptr};
  std::vector<client::Client> clients;
  for (uint32_t i = 0; i < kClients; ++i) {
    clients.emplace_back(shaderd_client_options{.struct_size = sizeof(shaderd_client_options),
                                                .flags = i % 4 == 0 ? uint32_t{SHADERD_CLIENT_NO_CACHE} : 0,
                                                .socket_path = socket.c_str(),
                                                .daemon_path = SHADERD_DAEMON,
                                                .daemon_arguments = arguments,
                                                .cache_bytes = 256 << 10,
                                                .timeout_us = kPatience / 1us});
  }
  for (const client::Client& each : clients) each.connect();

  Tally tally;
  std::vector<std::thread> threads;
  for (uint32_t i = 0; i < kClients; ++i) {
    threads.emplace_back([&, i] {
      std::mt19937 random(i);
      client::Resolver resolver(clients[i]);
      while (!tally.stop)
        SHADERD_GLSL&& random() % 32 == 0 ? link_once(clients[i], random, tally)
                                          : draw_once(clients[i], resolver, random, tally);
    });
  }
  const Clock::time_point start = Clock::now();
  Reaper reaper;
  reaper.run(tally, requests, daemon_period);
  tally.stop = true;
  for (std::thread& thread : threads) thread.join();
  clients.clear();

  fmt::print(
      "{} requests in {} s: {} compiled, {} from memory, {} from disk; {} more draws hit in a client\n",
      tally.requests.load(), (Clock::now() - start) / 1s, tally.by_source[0].load(),
      tally.by_source[1].load(), tally.by_source[2].load(), tally.by_source[3].load());
  const bool no_orphans = everything_ends();
  fmt::print(
      "{} workers and {} daemons killed, {} stopped, {} deadlines passed: {} wrong, {} lost, {} late, {}\n",
      reaper.workers_killed, reaper.daemons_killed, reaper.stops, tally.expired.load(), tally.wrong.load(),
      tally.lost.load(), tally.late.load(), no_orphans ? "no orphans" : "some processes never ended");
  const bool flat_clients = reaper.clients.report("clients");
  const bool flat_daemon = reaper.daemon.report("daemon");
  return tally.wrong == 0 && tally.lost == 0 && tally.late == 0 && no_orphans && flat_clients && flat_daemon;
}

}  // namespace
}  // namespace shaderd::test

int main(int argc, char** argv) {
  if (argc != 3) {
    fmt::print(stderr, "usage: soak REQUESTS SECONDS_BETWEEN_DAEMON_KILLS\n");
    return 2;
  }
  return shaderd::test::soak(std::stoull(argv[1]), std::chrono::seconds(std::stoi(argv[2]))) ? 0 : 1;
}
