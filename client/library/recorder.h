#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>

namespace shaderd::v1 {
class RecompileRequest;
class RecompileResponse;
}  // namespace shaderd::v1

namespace shaderd::library {

// Saves live requests as a corpus: one self-contained case for each variant or failure.
class Recorder {
 public:
  // Throws if the directory cannot be made.
  explicit Recorder(const std::filesystem::path& directory);

  // A case that cannot be saved is counted, and the draw goes on.
  void record(const v1::RecompileRequest& request, const v1::RecompileResponse& response);

  uint64_t recorded() const { return recorded_; }
  uint64_t failures() const { return failures_; }

 private:
  std::filesystem::path directory_;
  std::atomic<uint64_t> recorded_{0};
  std::atomic<uint64_t> failures_{0};
};

}  // namespace shaderd::library
