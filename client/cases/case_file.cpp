#include "cases/case_file.h"

#include <fmt/core.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <set>

#include "cases/implied_state.h"
#include "common/os/files.h"
#include "common/os/process.h"
#include "common/text.h"

namespace shaderd::cases {
namespace {

namespace fs = std::filesystem;
namespace pb = google::protobuf;

enum class Format : uint8_t { Json, Text, Binary };

struct Extension {
  const char* text;
  Format format;
  // Whether a file with this extension in a corpus can be taken for a case.
  bool distinctive = true;
};

constexpr std::array kExtensions{
    Extension{".json", Format::Json},       Extension{".txtpb", Format::Text},
    Extension{".textproto", Format::Text},  Extension{".textpb", Format::Text},
    Extension{".pbtxt", Format::Text},      Extension{".prototxt", Format::Text},
    Extension{".txt", Format::Text, false}, Extension{".binpb", Format::Binary},
    Extension{".pb", Format::Binary},       Extension{".bin", Format::Binary, false},
};

const Extension* extension_of(const fs::path& path) {
  for (const Extension& extension : kExtensions) {
    if (lower_case(path.extension().string()) == extension.text) return &extension;
  }
  return nullptr;
}

Error fault(const fs::path& path, std::string_view cause, ErrorCode code = ErrorCode::InvalidRequest) {
  return {code, fmt::format("{}: {}", path.string(), cause)};
}

Error system_fault(const fs::path& path) { return fault(path, std::generic_category().message(errno)); }

// Protobuf calls the first of these before its release 22, and the second since.
// NOLINTBEGIN(modernize-use-override)
struct FirstError final : pb::io::ErrorCollector {
  void AddError(int line, int column, const std::string& message) { RecordError(line, column, message); }
  void RecordError(int line, int column, std::string_view message) {
    if (text.empty()) text = fmt::format("line {}, column {}: {}", line + 1, column + 1, message);
  }
  std::string text;
};
// NOLINTEND(modernize-use-override)

// Returns what is wrong, or nothing.
std::string parse(const std::string& bytes, Format format, v1::Case& test) {
  if (format == Format::Binary) {
    return test.ParseFromString(bytes) ? "" : "not a shaderd.v1.Case in binary form";
  }
  if (format == Format::Json) return std::string(pb::util::JsonStringToMessage(bytes, &test).message());
  FirstError error;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.ParseFromString(bytes, &test);
  return error.text;
}

std::string print(const v1::Case& test, Format format) {
  std::string bytes;
  if (format == Format::Binary) {
    test.SerializeToString(&bytes);
  } else if (format == Format::Text) {
    pb::TextFormat::Printer printer;
    printer.SetUseShortRepeatedPrimitives(true);
    printer.PrintToString(test, &bytes);
  } else {
    pb::util::JsonPrintOptions options;
    options.preserve_proto_field_names = true;
    pb::util::MessageToJsonString(test, &bytes, options);
    bytes += '\n';
  }
  return bytes;
}

std::error_code write_in_place(const fs::path& path, std::string_view contents, Readers readers) {
  // A stream cannot create a file with a mode, and one that is narrowed later may be open elsewhere by then.
  if (readers == Readers::OwnerOnly && !os::create_private_file(path)) return os::last_error();
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  return {file.fail() ? errno : 0, std::generic_category()};
}

}  // namespace

Result<std::string> read_file(const fs::path& path, size_t most_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::array<char, 64 << 10> block;
  while (file.read(block.data(), block.size()) || file.gcount() != 0) {
    bytes.append(block.data(), file.gcount());
    if (bytes.size() > most_bytes) {
      return fault(path, fmt::format("is over the limit of {} MiB", most_bytes >> 20),
                   ErrorCode::LimitExceeded);
    }
  }
  if (!file.eof()) return system_fault(path);
  return bytes;
}

Result<std::string> read_text(const fs::path& path) {
  Result<std::string> text = read_file(path);
  if (!text) return text;
  if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff"))
    return fault(path, "is UTF-16; save it as UTF-8");
  if (text->starts_with("\xef\xbb\xbf")) text->erase(0, 3);
  return text;
}

std::optional<Error> write_file(const fs::path& path, std::string_view contents, Readers readers) {
  std::error_code ignored;
  std::error_code failure;
  // Renaming would replace a link or a device such as /dev/stdout.
  if (const auto status = fs::symlink_status(path, ignored); exists(status) && !is_regular_file(status)) {
    failure = write_in_place(path, contents, readers);
  } else {
    const fs::path partial = path.parent_path() / fmt::format(".shaderd-{}.partial", os::thread_id());
    fs::remove(partial, ignored);
    failure = write_in_place(partial, contents, readers);
    if (!failure) fs::rename(partial, path, failure);
    if (failure) fs::remove(partial, ignored);
  }
  return failure ? std::optional(fault(path, failure.message())) : std::nullopt;
}

Result<v1::Case> load_case(const fs::path& path) {
  const Extension* extension = extension_of(path);
  const Result<std::string> bytes =
      extension != nullptr && extension->format != Format::Binary ? read_text(path) : read_file(path);
  if (!bytes) return bytes.error();
  if (extension == nullptr) return *check_name(path);
  if (bytes->empty()) return fault(path, "the file is empty");

  v1::Case test;
  const std::string cause = parse(*bytes, extension->format, test);
  if (!cause.empty()) return fault(path, cause);
  if (test.requests().empty() && test.glsl().empty()) return fault(path, "the case has no requests");
  if (test.name().empty()) test.set_name(path.stem().string());
  return test;
}

std::optional<Error> check_name(const fs::path& path) {
  if (extension_of(path) != nullptr) return std::nullopt;
  return fault(path, "a case file's name ends in .json, .txtpb or .binpb");
}

std::optional<Error> save_case(const v1::Case& test, const fs::path& path, Readers readers) {
  if (auto error = check_name(path)) return error;
  return write_file(path, print(test, extension_of(path)->format), readers);
}

Result<std::vector<fs::path>> find_cases(std::span<const fs::path> paths) try {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    if (!exists(path)) return fault(path, "no such file or directory");
    if (!is_directory(path)) {
      files.push_back(path);
      continue;
    }
    const auto first = static_cast<ptrdiff_t>(files.size());
    std::set<fs::path> visited{canonical(path)};  // links may form a loop
    constexpr auto kFollow = fs::directory_options::follow_directory_symlink;
    for (fs::recursive_directory_iterator entry(path, kFollow), end; entry != end; ++entry) {
      const Extension* extension = extension_of(entry->path());
      if (entry->path().filename().string().starts_with('.') ||
          (entry->is_directory() && !visited.insert(canonical(entry->path())).second)) {
        entry.disable_recursion_pending();
      } else if (extension != nullptr && extension->distinctive && !entry->is_directory()) {
        files.push_back(entry->path());
      }
    }
    std::sort(files.begin() + first, files.end());
  }
  return files;
} catch (const fs::filesystem_error& error) {
  return Error{ErrorCode::InvalidRequest, error.what()};
}

v1::RecompileRequest complete_request(const v1::Case& test, int index) {
  // The request's own regions come last, so they count where the two overlap.
  v1::RecompileRequest request;
  *request.mutable_memory() = test.memory();
  request.MergeFrom(test.requests(index));
  request.set_memory_is_complete(true);
  if (test.has_draw()) add_implied_state(test, index, request);
  return request;
}

}  // namespace shaderd::cases
