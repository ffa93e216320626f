// What the library does to the program that it is in, and what its daemon takes from that program.

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>
#include <optional>
#include <set>

#include "tests/client/game.h"

namespace shaderd::client::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

std::string text_of(const fs::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

fs::path proc(pid_t pid) { return "/proc/" + std::to_string(pid); }

// Gives the exit status. A test's assertions do not reach its parent from there.
int in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      _exit(body() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST_CASE("a client has one thread, which takes no signal, and leaves no child") {
  const auto threads = [] { return std::set<fs::path>(fs::directory_iterator("/proc/self/task"), {}); };
  const Site site;
  std::async(std::launch::async, [] {}).wait();  // a sanitizer starts its own with the first
  const std::set before = threads();
  Game game(site.options());
  game.guest.draw.flags = SHADERD_DRAW_NO_WAIT;
  id_of(game.draw_until_settled());

  std::set added = threads();
  for (const fs::path& thread : before) added.erase(thread);
  REQUIRE(added.size() == 1);
  const std::string status = text_of(*added.begin() / "status");
  const uint64_t blocked = std::stoull(status.substr(status.find("SigBlk:") + 7), nullptr, 16);
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD, SIGPIPE, SIGUSR1, SIGALRM, SIGRTMAX})
    CHECK((blocked >> (signal - 1) & 1) == 1);
  CHECK(waitpid(-1, nullptr, WNOHANG) == -1);
}

TEST_CASE("too few descriptors are an error, and only for as long as they are") {
  const Site site;
  if (GENERATE(false, true)) Client(site.options()).connect();
  const int free = GENERATE(range(0, 6));
  CAPTURE(free);
  CHECK(in_child([&] {
          rlimit limit{};
          getrlimit(RLIMIT_NOFILE, &limit);
          limit.rlim_cur = 64;
          setrlimit(RLIMIT_NOFILE, &limit);
          std::vector<int> hoard;
          for (int fd = 0; (fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0;) hoard.push_back(fd);
          for (int n = 0; n < free; ++n) close(hoard[hoard.size() - 1 - n]);
          hoard.resize(hoard.size() - free);

          std::optional<Game> game;
          std::string failure;
          try {
            failure = game.emplace(site.options()).draw().message();
          } catch (const Error& error) {
            failure = error.what();
          }
          for (const int fd : hoard) close(fd);
          if (!game) game.emplace(site.options());
          return (failure.empty() || failure.find("Too many open files") != std::string::npos) &&
                 game->draw();
        }) == 0);
}

// ThreadSanitizer lets no child of a threaded program start a thread.
#ifndef __SANITIZE_THREAD__
TEST_CASE("a forked child makes a client of its own, and leaves its parent's alone") {
  const Site site;
  std::optional<Game> game(site.options());
  const uint64_t id = id_of(game->draw());
  const Shader cold = make_shader(game->client, adding_code(2));
  CHECK(in_child([&] {
          const bool is_warm = game->draw() && game->draw().variant().content_id == id;
          const bool is_refused =
              game->resolver.resolve(cold, game->guest.draw).status() == SHADERD_ERROR_UNAVAILABLE;
          game.reset();
          return is_warm && is_refused && Game(site.options(), adding_code(3)).draw();
        }) == 0);
  CHECK(game->client.statistics().connected == 1);
  id_of(game->resolver.resolve(cold, game->guest.draw));
}
#endif

TEST_CASE("a daemon takes nothing over from the program that starts it") {
  const Site site;
  REQUIRE(in_child([&] {
            cpu_set_t one{};
            CPU_SET(sched_getcpu(), &one);
            sched_setaffinity(0, sizeof one, &one);
            rlimit limit{};
            getrlimit(RLIMIT_CPU, &limit);
            limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, 1000);
            setrlimit(RLIMIT_CPU, &limit);
            setenv("LD_PRELOAD", "libm.so.6", 1);
            std::signal(SIGCHLD, SIG_IGN);
            fs::current_path(site.directory());
            return static_cast<bool>(Game(site.options()).draw());
          }) == 0);

  const pid_t daemon = site.daemon();
  std::vector<pid_t> processes{daemon};
  for (const auto& task : fs::directory_iterator(proc(daemon) / "task")) {
    std::ifstream children(task.path() / "children");
    for (pid_t worker = 0; children >> worker;) processes.push_back(worker);
  }
  cpu_set_t ours{};
  sched_getaffinity(0, sizeof ours, &ours);
  for (const pid_t pid : processes) {
    cpu_set_t theirs{};
    sched_getaffinity(pid, sizeof theirs, &theirs);
    CHECK(CPU_COUNT(&theirs) >= CPU_COUNT(&ours));
    rlimit limit{};
    prlimit(pid, RLIMIT_CPU, nullptr, &limit);
    CHECK(limit.rlim_cur == limit.rlim_max);
    CHECK_THAT(text_of(proc(pid) / "environ"), !Contains("LD_PRELOAD"));
    CHECK(fs::read_symlink(proc(pid) / "cwd") == "/");
  }
}

TEST_CASE("a daemon that the library started bounds its log, and can be stopped") {
  const Site site;
  Game game(site.options());
  id_of(game.draw());
  const std::string log = site.socket() + ".log";
  fs::resize_file(log, 9 << 20);
  CHECK(eventually([&] { return fs::file_size(log) < 1 << 20; }));
  CHECK(fs::file_size(log + ".1") >= 9 << 20);

  CHECK(site.shaderctl({"stop"}) == 0);
  CHECK(site.daemon() == 0);
  CHECK(site.shaderctl({"stop"}) == 3);
  id_of(game.resolver.resolve(make_shader(game.client, adding_code(2)), game.guest.draw));
}

TEST_CASE("a deleted socket keeps no client out") {
  const Site site;
  Game first(site.options());
  id_of(first.draw());
  fs::remove(site.socket());
  id_of(Game(site.options(), adding_code(2)).draw());
  id_of(first.resolver.resolve(make_shader(first.client, adding_code(3)), first.guest.draw));
}

}  // namespace
}  // namespace shaderd::client::test
