#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "daemon/cache_key.h"
#include "daemon/job.h"
#include "shaderd/v1/worker.pb.h"

namespace shaderd::v1 {
class Case;
}

namespace shaderd::daemon {

// The keys that are known to kill this build's workers. Each is saved beside a case that replays it,
// and so outlives the daemon. Thread-safe.
class Quarantine {
 public:
  static constexpr size_t kMaxEntries = 256;
  static constexpr uintmax_t kMaxBytes = 512 << 20;

  explicit Quarantine(std::filesystem::path directory, JobLimits limits = {})
      : directory_(std::move(directory)), limits_(limits) {}

  // Bars only what was saved for this build, under limits no lower than these. Other cases stay, for whoever
  // checks a fix.
  void turn_over(const std::string& build_id);

  // Both return the error that the key's requests get.
  Error add(const CacheKey& key, std::string_view step, const Failure& failure, v1::Case& replay);
  std::optional<Error> check(const CacheKey& key) const;
  void for_each_key(const std::function<void(std::string_view)>& visit) const;

  std::vector<v1::QuarantineEntry> list() const;
  // One entry, or for an empty id all, with the files of every build. Returns how many were barred.
  size_t clear(std::string_view id);

 private:
  std::filesystem::path path_of(std::string_view id, std::string_view extension) const;
  std::vector<std::string> saved_ids() const;
  bool save(const v1::QuarantineRecord& record, const v1::Case& replay) const;
  size_t remove(const std::string& id);
  void trim();

  const std::filesystem::path directory_;
  const JobLimits limits_;
  mutable std::mutex mutex_;
  std::string build_id_;
  std::vector<v1::QuarantineRecord> records_;  // oldest first
};

}  // namespace shaderd::daemon
