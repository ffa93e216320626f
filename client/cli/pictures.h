#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "cli/report.h"

namespace shaderd::v1 {
class Case;
}

namespace shaderd::cli {

// For each target or image that differs from what the case expects, writes BASE.ROLE.expected.png,
// .actual.png and .difference.png, and returns their paths. `actual` answers the case's expectations, in
// their order.
std::vector<std::string> write_pictures(const v1::Case& test, std::span<const cases::MemoryContents> actual,
                                        const std::filesystem::path& base);

}  // namespace shaderd::cli
