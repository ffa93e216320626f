#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>
#include <sstream>

#include "common/os/handle.h"
#include "tests/service/child.h"
#include "tests/service/process.h"

namespace shaderd::test {
namespace {

namespace fs = std::filesystem;

fs::path entry_of(int pid) { return "/proc/" + std::to_string(pid); }

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& each : strings) pointers.push_back(each.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Child::Child(std::vector<std::string> command, const fs::path& log, std::vector<std::string> environment) {
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);
  const os::Handle output(
      os::check_errno(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), "open a log"));
  pid_ = os::check_errno(_Fork(), "fork");
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(output.get(), STDOUT_FILENO);
  dup2(output.get(), STDERR_FILENO);
  execve(arguments[0], arguments.data(), variables.data());
  _exit(127);
}

Child::~Child() { stop(SIGKILL); }

void Child::reap(int flags) {
  int status = 0;
  if (status_ >= 0 || TEMP_FAILURE_RETRY(waitpid(pid_, &status, flags)) != pid_) return;
  status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool Child::has_ended() {
  reap(WNOHANG);
  return status_ >= 0;
}

int Child::wait() {
  reap(0);
  return status_;
}

int Child::stop(int signal) {
  if (!has_ended()) kill(pid_, signal);
  return wait();
}

fs::path place_for_scratch() { return "/tmp"; }

int run_program(std::vector<std::string> command) {
  const std::vector<char*> arguments = pointers_to(command);
  pid_t pid = 0;
  int status = 0;
  if (posix_spawn(&pid, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0) return -1;
  return waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int own_pid() { return getpid(); }

int listener_of(const fs::path& socket) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket.native().copy(address.sun_path, sizeof address.sun_path - 1);
  const os::Handle probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0)
    getsockopt(probe.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

void suspend(int pid) {
  kill(pid, SIGSTOP);
  std::error_code gone;
  for (fs::directory_iterator task(entry_of(pid) / "task", gone), end; task != end; task.increment(gone)) {
    eventually([&] {
      const std::string stat = read_text(task->path() / "stat");
      return stat.empty() || stat.find(") T ") != std::string::npos || stat.find(") Z ") != std::string::npos;
    });
  }
}

void resume(int pid) { kill(pid, SIGCONT); }
void kill_process(int pid) { kill(pid, SIGKILL); }

bool is_running(int pid) {
  const std::string status = read_text(entry_of(pid) / "status");
  return !status.empty() && status.find("State:\tZ") == std::string::npos;
}

Footprint footprint_of(int pid) {
  size_t pages = 0;
  size_t resident = 0;
  std::istringstream(read_text(entry_of(pid) / "statm")) >> pages >> resident;
  Footprint footprint{resident * getpagesize()};
  std::error_code gone;
  for (fs::directory_iterator fd(entry_of(pid) / "fd", gone), end; fd != end; fd.increment(gone))
    ++footprint.handles;
  return footprint;
}

void adopt_descendants() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

// A subreaper inherits every orphan, so having no children means that there are none.
bool has_descendants() {
  pid_t reaped = 0;
  while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) continue;
  return reaped == 0;
}

std::vector<int> live_children(int parent, std::string_view name) {
  std::vector<int> children;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    if (std::isdigit(entry.path().filename().native()[0]) == 0) continue;
    int pid = 0;
    int parent_pid = 0;
    std::string command;
    char state = 0;
    std::istringstream(read_text(entry.path() / "stat")) >> pid >> command >> state >> parent_pid;
    if (parent_pid == parent && state != 'Z' && command == "(" + std::string(name) + ")")
      children.push_back(pid);
  }
  return children;
}

}  // namespace shaderd::test
