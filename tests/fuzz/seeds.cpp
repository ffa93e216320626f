#include "cases/case_file.h"
#include "common/wire/keys.h"
#include "tests/fuzz/targets.h"

namespace shaderd::fuzz {
namespace {

// Small inputs run fast, and a mutation of one is likely to matter.
constexpr int kSeedWords = 200;
constexpr size_t kRegionBytes = 512;

std::vector<v1::RecompileRequest> small_requests() {
  const std::filesystem::path directories[] = {SHADERD_CORPUS "/compute", SHADERD_CORPUS "/edge"};
  const auto paths = cases::find_cases(directories);
  std::vector<v1::RecompileRequest> requests;
  for (const std::filesystem::path& path : *paths) {
    v1::RecompileRequest message = cases::complete_request(*cases::load_case(path), 0);
    if (message.shader().code_size() > kSeedWords) continue;
    for (v1::MemoryRegion& region : *message.mutable_memory())
      region.set_data(region.data().substr(0, kRegionBytes));
    requests.push_back(std::move(message));
  }
  return requests;
}

}  // namespace

std::vector<std::string> request_seeds() {
  std::vector<std::string> seeds;
  for (const v1::RecompileRequest& message : small_requests()) seeds.push_back(message.SerializeAsString());
  return seeds;
}

std::vector<std::string> code_seeds() {
  std::vector<std::string> seeds;
  for (const v1::RecompileRequest& message : small_requests()) {
    const uint32_t user_data = std::min(message.user_data_size(), 15);
    std::vector<uint32_t> words{user_data << kUserDataShift};
    if (message.shader().wave_size() == 64) words[0] |= kWave64;
    words.insert(words.end(), message.shader().code().begin(), message.shader().code().end());
    seeds.emplace_back(wire::bytes_of(words));
  }
  return seeds;
}

std::vector<std::string> plan_seeds() {
  std::vector<std::string> seeds;
  for (const std::string& bytes : request_seeds()) {
    if (auto found = plan_of(bytes)) seeds.push_back(std::move(*found));
  }
  return seeds;
}

}  // namespace shaderd::fuzz
