#include <fmt/core.h>

#include "cli/json.h"
#include "cli/raw_shader.h"
#include "cli/session.h"
#include "common/wire/keys.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::cli {
namespace {

namespace fs = std::filesystem;

// Also removes those that an earlier run left.
void write_modules(const std::string& base, const v1::Variant* variant) {
  const auto path_of = [&](int stage) {
    return fmt::format("{}{}.spv", base, word_for(*v1::HostStage_descriptor()->FindValueByNumber(stage)));
  };
  const auto pass_path = [&](int number) { return fmt::format("{}pass{}.spv", base, number); };
  const auto write = [](const std::string& path, const auto& spirv) {
    write_or_exit(path, wire::bytes_of({spirv.data(), static_cast<size_t>(spirv.size())}));
  };
  for (int stage = v1::HostStage_MIN; stage <= v1::HostStage_MAX; ++stage) fs::remove(path_of(stage));
  for (int number = 1; fs::exists(pass_path(number)); ++number) fs::remove(pass_path(number));
  if (variant == nullptr) {
    fs::remove(base + "spv");
    return;
  }
  write(base + "spv", variant->spirv());
  int passes = 0;
  for (const v1::Module& module : variant->further_modules())
    write(module.stage() == v1::HOST_STAGE_COMPUTE ? pass_path(++passes) : path_of(module.stage()),
          module.spirv());
}

bool is_wanted(const fs::path& dump, const std::set<std::string>& kinds) {
  const char* kind = dump.extension() == ".s" ? "asm" : dump.extension() == ".dot" ? "cfg" : "ir";
  return kinds.contains(kind) || kinds.contains("all");
}

}  // namespace

Exit compile(const DaemonFlags& daemon, const RequestFlags& request_flags, const CompileFlags& flags) {
  const v1::Case test =
      flags.raw.stage.empty() ? value_or_exit(cases::load_case(flags.file)) : raw_case(flags.file, flags.raw);
  if (test.requests().empty())
    throw Fatal(Exit::BadInput, flags.file.string() + ": the case has only GLSL; replay it");
  if (!flags.save_case.empty()) {
    if (const auto error = cases::save_case(test, flags.save_case))
      throw Fatal(Exit::BadInput, error->message);
  }
  const Session session(daemon);
  fs::create_directories(flags.output);

  Exit exit = Exit::Ok;
  for (int i = 0; i < test.requests_size(); ++i) {
    v1::RecompileRequest request = request_of(test, i, request_flags);
    request.mutable_call()->set_dumps(!flags.dumps.empty());
    v1::RecompileResponse response;
    const RequestReport report = session.recompile(std::move(request), response, /*with_resources=*/true);

    // Named after the file, because a case's own name could lead anywhere.
    const std::string base = (flags.output / fmt::format("{}.{}.", flags.file.stem().string(), i)).string();
    write_modules(base, report.verdict.ok() ? &response.variant() : nullptr);
    write_or_exit(base + "json", metadata_json(test.name(), report, response));
    for (const v1::Dump& dump : response.dumps()) {
      const fs::path name = fs::path(dump.name()).filename();
      if (is_wanted(name, flags.dumps)) write_or_exit(base + name.string(), dump.text());
    }

    CaseReport line{.name =
                        report.verdict.ok() ? base + "spv" : fmt::format("{}, request {}", test.name(), i)};
    line.add(report);
    fmt::print(report.verdict.ok() ? stdout : stderr, "{}\n", describe(line));
    exit = std::max(exit, report.verdict.exit());
  }
  return exit;
}

}  // namespace shaderd::cli
