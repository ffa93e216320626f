// The fuzz targets over seeded mutations of real inputs.

#include <catch2/catch.hpp>
#include <random>

#include "tests/fuzz/targets.h"

namespace shaderd::fuzz {
namespace {

// Mostly whole words, which keeps instructions and plan nodes aligned.
void mutate(std::string& bytes, const std::string& donor, std::mt19937& random) {
  const auto word_in = [&](const std::string& text) { return random() % (text.size() / 4) * 4; };
  const size_t at = word_in(bytes);
  switch (random() % 8) {
  case 0: bytes.resize(at + 4); break;
  case 1: bytes.insert(at, donor, word_in(donor), 4 + random() % 4 * 4); break;
  case 2: bytes.replace(at, 4, donor, word_in(donor), 4); break;
  case 3: bytes.replace(at, 4, 4, random() % 2 == 0 ? '\0' : '\xff'); break;
  case 4: bytes[at + random() % 4] = static_cast<char>(random()); break;
  default: bytes[at + random() % 4] ^= static_cast<char>(1 << random() % 8); break;
  }
  bytes.resize(std::max<size_t>(bytes.size(), 4));
}

void check(const Target& target, int rounds, size_t least_seeds = 21) {
  const std::vector<std::string> seeds = target.seeds();
  REQUIRE(seeds.size() >= least_seeds);
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    std::mt19937 random(round);
    std::string bytes = seeds[random() % seeds.size()];
    for (uint32_t left = 1 + random() % 3; left != 0; --left)
      mutate(bytes, seeds[random() % seeds.size()], random);
    CAPTURE(round);
    CHECK_NOTHROW(accepted += target.run(bytes) == Verdict::Accepted ? 1 : 0);
  }
  // Otherwise the mutations test only one side.
  CHECK(accepted > rounds / 20);
  CHECK(accepted < rounds - rounds / 20);
}

TEST_CASE("a damaged request is compiled or refused") { check(request, 1000); }
TEST_CASE("damaged code gives a valid module or a refusal") { check(code, 1500); }
TEST_CASE("a damaged plan is refused or runs safely") { check(plan, 20'000); }
TEST_CASE("a client's damaged frames are answered or refused") { check(client_frames, 1000, 10); }
TEST_CASE("a daemon's damaged frames are used or refused") { check(daemon_frames, 400, 5); }

}  // namespace
}  // namespace shaderd::fuzz
