#include <algorithm>
#include <catch2/catch.hpp>
#include <fstream>
#include <map>

#include "recompiler/pipeline.h"
#include "tests/passes/text_test.h"

namespace shaderd::test {
namespace {

namespace fs = std::filesystem;

const std::map<std::string, int> kQuirks{
#define QUIRK(name, number, driver, text) {#name " ", number},
#include "common/quirks.def"
#undef QUIRK
};

std::vector<fs::path> test_files() {
  std::vector<fs::path> files(fs::directory_iterator(SHADERD_TESTS_DIR "/passes"), {});
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".ir"; });
  std::ranges::sort(files);
  return files;
}

// One directive of all tests together.
std::string everywhere(std::string_view directive) {
  std::string text = " ";
  for (const fs::path& file : test_files()) text += TextTest(file).all(directive);
  return text;
}

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  for (const auto& pass : pipeline().analysis) names.emplace_back(pass.name);
  for (const auto& pass : pipeline().module) names.emplace_back(pass.name);
  return names;
}

TEST_CASE("text") {
  for (const fs::path& file : test_files()) {
    DYNAMIC_SECTION(file.stem().string()) {
      const TextTest test(file);
      const std::string output = run_passes_of(test);
      INFO(output);
      CHECK(test.mismatch(output) == "");
      if (const std::string quirk = test.all("quirk"); !quirk.empty()) {
        std::string workaround = test.all("workaround");
        workaround.pop_back();
        const std::string plain = run_passes_of(test, uint64_t{1} << kQuirks.at(quirk));
        CHECK(test.mismatch(plain) == "");
        const bool removes = workaround.starts_with("no ");
        if (removes) workaround.erase(0, 3);
        CHECK(mentions(removes ? plain : output, workaround));
        CHECK_FALSE(mentions(removes ? output : plain, workaround));
      }
    }
  }
}

TEST_CASE("Every pass, rule and quirk has a text test") {
  const std::string runs = everywhere("run");
  for (const std::string& name : pass_names()) CHECK_THAT(runs, Catch::Contains(' ' + name + ' '));
  const std::string checks = everywhere("check");
#define RULE(name, text) CHECK_THAT(checks, Catch::Contains(text));
#include "recompiler/ir/rules.def"
#undef RULE
  const std::string quirks = everywhere("quirk");
  for (const auto& [name, number] : kQuirks) CHECK_THAT(quirks, Catch::Contains(name));
}

TEST_CASE("The guide's table has the pipeline's passes, in order") {
  std::ifstream guide(SHADERD_TESTS_DIR "/../docs/internals.md");
  std::string line;
  while (std::getline(guide, line) && !line.starts_with("| Pass |")) continue;
  std::vector<std::string> listed;
  while (std::getline(guide, line) && line.starts_with('|')) {
    if (line.starts_with("| `")) listed.push_back(line.substr(3, line.find('`', 3) - 3));
  }
  CHECK(listed == pass_names());
}

}  // namespace
}  // namespace shaderd::test
