#include <fmt/core.h>

#include <array>

#include "cli/json.h"
#include "cli/session.h"
#include "common/limits.h"
#include "common/text.h"
#include "common/wire/keys.h"
#include "shaderd/v1/glsl_service.pb.h"

namespace shaderd::cli {
namespace {

namespace fs = std::filesystem;

// By stage. The first of each names the files that are written.
constexpr std::array<std::array<const char*, 3>, 6> kStageExtensions{{{"vert", "vs", "vsh"},
                                                                      {"tesc", "tcs", "tcsh"},
                                                                      {"tese", "tes", "tesh"},
                                                                      {"geom", "gs", "gsh"},
                                                                      {"frag", "fs", "fsh"},
                                                                      {"comp", "cs", "csh"}}};

v1::GlslStage stage_of(const fs::path& file) {
  const bool generic = lower_case(file.extension().string()) == ".glsl";
  const std::string extension = lower_case((generic ? file.stem() : file).extension().string());
  for (size_t n = 0; n < kStageExtensions.size(); ++n) {
    for (const char* known : kStageExtensions[n]) {
      if (!extension.empty() && extension.substr(1) == known)
        return static_cast<v1::GlslStage>(v1::GLSL_STAGE_VERTEX + n);
    }
  }
  throw Fatal(
      Exit::BadInput,
      file.string() + ": to tell its stage, the name must end in .vert, .tesc, .tese, .geom, .frag or .comp");
}

void copy_settings(const ProgramFlags::Settings& given,
                   google::protobuf::RepeatedPtrField<v1::GlslSetting>& out) {
  for (const auto& [name, value] : given) {
    v1::GlslSetting& setting = *out.Add();
    setting.set_name(name);
    setting.set_value(value);
  }
}

v1::GlslRequest link_request(const ProgramFlags& flags) {
  v1::GlslRequest request;
  v1::GlslProgram& link = *request.mutable_link();
  std::set<v1::GlslStage> stages;
  for (const fs::path& file : flags.files) {
    v1::GlslSource& source = *link.add_sources();
    source.set_text(value_or_exit(cases::read_file(file, limits::kCodeBytes)));
    source.set_stage(stage_of(file));
    stages.insert(source.stage());
  }
  copy_settings(flags.attributes, *link.mutable_attribute_locations());
  copy_settings(flags.outputs, *link.mutable_output_locations());
  copy_settings(flags.output_indices, *link.mutable_output_indices());
  copy_settings(flags.uniforms, *link.mutable_uniform_locations());
  copy_settings(flags.limits, *request.mutable_limits());
  link.mutable_feedback_varyings()->Assign(flags.feedback.begin(), flags.feedback.end());
  link.set_separate_feedback(flags.separate_feedback);
  link.set_separable(!stages.contains(v1::GLSL_STAGE_VERTEX) || !stages.contains(v1::GLSL_STAGE_FRAGMENT));
  link.set_set(flags.set);
  link.set_first_binding(flags.first_binding);
  link.set_remap_depth(flags.remap_depth);
  link.set_optimise(flags.optimise);
  if (flags.essl) {
    request.mutable_essl()->set_version(flags.essl_version);
    request.mutable_essl()->mutable_extensions()->Assign(flags.essl_extensions.begin(),
                                                         flags.essl_extensions.end());
    request.mutable_essl()->set_primitive_vertices(flags.essl_primitive_vertices);
    copy_settings(flags.essl_image_formats, *request.mutable_essl()->mutable_image_formats());
  }
  return request;
}

Exit complain(const std::string& subject, const Verdict& verdict) {
  if (verdict.ok()) return Exit::Ok;
  fmt::print(stderr, "{}\n", printable(fmt::format("{}: {}: {}", subject, verdict.status, verdict.message)));
  const bool unusable = verdict.cause->code == ErrorCode::InvalidRequest;
  return unusable ? Exit::BadInput : verdict.exit();
}

// Prints each source's log under its own file's name.
Exit compile_stages(const Session& session, const v1::GlslRequest& link, const std::vector<fs::path>& files) {
  Exit exit = Exit::Ok;
  for (size_t n = 0; n < files.size(); ++n) {
    v1::GlslRequest request;
    *request.mutable_compile() = link.link().sources(static_cast<int>(n));
    *request.mutable_limits() = link.limits();
    v1::GlslResponse response;
    const Verdict verdict = session.compile(std::move(request), response).verdict;
    for (std::string_view log = response.log(); !log.empty();) {
      const std::string_view line = log.substr(0, log.find('\n'));
      fmt::print(stderr, "{}: {}\n", printable(files[n].string()), printable(line));
      log.remove_prefix(std::min(line.size() + 1, log.size()));
    }
    exit = std::max(exit, response.log().empty() ? complain(files[n].string(), verdict) : verdict.exit());
  }
  return exit;
}

void write_output(const fs::path& path, std::string_view contents) {
  write_or_exit(path, contents);
  fmt::print("{}\n", printable(path.string()));
}

}  // namespace

Exit program(const DaemonFlags& daemon, const ProgramFlags& flags) {
  const v1::GlslRequest request = link_request(flags);
  if (!flags.save_case.empty()) {
    v1::Case test;
    *test.add_glsl() = request;
    if (const auto error = cases::save_case(test, flags.save_case))
      throw Fatal(Exit::BadInput, error->message);
  }
  const Session session(daemon);
  if (flags.output.empty()) return compile_stages(session, request, flags.files);

  // What an earlier run left would pass for this one's.
  const auto path_of = [&](v1::GlslStage stage, const char* extension) {
    return flags.output /
           fmt::format("{}.{}", kStageExtensions.at(stage - v1::GLSL_STAGE_VERTEX)[0], extension);
  };
  fs::create_directories(flags.output);
  fs::remove(flags.output / "reflection.json");
  for (int stage = v1::GLSL_STAGE_VERTEX; stage <= v1::GLSL_STAGE_COMPUTE; ++stage) {
    for (const char* extension : {"spv", "essl"}) fs::remove(path_of(v1::GlslStage(stage), extension));
  }
  if (const Exit exit = compile_stages(session, request, flags.files); exit != Exit::Ok) return exit;

  v1::GlslRequest link = request;
  link.clear_essl();
  v1::GlslResponse linked;
  const RequestReport report = session.compile(std::move(link), linked);
  if (!report.verdict.ok()) return complain("link", report.verdict);
  for (const std::string& warning : linked.warnings()) fmt::print(stderr, "link: {}\n", printable(warning));
  for (const v1::GlslModule& module : linked.modules()) {
    write_output(path_of(module.stage(), "spv"),
                 wire::bytes_of({module.spirv().data(), static_cast<size_t>(module.spirv_size())}));
  }

  v1::GlslResponse translated;
  const Verdict verdict = flags.essl ? session.compile(request, translated).verdict : Verdict();
  for (const v1::EsslSource& source : translated.essl())
    write_output(path_of(source.stage(), "essl"), source.text());
  linked.mutable_essl()->Swap(translated.mutable_essl());
  write_output(flags.output / "reflection.json", reflection_json(linked));
  return complain("essl", verdict);
}

}  // namespace shaderd::cli
