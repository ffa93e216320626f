// Fails each of the library's allocations and system calls in turn. Every call must give an error or the
// right answer, the same client must work once the fault is over, and nothing may leak.

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstring>
#include <thread>
#include <utility>

#include "shaderd/glsl.hpp"
#include "shaderd/registers.h"
#include "tests/client/game.h"

namespace {

// Counts events down on every thread, and fails the one at zero.
struct Fault {
  bool strikes() {
    if (!armed) return false;
    const long left = countdown--;
    if (left > 0 || (left < 0 && !persistent)) return false;
    return struck = true;
  }

  std::atomic<bool> armed = false;
  std::atomic<bool> persistent = false;
  std::atomic<bool> struck = false;
  std::atomic<long> countdown = 0;
};

Fault allocation_fault;
Fault system_fault;
std::atomic<long> live_allocations = 0;

void* allocate(size_t size, size_t alignment) {
  void* block = nullptr;
  if (allocation_fault.strikes() || posix_memalign(&block, alignment, size) != 0) throw std::bad_alloc();
  ++live_allocations;
  return block;
}

void release(void* block) {
  if (block != nullptr) --live_allocations;
  free(block);
}

template <typename Function, typename... Arguments>
auto call_unless_failing(const char* name, int failure, Arguments... arguments) {
  const auto real = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  if (!system_fault.strikes()) return real(arguments...);
  errno = ENOMEM;
  return decltype(real(arguments...)){failure};
}

}  // namespace

#pragma GCC visibility push(default)
void* operator new(size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new[](size_t size) { return operator new(size); }
void* operator new(size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<size_t>(alignment));
}
void* operator new(size_t size, const std::nothrow_t&) noexcept try {
  return operator new(size);
} catch (const std::bad_alloc&) {
  return nullptr;
}
void operator delete(void* block) noexcept { release(block); }
void operator delete[](void* block) noexcept { release(block); }
void operator delete(void* block, size_t) noexcept { release(block); }
void operator delete[](void* block, size_t) noexcept { release(block); }
void operator delete(void* block, std::align_val_t) noexcept { release(block); }
void operator delete(void* block, size_t, std::align_val_t) noexcept { release(block); }

// Those that cannot fail on the library's own descriptors are left alone: close, shutdown, and an event's
// read and write. So is vfork, which no function can wrap.
#define FAILING(name, failure, ...) return call_unless_failing<decltype(name)>(#name, failure, __VA_ARGS__)
extern "C" {
int socket(int family, int type, int protocol) noexcept { FAILING(socket, -1, family, type, protocol); }
int socketpair(int family, int type, int protocol, int ends[2]) noexcept {
  FAILING(socketpair, -1, family, type, protocol, ends);
}
int connect(int fd, const sockaddr* address, socklen_t size) { FAILING(connect, -1, fd, address, size); }
ssize_t sendmsg(int fd, const msghdr* message, int flags) { FAILING(sendmsg, -1, fd, message, flags); }
ssize_t recv(int fd, void* out, size_t size, int flags) { FAILING(recv, -1, fd, out, size, flags); }
int poll(pollfd* fds, nfds_t count, int timeout) { FAILING(poll, -1, fds, count, timeout); }
int eventfd(unsigned count, int flags) noexcept { FAILING(eventfd, -1, count, flags); }
int flock(int fd, int operation) noexcept { FAILING(flock, -1, fd, operation); }
ssize_t write(int fd, const void* bytes, size_t size) { FAILING(write, -1, fd, bytes, size); }
int rename(const char* from, const char* to) noexcept { FAILING(rename, -1, from, to); }
int stat(const char* path, struct stat* info) noexcept { FAILING(stat, -1, path, info); }
int pthread_create(pthread_t* thread, const pthread_attr_t* options, void* (*body)(void*),
                   void* argument) noexcept {
  FAILING(pthread_create, EAGAIN, thread, options, body, argument);
}
int posix_spawnp(pid_t* pid, const char* program, const posix_spawn_file_actions_t* files,
                 const posix_spawnattr_t* options, char* const arguments[], char* const environment[]) {
  FAILING(posix_spawnp, ENOMEM, pid, program, files, options, arguments, environment);
}
int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  FAILING(open, -1, path, flags, mode);
}
}
#pragma GCC visibility pop

namespace shaderd::client::test {
namespace {

namespace fs = std::filesystem;

// Every kind of call, through the C interface. It allocates nothing itself.
class Scenario {
 public:
  explicit Scenario(const Site& site) : corpus_(site.directory() / "corpus"), options_(site.options()) {
    options_.game = "title";
    options_.record_directory = corpus_.c_str();
  }

  // Returns what went wrong, or null.
  const char* play(Fault& fault, bool only_connect = false) {
    fault_ = &fault;
    wrong_ = nullptr;
    shaderd_client* client = nullptr;
    until_right("create", [&] { return shaderd_client_create(&options_, &client, &error_); });
    until_right("connect", [&] { return shaderd_client_connect(client, 0, &error_); });
    if (!only_connect) {
      draw(client, 0, 0);
      draw(client, 1, SHADERD_DRAW_NO_WAIT);
      prepare_from_registers(client);
      until_right("preload", [&] {
        uint32_t count = 0;
        const shaderd_status status = shaderd_client_preload(client, nullptr, 0, &count, &error_);
        expect(status != SHADERD_OK || count == 3, "preload's count");
        return status;
      });
      until_right("catalogue", [&] { return load_catalogue(client); });
      if (SHADERD_GLSL) until_right("GLSL", [&] { return link_program(client); });
    }
    shaderd_client_destroy(client);
    fault.armed = false;
    return wrong_;
  }

  void forget_recordings() const { fs::remove_all(corpus_); }

 private:
  void expect(bool holds, const char* what) {
    if (!holds && wrong_ == nullptr) wrong_ = what;
  }

  // The first error ends the fault. One that comes before the fault is wrong.
  void until_right(const char* step, const auto& attempt) {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (wrong_ == nullptr) {
      const shaderd_status status = attempt();
      shaderd_error_free(std::exchange(error_, nullptr));
      expect(std::chrono::steady_clock::now() < limit, step);
      if (status == SHADERD_OK) return;
      if (status != SHADERD_PENDING) {
        expect(fault_->struck, shaderd_status_name(status));
        fault_->armed = false;
      }
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  void draw(shaderd_client* client, int which, uint32_t flags) {
    const shaderd_compute_state compute{.struct_size = sizeof compute, .group_size = {64}};
    const shaderd_shader_info info{.struct_size = sizeof info,
                                   .code = codes_[which].data(),
                                   .code_words = codes_[which].size(),
                                   .wave_size = 64,
                                   .user_data_count = 2,
                                   .compute = &compute};
    shaderd_shader* shader = nullptr;
    shaderd_resolver* resolver = nullptr;
    until_right("register", [&] { return shaderd_shader_register(client, &info, &shader, &error_); });
    until_right("resolver", [&] { return shaderd_resolver_create(client, &resolver, &error_); });
    guest_.draw.flags = flags;
    for (int cold_then_warm = 0; cold_then_warm < 2; ++cold_then_warm) {
      until_right("draw", [&] {
        const shaderd_result* result = shaderd_resolve(resolver, shader, &guest_.draw);
        if (result->status != SHADERD_OK) return result->status;
        if (ids_[which] == 0) ids_[which] = result->variant->content_id;
        expect(result->variant->content_id == ids_[which] &&
                   shaderd_result_descriptor(result, 0)->address == 0x200000,
               "a draw's result");
        return result->status;
      });
    }
    shaderd_resolver_destroy(resolver);
    shaderd_shader_release(shader);
  }

  void prepare_from_registers(shaderd_client* client) {
    const auto read_code = [](void*, uint64_t address, void* out, size_t size) {
      constexpr std::array<uint32_t, 2> kCode{0xbf810000, 0xbf9f0000};
      if (address + size > sizeof kCode) return false;
      return std::memcpy(out, &kCode[address / 4], size) != nullptr;
    };
    const shaderd_shader_table_options options{.struct_size = sizeof options, .read = read_code};
    shaderd_registers* registers = nullptr;
    shaderd_shader_table* table = nullptr;
    shaderd_shader* shader = nullptr;
    constexpr uint32_t kProgram = SHADERD_PROGRAM_COMPUTE;
    until_right("registers", [&] { return shaderd_registers_create(&registers, &error_); });
    until_right("table", [&] { return shaderd_shader_table_create(client, &options, &table, &error_); });
    until_right("prepare", [&] { return shaderd_shader_table_prepare(table, registers, kProgram, &error_); });
    until_right("find", [&] {
      return shaderd_shader_table_find(table, registers, kProgram, 0, nullptr, nullptr, &shader, &error_);
    });
    expect(shaderd_client_next_compiled(client, 60'000'000) == shader, "the compiled shader");
    shaderd_shader_table_destroy(table);
    shaderd_registers_destroy(registers);
  }

  shaderd_status load_catalogue(shaderd_client* client) {
    shaderd_catalogue* catalogue = nullptr;
    shaderd_status status = shaderd_catalogue_load(client, nullptr, 0, &catalogue, &error_);
    if (status == SHADERD_OK) {
      expect(catalogue->variant_count == 3, "the catalogue's count");
      const shaderd_pipeline pipeline{sizeof pipeline, 1, catalogue->variants};
      status = shaderd_client_note_pipeline(client, &pipeline, &error_);
    }
    shaderd_catalogue_free(catalogue);
    return status;
  }

  shaderd_status link_program(shaderd_client* client) {
    const shaderd_glsl_source source{
        .struct_size = sizeof source,
        .stage = SHADERD_GLSL_VERTEX,
        .text = "#version 330\nuniform vec4 place; void main() { gl_Position = place; }"};
    shaderd_glsl_job* stage = nullptr;
    shaderd_glsl_job* link = nullptr;
    const shaderd_glsl_program program{
        .struct_size = sizeof program, .flags = SHADERD_GLSL_SEPARABLE, .stages = &stage, .stage_count = 1};
    shaderd_status status = shaderd_glsl_compile(client, &source, &stage, &error_);
    if (status == SHADERD_OK) status = shaderd_glsl_link(client, &program, &link, &error_);
    if (status == SHADERD_OK) {
      const shaderd_glsl_result* result = shaderd_glsl_wait(link, 0, 0);
      status = result->status;
      expect(status != SHADERD_OK || (result->module_count == 1 &&
                                      std::strcmp(result->reflection->uniforms[0]->name, "place") == 0),
             "a link's result");
    }
    shaderd_glsl_release(stage);
    shaderd_glsl_release(link);
    return status;
  }

  const std::string corpus_;
  shaderd_client_options options_;
  // The second picks its buffer from a table.
  const std::array<std::vector<uint32_t>, 2> codes_{
      adding_code(1),
      {0x7e040500, 0x87028302, 0x8f028402, 0xf4080100, 0x04000000, 0xe0700000, 0x80010000, 0xbf810000}};
  std::array<uint64_t, 2> ids_{};
  Guest guest_;
  Fault* fault_ = nullptr;
  shaderd_error* error_ = nullptr;
  const char* wrong_ = nullptr;
};

ptrdiff_t entries_of(const char* directory) { return std::distance(fs::directory_iterator(directory), {}); }

// Returns whether the scenario had that many events.
bool survives(Scenario& scenario, Fault& fault, long event, bool only_connect = false) {
  scenario.forget_recordings();
  const ptrdiff_t descriptors = entries_of("/proc/self/fd");
  const long allocations = live_allocations;
  fault.countdown = event;
  fault.struck = false;
  fault.armed = true;
  const char* const wrong = scenario.play(fault, only_connect);
  const long leaked = live_allocations - allocations;

  CAPTURE(event, fault.persistent.load());
  if (wrong != nullptr) FAIL(wrong);
  REQUIRE(leaked == 0);
  REQUIRE(entries_of("/proc/self/fd") == descriptors);
  return fault.struck;
}

TEST_CASE("each allocation or system call may fail") {
  const Site site;
  Scenario scenario(site);
  Fault none;
  const char* const wrong = scenario.play(none);
  if (wrong != nullptr) FAIL(wrong);

  Fault* fault = &allocation_fault;
  SECTION("one allocation") { fault->persistent = false; }
  SECTION("every allocation from one on") { fault->persistent = true; }
  SECTION("one system call") { fault = &system_fault; }
  long events = 0;
  while (survives(scenario, *fault, events)) ++events;
  CHECK(events > 50);
}

TEST_CASE("each system call may fail while a daemon is started") {
  const Site site;
  Scenario scenario(site);
  // Later ones only repeat the attempts to connect.
  for (long event = 0; event < 24; ++event) {
    survives(scenario, system_fault, event, true);
    site.kill_daemon();
  }
}

}  // namespace
}  // namespace shaderd::client::test
