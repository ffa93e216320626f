#include <deque>
#include <map>

#include "glsl/depth.h"
#include "glsl/essl/interface_writer.h"
#include "glsl/refusal.h"
#include "glsl/source.h"

namespace shaderd::glsl {
namespace essl {
namespace {

// One module on its way to ESSL.
class Translator final : public InterfaceWriter {
 public:
  Translator(const v1::GlslModule& module, const v1::EsslTarget& target) : InterfaceWriter(module, target) {
    for (const Resources* kind : {&resources.uniform_buffers, &resources.storage_buffers,
                                  &resources.sampled_images, &resources.storage_images}) {
      for (const Resource& each : *kind) numbers_[each.id] = get_decoration(each.id, spv::DecorationBinding);
    }
  }

  // A null `points` leaves the resources for the caller to bind by name.
  void rebind(const Resources& kind, const std::map<uint32_t, uint32_t>* points) {
    for (const Resource& each : kind) {
      unset_decoration(each.id, spv::DecorationBinding);
      if (points != nullptr)
        set_decoration(each.id, spv::DecorationBinding, points->at(numbers_.at(each.id)));
    }
  }

  // Notes how many descriptors each binding number of that kind has.
  void count(const Resources& kind, std::map<uint32_t, uint32_t>& counts) const {
    for (const Resource& each : kind) {
      const auto& sizes = get_type(each.type_id).array;
      counts[numbers_.at(each.id)] = sizes.empty() ? 1 : sizes[0];
    }
  }

  v1::EsslSource translate() {
    v1::EsslSource source;
    source.set_stage(stage);
    rename_functions();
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

 private:
  // ESSL forbids overloading a built-in function, and each driver has some of its own.
  void rename_functions() {
    int count = 0;
    ir.for_each_typed_id<spirv_cross::SPIRFunction>([&](uint32_t id, const spirv_cross::SPIRFunction&) {
      if (id != ir.default_entry_point) set_name(id, fmt::format("f{}_{}", ++count, get_name(id)));
    });
  }

  // Such a struct has a twin with integers for use in blocks, whose name must be the same in every stage.
  void rename_structs_with_bools() {
    const auto is_bool = [](const SPIRType& type) { return type.basetype == SPIRType::Boolean; };
    ir.for_each_typed_id<SPIRType>([&](uint32_t id, const SPIRType& type) {
      if (type.self == id && !type.member_types.empty() && any_part(type, is_bool))
        set_name(id, get_name(id) + "_value");
    });
  }

  void check(const std::string& text) const {
    for (const std::string& extension : forced_extensions) {
      if (!offers(target_, extension)) cannot(" without " + extension);
    }
    const Verdict verdict = Source(stage, text, Limits({})).verdict();
    // glslang cannot judge a source with an extension that is newer than it is.
    if (verdict.error && verdict.log.find("extension not supported") == std::string::npos)
      cannot(fmt::format(": {}", first_error(verdict.log)));
  }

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

std::vector<v1::EsslSource> translate(const Modules& modules, const v1::EsslTarget& target) {
  std::deque<Translator> stages;
  const Translator* last = nullptr;  // before the rasteriser
  for (const v1::GlslModule& module : modules) {
    const Translator& added = stages.emplace_back(module, target);
    if (added.stage == v1::GLSL_STAGE_TESS_EVALUATION && last != nullptr && stages.size() == 2)
      refuse(ErrorCode::UnsupportedTarget, "GLES cannot tessellate without a control shader");
    if (added.stage < v1::GLSL_STAGE_FRAGMENT && added.stage != v1::GLSL_STAGE_TESS_CONTROL) last = &added;
  }
  number_fixed_points(stages, &spirv_cross::ShaderResources::storage_buffers);
  number_fixed_points(stages, &spirv_cross::ShaderResources::storage_images);
  Rasterising rasterising;
  for (Translator& stage : stages) stage.survey(rasterising, &stage == last);

  std::vector<v1::EsslSource> sources;
  int position = 0;
  for (Translator& stage : stages) {
    stage.rebind(stage.resources.uniform_buffers, nullptr);
    stage.rebind(stage.resources.sampled_images, nullptr);
    stage.lower_interface(rasterising, position++, &stage == last);
    sources.push_back(stage.translate());
    if (&stage == last && rasterising.relayed) {
      sources.emplace_back().set_stage(v1::GLSL_STAGE_GEOMETRY);
      sources.back().set_text(stage.relay_source());
    }
    for (const std::string& name : stage.feedback_names()) sources.back().add_feedback_varyings(name);
  }
  return sources;
}

// The most blocks in a function, and as many calls as there are functions.
size_t depth_of(const v1::GlslModule& module) {
  constexpr int kHeaderWords = 5;
  size_t functions = 0;
  size_t blocks = 0;
  size_t most_blocks = 0;
  for (int at = kHeaderWords; at < module.spirv_size();
       at += std::max<int>(module.spirv(at) >> spv::WordCountShift, 1)) {
    const uint32_t op = module.spirv(at) & spv::OpCodeMask;
    if (op == spv::OpLabel) most_blocks = std::max(most_blocks, ++blocks);
    if (op != spv::OpFunction) continue;
    ++functions;
    blocks = 0;
  }
  return most_blocks + functions;
}

}  // namespace
}  // namespace essl

Result<std::vector<v1::EsslSource>> to_essl(const Modules& modules, const v1::EsslTarget& target) try {
  size_t depth = 0;
  for (const v1::GlslModule& module : modules) depth = std::max(depth, essl::depth_of(module));
  std::vector<v1::EsslSource> sources;
  with_stack_for(depth, [&] { sources = essl::translate(modules, target); });
  return sources;
} catch (const spirv_cross::CompilerError& error) {
  return Error{ErrorCode::UnsupportedTarget,
               fmt::format("the program has no form in ESSL: {}", error.what())};
} catch (const Error& error) {
  return error;
}

}  // namespace shaderd::glsl
