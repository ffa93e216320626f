#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace shaderd::test {

// A file of tests/passes: IR, and directives in its comments. docs/testing.md lists those.
class TextTest {
 public:
  struct Directive {
    std::string name;
    std::string text;
  };

  explicit TextTest(const std::filesystem::path& path);

  // The text of each directive of that name, with a space after each.
  std::string all(std::string_view name) const;
  // What is wrong with the output, or nothing.
  std::string mismatch(const std::string& output) const;

  std::string source;
  bool has_function = false;
  std::vector<Directive> directives;
};

// Whether a line of `output` holds the pattern.
bool mentions(const std::string& output, const std::string& pattern);

// Runs the passes that the test names, and describes what they leave. `absent_quirks` joins the target's.
std::string run_passes_of(const TextTest& test, uint64_t absent_quirks = 0);

}  // namespace shaderd::test
