#include "daemon/cache.h"

#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <catch2/catch.hpp>
#include <csignal>
#include <fstream>

#include "daemon/sqlite.h"
#include "tests/service/process.h"

namespace shaderd::daemon {
namespace {

struct Text final : Artifact {
  explicit Text(std::string_view contents) : text(contents) {}
  static std::shared_ptr<const Text> decode(std::string_view bytes) {
    return bytes == "undecodable" ? nullptr : std::make_shared<Text>(bytes);
  }
  size_t memory_bytes() const override { return text.size(); }
  std::string encode() const override { return text; }
  std::string text;
};

CacheKey key(int number) { return {"build", Step::Specialise, std::to_string(number)}; }

void put(Cache& cache, int number, std::string_view text) {
  cache.insert(key(number), std::make_shared<Text>(text), {});
}

std::string get(Cache& cache, const CacheKey& wanted) {
  const auto found = cache.find<Text>(wanted);
  return found.artifact ? found.artifact->text : "miss";
}

struct Rig {
  static constexpr CacheOptions kDiskOnly{.memory_bytes = 0};

  void fill_and_close() {
    Cache cache(directory, kDiskOnly);
    put(cache, 1, "one");
    put(cache, 2, "two");
  }

  test::ScratchDirectory scratch;
  std::filesystem::path directory = scratch / "cache";
  std::filesystem::path file = directory / "cache-v1.sqlite";
};

TEST_CASE_METHOD(Rig, "another process's write lock holds up no look-up, and loses no write") {
  fill_and_close();
  Cache cache(directory, kDiskOnly);
  sqlite::Database other(file);
  other.run_script("BEGIN IMMEDIATE");
  // Waiting for the lock even briefly would take all of these past any test's patience.
  for (int number = 3; number < 2000; ++number) {
    put(cache, number, "new");
    REQUIRE(get(cache, key(number + 1)) == "miss");
    REQUIRE(get(cache, key(1)) == "one");
  }
  CHECK(cache.disk()->status().entries() == 2);
  other.run_script("COMMIT");
  CHECK(test::eventually([&] { return get(cache, key(1999)) == "new"; }));
  CHECK(cache.disk()->status().write_failures() == 0);
}

TEST_CASE_METHOD(Rig, "each level stays within its bytes and drops what was used least recently") {
  constexpr size_t kCapacity = 400'000;
  const bool on_disk = GENERATE(false, true);
  Cache cache(directory, {on_disk ? 0 : kCapacity, on_disk ? kCapacity : 0});
  const std::string value(20'000, 'v');
  for (int number = 0; number < 60; ++number) {
    put(cache, number, value);
    if (on_disk) cache.disk()->flush();
    REQUIRE(get(cache, key(0)) == value);
  }
  put(cache, 60, std::string(kCapacity / 2, 'v'));
  CHECK(get(cache, key(1)) == "miss");
  CHECK(get(cache, key(59)) == value);
  CHECK(get(cache, key(60)) == "miss");

  v1::StatusResponse both;
  cache.report(both);
  const v1::CacheStatus& status = on_disk ? both.disk_cache() : both.memory_cache();
  CHECK(status.bytes() <= kCapacity);
  CHECK(status.bytes() > kCapacity * 3 / 4);
  CHECK(status.inserts() == 60);
  CHECK(status.evictions() + status.entries() == 60);
  CHECK(status.oversize() == 1);
  CHECK(status.hits() == 61);
  CHECK(status.misses() == 2);
}

TEST_CASE_METHOD(Rig, "a key with another's hash is a miss at both levels") {
  Cache cache(directory, {});
  put(cache, 1, "one");
  cache.disk()->flush();
  CacheKey twin = key(2);
  twin.hash = key(1).hash;
  CHECK(get(cache, twin) == "miss");
}

TEST_CASE_METHOD(Rig, "entries outlive the process, and move up into memory") {
  fill_and_close();
  Cache cache(directory, {});
  CHECK(cache.find<Text>(key(1)).level == v1::CACHE_LEVEL_DISK);
  CHECK(cache.find<Text>(key(1)).level == v1::CACHE_LEVEL_MEMORY);
  CHECK(get(cache, {"another build", Step::Specialise, "1"}) == "miss");
}

TEST_CASE_METHOD(Rig, "a damaged entry is a miss and spares the others") {
  fill_and_close();
  sqlite::Database(file).run("UPDATE entries SET value = ? WHERE hash = ?", std::string_view("uno"),
                             key(1).hash);
  Cache cache(directory, kDiskOnly);
  put(cache, 3, "undecodable");
  cache.disk()->flush();
  CHECK(get(cache, key(1)) == "miss");
  CHECK(get(cache, key(2)) == "two");
  CHECK(get(cache, key(3)) == "miss");
  CHECK(cache.disk()->status().damaged() == 2);
  CHECK(cache.disk()->status().entries() == 1);
}

TEST_CASE_METHOD(Rig, "a damaged file is replaced") {
  fill_and_close();
  const auto overwrite_from = [&](size_t offset) {
    std::fstream(file).seekp(static_cast<std::streamoff>(offset))
        << std::string(std::filesystem::file_size(file) - offset, 'x');
  };
  SECTION("in its header") { overwrite_from(0); }
  SECTION("in its pages") { overwrite_from(4096); }
  SECTION("cut short") { std::filesystem::resize_file(file, 5000); }
  SECTION("of another schema") { sqlite::Database(file).run("PRAGMA user_version = 9"); }
  SECTION("without its table") { sqlite::Database(file).run("DROP TABLE entries"); }

  Cache cache(directory, kDiskOnly);
  CHECK(get(cache, key(1)) == "miss");
  put(cache, 1, "again");
  CHECK(cache.disk()->status().damaged() == 1);
  CHECK(get(cache, key(1)) == "again");
}

#ifndef _WIN32
TEST_CASE_METHOD(Rig, "a full disk stops only the writing, and only while it lasts") {
  fill_and_close();
  Cache cache(directory, {});
  const std::string large(1 << 20, 'v');

  rlimit roomy{};
  getrlimit(RLIMIT_FSIZE, &roomy);
  const rlimit full{256 << 10, roomy.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  put(cache, 3, large);
  const v1::CacheStatus status = cache.disk()->status();
  const std::string old = get(cache, key(1));
  setrlimit(RLIMIT_FSIZE, &roomy);

  CHECK(status.write_failures() == 1);
  CHECK(old == "one");
  CHECK(get(cache, key(3)) == large);
  put(cache, 4, large);
  CHECK(cache.disk()->status().entries() == 3);
}
#endif

TEST_CASE_METHOD(Rig, "a directory that cannot be made leaves the memory level working") {
  std::ofstream(directory) << "a file is in the way";
  Cache cache(directory, {});
  put(cache, 1, "one");
  CHECK(get(cache, key(1)) == "one");
  CHECK(cache.disk()->status().write_failures() == 1);
}

TEST_CASE_METHOD(Rig, "caches that share a directory see each other's entries") {
  const auto fill = [&](int first) {
    Cache cache(directory, kDiskOnly);
    for (int number = first; number < 40; number += 2) put(cache, number, std::to_string(number));
  };
  Cache reader(directory, kDiskOnly);
  std::thread other(fill, 1);
  fill(0);
  other.join();
  for (int number = 0; number < 40; ++number) REQUIRE(get(reader, key(number)) == std::to_string(number));
}

}  // namespace
}  // namespace shaderd::daemon
