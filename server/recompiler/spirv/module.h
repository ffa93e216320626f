#pragma once

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <spirv/unified1/spirv.hpp>
#include <string_view>
#include <vector>

#include "recompiler/support/flat_map.h"

namespace shaderd::spirv {

using Id = uint32_t;
using Words = std::initializer_list<uint32_t>;

class Section {
 public:
  void add(spv::Op op, Words operands, std::span<const uint32_t> more = {}) {
    const auto count = static_cast<uint32_t>(1 + operands.size() + more.size());
    if (size_ + count > words_.size()) words_.resize(size_ + count + std::clamp<size_t>(size_, 64, 1024));
    uint32_t* out = words_.data() + size_;
    size_ += count;
    *out++ = count << spv::WordCountShift | op;
    for (const uint32_t word : operands) *out++ = word;
    for (const uint32_t word : more) *out++ = word;
  }
  void add_with_text(spv::Op op, Words before, std::string_view text, std::span<const uint32_t> after = {});
  void append(const Section& other);

  void clear() { size_ = 0; }
  size_t size() const { return size_; }
  uint32_t& operator[](size_t at) { return words_[at]; }
  std::span<const uint32_t> words() const { return {words_.data(), size_}; }

 private:
  Vector<uint32_t> words_;
  size_t size_ = 0;
};

// Collects a SPIR-V 1.5 module by section, and declares each type and constant once.
class Module {
 public:
  Module();
  std::vector<uint32_t> finish(spv::ExecutionModel model);

  Id new_id() { return next_id_++; }
  Id entry_point() const { return kEntryPoint; }
  Id glsl() { return glsl_ != 0 ? glsl_ : glsl_ = new_id(); }

  bool has(spv::Capability capability) const;
  // Each may be repeated.
  void capability(spv::Capability capability);
  void extension(std::string_view name);
  void execution_mode(spv::ExecutionMode mode, Words operands = {});

  // Only a module with a source gets names.
  void embed_source(std::string_view file_name, std::string_view text);
  Id source_file() const { return source_file_; }
  void name(Id target, std::string_view name) {
    if (source_file_ != 0) debug_.add_with_text(spv::OpName, {target}, name);
  }

  void decorate(Id target, spv::Decoration decoration, Words operands = {}) {
    annotations_.add(spv::OpDecorate, {target, decoration}, operands);
  }
  void decorate_member(Id target, uint32_t member, spv::Decoration decoration, Words operands = {}) {
    annotations_.add(spv::OpMemberDecorate, {target, member, decoration}, operands);
  }

  Id bool_type() { return bool_ != 0 ? bool_ : bool_ = type(spv::OpTypeBool); }
  Id uint_type() const { return kUint; }
  Id float_type() { return float_ != 0 ? float_ : float_ = type(spv::OpTypeFloat, {32}); }
  bool has_floats() const { return float_ != 0; }
  Id type(spv::Op op, std::span<const uint32_t> operands);
  Id type(spv::Op op, Words operands = {}) { return type(op, std::span(operands.begin(), operands.size())); }
  // For arrays and structures that will be decorated.
  Id distinct_type(spv::Op op, Words operands);
  // A block whose one member is an array. A `length` of zero is left to run time.
  Id array_block(Id item, uint32_t stride, uint32_t length, uint32_t offset);
  Id vector_type(Id scalar, uint32_t count) {
    return count == 1 ? scalar : type(spv::OpTypeVector, {scalar, count});
  }
  Id pointer_type(spv::StorageClass storage, Id pointee) {
    return type(spv::OpTypePointer, {storage, pointee});
  }

  // A Bool or 32-bit constant.
  Id constant(Id type, uint32_t bits);
  Id uint(uint32_t bits) { return constant(kUint, bits); }
  // Any other: OpConstantComposite, OpConstantNull, OpUndef or a wide OpConstant.
  Id constant(spv::Op op, Id type, Words operands = {});

  // A global, which joins the entry point's interface.
  Id variable(spv::StorageClass storage, Id pointee, std::string_view name = {});

  Section& functions() { return functions_; }

 private:
  static constexpr Id kEntryPoint = 1;
  static constexpr Id kUint = 2;

  // Finds the declaration among the globals, or adds it. Its id comes after `type`, if there is one.
  Id declare(spv::Op op, Id type, std::span<const uint32_t> operands);

  Id next_id_ = kUint;
  Id glsl_ = 0;
  Id source_file_ = 0;
  Id bool_ = 0;
  Id float_ = 0;
  Section capabilities_;
  Section extensions_;
  Section entry_;
  Section modes_;
  Section debug_;
  Section annotations_;
  Section globals_;
  Section functions_;
  Vector<Id> interface_;
  Vector<std::string_view> extension_names_;
  FlatMap scalars_;
  FlatMap declarations_;  // from a hash to a place in globals_, plus one
};

}  // namespace shaderd::spirv
