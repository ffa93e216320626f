#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <unordered_map>

// As much of SQLite as the disk cache needs, with ownership and exceptions.
namespace shaderd::daemon::sqlite {

struct Failure : std::runtime_error {
  Failure(int result, const char* message) : std::runtime_error(message), code(result & 0xff) {}
  int code;
};

// One execution of a prepared statement. It does not copy the bytes that are bound to it.
class Query {
 public:
  explicit Query(sqlite3_stmt* statement) : statement_(statement, sqlite3_reset) {}

  void bind(int index, uint64_t value) { sqlite3_bind_int64(get(), index, static_cast<int64_t>(value)); }
  void bind(int index, std::string_view bytes) {
    sqlite3_bind_blob64(get(), index, bytes.empty() ? "" : bytes.data(), bytes.size(), SQLITE_STATIC);
  }

  // Whether there is another row.
  bool step() {
    const int result = sqlite3_step(get());
    if (result != SQLITE_ROW && result != SQLITE_DONE)
      throw Failure(result, sqlite3_errmsg(sqlite3_db_handle(get())));
    return result == SQLITE_ROW;
  }

  uint64_t integer(int column) const { return sqlite3_column_int64(get(), column); }
  std::string_view bytes(int column) const {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(get(), column));
    return {data, static_cast<size_t>(sqlite3_column_bytes(get(), column))};
  }

 private:
  sqlite3_stmt* get() const { return statement_.get(); }

  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement_;
};

class Database {
 public:
  explicit Database(const std::filesystem::path& file) {
    sqlite3* opened = nullptr;
    const int result = sqlite3_open(file.string().c_str(), &opened);
    handle_.reset(opened);
    check(result);
  }

  void run_script(const char* sql) { check(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr)); }

  // `sql` is a literal, and is prepared once.
  template <typename... Values>
  Query query(const char* sql, const Values&... values) {
    auto statement = statements_.find(sql);
    if (statement == statements_.end()) {
      sqlite3_stmt* prepared = nullptr;
      check(sqlite3_prepare_v2(handle_.get(), sql, -1, &prepared, nullptr));
      statement = statements_.try_emplace(sql, prepared, sqlite3_finalize).first;
    }
    Query query(statement->second.get());
    [[maybe_unused]] int index = 0;
    (query.bind(++index, values), ...);
    return query;
  }

  // Returns how many rows changed.
  template <typename... Values>
  int run(const char* sql, const Values&... values) {
    query(sql, values...).step();
    return sqlite3_changes(handle_.get());
  }

  uint64_t integer(const char* sql) {
    Query row = query(sql);
    return row.step() ? row.integer(0) : 0;
  }

  bool is_in_transaction() const { return sqlite3_get_autocommit(handle_.get()) == 0; }

  // Whether the file has been deleted or replaced since it was opened.
  bool has_moved() const {
    int moved = 0;
    sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved != 0;
  }

 private:
  void check(int result) const {
    if (result != SQLITE_OK) throw Failure(result, sqlite3_errmsg(handle_.get()));
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>> statements_;
};

}  // namespace shaderd::daemon::sqlite
