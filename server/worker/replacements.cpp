#include "worker/replacements.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <fstream>
#include <span>
#include <stdexcept>

#include "common/os/files.h"
#include "common/text.h"
#include "worker/spirv_tools.h"

namespace shaderd::worker {
namespace {

namespace fs = std::filesystem;

std::vector<uint32_t> read_module(const fs::path& path) {
  const auto reject = [&](std::string_view reason) {
    throw std::runtime_error(fmt::format("the replacement {} {}", os::text_of(path), reason));
  };
  if (os::text_of(path.stem()).find_first_not_of("0123456789.") != std::string::npos)
    reject("is not named by a content id in decimal");
  const uintmax_t bytes = fs::file_size(path);
  if (bytes > kModuleBytes) reject(fmt::format("has {} bytes; the limit is {}", bytes, kModuleBytes));
  if (bytes % sizeof(uint32_t) != 0) reject("is not a whole number of words");
  std::vector<uint32_t> words(bytes / sizeof(uint32_t));
  std::ifstream file(path, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(words.data()), static_cast<std::streamsize>(bytes)))
    reject("cannot be read");
  return words;
}

}  // namespace

Replacements::Replacements(const fs::path& directory) {
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    const fs::path& path = entry.path();
    const std::string name = os::text_of(path.filename());
    if (!name.starts_with('.') && lower_case(name).ends_with(".spv"))
      modules_[os::text_of(path.stem())] = {name, read_module(path)};
  }
}

uint64_t Replacements::hash() const {
  uint64_t hash = 0;
  for (const auto& [stem, module] : modules_) {
    hash = XXH3_64bits_withSeed(stem.data(), stem.size(), hash);
    hash = XXH3_64bits_withSeed(module.spirv.data(), std::span(module.spirv).size_bytes(), hash);
  }
  return hash;
}

const Replacements::Module* Replacements::find(uint64_t content_id, size_t number) const {
  const auto found =
      modules_.find(number == 0 ? std::to_string(content_id) : fmt::format("{}.{}", content_id, number));
  return found != modules_.end() ? &found->second : nullptr;
}

}  // namespace shaderd::worker
