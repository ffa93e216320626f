// A pass can get worse and stay right, so each request's wave model and size on NVIDIA are pinned in a table.
// `quality_test '[update]'` writes the table afresh.

#include <fmt/core.h>

#include <array>
#include <catch2/catch.hpp>
#include <cmath>
#include <fstream>
#include <map>

#include "tests/quality/corpus.h"

namespace shaderd::test {
namespace {

constexpr const char* kTablePath = SHADERD_TESTS_DIR "/corpus/pinned.tsv";
// C++ compilers evaluate the builder's arguments in different orders, which moves a few casts.
constexpr double kTolerance = 0.02;

struct Row {
  std::string wave_model;
  double words = 0;
};
using Table = std::map<std::string, Row>;

Table measure(bool force_full_wave = false) {
  constexpr std::array kModels{"", "one_lane", "full_wave", "partial", "patch"};
  Observer quiet;
  Table table;
  for (const auto& [name, variant] : compile_corpus(quiet, force_full_wave)) {
    size_t words = variant.spirv.size();
    for (const StageModule& module : variant.further_modules) words += module.spirv.size();
    table[name] = {kModels.at(static_cast<size_t>(variant.wave_model)), static_cast<double>(words)};
  }
  return table;
}

Table pinned() {
  Table table;
  std::ifstream in(kTablePath);
  std::string name;
  std::getline(in, name);  // the heading
  for (Row row; in >> name >> row.wave_model >> row.words;) table[name] = row;
  return table;
}

// A gain counts too, or a later loss could hide behind it.
std::vector<std::string> differences(Table expected, const Table& actual) {
  std::vector<std::string> found;
  for (const auto& [name, row] : actual) {
    const auto entry = expected.extract(name);
    const Row pin = entry ? entry.mapped() : Row{"absent"};
    if (row.wave_model != pin.wave_model || std::abs(row.words - pin.words) > kTolerance * pin.words) {
      found.push_back(fmt::format("{} is {} with {} words, but pinned as {} with {}\n", name, row.wave_model,
                                  row.words, pin.wave_model, pin.words));
    }
  }
  for (const auto& [name, pin] : expected) found.push_back(name + " is pinned, but not in the corpus\n");
  return found;
}

TEST_CASE("Each request has its pinned wave model and size") {
  const Table table = pinned();
  Table actual = measure();
  INFO("If the change is meant, run quality_test '[update]' and commit the table");
  REQUIRE(differences(table, actual) == std::vector<std::string>{});

  for (auto& [name, row] : actual) row.words *= 1.05;
  CHECK(differences(table, actual).size() == table.size());
}

TEST_CASE("The table notices each request that loses the one-lane model") {
  const Table table = pinned();
  // The others change too, where they lose their local branches.
  const auto only_one_lane = [&](Table rows) {
    std::erase_if(rows, [&](const auto& entry) { return table.at(entry.first).wave_model != "one_lane"; });
    return rows;
  };
  const Table one_lane = only_one_lane(table);
  CHECK(one_lane.size() > table.size() / 2);
  CHECK(differences(one_lane, only_one_lane(measure(true))).size() == one_lane.size());
}

TEST_CASE("The table is written afresh", "[.][update]") {
  const Table table = measure();
  std::ofstream out(kTablePath);
  out << "request\twave_model\tspirv_words\n";
  for (const auto& [name, row] : table) out << fmt::format("{}\t{}\t{}\n", name, row.wave_model, row.words);
  CHECK(out.flush());
}

}  // namespace
}  // namespace shaderd::test
