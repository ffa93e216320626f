#include "library/launcher.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace shaderd::library {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kPatience = 20s;
// A new daemon gives way to one that is still draining, so it gets several tries, ever further apart.
constexpr int kStarts = 6;
constexpr auto kFirstPause = 50ms;

}  // namespace

fs::path installed_program(const DaemonCommand& command) {
  std::error_code absent;
  if (!command.program.empty())
    return command.program.has_parent_path() ? fs::canonical(command.program, absent) : "";
  const fs::path own_file = os::own_file();
  if (own_file.empty()) return {};
  const fs::path name = fs::path("shaderd") += os::kProgramSuffix;
  // Beside a program, in a build tree, or in an installation.
  for (const char* directory : {".", "../bin", SHADERD_BIN_FROM_LIB}) {
    const fs::path program = fs::canonical(own_file.parent_path() / directory / name, absent);
    if (fs::is_regular_file(program, absent)) return program;
  }
  return {};
}

// The name is no longer than that of the user's socket, so it fits wherever that does.
fs::path socket_of_installation(fs::path users_socket, const fs::path& program) {
  const std::string name = os::text_of(program);
  return users_socket.replace_filename(
      fmt::format("{:07x}.sock", XXH3_64bits(name.data(), name.size()) >> 36));
}

Launcher::Launcher(const DaemonCommand& command, fs::path socket)
    : command_(command),
      socket_(std::move(socket)),
      log_(fs::path(socket_) += ".log"),
      deadline_(Clock::now() + kPatience) {}

std::optional<Error> Launcher::advance() try {
  if (Clock::now() > deadline_) return gave_up(fmt::format("it did not answer in {} s", kPatience.count()));
  if (!lock_) lock_.emplace(fs::path(socket_) += ".start");
  if (!locked_) {
    // The last holder may just have succeeded, so the caller tries the socket once more first.
    locked_ = lock_->try_lock();
    return std::nullopt;
  }
  if (daemon_ && !daemon_->has_ended()) return std::nullopt;
  if (starts_ == kStarts)
    return gave_up(fmt::format("it exits, and {} ends: {}", os::text_of(log_), os::last_line_of(log_)));
  if (Clock::now() >= next_start_) spawn();
  return std::nullopt;
} catch (const std::system_error& failure) {
  return gave_up(failure.what());
}

void Launcher::spawn() {
  const fs::path program = command_.program.empty() ? installed_program(command_) : command_.program;
  std::vector<std::string> command{program.empty() ? "shaderd" : os::text_of(program), "--on-demand",
                                   "--socket", os::text_of(socket_)};
  command.insert(command.end(), command_.arguments.begin(), command_.arguments.end());
  daemon_.emplace(std::move(command), log_);
  next_start_ = Clock::now() + kFirstPause * (1 << starts_++);
}

Error Launcher::gave_up(std::string_view cause) const {
  return {ErrorCode::Unavailable,
          fmt::format("cannot start a daemon on {}: {}", os::text_of(socket_), cause)};
}

}  // namespace shaderd::library
