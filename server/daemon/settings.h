#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "daemon/engine.h"

namespace shaderd::daemon {

struct Settings {
  std::filesystem::path socket;
  EngineOptions engine;

  // HOST:PORT for the TCP listener, or empty.
  std::string listen;
  std::filesystem::path tls_certificate;
  std::filesystem::path tls_key;
  std::filesystem::path tls_client_authority;

  bool on_demand = false;  // libshaderd has started it
  std::chrono::seconds drain_timeout{30};
  std::chrono::seconds idle_exit{0};  // zero is never
  std::string log_level = "info";
  std::filesystem::path log_file;
};

// Exits after --help, --version or bad usage.
Settings parse_command_line(int argc, char** argv);

}  // namespace shaderd::daemon
