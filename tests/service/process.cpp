#include "tests/service/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "common/os/handle.h"

namespace shaderd::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& each : strings) pointers.push_back(each.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

ScratchDirectory::ScratchDirectory() {
  std::string name = fs::temp_directory_path() / "shaderd-test-XXXXXX";
  os::check_errno(mkdtemp(name.data()) != nullptr ? 0 : -1, "make " + name);
  path_ = name;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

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

bool eventually(const std::function<bool()>& condition) {
  const auto give_up = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(5ms);
  }
  return true;
}

std::string read_text(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void suspend(pid_t pid) {
  kill(pid, SIGSTOP);
  for (const auto& task : fs::directory_iterator("/proc/" + std::to_string(pid) + "/task"))
    eventually([&] { return read_text(task.path() / "stat").find(") T ") != std::string::npos; });
}

bool is_running(pid_t pid) {
  const std::string status = read_text("/proc/" + std::to_string(pid) + "/status");
  return !status.empty() && status.find("State:\tZ") == std::string::npos;
}

void install_build(const fs::path& executable, const fs::path& path, std::string_view suffix) {
  const fs::path staged = path.string() + ".new";
  fs::copy_file(executable, staged);
  std::ofstream(staged, std::ios::app) << suffix;
  fs::rename(staged, path);
}

}  // namespace shaderd::test
