#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace shaderd::cli {

struct BaselineFile {
  struct Record {
    std::string name;
    std::string path;
    std::string status;
    std::vector<std::string> content_ids;
    uint64_t spirv_words = 0;
    double compile_us = 0;
    std::map<std::string, uint64_t> measures;  // in place of those three, where there is a device
  };

  // Throws Fatal, with the field at fault.
  static BaselineFile load(const std::filesystem::path& path);
  std::string print() const;

  std::set<std::string> build_ids;
  std::vector<Record> cases;
  std::string device;  // whose statistics these are; empty for a replay
};

// A corpus's baselines may be kept among its cases.
bool is_baseline(const std::filesystem::path& path);

}  // namespace shaderd::cli
