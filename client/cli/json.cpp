#include "cli/json.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/lite/json.h"
#include "common/text.h"
#include "shaderd/v1/glsl_service.pb.h"

namespace shaderd::cli {
namespace {

namespace pb = google::protobuf;
using Json = nlohmann::ordered_json;
using Field = pb::FieldDescriptor;

constexpr int kMetadataVersion = 1;

std::string print(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string base64(const std::string& bytes) {
  std::string text;
  lite::append_base64(text, bytes);
  return text;
}

double rounded(double value) { return std::round(value * 10) / 10; }

Json json_of(const pb::Message& message);

// Protobuf's own printer would quote every 64-bit counter.
Json value_of(const pb::Message& message, const Field* field, int index) {
  const pb::Reflection& reflection = *message.GetReflection();
#define VALUE(Type)                                                           \
  (field->is_repeated() ? reflection.GetRepeated##Type(message, field, index) \
                        : reflection.Get##Type(message, field))
  switch (field->cpp_type()) {
  case Field::CPPTYPE_INT32: return VALUE(Int32);
  case Field::CPPTYPE_INT64: return VALUE(Int64);
  case Field::CPPTYPE_UINT32: return VALUE(UInt32);
  case Field::CPPTYPE_UINT64:
    return field->type() == Field::TYPE_FIXED64 ? Json(std::to_string(VALUE(UInt64))) : Json(VALUE(UInt64));
  case Field::CPPTYPE_DOUBLE: return VALUE(Double);
  case Field::CPPTYPE_FLOAT: return VALUE(Float);
  case Field::CPPTYPE_BOOL: return VALUE(Bool);
  case Field::CPPTYPE_ENUM: return word_for(*VALUE(Enum));
  case Field::CPPTYPE_STRING:
    return field->type() == Field::TYPE_BYTES ? base64(VALUE(String)) : VALUE(String);
  case Field::CPPTYPE_MESSAGE: return json_of(VALUE(Message));
  }
#undef VALUE
  return nullptr;
}

Json json_of(const pb::Message& message) {
  const pb::Reflection& reflection = *message.GetReflection();
  Json json = Json::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field* field = message.GetDescriptor()->field(i);
    if (field->is_repeated()) {
      Json& array = json[field->name()] = Json::array();
      for (int n = 0; n < reflection.FieldSize(message, field); ++n)
        array.push_back(value_of(message, field, n));
    } else if (!field->has_presence() || reflection.HasField(message, field)) {
      json[field->name()] = value_of(message, field, 0);
    }
  }
  return json;
}

void add(Json& json, const Verdict& verdict) {
  json["status"] = verdict.status;
  if (!verdict.ok()) json["message"] = verdict.message;
  if (!verdict.cause) return;
  const Error& error = *verdict.cause;
  if (!error.pass.empty()) json["pass"] = error.pass;
  if (error.offset) json["offset"] = *error.offset;
  if (!error.words.empty()) json["words"] = error.words;
  if (error.address) json["address"] = std::to_string(*error.address);
}

void add(Json& json, const RequestReport& request) {
  add(json, request.verdict);
  if (const auto& compiled = request.compilation) {
    json["cache"] = compiled->cache;
    json["spirv_words"] = compiled->spirv_words;
    json["compile_us"] = rounded(compiled->compile_us);
    json["tools_us"] = rounded(compiled->tools_us);
    json["code_words"] = compiled->code_words;
    if (request.verdict.ok()) json["content_id"] = compiled->content_id;
    if (!compiled->build_id.empty()) json["build_id"] = compiled->build_id;
    if (!compiled->approximations.empty()) json["approximations"] = compiled->approximations;
    if (!compiled->warnings.empty()) json["warnings"] = compiled->warnings;
  }
  if (!request.wave_model.empty()) json["wave_model"] = request.wave_model;
  if (const auto& timing = request.timing) {
    json["warm_ns"] = rounded(timing->warm_ns);
    json["least_warm_ns"] = rounded(timing->least_warm_ns);
    json["warm_slowing"] = std::round(1000 * timing->warm_slowing) / 1000;
    json["daemon_hit_us"] = rounded(timing->daemon_hit_us);
    json["echo_us"] = rounded(timing->echo_us);
    json["cold_us"] = rounded(timing->cold_us);
    json["least_cold_us"] = rounded(timing->least_cold_us);
  }
}

void add(Json& json, const PipelineStatistics& statistics) {
  json["guest_instructions"] = statistics.guest_instructions;
  for (const auto& [name, value] : statistics.measures) json[name] = value;
  if (statistics.ratio) json["ratio"] = std::round(1000 * *statistics.ratio) / 1000;
  for (const vulkan::Executable& executable : statistics.executables) {
    Json& own = json["executables"].emplace_back(
        Json{{"name", executable.name}, {"subgroup_size", executable.subgroup_size}});
    for (const auto& [name, value] : executable.statistics)
      own["statistics"][name] = std::abs(value) < 0x1p53 && value == std::floor(value)
                                    ? Json(static_cast<int64_t>(value))
                                    : Json(value);
  }
}

}  // namespace

std::string word_for(const pb::EnumValueDescriptor& value) {
  // The prefix has a word for each capital in the type's name.
  std::string word(value.name());
  for (const unsigned char letter : value.type()->name()) {
    if (std::isupper(letter) != 0) word.erase(0, word.find('_') + 1);
  }
  return lower_case(std::move(word));
}

std::string json_line(const pb::Message& message) { return print(json_of(message)); }

std::string json_line(const CaseReport& report) {
  Json json;
  json["name"] = report.name;
  add(json, report.verdict);
  json["path"] = report.path.string();
  json["requests"] = Json::array();
  for (const RequestReport& request : report.requests) add(json["requests"].emplace_back(), request);
  if (report.actual) {
    json["actual"] = Json::array();
    for (const cases::MemoryContents& range : *report.actual) {
      json["actual"].push_back({{"address", std::to_string(range.address)}, {"data", base64(range.bytes)}});
    }
  }
  if (const auto& times = report.times) {
    json["pipeline_us"] = rounded(times->pipeline_us);
    json["device_us"] = rounded(times->device_us);
  }
  if (report.statistics) add(json, *report.statistics);
  if (const auto& culprit = report.culprit) {
    json["culprit"] = {
        {"stage", culprit->stage},       {"offset", culprit->offset}, {"instruction", culprit->instruction},
        {"thread", culprit->thread},     {"lane", culprit->lane},     {"register", culprit->register_name},
        {"expected", culprit->expected}, {"actual", culprit->actual}, {"traced", culprit->traced}};
  }
  if (!report.pictures.empty()) json["pictures"] = report.pictures;
  if (report.differences) {
    json["changes"] = Json::array();
    for (const Difference& difference : *report.differences) {
      json["changes"].push_back({{"kind", name_of(difference.change)}, {"detail", difference.detail}});
    }
  }
  return print(json);
}

std::string metadata_json(const std::string& name, const RequestReport& report,
                          const v1::RecompileResponse& response) {
  Json json{{"version", kMetadataVersion}, {"name", name}};
  add(json, report);
  json["build_id"] = response.build_id();
  if (response.has_variant()) {
    v1::Variant variant = response.variant();
    variant.clear_spirv();
    for (v1::Module& module : *variant.mutable_further_modules()) module.clear_spirv();
    json.update(json_of(variant));
    json.erase("spirv");
    for (Json& module : json["further_modules"]) module.erase("spirv");
    json["resources"] = json_of(response.resources());
  }
  return print(json, 2) + '\n';
}

std::string reflection_json(const v1::GlslResponse& linked) {
  Json json{{"version", kMetadataVersion}, {"log", linked.log()}};
  json.update(json_of(linked.reflection()));
  for (const v1::EsslSource& source : linked.essl()) json["essl"].emplace_back(json_of(source)).erase("text");
  return print(json, 2) + '\n';
}

}  // namespace shaderd::cli
