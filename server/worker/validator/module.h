#pragma once

#include <algorithm>
#include <bitset>
#include <initializer_list>
#include <map>
#include <vector>

#include "worker/validator/reader.h"

namespace shaderd::validator {

using Id = uint32_t;

template <typename T>
bool is_one_of(uint32_t value, std::initializer_list<T> choices) {
  return std::find(choices.begin(), choices.end(), value) != choices.end();
}

template <typename Rule, size_t kCount, typename Key>
const Rule& find_rule(const Rule (&rules)[kCount], Key Rule::*key, uint32_t wanted) {
  for (const Rule& rule : rules) {
    if (rule.*key == wanted) return rule;
  }
  doubt("an enumerant of the subset");
}

// A set of execution models.
using Stages = uint8_t;
inline constexpr Stages kVertex = 1, kControl = 2, kEvaluation = 4, kGeometry = 8, kFragment = 16,
                        kCompute = 32, kMesh = 64;
inline constexpr Stages kTessellation = kControl | kEvaluation, kWorkgroups = kCompute | kMesh,
                        kAnyStage = 127;

// A set of decorations. Offset stands for that of a structure's first member.
using Decorations = uint32_t;
inline constexpr Decorations kBlock = 1 << 0, kArrayStride = 1 << 1, kOffset = 1 << 2,
                             kDescriptorSet = 1 << 3, kBinding = 1 << 4, kNonWritable = 1 << 5,
                             kNonReadable = 1 << 6, kAliased = 1 << 7, kCoherent = 1 << 8, kBuiltIn = 1 << 9,
                             kLocation = 1 << 10, kIndex = 1 << 11, kInvariant = 1 << 12, kPatch = 1 << 13,
                             kPerPrimitive = 1 << 14, kPerVertex = 1 << 15, kFlat = 1 << 16,
                             kNoPerspective = 1 << 17, kCentroid = 1 << 18, kSample = 1 << 19,
                             kNonUniform = 1 << 20, kNoContraction = 1 << 21;

// A scalar or vector type. A module declares each only once, so equal shapes are one type.
struct Shape {
  enum Kind : uint8_t { None, Bool, Uint, Sint, Float };

  Kind kind = None;
  uint8_t bits = 0;
  uint8_t count = 0;
  // Of 8 or 16 bits with no capability for arithmetic, so that it is only loaded, stored and converted.
  bool storage_only = false;

  bool operator==(const Shape&) const = default;
  bool is_integer() const { return kind == Uint || kind == Sint; }
  bool is_number() const { return kind > Bool; }
  bool is_computable() const { return kind != None && !storage_only; }
  bool is_integer32(uint32_t components = 1) const {
    return is_integer() && bits == 32 && count == components;
  }
  Shape times(uint32_t components) const {
    return {kind, bits, static_cast<uint8_t>(components), storage_only};
  }
  uint32_t bytes() const { return bits / 8 * count; }
};

inline constexpr Shape kBool{Shape::Bool, 1, 1}, kUint{Shape::Uint, 32, 1}, kFloat{Shape::Float, 32, 1};

struct Type {
  enum Form : uint8_t {
    Void,
    Simple,        // a scalar or a vector
    Pair,          // the structure of an extended product
    Array,         // of simple types or of such arrays, with no layout
    StridedArray,  // of a simple type
    Block,         // with one member: a simple type or a strided array
    Image,
    Sampler,
    SampledImage,
    Descriptors,  // an array of blocks, images or samplers
    Pointer,
    Function,
  };

  Form form = Void;
  Shape innermost;
  Id element = 0;       // or member, pointee, image or result
  uint32_t length = 0;  // zero for a runtime array
  uint32_t storage = 0;
  // Of an image, those after its sampled type. Of a function, its parameters' types.
  std::span<const uint32_t> operands;
};

struct ImageType {
  explicit ImageType(const Type& type)
      : texel(type.innermost),
        dim(type.operands[0]),
        arrayed(type.operands[2] != 0),
        multisampled(type.operands[3] != 0),
        storage(type.operands[4] == 2),
        format(type.operands[5]) {}

  uint32_t axes() const { return dim == spv::Dim1D || dim == spv::DimBuffer ? 1 : dim == spv::Dim2D ? 2 : 3; }
  uint32_t coordinates() const { return axes() + (arrayed ? 1 : 0); }
  bool has_levels() const { return !storage && !multisampled && dim != spv::DimBuffer; }

  Shape texel;
  uint32_t dim;
  bool arrayed, multisampled, storage;
  uint32_t format;
};

struct Definition {
  enum Role : uint8_t {
    Undefined,
    Import,
    TypeName,
    Function,
    Label,
    VoidCall,
    Value,
    Constant,
    Literal,
    Global
  };

  bool is_value() const { return role >= Value; }
  bool is_constant() const { return role == Constant || role == Literal; }

  Role role = Undefined;
  Shape shape;  // of a simple type or of a value that has one
  Id type = 0;
  // A value's block, which is zero outside functions.
  uint32_t block = 0;
  // A type's or a label's index, or a Literal's low word.
  uint32_t detail = 0;
  Decorations decorations = 0;
};

// What the validator has learnt of a module so far.
class Module {
 public:
  static constexpr size_t kHeaderWords = 5;

  explicit Module(std::span<const uint32_t> words) : reader(words, kHeaderWords), words_(words) {}

  void read_header() {
    constexpr uint32_t kVersion = 0x00010500, kMostIds = 0x3fffff;
    require(words_.size() > kHeaderWords && words_[0] == spv::MagicNumber && words_[1] == kVersion &&
                words_[4] == 0,
            "the header of SPIR-V 1.5");
    require(words_[3] <= std::min<size_t>(kMostIds, words_.size()), "a bound no larger than the module");
    definitions_.resize(words_[3]);
  }

  Definition& operator[](Id id) {
    require(id != 0 && id < definitions_.size(), "an id within the bound");
    return definitions_[id];
  }

  Definition& define(Id id, Definition::Role role, Decorations allowed = 0) {
    Definition& definition = (*this)[id];
    require(definition.role == Definition::Undefined, "a new id");
    require((definition.decorations & ~allowed) == 0, "decorations that suit the definition");
    undefined_decorated -= definition.decorations != 0 ? 1 : 0;
    definition.role = role;
    return definition;
  }

  Definition& define_value(Id id, Id of_type, Definition::Role role, Decorations allowed = 0) {
    Definition& definition = define(id, role, allowed);
    definition.type = of_type;
    definition.shape = shape(of_type);
    return definition;
  }

  const Type& type(Id id) { return types[type_name(id).detail]; }
  const Type& type(Id id, Type::Form form) {
    require(type(id).form == form, "another kind of type");
    return type(id);
  }
  Shape shape(Id type) { return type_name(type).shape; }

  // The value of a 32-bit unsigned OpConstant.
  uint32_t literal(Id id) {
    const Definition& definition = (*this)[id];
    require(definition.role == Definition::Literal && definition.shape == kUint, "an unsigned constant");
    return definition.detail;
  }

  bool has(uint32_t capability) const { return capabilities[capability]; }
  void need(uint32_t capability) const { require(has(capability), "another capability"); }
  void need_stage(Stages stages) const { require((stage & stages) != 0, "another execution model"); }
  // An execution mode's first operand, or zero.
  uint32_t mode(spv::ExecutionMode which) const { return modes.contains(which) ? modes.at(which) : 0; }
  uint32_t decoration(Id id, Decorations which) const {
    const auto found = decoration_operands.find({id, which});
    require(found != decoration_operands.end(), "another decoration");
    return found->second;
  }

  Reader reader;
  std::bitset<8192> capabilities;
  Stages stage = 0;
  Id entry_point = 0;
  std::span<const Id> interface;
  std::map<uint32_t, uint32_t> modes;
  std::map<std::pair<Id, Decorations>, uint32_t> decoration_operands;
  size_t undefined_decorated = 0;
  std::vector<Type> types;
  std::vector<Id> globals;

 private:
  const Definition& type_name(Id id) {
    require((*this)[id].role == Definition::TypeName, "a type");
    return definitions_[id];
  }

  std::span<const uint32_t> words_;
  std::vector<Definition> definitions_;
};

}  // namespace shaderd::validator
