#pragma once

#include <spirv_cross/spirv_glsl.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "glsl/front_end.h"

// SPIRV-Cross writes what it is given, whether or not GLES has it. Each class here derives from the last, and
// lowers one kind of thing that GLES lacks: Writer, BufferWriter, ImageWriter, InterfaceWriter.
namespace shaderd::glsl::essl {

using spirv_cross::Instruction;
using spirv_cross::Resource;
using spirv_cross::SPIRType;
using spirv_cross::SPIRVariable;
using Resources = spirv_cross::SmallVector<Resource>;

bool offers(const v1::EsslTarget& target, std::string_view extension);

class Writer : public spirv_cross::CompilerGLSL {
 public:
  Writer(const v1::GlslModule& module, const v1::EsslTarget& target);

  const v1::GlslStage stage;
  const spirv_cross::ShaderResources resources;

 protected:
  void emit_header() override;
  // Adds a global declaration, before compile().
  void declare(std::string text) { declarations_.push_back(std::move(text)); }
  // An id that stands for `text`, and has the type of `like`.
  uint32_t stand_in(std::string text, uint32_t like);

  std::span<const uint32_t> operands_of(const Instruction& instruction) const {
    return {stream(instruction), instruction.length};
  }
  bool any_instruction(const std::function<bool(spv::Op, std::span<const uint32_t>)>& holds) const;
  // Whether that holds of the type, or of a member at any depth.
  bool any_part(const SPIRType& type, const std::function<bool(const SPIRType&)>& holds) const;
  [[noreturn]] void cannot(std::string_view why) const;

  const v1::EsslTarget& target_;

 private:
  std::vector<std::string> declarations_;
};

}  // namespace shaderd::glsl::essl
