#include <catch2/catch.hpp>
#include <fstream>
#include <sstream>

#include "tests/isa/coverage.h"
#include "tests/isa/suite.h"

namespace shaderd::test {
namespace {

// Each suite is a section, so `opcode_test -c SDWA` runs one.
void run_suites(const std::vector<Suite>& suites) {
  for (const Suite& suite : suites) {
    DYNAMIC_SECTION(suite.name) {
      CHECK(!suite.checks.empty());
      for (const std::string& failure : run_suite(suite)) FAIL_CHECK(failure);
    }
  }
}

std::vector<Suite> all_suites() {
  std::vector<Suite> all;
  for (const auto make : {scalar_suites, vector_suites, lane_suites, memory_suites}) {
    for (Suite& suite : make()) all.push_back(std::move(suite));
  }
  return all;
}

const std::string kManualPath = SHADERD_TESTS_DIR "/../docs/instructions.md";

std::string manual() {
  std::ostringstream text;
  text << std::ifstream(kManualPath).rdbuf();
  return text.str();
}

std::string current_manual() {
  const std::string text = manual();
  return text.substr(0, text.find("## Refused instructions")) + coverage_tables(all_suites());
}

TEST_CASE("scalar instructions agree with the interpreter") { run_suites(scalar_suites()); }
TEST_CASE("vector instructions agree with the interpreter") { run_suites(vector_suites()); }
TEST_CASE("cross-lane instructions agree with the interpreter") { run_suites(lane_suites()); }
TEST_CASE("memory instructions agree with the interpreter") { run_suites(memory_suites()); }

TEST_CASE("every opcode has a check") {
  const std::vector<std::string> unchecked = unchecked_opcodes(all_suites());
  CAPTURE(unchecked);
  CHECK(unchecked.empty());
}

TEST_CASE("the manual's coverage tables are current") {
  INFO("`opcode_test [rewrite]` updates docs/instructions.md");
  CHECK((manual() == current_manual()));
}

TEST_CASE("rewrite the manual's coverage tables", "[.rewrite]") {
  const std::string text = current_manual();
  REQUIRE((std::ofstream(kManualPath) << text).good());
}

}  // namespace
}  // namespace shaderd::test
