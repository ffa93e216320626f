#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "daemon/cache_key.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::daemon {

namespace sqlite {
class Database;
}

// Keys and values in a SQLite file that several daemons may share, bounded by the file's size. Nothing
// here fails: trouble is logged, and reads as a miss. Thread-safe; writes happen on a thread of its own.
class DiskCache {
 public:
  struct Row {
    std::string key;
    std::string value;
  };

  DiskCache(const std::filesystem::path& directory, size_t capacity_bytes);
  ~DiskCache();

  // `accept` decodes the value, and returns false if it is damaged.
  bool find(const CacheKey& key, const std::function<bool(std::string_view)>& accept);
  void insert(const CacheKey& key, std::string value, Labels labels);
  // Notes that an entry has been used, and by which game.
  void touch(const CacheKey& key, std::string_view game);
  // Waits for the writes queued so far, unless another process keeps them out.
  void flush();

  // The hashes of a family's entries, or else of a game's, or else of all. Each is for read().
  std::vector<uint64_t> list(Labels labels);
  std::optional<Row> read(uint64_t hash);

  v1::CacheStatus status();

 private:
  struct Write {
    uint64_t hash;
    std::optional<Row> row;  // absent in a touch
    uint64_t family;
    std::string game;

    size_t bytes() const {
      return sizeof(Write) + game.size() + (row ? row->key.size() + row->value.size() : 0);
    }
  };

  enum class Access : uint8_t { Done, Busy, Failed };

  template <typename Action>
  Access with_database(Action action);
  void open();
  void discard_file();
  std::optional<Row> read_row(uint64_t hash);
  void drop_damaged(uint64_t hash);
  uint64_t used_bytes();
  void enqueue(Write write);
  void write_behind();
  void apply(const Write& write);

  const std::filesystem::path file_;
  const size_t capacity_bytes_;

  std::mutex database_mutex_;
  std::unique_ptr<sqlite::Database> database_;
  std::chrono::steady_clock::time_point next_open_;
  std::string last_complaint_;
  v1::CacheStatus status_;

  std::mutex queue_mutex_;
  std::condition_variable queue_changed_;
  std::deque<Write> queue_;
  size_t queued_bytes_ = 0;
  uint64_t writes_done_ = 0;
  uint64_t oversize_ = 0;
  uint64_t overflowed_ = 0;
  bool locked_out_ = false;
  bool stopping_ = false;
  std::thread writer_;
};

}  // namespace shaderd::daemon
