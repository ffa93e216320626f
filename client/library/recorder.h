#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

namespace shaderd::v1 {
class Case;
class GlslRequest;
class GlslResponse;
class RecompileRequest;
class RecompileResponse;
}  // namespace shaderd::v1

namespace shaderd::library {

// Saves live requests as a corpus: one self-contained case for each variant, GLSL step or failure.
class Recorder {
 public:
  // Throws if the directory cannot be made.
  explicit Recorder(const std::filesystem::path& directory);

  // A case that cannot be saved is counted, and the draw goes on.
  void record(const v1::RecompileRequest& request, const v1::RecompileResponse& response);
  void record(const v1::GlslRequest& request, const v1::GlslResponse& response);

  uint64_t recorded() const { return recorded_; }
  uint64_t failures() const { return failures_; }

 private:
  // `fill` is called only if there is no such case yet.
  void save(const std::string& name, const std::function<void(v1::Case&)>& fill);

  std::filesystem::path directory_;
  std::atomic<uint64_t> recorded_{0};
  std::atomic<uint64_t> failures_{0};
};

}  // namespace shaderd::library
