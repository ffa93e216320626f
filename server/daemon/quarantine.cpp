#include "daemon/quarantine.h"

#include <google/protobuf/util/json_util.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <ctime>
#include <fstream>

#include "common/os/files.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::daemon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCase = ".json";
constexpr std::string_view kRecord = ".record";

std::string describe(const v1::QuarantineEntry& entry) {
  return fmt::format("it killed two workers; the second {} in pass '{}'", entry.cause(), entry.pass());
}

Error error_for(const v1::QuarantineEntry& entry) {
  std::string message = fmt::format("the request is quarantined as {}: {}", entry.id(), describe(entry));
  if (!entry.case_path().empty()) message += "; its case is " + entry.case_path();
  return {ErrorCode::Quarantined, std::move(message), entry.pass()};
}

bool is_relaxed(uint64_t exceeded, uint64_t limit) {
  return exceeded != 0 && (limit == 0 || limit > exceeded);
}

}  // namespace

fs::path Quarantine::path_of(std::string_view id, std::string_view extension) const {
  return directory_ / fmt::format("{}{}", id, extension);
}

// Oldest first.
std::vector<std::string> Quarantine::saved_ids() const {
  std::vector<std::pair<fs::file_time_type, std::string>> saved;
  std::error_code ignored;
  for (const fs::directory_entry& file : fs::directory_iterator(directory_, ignored)) {
    if (file.path().extension() == kRecord)
      saved.emplace_back(file.last_write_time(ignored), file.path().stem().string());
  }
  std::sort(saved.begin(), saved.end());
  std::vector<std::string> ids;
  for (auto& [time, id] : saved) ids.push_back(std::move(id));
  return ids;
}

void Quarantine::turn_over(const std::string& build_id) {
  const std::scoped_lock lock(mutex_);
  build_id_ = build_id;
  records_.clear();
  for (const std::string& id : saved_ids()) {
    std::ifstream file(path_of(id, kRecord), std::ios::binary);
    v1::QuarantineRecord record;
    if (!record.ParseFromIstream(&file) || record.entry().id() != id) {
      spdlog::warn("{} is damaged and is ignored", path_of(id, kRecord).string());
    } else if (record.build_id() == build_id && !is_relaxed(record.time_limit_ms(), limits_.time_ms) &&
               !is_relaxed(record.memory_limit_bytes(), limits_.memory_bytes)) {
      records_.push_back(std::move(record));
    }
  }
}

Error Quarantine::add(const CacheKey& key, std::string_view step, const Failure& failure, v1::Case& replay) {
  v1::QuarantineRecord record;
  record.set_key(key.bytes);
  record.set_build_id(key.bytes.substr(0, key.bytes.find('\0')));
  record.set_time_limit_ms(failure.exceeded.time_ms);
  record.set_memory_limit_bytes(failure.exceeded.memory_bytes);
  v1::QuarantineEntry& entry = *record.mutable_entry();
  entry.set_id(fmt::format("{:016x}", key.hash));
  entry.set_step(std::string(step));
  entry.set_cause(failure.cause);
  entry.set_signal(failure.signal);
  entry.set_pass(failure.pass);
  entry.set_case_path(path_of(entry.id(), kCase).string());
  entry.set_time(std::time(nullptr));
  replay.set_name("quarantine-" + entry.id());
  replay.set_about(fmt::format("Quarantined by build {}: {}.", record.build_id(), describe(entry)));

  if (!save(record, replay)) {
    spdlog::warn("cannot save {}", entry.case_path());
    entry.clear_case_path();
  }
  Error error = error_for(entry);
  spdlog::error("{}", error.message);

  const std::scoped_lock lock(mutex_);
  std::erase_if(records_, [&](const v1::QuarantineRecord& old) { return old.key() == key.bytes; });
  if (record.build_id() == build_id_) records_.push_back(std::move(record));
  trim();
  return error;
}

bool Quarantine::save(const v1::QuarantineRecord& record, const v1::Case& replay) const {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  std::string json;
  std::error_code ignored;
  fs::create_directories(directory_, ignored);
  const std::string& id = record.entry().id();
  if (google::protobuf::util::MessageToJsonString(replay, &json, options).ok() &&
      os::replace_file(path_of(id, kCase), json) &&
      os::replace_file(path_of(id, kRecord), record.SerializeAsString())) {
    return true;
  }
  for (const std::string_view extension : {kCase, kRecord}) fs::remove(path_of(id, extension), ignored);
  return false;
}

void Quarantine::trim() {
  const std::vector<std::string> ids = saved_ids();
  uintmax_t bytes = 0;
  size_t kept = 0;
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    for (const std::string_view extension : {kCase, kRecord}) {
      std::error_code absent;
      const uintmax_t size = fs::file_size(path_of(*id, extension), absent);
      if (!absent) bytes += size;
    }
    if (++kept > kMaxEntries || bytes > kMaxBytes) remove(*id);
  }
  // Entries that could not be saved have no files to be counted by.
  if (records_.size() > kMaxEntries) records_.erase(records_.begin());
}

size_t Quarantine::remove(const std::string& id) {
  std::error_code ignored;
  for (const std::string_view extension : {kCase, kRecord}) fs::remove(path_of(id, extension), ignored);
  return std::erase_if(records_,
                       [&](const v1::QuarantineRecord& record) { return record.entry().id() == id; });
}

std::optional<Error> Quarantine::check(const CacheKey& key) const {
  const std::scoped_lock lock(mutex_);
  for (const v1::QuarantineRecord& record : records_) {
    if (record.key() == key.bytes) return error_for(record.entry());
  }
  return std::nullopt;
}

void Quarantine::for_each_key(const std::function<void(std::string_view)>& visit) const {
  const std::scoped_lock lock(mutex_);
  for (const v1::QuarantineRecord& record : records_) visit(record.key());
}

std::vector<v1::QuarantineEntry> Quarantine::list() const {
  const std::scoped_lock lock(mutex_);
  std::vector<v1::QuarantineEntry> entries;
  for (const v1::QuarantineRecord& record : records_) entries.push_back(record.entry());
  return entries;
}

size_t Quarantine::clear(std::string_view id) {
  const std::scoped_lock lock(mutex_);
  // Only ids that we made ourselves ever become paths.
  std::vector<std::string> ids = id.empty() ? saved_ids() : std::vector<std::string>();
  for (const v1::QuarantineRecord& record : records_) {
    if (id.empty() || record.entry().id() == id) ids.push_back(record.entry().id());
  }
  size_t cleared = 0;
  for (const std::string& each : ids) cleared += remove(each);
  return cleared;
}

}  // namespace shaderd::daemon
