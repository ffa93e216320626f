#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace shaderd::worker {

// A developer's own modules, which stand in for the recompiler's.
class Replacements {
 public:
  struct Module {
    std::string file_name;
    std::vector<uint32_t> spirv;
  };

  Replacements() = default;
  // Throws for a .spv file that is misnamed, unreadable or of an impossible size.
  explicit Replacements(const std::filesystem::path& directory);

  bool empty() const { return modules_.empty(); }
  // Zero if there are none.
  uint64_t hash() const;
  // Module zero is the variant's own, and its further modules follow.
  const Module* find(uint64_t content_id, size_t number) const;

 private:
  std::map<std::string, Module> modules_;  // by the file's stem
};

}  // namespace shaderd::worker
