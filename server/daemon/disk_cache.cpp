#include "daemon/disk_cache.h"

#include <spdlog/spdlog.h>
#include <xxhash.h>

#include "common/os/service.h"
#include "daemon/sqlite.h"

namespace shaderd::daemon {
namespace {

using namespace std::chrono_literals;

// Each version has its own file, so that releases can share a directory.
constexpr uint64_t kSchemaVersion = 1;
constexpr size_t kQueueBytes = 128 << 20;
constexpr auto kReopenInterval = 1s;
// While another process holds the write lock: between tries, and until nobody waits for the writes any more.
constexpr auto kBusyPause = 5ms;
constexpr auto kBusyPatience = 500ms;

// Checksums catch what a power cut does to unsynchronised writes, and a lost entry is only a miss.
constexpr const char* kSettings = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA journal_size_limit = 4194304;
  PRAGMA synchronous = OFF;
  PRAGMA foreign_keys = ON;)";

constexpr const char* kSchema = R"(
  BEGIN IMMEDIATE;
  CREATE TABLE entries(hash INTEGER PRIMARY KEY, family INTEGER NOT NULL, used INTEGER NOT NULL,
                       checksum INTEGER NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL);
  CREATE INDEX entries_by_family ON entries(family);
  CREATE INDEX entries_by_use ON entries(used);
  CREATE TABLE games(hash INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE, game BLOB NOT NULL,
                     PRIMARY KEY(hash, game)) WITHOUT ROWID;
  PRAGMA user_version = 1;
  COMMIT;)";

uint64_t checksum(std::string_view key, std::string_view value) {
  return XXH3_64bits_withSeed(value.data(), value.size(), hash_of(key));
}

uint64_t now_microseconds() { return std::chrono::system_clock::now().time_since_epoch() / 1us; }

// SQLITE_ERROR from statements that are known to be right means that the tables are not ours.
bool means_damage(int code) {
  return code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
}

// Keeps daemons from creating or discarding the file at the same moment.
os::Handle lock_directory(const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory);
  return os::lock_directory(directory);
}

}  // namespace

// Runs `action` on an open database. It never waits for another process, since misses take the same mutex.
template <typename Action>
DiskCache::Access DiskCache::with_database(Action action) {
  const std::scoped_lock lock(database_mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (!database_ && now < next_open_) return Access::Failed;
  try {
    try {
      if (!database_) open();
      action();
    } catch (const sqlite::Failure& failure) {
      if (failure.code == SQLITE_BUSY && !(database_ && database_->is_in_transaction())) return Access::Busy;
      if (!means_damage(failure.code)) throw;
      spdlog::warn("the disk cache {} is damaged and starts anew: {}", file_.string(), failure.what());
      status_.set_damaged(status_.damaged() + 1);
      discard_file();
      open();
      action();
    }
    return Access::Done;
  } catch (const std::exception& failure) {
    if (std::exchange(last_complaint_, failure.what()) != failure.what()) {
      spdlog::warn("the disk cache {} is not keeping results: {}", file_.string(), failure.what());
    }
    // Closing also rolls back. A file that did open may still be read, so it is tried again at once.
    next_open_ = database_ ? now : now + kReopenInterval;
    database_.reset();
    return Access::Failed;
  }
}

DiskCache::DiskCache(const std::filesystem::path& directory, size_t capacity_bytes)
    : file_(directory / fmt::format("cache-v{}.sqlite", kSchemaVersion)), capacity_bytes_(capacity_bytes) {
  with_database([] {});
  writer_ = std::thread(&DiskCache::write_behind, this);
}

DiskCache::~DiskCache() {
  {
    const std::scoped_lock lock(queue_mutex_);
    stopping_ = true;
  }
  queue_changed_.notify_all();
  writer_.join();
}

void DiskCache::open() {
  const os::Handle exclusive = lock_directory(file_.parent_path());
  auto database = std::make_unique<sqlite::Database>(file_);
  database->run_script(kSettings);
  const uint64_t version = database->integer("PRAGMA user_version");
  if (version == 0) {
    database->run_script(kSchema);
  } else if (version != kSchemaVersion) {
    throw sqlite::Failure(SQLITE_NOTADB, "it has the wrong schema version");
  }
  database_ = std::move(database);
}

void DiskCache::discard_file() {
  const os::Handle exclusive = lock_directory(file_.parent_path());
  const bool replaced_by_another_daemon = database_ && database_->has_moved();
  database_.reset();
  if (replaced_by_another_daemon) return;
  for (const char* suffix : {"", "-wal", "-shm"}) std::filesystem::remove(file_.string() + suffix);
}

std::optional<DiskCache::Row> DiskCache::read_row(uint64_t hash) {
  {
    sqlite::Query row = database_->query("SELECT checksum, key, value FROM entries WHERE hash = ?", hash);
    if (!row.step()) return std::nullopt;
    if (row.integer(0) == checksum(row.bytes(1), row.bytes(2))) {
      return Row{std::string(row.bytes(1)), std::string(row.bytes(2))};
    }
  }
  drop_damaged(hash);
  return std::nullopt;
}

void DiskCache::drop_damaged(uint64_t hash) {
  spdlog::warn("entry {:016x} of the disk cache {} is damaged and is dropped", hash, file_.string());
  status_.set_damaged(status_.damaged() + 1);
  database_->run("DELETE FROM entries WHERE hash = ?", hash);
}

std::optional<DiskCache::Row> DiskCache::read(uint64_t hash) {
  std::optional<Row> row;
  with_database([&] { row = read_row(hash); });
  return row;
}

bool DiskCache::find(const CacheKey& key, const std::function<bool(std::string_view)>& accept) {
  const std::optional<Row> row = read(key.hash);
  const bool present = row && row->key == key.bytes;
  const bool hit = present && accept(row->value);
  if (present && !hit) with_database([&] { drop_damaged(key.hash); });

  const std::scoped_lock lock(database_mutex_);
  if (hit) {
    status_.set_hits(status_.hits() + 1);
  } else {
    status_.set_misses(status_.misses() + 1);
  }
  return hit;
}

std::vector<uint64_t> DiskCache::list(Labels labels) {
  flush();
  std::vector<uint64_t> hashes;
  with_database([&] {
    hashes.clear();
    sqlite::Query rows =
        labels.family != 0     ? database_->query("SELECT hash FROM entries WHERE family = ?", labels.family)
        : !labels.game.empty() ? database_->query("SELECT hash FROM games WHERE game = ?", labels.game)
                               : database_->query("SELECT hash FROM entries");
    while (rows.step()) hashes.push_back(rows.integer(0));
  });
  return hashes;
}

void DiskCache::insert(const CacheKey& key, std::string value, Labels labels) {
  enqueue({key.hash, Row{key.bytes, std::move(value)}, labels.family, std::string(labels.game)});
}

void DiskCache::touch(const CacheKey& key, std::string_view game) {
  enqueue({key.hash, std::nullopt, 0, std::string(game)});
}

void DiskCache::enqueue(Write write) {
  const std::scoped_lock lock(queue_mutex_);
  if (write.bytes() > capacity_bytes_ / 4) {
    ++oversize_;
  } else if (queued_bytes_ + write.bytes() > kQueueBytes) {
    ++overflowed_;
  } else {
    queued_bytes_ += write.bytes();
    queue_.push_back(std::move(write));
    queue_changed_.notify_all();
  }
}

void DiskCache::flush() {
  std::unique_lock lock(queue_mutex_);
  const uint64_t goal = writes_done_ + queue_.size();
  queue_changed_.wait(lock, [&] { return writes_done_ >= goal || locked_out_; });
}

void DiskCache::write_behind() {
  constexpr auto kNever = std::chrono::steady_clock::time_point::max();
  auto busy_since = kNever;
  std::unique_lock lock(queue_mutex_);
  while (true) {
    queue_changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const Write& write = queue_.front();  // a deque's elements stay put while it grows
    lock.unlock();
    const Access access = with_database([&] { apply(write); });
    if (access == Access::Failed && write.row) {
      const std::scoped_lock counting(database_mutex_);
      status_.set_write_failures(status_.write_failures() + 1);
    }
    lock.lock();
    const auto now = std::chrono::steady_clock::now();
    busy_since = access == Access::Busy ? std::min(busy_since, now) : kNever;
    locked_out_ = access == Access::Busy && now - busy_since >= kBusyPatience;
    if (locked_out_) queue_changed_.notify_all();
    if (locked_out_ && stopping_) return;
    if (access == Access::Busy) {
      queue_changed_.wait_for(lock, kBusyPause);
      continue;
    }
    queued_bytes_ -= write.bytes();
    queue_.pop_front();
    ++writes_done_;
    queue_changed_.notify_all();
  }
}

void DiskCache::apply(const Write& write) {
  if (database_->has_moved()) {
    database_.reset();
    open();
  }
  database_->run("BEGIN IMMEDIATE");
  if (const auto& row = write.row) {
    database_->run(
        "INSERT INTO entries VALUES(?1, ?2, ?3, ?4, ?5, ?6) "
        "ON CONFLICT DO UPDATE SET family = ?2, used = ?3, checksum = ?4, key = ?5, value = ?6",
        write.hash, write.family, now_microseconds(), checksum(row->key, row->value), row->key, row->value);
  } else {
    database_->run("UPDATE entries SET used = ? WHERE hash = ?", now_microseconds(), write.hash);
  }
  if (!write.game.empty()) {
    database_->run("INSERT OR IGNORE INTO games SELECT hash, ? FROM entries WHERE hash = ?", write.game,
                   write.hash);
  }
  uint64_t evicted = 0;
  while (used_bytes() > capacity_bytes_ &&
         database_->run(
             "DELETE FROM entries WHERE hash = (SELECT hash FROM entries ORDER BY used LIMIT 1)") != 0) {
    ++evicted;
  }
  database_->run("COMMIT");
  status_.set_evictions(status_.evictions() + evicted);
  if (write.row) status_.set_inserts(status_.inserts() + 1);
}

// Counting pages covers indices, labels and other daemons' entries alike.
uint64_t DiskCache::used_bytes() {
  return (database_->integer("PRAGMA page_count") - database_->integer("PRAGMA freelist_count")) *
         database_->integer("PRAGMA page_size");
}

v1::CacheStatus DiskCache::status() {
  flush();
  with_database([&] {
    status_.set_entries(database_->integer("SELECT count(*) FROM entries"));
    status_.set_bytes(used_bytes());
  });
  const std::scoped_lock lock(database_mutex_, queue_mutex_);
  v1::CacheStatus status = status_;
  status.set_enabled(true);
  status.set_capacity_bytes(capacity_bytes_);
  status.set_oversize(oversize_);
  status.set_write_failures(status.write_failures() + overflowed_);
  return status;
}

}  // namespace shaderd::daemon
