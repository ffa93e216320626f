#pragma once

#include <map>
#include <optional>
#include <set>

#include "glsl/essl/writer.h"

namespace shaderd::glsl::essl {

// Computes doubles as floats. A block whose layout GLES cannot state, as it has doubles or explicit offsets,
// is declared as an array of words, so that the caller fills it just as it would for Vulkan.
class BufferWriter : public Writer {
 protected:
  BufferWriter(const v1::GlslModule& module, const v1::EsslTarget& target);

  bool was_double(const SPIRType& type) const { return doubles_.contains(type.self); }
  void emit_instruction(const Instruction& instruction) override;

 private:
  // A subscript that is not constant.
  struct Step {
    uint32_t index;
    uint32_t words;
  };

  // What a pointer into such a block points at.
  struct Pointee {
    uint32_t variable = 0;
    std::optional<uint32_t> instance;  // its index in an array of blocks
    uint32_t type = 0;
    std::vector<Step> steps;
    // All in words.
    uint32_t offset = 0;
    uint32_t matrix_stride = 0;
    bool row_major = false;
  };

  // A pointee's block and steps, as expressions.
  struct Base {
    std::string words;
    std::string steps;
    bool in_vectors;
  };

  void demote_doubles();
  void emit_buffer_block(const SPIRVariable& variable) override;
  void emit_glsl_op(uint32_t type, uint32_t id, uint32_t op, const uint32_t* arguments,
                    uint32_t count) override;

  void follow_chain(uint32_t id, uint32_t pointer_type, Pointee pointee, std::span<const uint32_t> indices);
  uint32_t count_parts(const Pointee& whole) const;
  uint32_t stride_of(const Pointee& whole) const;
  Pointee part_of(Pointee whole, uint32_t index) const;
  Base base_of(const Pointee& pointee);
  static std::string word_at(const Base& base, uint32_t offset);
  std::string load(const Base& base, const Pointee& pointee);
  void store(const Base& base, const Pointee& pointee, const std::string& value);

  std::set<uint32_t> doubles_;            // types
  std::map<uint32_t, Pointee> pointees_;  // of variables and access chains
  std::map<uint32_t, size_t> block_bytes_;
};

}  // namespace shaderd::glsl::essl
