#include "cli/baseline_file.h"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "cases/case_file.h"
#include "cli/report.h"
#include "common/text.h"
#include "shaderd/v1/result.pb.h"

namespace shaderd::cli {

namespace {

constexpr std::string_view kFormat = "shaderd-baseline";
// Grows only if an older reader would misread a file. New fields are ignored.
constexpr uint64_t kVersion = 1;

// A value that knows where it is in its file.
class Located {
 public:
  explicit Located(const nlohmann::json& value, std::string place = "")
      : value_(value), place_(std::move(place)) {}

  bool has(const char* name) const { return value_.contains(name); }

  Located operator[](const char* name) const {
    expect(value_.is_object(), "an object");
    const std::string place = place_.empty() ? name : place_ + "." + name;
    if (!has(name)) throw std::runtime_error(place + " is absent");
    return Located(value_[name], place);
  }

  std::vector<Located> items() const {
    expect(value_.is_array(), "an array");
    std::vector<Located> items;
    for (const nlohmann::json& item : value_)
      items.emplace_back(item, fmt::format("{}[{}]", place_, items.size()));
    return items;
  }

  std::vector<std::string> names() const {
    expect(value_.is_object(), "an object");
    std::vector<std::string> names;
    for (const auto& item : value_.items()) names.push_back(item.key());
    return names;
  }

  std::string text() const {
    expect(value_.is_string(), "a string");
    return value_;
  }

  double amount() const {
    expect(value_.is_number() && value_ >= 0, "a number, zero or more");
    return value_;
  }

  uint64_t count() const {
    const double number = amount();
    expect(number == std::floor(number) && number < 0x1p63, "a whole number");
    return static_cast<uint64_t>(number);
  }

  void expect(bool holds, std::string_view what) const {
    if (holds) return;
    const std::string found =
        value_.is_structured() ? std::string("an ") + value_.type_name() : value_.dump();
    throw std::runtime_error(fmt::format("{} is {}; it must be {}", place_, found, what));
  }

 private:
  const nlohmann::json& value_;
  std::string place_;
};

std::string word_in(const Located& value) {
  std::string word = value.text();
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  word.erase(word.find_last_not_of(kSpaces) + 1);
  return lower_case(word.erase(0, word.find_first_not_of(kSpaces)));
}

// A misspelt "ok" would pass for a failure, and the case would then be compared with nothing.
std::string status_in(const Located& value) {
  const std::string status = word_in(value);
  const std::string enumerator = "ERROR_CODE_" + upper_case(status);
  v1::ErrorCode code{};
  value.expect(status == Verdict::kOk || status == Verdict::kUnreadable || status == Verdict::kRunFailed ||
                   status == Verdict::kNotRun || v1::ErrorCode_Parse(enumerator, &code),
               "\"ok\" or the word for a failure");
  return status;
}

BaselineFile::Record record_in(const Located& value, bool measured) {
  BaselineFile::Record record{value["name"].text(), value["path"].text(), status_in(value["status"])};
  if (measured) {
    for (const std::string& name : value["measures"].names())
      record.measures[name] = value["measures"][name.c_str()].count();
    return record;
  }
  for (const Located& id : value["content_ids"].items()) record.content_ids.push_back(word_in(id));
  record.spirv_words = value["spirv_words"].count();
  record.compile_us = value["compile_us"].amount();
  return record;
}

bool has_baseline_format(const nlohmann::json& json) {
  return json.contains("format") && json["format"].is_string() && word_in(Located(json["format"])) == kFormat;
}

}  // namespace

BaselineFile BaselineFile::load(const std::filesystem::path& path) {
  const Result<std::string> text = cases::read_text(path);
  if (!text) throw Fatal(Exit::BadInput, text.error().message);
  try {
    const nlohmann::json json = nlohmann::json::parse(*text, nullptr, true, /*ignore_comments=*/true);
    if (!has_baseline_format(json))
      throw std::runtime_error(fmt::format("not a baseline: it lacks \"format\": \"{}\"", kFormat));
    const Located root(json);
    if (const uint64_t version = root["version"].count(); version > kVersion) {
      throw std::runtime_error(
          fmt::format("its format is version {}; this shaderctl reads up to {}", version, kVersion));
    }
    BaselineFile file;
    if (root.has("device")) file.device = root["device"].text();
    for (const Located& record : root["cases"].items())
      file.cases.push_back(record_in(record, !file.device.empty()));
    if (!root.has("build_ids")) return file;
    for (const Located& id : root["build_ids"].items()) file.build_ids.insert(id.text());
    return file;
  } catch (const std::exception& error) {
    throw Fatal(Exit::BadInput, fmt::format("{}: {}", path.string(), error.what()));
  }
}

std::string BaselineFile::print() const {
  nlohmann::json json{{"format", kFormat}, {"version", kVersion}, {"cases", nlohmann::json::array()}};
  if (device.empty()) {
    json["build_ids"] = build_ids;
  } else {
    json["device"] = device;
  }
  for (const Record& record : cases) {
    nlohmann::json& own = json["cases"].emplace_back(
        nlohmann::json{{"name", record.name}, {"path", record.path}, {"status", record.status}});
    if (device.empty()) {
      own.update({{"content_ids", record.content_ids},
                  {"spirv_words", record.spirv_words},
                  {"compile_us", record.compile_us}});
    } else {
      own["measures"] = record.measures;
    }
  }
  return json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

bool is_baseline(const std::filesystem::path& path) {
  // Reading a pipe would leave nothing of it.
  if (std::error_code ignored;
      !is_regular_file(path, ignored) || lower_case(path.extension().string()) != ".json")
    return false;
  const Result<std::string> text = cases::read_text(path);
  return text && lower_case(*text).find(kFormat) != std::string::npos &&
         has_baseline_format(nlohmann::json::parse(*text, nullptr, false, /*ignore_comments=*/true));
}

}  // namespace shaderd::cli
