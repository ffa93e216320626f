#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.h"
#include "shaderd/v1/case.pb.h"

// A case file's extension gives its format. Every error names the file.
namespace shaderd::cases {

inline constexpr size_t kFileBytes = 256 << 20;

// Who may read a new file. Guest memory can hold anything that the game knows of its player.
enum class Readers : uint8_t { AsUmaskAllows, OwnerOnly };

// A case with no name takes its file's.
Result<v1::Case> load_case(const std::filesystem::path& path);
std::optional<Error> save_case(const v1::Case& test, const std::filesystem::path& path,
                               Readers readers = Readers::AsUmaskAllows);
// Says so if the name gives no format.
std::optional<Error> check_name(const std::filesystem::path& path);

// The files among `paths`, and the case files anywhere under the directories among them in sorted order.
Result<std::vector<std::filesystem::path>> find_cases(std::span<const std::filesystem::path> paths);

// One of the case's requests, with all the memory that it sees and what the case's draw implies.
v1::RecompileRequest complete_request(const v1::Case& test, int index);

Result<std::string> read_file(const std::filesystem::path& path, size_t most_bytes = kFileBytes);
// UTF-8, less its byte order mark.
Result<std::string> read_text(const std::filesystem::path& path);
// A reader of a regular file sees its old contents or its new ones, never a part.
std::optional<Error> write_file(const std::filesystem::path& path, std::string_view contents,
                                Readers readers = Readers::AsUmaskAllows);

}  // namespace shaderd::cases
