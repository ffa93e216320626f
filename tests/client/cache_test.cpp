#include "library/cache.h"

#include <catch2/catch.hpp>
#include <list>
#include <random>
#include <thread>

namespace shaderd::library {
namespace {

constexpr size_t kModuleWords = 256;
constexpr size_t kModuleBytes = kModuleWords * 4;

std::shared_ptr<KnownPlan> plan_named(std::string bytes) {
  auto plan = std::make_shared<KnownPlan>();
  plan->bytes = std::move(bytes);
  return plan;
}

// Every word of the module is `mark`.
std::shared_ptr<Outcome> variant_for(std::vector<uint32_t> specialisation, uint32_t mark,
                                     size_t words = kModuleWords) {
  auto outcome = std::make_shared<Outcome>();
  outcome->specialisation = std::move(specialisation);
  outcome->variant.emplace(Variant{.spirv = std::vector(words, mark)}, mark);
  return outcome;
}

// Does what a draw does. Zero is a miss.
uint64_t draw(Cache::Reader& reader, const Cache::Handle& shader,
              const std::vector<uint32_t>& specialisation) {
  const Contents* contents = reader.read(shader);
  if (contents == nullptr) return 0;
  contents->rows[0].plan->touch();
  const Outcome* outcome = contents->rows[0].find(specialisation);
  if (outcome == nullptr) return 0;
  outcome->touch();
  return outcome->variant->get()->spirv[kModuleWords - 1];
}

TEST_CASE("a hit needs the whole key and the whole specialisation") {
  Cache cache(1 << 20);
  const Cache::Handle shader(cache, "shader");
  const Cache::Handle same(cache, "shader");
  const Cache::Handle other(cache, std::string("shader\0", 7));
  Cache::Reader reader(cache);
  const std::vector<std::vector<uint32_t>> keys{{7, 1}, {}, {7}, {7, 0}, {0x100, 1}, {1, 0x100}, {7, 1, 0}};
  for (uint32_t i = 0; i < keys.size(); ++i)
    REQUIRE(cache.insert(shader, "", plan_named("p"), variant_for(keys[i], i + 1)));

  for (uint32_t i = 0; i < keys.size(); ++i) {
    CHECK(draw(reader, same, keys[i]) == i + 1);
    CHECK(draw(reader, other, keys[i]) == 0);
  }
  CHECK(draw(reader, shader, {7, 2}) == 0);
  CHECK(cache.counters().inserts == 1 + keys.size());
}

TEST_CASE("entries outlive their handle") {
  Cache cache(1 << 20);
  cache.insert(Cache::Handle(cache, "shader"), "", plan_named("p"), variant_for({1}, 5));
  Cache::Reader reader(cache);
  CHECK(draw(reader, Cache::Handle(cache, "shader"), {1}) == 5);
}

TEST_CASE("eviction keeps to the bound and spares what is being drawn") {
  constexpr size_t kCapacity = 20 * kModuleBytes;
  Cache cache(kCapacity);
  const Cache::Handle hot(cache, "hot");
  Cache::Reader reader(cache);
  int hot_misses = 0;
  for (uint32_t i = 0; i < 500; ++i) {
    if (draw(reader, hot, {0}) == 0) {
      ++hot_misses;
      cache.insert(hot, "", plan_named("p"), variant_for({0}, 1));
    }
    cache.insert(Cache::Handle(cache, std::to_string(i / 3)), "", plan_named("p"), variant_for({i}, 2));
    REQUIRE(cache.counters().bytes <= kCapacity);
  }
  CHECK(hot_misses == 1);
  CHECK(cache.counters().evictions > 500);
  CHECK(cache.counters().bytes > kCapacity / 2);
}

TEST_CASE("an oversize entry is counted and evicts nothing") {
  Cache cache(4 * kModuleBytes);
  const Cache::Handle shader(cache, "shader");
  Cache::Reader reader(cache);
  cache.insert(shader, "", plan_named("p"), variant_for({1}, 1));
  CHECK_FALSE(cache.insert(shader, "", plan_named("p"), variant_for({2}, 2, 4 * kModuleWords)));
  CHECK(draw(reader, shader, {1}) == 1);
  CHECK(cache.counters().oversize == 1);
  CHECK(cache.counters().evictions == 0);
}

TEST_CASE("a shader keeps its newest plans") {
  Cache cache(1 << 20);
  const Cache::Handle shader(cache, "shader");
  for (size_t i = 0; i <= Cache::kPlansPerShader; ++i)
    cache.insert(shader, "", plan_named(std::to_string(i)), nullptr);
  Cache::Reader reader(cache);
  CHECK(reader.read(shader)->rows.size() == Cache::kPlansPerShader);
  CHECK(reader.read(shader)->rows.back().plan->bytes == "1");
}

TEST_CASE("a new build empties the cache, but not under a draw") {
  Cache cache(1 << 20);
  cache.use_build("old");
  const Cache::Handle shader(cache, "shader");
  Cache::Reader reader(cache);
  std::shared_ptr<Outcome> outcome = variant_for({1}, 1);
  const std::weak_ptr<Outcome> watched = outcome;
  cache.insert(shader, "old", plan_named("p"), std::move(outcome));
  REQUIRE(draw(reader, shader, {1}) == 1);

  cache.use_build("new");
  CHECK_FALSE(watched.expired());
  CHECK(draw(reader, shader, {1}) == 0);
  CHECK(cache.counters().bytes == 0);
  CHECK(cache.counters().turnovers == 1);
  CHECK_FALSE(cache.insert(shader, "old", plan_named("p"), variant_for({1}, 1)));
  CHECK(cache.insert(shader, "new", plan_named("p"), variant_for({1}, 2)));
  CHECK(watched.expired());
}

TEST_CASE("draws on many threads get their own variants while entries come and go") {
  constexpr uint32_t kShaders = 6;
  constexpr uint32_t kDraws = 20'000;
  constexpr uint32_t kThreads = 4;
  Cache cache(16 * kModuleBytes);
  std::atomic<int> wrong = 0;
  const auto play = [&](uint32_t seed) {
    std::minstd_rand random(seed);
    Cache::Reader reader(cache);
    std::list<Cache::Handle> shaders;
    for (uint32_t i = 0; i < kShaders; ++i) shaders.emplace_back(cache, std::to_string(i));
    for (uint32_t i = 0; i < kDraws; ++i) {
      const uint32_t number = random() % kShaders;
      const uint32_t shape = random() % 3;
      const uint32_t mark = 1 + 10 * number + shape;
      const Cache::Handle& shader = *std::next(shaders.begin(), number);
      if (const uint64_t found = draw(reader, shader, {shape}); found != 0) {
        reader.count_hit();
        if (found != mark) ++wrong;
      } else {
        reader.count_miss();
        cache.insert(shader, "a", plan_named("p"), variant_for({shape}, mark));
      }
      if (i % 1000 == 0) {
        cache.use_build("b");
        cache.use_build("a");
        if (cache.counters().bytes > 16 * kModuleBytes) ++wrong;
      }
    }
  };
  std::vector<std::thread> threads;
  for (uint32_t seed = 1; seed <= kThreads; ++seed) threads.emplace_back(play, seed);
  for (std::thread& thread : threads) thread.join();

  const CacheCounters counters = cache.counters();
  CHECK(wrong == 0);
  CHECK(counters.hits + counters.misses == kThreads * kDraws);
  CHECK(counters.hits > 0);
  CHECK(counters.evictions > 0);
}

}  // namespace
}  // namespace shaderd::library
