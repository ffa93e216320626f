#include "common/wire/glsl.h"

#include <algorithm>
#include <map>

#include "common/limits.h"
#include "common/wire/checker.h"
#include "shaderd/v1/glsl_service.pb.h"

namespace shaderd::wire {
namespace {

using Settings = Repeated<v1::GlslSetting>;

constexpr uint32_t kNewestEssl = 320;
constexpr uint32_t kTriangle = 3;
constexpr int kMostSources = 256;
constexpr int kMostSettings = 1 << 16;
constexpr size_t kMostNameBytes = 1024;
constexpr int kMostSetting = 1 << 24;
// What glslang's qualifiers can hold.
constexpr uint32_t kLastSet = 62;
constexpr uint32_t kLastFirstBinding = 1 << 15;

bool is_stage(v1::GlslStage stage) {
  return stage != v1::GLSL_STAGE_UNSPECIFIED && v1::GlslStage_IsValid(stage);
}

void check_name(Checker& check, std::string_view field, const std::string& name) {
  check.limit(fmt::format("a name in {}", field), name.size(), kMostNameBytes, "bytes");
  check.require(
      !name.empty() && std::all_of(name.begin(), name.end(), [](char c) { return c > ' ' && c <= '~'; }),
      "a name in {} is empty, or has a space or a character outside ASCII", field);
}

void check_settings(Checker& check, std::string_view field, const Settings& settings, int least, int most) {
  check.limit(field, settings.size(), kMostSettings, "names");
  for (const v1::GlslSetting& setting : settings) {
    check.known_fields(field, setting);
    check_name(check, field, setting.name());
    if (check.fault()) return;
    check.require(setting.value() >= least && setting.value() <= most,
                  "{} gives '{}' {}, which is outside {} to {}", field, setting.name(), setting.value(),
                  least, most);
  }
}

void check_source(Checker& check, const v1::GlslSource& source) {
  check.known_fields("a source", source);
  check.require(is_stage(source.stage()), "a source's stage is {}, which is no stage",
                static_cast<int>(source.stage()));
  check.limit("a source", source.text().size(), limits::kCodeBytes, "bytes");
}

void check_program(Checker& check, const v1::GlslProgram& program) {
  check.known_fields("link", program);
  check.require(!program.sources().empty(), "link.sources is empty");
  check.limit("link.sources", program.sources_size(), kMostSources, "sources");
  size_t bytes = 0;
  for (const v1::GlslSource& source : program.sources()) {
    check_source(check, source);
    bytes += source.text().size();
  }
  check.limit("link.sources", bytes, 4 * limits::kCodeBytes, "bytes");
  check_settings(check, "link.attribute_locations", program.attribute_locations(), 0, kMostSetting);
  check_settings(check, "link.output_locations", program.output_locations(), 0, kMostSetting);
  check_settings(check, "link.output_indices", program.output_indices(), 0, 1);
  check_settings(check, "link.uniform_locations", program.uniform_locations(), 0, kMostSetting);
  check.limit("link.feedback_varyings", program.feedback_varyings_size(), kMostSettings, "names");
  for (const std::string& name : program.feedback_varyings())
    check_name(check, "link.feedback_varyings", name);
  check.require(program.set() <= kLastSet, "link.set is past {}", kLastSet);
  check.require(program.first_binding() <= kLastFirstBinding, "link.first_binding is past {}",
                kLastFirstBinding);
}

void check_essl(Checker& check, const v1::GlslRequest& request) {
  const uint32_t version = request.essl().version();
  check.known_fields("essl", request.essl());
  check.require(request.has_link(), "essl needs link");
  check.require(!request.link().remap_depth(), "essl cannot go with link.remap_depth, which is for Vulkan");
  check.require(version == 0 || version == 300 || version == 310 || version == 320,
                "essl.version is {}; it must be 300, 310 or 320", version);
  check.limit("essl.extensions", request.essl().extensions_size(), kMostSettings, "names");
  for (const std::string& name : request.essl().extensions()) check_name(check, "essl.extensions", name);
  check_settings(check, "essl.image_formats", request.essl().image_formats(), 0, kMostSetting);
  check.require(request.essl().primitive_vertices() <= kTriangle, "essl.primitive_vertices is past {}",
                kTriangle);
}

// The bytes from a variable's offset to the end of one element.
uint64_t element_bytes(const v1::GlslVariable& variable) {
  return uint64_t{variable.matrix_stride()} * (std::max(variable.columns(), 1U) - 1) +
         uint64_t{4} * variable.rows();
}

void check_reflection(Checker& check, const v1::GlslReflection& reflection) {
  for (const v1::GlslBinding& binding : reflection.bindings()) {
    check.require(v1::GlslBindingKind_IsValid(binding.kind()), "a binding's kind is unknown");
    if (binding.kind() == v1::GLSL_BINDING_KIND_DEFAULT_BLOCK)
      check.require(binding.bytes() == reflection.initial_values().size(),
                    "the initial values have the wrong size");
  }
  for (const v1::GlslVariable& uniform : reflection.uniforms())
    check.require(uniform.binding() >= 0 && uniform.binding() < reflection.bindings_size(),
                  "a uniform has no binding");
  for (const v1::GlslVariable& captured : reflection.feedback()) {
    check.require(captured.binding() >= 0 && captured.binding() < reflection.feedback_strides_size(),
                  "a captured varying has no buffer");
  }
  check.require(reflection.group_size().empty() || reflection.group_size_size() == 3,
                "a group has three sizes");
  for (const v1::GlslLocation& location : reflection.locations()) {
    check.require(location.uniform() >= -1 && location.uniform() < reflection.uniforms_size(),
                  "a location has no uniform");
    if (check.fault()) return;
    if (location.uniform() < 0) continue;
    const v1::GlslVariable& uniform = reflection.uniforms(location.uniform());
    const v1::GlslBinding& binding = reflection.bindings(uniform.binding());
    check.require(binding.kind() == v1::GLSL_BINDING_KIND_DEFAULT_BLOCK
                      ? location.offset() + element_bytes(uniform) <= binding.bytes()
                      : location.offset() < binding.count(),
                  "a location lies outside its binding");
  }
}

void make_canonical(Settings& settings) {
  std::map<std::string, int> last;
  for (const v1::GlslSetting& setting : settings) {
    // GL lets an array go by the name of its first element.
    const std::string& name = setting.name();
    last[name.ends_with("[0]") ? name.substr(0, name.size() - 3) : name] = setting.value();
  }
  settings.Clear();
  for (const auto& [name, value] : last) {
    v1::GlslSetting& setting = *settings.Add();
    setting.set_name(name);
    setting.set_value(value);
  }
}

}  // namespace

std::optional<Error> validate(const v1::GlslRequest& request) {
  Checker check(ErrorCode::InvalidRequest);
  check_call(check, request.call());
  check.known_fields("the request", request);
  check.require(request.step_case() != v1::GlslRequest::STEP_NOT_SET,
                "the request has neither compile nor link");
  if (request.has_compile()) check_source(check, request.compile());
  if (request.has_link()) check_program(check, request.link());
  if (request.has_essl()) check_essl(check, request);
  check_settings(check, "limits", request.limits(), -kMostSetting, INT32_MAX);
  return check.fault();
}

std::optional<Error> validate(const v1::GlslResponse& response) {
  Checker check(ErrorCode::Internal);
  check_reflection(check, response.reflection());
  for (const v1::GlslModule& module : response.modules()) {
    check.require(is_stage(module.stage()) && is_spirv(module.spirv()), "a module is not SPIR-V for a stage");
  }
  for (const v1::EsslSource& source : response.essl())
    check.require(is_stage(source.stage()), "ESSL is for no stage");
  check.require(response.compile_us() >= 0 && response.tools_us() >= 0, "its times are not durations");
  return check.fault();
}

v1::EsslTarget canonical(v1::EsslTarget target) {
  std::sort(target.mutable_extensions()->begin(), target.mutable_extensions()->end());
  if (target.version() == 0) target.set_version(kNewestEssl);
  if (target.primitive_vertices() == 0) target.set_primitive_vertices(kTriangle);
  make_canonical(*target.mutable_image_formats());
  return target;
}

std::string glsl_key(v1::GlslRequest request) {
  request.clear_call();
  make_canonical(*request.mutable_limits());
  if (request.has_link()) {
    v1::GlslProgram& program = *request.mutable_link();
    std::stable_sort(program.mutable_sources()->begin(), program.mutable_sources()->end(),
                     [](const v1::GlslSource& a, const v1::GlslSource& b) { return a.stage() < b.stage(); });
    for (Settings* settings : {program.mutable_attribute_locations(), program.mutable_output_locations(),
                               program.mutable_output_indices(), program.mutable_uniform_locations()}) {
      make_canonical(*settings);
    }
  }
  if (request.has_essl()) *request.mutable_essl() = canonical(request.essl());
  return request.SerializeAsString();
}

}  // namespace shaderd::wire
