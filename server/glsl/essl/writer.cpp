#include "glsl/essl/writer.h"

#include <algorithm>

#include "glsl/refusal.h"
#include "glsl/source.h"

namespace shaderd::glsl::essl {

bool offers(const v1::EsslTarget& target, std::string_view extension) {
  return std::any_of(target.extensions().begin(), target.extensions().end(),
                     [&](const std::string& given) { return given == extension || given == "all"; });
}

Writer::Writer(const v1::GlslModule& module, const v1::EsslTarget& target)
    : CompilerGLSL(module.spirv().data(), module.spirv_size()),
      stage(module.stage()),
      resources(get_shader_resources()),
      target_(target) {
  options.es = true;
  options.version = target.version();
  options.vertex.support_nonzero_base_instance = false;
  options.fragment.default_float_precision = Options::Highp;
  options.flatten_multidimensional_arrays = options.version == 300;
}

void Writer::emit_header() {
  CompilerGLSL::emit_header();
  for (const std::string& text : declarations_) statement(text);
  if (!declarations_.empty()) statement("");
}

uint32_t Writer::stand_in(std::string text, uint32_t like) {
  const uint32_t id = ir.increase_bound_by(1);
  set<spirv_cross::SPIRExpression>(id, std::move(text), expression_type_id(like), true);
  if (const SPIRVariable* variable = maybe_get_backing_variable(like))
    get<spirv_cross::SPIRExpression>(id).loaded_from = variable->self;
  return id;
}

bool Writer::any_instruction(const std::function<bool(spv::Op, std::span<const uint32_t>)>& holds) const {
  bool found = false;
  ir.for_each_typed_id<spirv_cross::SPIRBlock>([&](uint32_t, const spirv_cross::SPIRBlock& block) {
    for (const Instruction& each : block.ops)
      found = found || holds(static_cast<spv::Op>(each.op), operands_of(each));
  });
  return found;
}

bool Writer::any_part(const SPIRType& type, const std::function<bool(const SPIRType&)>& holds) const {
  return holds(type) || std::any_of(type.member_types.begin(), type.member_types.end(),
                                    [&](uint32_t member) { return any_part(get_type(member), holds); });
}

void Writer::cannot(std::string_view why) const {
  refuse(ErrorCode::UnsupportedTarget, "the {} shader cannot be ESSL {}{}", name_of(stage), options.version,
         why);
}

}  // namespace shaderd::glsl::essl
