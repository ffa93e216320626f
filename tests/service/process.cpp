#include "tests/service/process.h"

#include <fstream>
#include <random>
#include <sstream>
#include <thread>

namespace shaderd::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

}  // namespace

ScratchDirectory::ScratchDirectory() {
  std::random_device random;
  do {
    path_ = place_for_scratch() / ("shaderd-test-" + std::to_string(random()));
  } while (!create_directory(path_));
  permissions(path_, fs::perms::owner_all);
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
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

void install_build(const fs::path& executable, const fs::path& path, std::string_view suffix) {
  const fs::path staged = path.string() + ".new";
  fs::copy_file(executable, staged);
  std::ofstream(staged, std::ios::app | std::ios::binary) << suffix;
  fs::rename(staged, path);
}

}  // namespace shaderd::test
