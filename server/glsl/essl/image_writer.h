#pragma once

#include <set>

#include "glsl/essl/buffer_writer.h"

namespace shaderd::glsl::essl {

// A 1D texture or image is a 2D one with one row. Every image gets a format, and one that GLES does not allow
// to be both read and written is declared twice at the same binding, once for each.
class ImageWriter : public BufferWriter {
 protected:
  ImageWriter(const v1::GlslModule& module, const v1::EsslTarget& target);

  void emit_instruction(const Instruction& instruction) override;

 private:
  struct Format;

  const Format& choose_format(const Resource& image);
  bool is_1d(uint32_t image) const;
  void emit_uniform(const SPIRVariable& variable) override;
  std::string to_function_args(const TextureFunctionArguments& arguments, bool* forward) override;
  void emit_texel_access(const Instruction& instruction, size_t image_operand);
  void emit_lod_query(std::span<const uint32_t> operands);
  void emit_1d_size(std::span<const uint32_t> operands);

  std::map<uint32_t, const Format*> formats_;  // by variable
  std::set<uint32_t> twinned_;
  std::set<uint32_t> images_1d_;  // types
};

}  // namespace shaderd::glsl::essl
