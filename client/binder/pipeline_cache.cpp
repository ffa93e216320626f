#include "binder/pipeline_cache.h"

#include <xxhash.h>

#include <cstring>
#include <fstream>
#include <random>

namespace shaderd::binder {
namespace {

// A driver checks that the data is its own, but may trust the rest. So the file ends with a checksum.
std::string checksum_of(std::string_view data) {
  const uint64_t hash = XXH3_64bits(data.data(), data.size());
  return {reinterpret_cast<const char*>(&hash), sizeof hash};
}

std::string read_checked(const std::filesystem::path& path) {
  std::error_code absent;
  const uintmax_t size = file_size(path, absent);
  if (absent || size < sizeof(uint64_t)) return {};
  std::string data(size, '\0');
  std::ifstream(path, std::ios::binary).read(data.data(), static_cast<std::streamsize>(size));
  const std::string checksum = data.substr(size - sizeof(uint64_t));
  data.resize(size - sizeof(uint64_t));
  if (checksum != checksum_of(data)) data.clear();
  return data;
}

// A reader sees the old file or the new one, even if two programs save at once.
bool replace_file(const std::filesystem::path& path, std::string_view data) {
  std::filesystem::path temporary = path;
  temporary += fmt::format(".{:08x}", std::random_device()());
  std::error_code error;
  create_directories(path.parent_path(), error);
  std::ofstream file(temporary, std::ios::binary);
  file << data << checksum_of(data);
  file.close();
  if (file) rename(temporary, path, error);
  if (file && !error) return true;
  remove(temporary, error);
  return false;
}

}  // namespace

PipelineCache::PipelineCache(const Device& device, const char* path) : device_(device) {
  if (path == nullptr || *path == '\0') return;
  // The program may change its directory before it saves.
  path_ = std::filesystem::absolute(std::u8string(path, path + std::strlen(path)));
  const std::string data = read_checked(path_);
  const VkPipelineCacheCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                       .initialDataSize = data.size(),
                                       .pInitialData = data.data()};
  cache_ = SHADERD_CREATE(device, PipelineCache, info);
}

std::string PipelineCache::contents() const {
  std::string data;
  // It may grow between the two calls.
  for (VkResult result = VK_INCOMPLETE; result == VK_INCOMPLETE;) {
    size_t size = 0;
    check(device_.vkGetPipelineCacheData(device_.handle, *cache_, &size, nullptr), "vkGetPipelineCacheData");
    data.resize(size);
    result = device_.vkGetPipelineCacheData(device_.handle, *cache_, &size, data.data());
    check(result, "vkGetPipelineCacheData");
    data.resize(size);
  }
  return data;
}

void PipelineCache::save() {
  const std::lock_guard lock(saving_);
  if (!*cache_ || !changed_.exchange(false)) return;
  try {
    if (replace_file(path_, contents())) return;
    const std::u8string name = path_.u8string();
    fail(ErrorCode::InvalidRequest, "cannot write {}", std::string(name.begin(), name.end()));
  } catch (...) {
    changed_ = true;
    throw;
  }
}

}  // namespace shaderd::binder
