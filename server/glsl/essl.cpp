#include <spirv_cross/spirv_glsl.hpp>

#include <deque>
#include <map>

#include "glsl/front_end.h"
#include "glsl/refusal.h"
#include "glsl/source.h"

namespace shaderd::glsl {
namespace {

using Resources = spirv_cross::SmallVector<spirv_cross::Resource>;

// One module on its way to ESSL.
class Translator final : public spirv_cross::CompilerGLSL {
 public:
  Translator(const v1::GlslModule& module, const v1::EsslTarget& target)
      : CompilerGLSL(module.spirv().data(), module.spirv_size()),
        resources(get_shader_resources()),
        stage_(module.stage()),
        target_(target) {
    options.es = true;
    options.version = target.version();
    options.vertex.support_nonzero_base_instance = false;
    options.fragment.default_float_precision = Options::Highp;
    options.force_flattened_io_blocks =
        options.version == 300 || (options.version == 310 && !has("GL_EXT_shader_io_blocks"));
    for (const Resources* kind : {&resources.uniform_buffers, &resources.storage_buffers,
                                  &resources.sampled_images, &resources.storage_images}) {
      for (const spirv_cross::Resource& each : *kind)
        numbers_[each.id] = get_decoration(each.id, spv::DecorationBinding);
    }
  }

  bool shares_locations() const {
    const auto shares = [&](const spirv_cross::Resource& each) {
      return has_decoration(each.id, spv::DecorationComponent);
    };
    return std::any_of(inputs().begin(), inputs().end(), shares) ||
           std::any_of(outputs().begin(), outputs().end(), shares);
  }

  // ESSL 3.00 matches varyings by name, and the two ends of one need not have the same. `position` is this
  // stage's in the program.
  void name_varyings(int position, bool keep_locations) {
    const auto rename = [&](const spirv_cross::Resource& varying, int boundary) {
      const bool block = has_decoration(varying.base_type_id, spv::DecorationBlock);
      set_name(varying.id,
               block ? fmt::format("v{}_{}", boundary, get_name(varying.base_type_id))
                     : fmt::format("v{}_{}{}", boundary, get_decoration(varying.id, spv::DecorationLocation),
                                   "xyzw"[get_decoration(varying.id, spv::DecorationComponent) % 4]));
      if (keep_locations) return;
      unset_decoration(varying.id, spv::DecorationLocation);
      unset_decoration(varying.id, spv::DecorationComponent);
    };
    for (const spirv_cross::Resource& input : inputs()) rename(input, position);
    for (const spirv_cross::Resource& output : outputs()) rename(output, position + 1);
  }

  // A null `points` leaves the resources for the caller to bind by name.
  void rebind(const Resources& kind, const std::map<uint32_t, uint32_t>* points) {
    for (const spirv_cross::Resource& each : kind) {
      unset_decoration(each.id, spv::DecorationBinding);
      if (points != nullptr)
        set_decoration(each.id, spv::DecorationBinding, points->at(numbers_.at(each.id)));
    }
  }

  // Notes how many descriptors each binding number of that kind has.
  void count(const Resources& kind, std::map<uint32_t, uint32_t>& counts) const {
    for (const spirv_cross::Resource& each : kind) {
      const auto& sizes = get_type(each.type_id).array;
      counts[numbers_.at(each.id)] = sizes.empty() ? 1 : sizes[0];
    }
  }

  v1::EsslSource translate() {
    v1::EsslSource source;
    source.set_stage(stage_);
    for (const auto& [place, name] : take_feedback()) source.add_feedback_varyings(name);
    for (const spirv_cross::Resource& output : resources.stage_outputs) {
      if (get_decoration(output.id, spv::DecorationIndex) != 0) {
        require_extension("GL_EXT_blend_func_extended");
      } else {
        unset_decoration(output.id, spv::DecorationIndex);
      }
    }
    for (const spv::Capability capability : get_declared_capabilities()) {
      if (capability == spv::CapabilityClipDistance || capability == spv::CapabilityCullDistance)
        require_extension("GL_EXT_clip_cull_distance");
    }
    rename_structs_with_bools();
    source.set_text(compile());
    check(source.text());
    for (const auto& [id, number] : numbers_) {
      v1::GlslSetting& name = *source.add_names();
      const bool block = get_storage_class(id) != spv::StorageClassUniformConstant;
      name.set_name(block ? get_remapped_declared_block_name(id) : get_name(id));
      name.set_value(static_cast<int>(number));
    }
    return source;
  }

  const spirv_cross::ShaderResources resources;

 private:
  const Resources& inputs() const { return stage_ == v1::GLSL_STAGE_VERTEX ? none_ : resources.stage_inputs; }
  const Resources& outputs() const {
    return stage_ == v1::GLSL_STAGE_FRAGMENT ? none_ : resources.stage_outputs;
  }

  bool has(std::string_view extension) const {
    return std::any_of(target_.extensions().begin(), target_.extensions().end(),
                       [&](const std::string& given) { return given == extension || given == "all"; });
  }

  bool holds_bool(const spirv_cross::SPIRType& type) const {
    return type.basetype == spirv_cross::SPIRType::Boolean ||
           std::any_of(type.member_types.begin(), type.member_types.end(),
                       [&](uint32_t member) { return holds_bool(get_type(member)); });
  }

  // Such a struct has a twin with integers for use in blocks, whose name must be the same in every stage.
  void rename_structs_with_bools() {
    ir.for_each_typed_id<spirv_cross::SPIRType>([&](uint32_t id, const spirv_cross::SPIRType& type) {
      if (type.self == id && !type.member_types.empty() && holds_bool(type))
        set_name(id, get_name(id) + "_value");
    });
  }

  // GLES has no qualifiers for transform feedback, so the caller has to name the varyings.
  std::map<std::pair<uint32_t, uint32_t>, std::string> take_feedback() {
    std::map<std::pair<uint32_t, uint32_t>, std::string> captured;
    ir.for_each_typed_id<spirv_cross::SPIRVariable>(
        [&](uint32_t id, const spirv_cross::SPIRVariable& variable) {
          if (variable.storage != spv::StorageClassOutput) return;
          const uint32_t buffer = get_decoration(id, spv::DecorationXfbBuffer);
          if (has_decoration(id, spv::DecorationOffset))
            captured[{buffer, get_decoration(id, spv::DecorationOffset)}] = get_name(id);
          const spirv_cross::SPIRType& type = get_type(variable.basetype);
          for (uint32_t member = 0; member < type.member_types.size(); ++member) {
            if (!has_member_decoration(type.self, member, spv::DecorationOffset)) continue;
            const std::string& name = get_member_name(type.self, member);
            captured[{buffer, get_member_decoration(type.self, member, spv::DecorationOffset)}] =
                name.starts_with("gl_")             ? name
                : options.force_flattened_io_blocks ? get_name(id) + '_' + name
                                                    : get_name(type.self) + '.' + name;
            unset_member_decoration(type.self, member, spv::DecorationOffset);
          }
          for (const auto decoration :
               {spv::DecorationOffset, spv::DecorationXfbBuffer, spv::DecorationXfbStride})
            unset_decoration(id, decoration);
        });
    return captured;
  }

  // GLES's gl_InstanceID is GL's, so there is nothing to subtract from it.
  std::string builtin_to_glsl(spv::BuiltIn built_in, spv::StorageClass storage) override {
    const auto& system = resources.builtin_inputs;
    const bool added =
        std::any_of(system.begin(), system.end(), [&](const spirv_cross::BuiltInResource& each) {
          return each.builtin == built_in && each.resource.name == "legacy_FirstInstance";
        });
    return added ? "0" : CompilerGLSL::builtin_to_glsl(built_in, storage);
  }

  // SPIRV-Cross writes what it is given, whether or not the version has it.
  void check(const std::string& text) const {
    const std::string lack = fmt::format("the {} shader cannot be ESSL {}", name_of(stage_), options.version);
    for (const std::string& extension : forced_extensions) {
      if (!has(extension)) refuse(ErrorCode::UnsupportedTarget, "{} without {}", lack, extension);
    }
    const Verdict verdict = Source(stage_, text, Limits({})).verdict();
    // glslang cannot judge a source with an extension that is newer than it is.
    if (verdict.error && verdict.log.find("extension not supported") == std::string::npos)
      refuse(ErrorCode::UnsupportedTarget, "{}: {}", lack, first_error(verdict.log));
  }

  const v1::GlslStage stage_;
  const v1::EsslTarget& target_;
  const Resources none_;
  std::map<uint32_t, uint32_t> numbers_;  // of bindings, by id
};

// GLES cannot rebind storage blocks or images, and has few points for them. They count up from zero.
void number_fixed_points(std::deque<Translator>& stages, Resources spirv_cross::ShaderResources::*kind) {
  std::map<uint32_t, uint32_t> points;
  for (const Translator& stage : stages) stage.count(stage.resources.*kind, points);
  uint32_t next = 0;
  for (auto& [number, count] : points) next += std::exchange(count, next);
  for (Translator& stage : stages) stage.rebind(stage.resources.*kind, &points);
}

}  // namespace

Result<std::vector<v1::EsslSource>> to_essl(const Modules& modules, const v1::EsslTarget& target) try {
  std::deque<Translator> stages;
  for (const v1::GlslModule& module : modules) stages.emplace_back(module, target);
  number_fixed_points(stages, &spirv_cross::ShaderResources::storage_buffers);
  number_fixed_points(stages, &spirv_cross::ShaderResources::storage_images);
  // ESSL has no component qualifier, so such varyings match by name alone.
  const bool keep_locations =
      std::none_of(stages.begin(), stages.end(), std::mem_fn(&Translator::shares_locations));

  std::vector<v1::EsslSource> sources;
  for (Translator& stage : stages) {
    stage.rebind(stage.resources.uniform_buffers, nullptr);
    stage.rebind(stage.resources.sampled_images, nullptr);
    stage.name_varyings(static_cast<int>(sources.size()), keep_locations);
    sources.push_back(stage.translate());
  }
  return sources;
} catch (const spirv_cross::CompilerError& error) {
  return Error{ErrorCode::UnsupportedTarget,
               fmt::format("the program has no form in ESSL: {}", error.what())};
} catch (const Error& error) {
  return error;
}

}  // namespace shaderd::glsl
