#include "recompiler/spirv/module.h"

#include <algorithm>
#include <cstring>

namespace shaderd::spirv {
namespace {

constexpr uint32_t kVersion = 0x00010500;

// Whether the section already has an instruction with these operands after its first `skipped`.
bool contains(const Section& section, size_t skipped, uint32_t first, std::span<const uint32_t> rest) {
  const auto words = section.words();
  for (size_t at = 0; at < words.size(); at += words[at] >> spv::WordCountShift) {
    const auto operands = words.subspan(at, words[at] >> spv::WordCountShift).subspan(1 + skipped);
    if (operands[0] == first && std::equal(rest.begin(), rest.end(), operands.begin() + 1, operands.end())) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Section::add_with_text(spv::Op op, Words before, std::string_view text,
                            std::span<const uint32_t> after) {
  Vector<uint32_t> rest(text.size() / 4 + 1);
  std::memcpy(rest.data(), text.data(), text.size());
  rest.insert(rest.end(), after.begin(), after.end());
  add(op, before, rest);
}

void Section::append(const Section& other) {
  if (size_ + other.size_ > words_.size()) words_.resize(size_ + other.size_);
  std::copy_n(other.words_.data(), other.size_, words_.data() + size_);
  size_ += other.size_;
}

Module::Module() {
  capability(spv::CapabilityShader);
  type(spv::OpTypeInt, {32, 0});
}

std::vector<uint32_t> Module::finish(spv::ExecutionModel model) {
  const bool has_pointers = has(spv::CapabilityPhysicalStorageBufferAddresses);
  const auto addressing =
      has_pointers ? spv::AddressingModelPhysicalStorageBuffer64 : spv::AddressingModelLogical;
  if (glsl_ != 0) entry_.add_with_text(spv::OpExtInstImport, {glsl_}, "GLSL.std.450");
  entry_.add(spv::OpMemoryModel, {addressing, spv::MemoryModelGLSL450});
  entry_.add_with_text(spv::OpEntryPoint, {model, kEntryPoint}, "main", interface_);

  const auto sections = {&capabilities_, &extensions_,  &entry_,   &modes_,
                         &debug_,        &annotations_, &globals_, &functions_};
  std::vector<uint32_t> words{spv::MagicNumber, kVersion, 0, next_id_, 0};
  size_t size = words.size();
  for (const Section* section : sections) size += section->size();
  words.reserve(size);
  for (const Section* section : sections)
    words.insert(words.end(), section->words().begin(), section->words().end());
  return words;
}

void Module::embed_source(std::string_view file_name, std::string_view text) {
  // An instruction has at most 65,535 words.
  constexpr size_t kPieceBytes = 250'000;
  debug_.add_with_text(spv::OpString, {source_file_ = new_id()}, file_name);
  debug_.add_with_text(spv::OpSource, {spv::SourceLanguageUnknown, 0, source_file_},
                       text.substr(0, kPieceBytes));
  for (size_t at = kPieceBytes; at < text.size(); at += kPieceBytes)
    debug_.add_with_text(spv::OpSourceContinued, {}, text.substr(at, kPieceBytes));
  name(kEntryPoint, "main");
}

bool Module::has(spv::Capability capability) const { return contains(capabilities_, 0, capability, {}); }

void Module::capability(spv::Capability capability) {
  if (!has(capability)) capabilities_.add(spv::OpCapability, {capability});
}

Id Module::array_block(Id item, uint32_t stride, uint32_t length, uint32_t offset) {
  const Id array = length == 0 ? distinct_type(spv::OpTypeRuntimeArray, {item})
                               : distinct_type(spv::OpTypeArray, {item, uint(length)});
  decorate(array, spv::DecorationArrayStride, {stride});
  const Id block = distinct_type(spv::OpTypeStruct, {array});
  decorate(block, spv::DecorationBlock);
  decorate_member(block, 0, spv::DecorationOffset, {offset});
  return block;
}

void Module::extension(std::string_view name) {
  if (std::find(extension_names_.begin(), extension_names_.end(), name) != extension_names_.end()) return;
  extension_names_.push_back(name);
  extensions_.add_with_text(spv::OpExtension, {}, name);
}

void Module::execution_mode(spv::ExecutionMode mode, Words operands) {
  if (!contains(modes_, 1, mode, operands)) modes_.add(spv::OpExecutionMode, {kEntryPoint, mode}, operands);
}

Id Module::declare(spv::Op op, Id type, std::span<const uint32_t> operands) {
  const size_t id_at = type != 0 ? 2 : 1;
  const auto header = static_cast<uint32_t>((id_at + 1 + operands.size()) << spv::WordCountShift | op);
  uint64_t key = FlatMap::key(header, type);
  for (const uint32_t operand : operands) key = key * 1000003 + operand;
  for (;; ++key) {
    uint32_t& place = declarations_[key];
    if (place == 0) {
      place = static_cast<uint32_t>(globals_.size() + 1);
      const Id id = new_id();
      type != 0 ? globals_.add(op, {type, id}, operands) : globals_.add(op, {id}, operands);
      return id;
    }
    const auto known = globals_.words().subspan(place - 1);
    if (known[0] == header && (type == 0 || known[1] == type) &&
        std::equal(operands.begin(), operands.end(), known.subspan(id_at + 1).begin())) {
      return known[id_at];
    }
  }
}

Id Module::type(spv::Op op, std::span<const uint32_t> operands) { return declare(op, 0, operands); }

Id Module::constant(spv::Op op, Id type, Words operands) { return declare(op, type, operands); }

Id Module::distinct_type(spv::Op op, Words operands) {
  const Id id = new_id();
  globals_.add(op, {id}, operands);
  return id;
}

Id Module::constant(Id type, uint32_t bits) {
  Id& id = scalars_[FlatMap::key(type, bits)];
  if (id != 0) return id;
  id = new_id();
  if (type == bool_) {
    globals_.add(bits != 0 ? spv::OpConstantTrue : spv::OpConstantFalse, {type, id});
  } else {
    globals_.add(spv::OpConstant, {type, id, bits});
  }
  return id;
}

Id Module::variable(spv::StorageClass storage, Id pointee, std::string_view name) {
  const Id pointer = pointer_type(storage, pointee);
  interface_.push_back(new_id());
  globals_.add(spv::OpVariable, {pointer, interface_.back(), storage});
  if (!name.empty()) this->name(interface_.back(), name);
  return interface_.back();
}

}  // namespace shaderd::spirv
