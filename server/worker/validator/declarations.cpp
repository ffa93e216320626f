#include <bit>
#include <set>
#include <utility>

#include "worker/validator/passes.h"

namespace shaderd::validator {
namespace {

using namespace spv;

struct DecorationRule {
  Decoration decoration;
  Decorations bit;
  Capability capability = CapabilityShader;
};

constexpr DecorationRule kDecorations[] = {
    {DecorationNoContraction, kNoContraction},
    {DecorationNonUniform, kNonUniform, CapabilityShaderNonUniform},
    {DecorationDescriptorSet, kDescriptorSet},
    {DecorationBinding, kBinding},
    {DecorationNonWritable, kNonWritable},
    {DecorationNonReadable, kNonReadable},
    {DecorationAliased, kAliased},
    {DecorationCoherent, kCoherent},
    {DecorationBlock, kBlock},
    {DecorationArrayStride, kArrayStride},
    {DecorationBuiltIn, kBuiltIn},
    {DecorationLocation, kLocation},
    {DecorationIndex, kIndex},
    {DecorationInvariant, kInvariant},
    {DecorationPatch, kPatch, CapabilityTessellation},
    {DecorationPerPrimitiveEXT, kPerPrimitive, CapabilityMeshShadingEXT},
    {DecorationPerVertexKHR, kPerVertex, CapabilityFragmentBarycentricKHR},
    {DecorationFlat, kFlat},
    {DecorationNoPerspective, kNoPerspective},
    {DecorationCentroid, kCentroid},
    {DecorationSample, kSample, CapabilitySampleRateShading},
};

constexpr Decorations kWithOperand =
    kDescriptorSet | kBinding | kArrayStride | kOffset | kBuiltIn | kLocation | kIndex;

struct FormatRule {
  ImageFormat format;
  Capability capability = CapabilityShader;
  uint8_t bits = 32;  // of the sampled type, which is unsigned
};

constexpr FormatRule kFormats[] = {
    {ImageFormatR8ui, CapabilityStorageImageExtendedFormats},
    {ImageFormatR16ui, CapabilityStorageImageExtendedFormats},
    {ImageFormatR32ui},
    {ImageFormatRg32ui, CapabilityStorageImageExtendedFormats},
    {ImageFormatRgba32ui},
    {ImageFormatR64ui, CapabilityInt64ImageEXT, 64},
};

constexpr size_t kMostGlobals = 65535, kMostParameters = 255;

class Declarations {
 public:
  explicit Declarations(Module& module) : module_(module), in_(module.reader) {}

  void check() {
    while (in_.peek() == OpDecorate || in_.peek() == OpMemberDecorate) check_decoration(in_.next());
    while (in_.peek() != OpFunction) {
      const uint32_t op = in_.next();
      if (op == OpVariable) {
        check_variable();
      } else if (op >= OpTypeVoid && op <= OpTypeFunction) {
        check_type(op);
      } else {
        check_constant(op);
      }
    }
    require(module_.globals.size() <= kMostGlobals, "fewer variables");
    require(shared_blocks_ == 0 || shared_blocks_ == shared_variables_,
            "a layout for all shared memory or none");
    require(shared_blocks_ <= 1 || aliased_shared_blocks_ == shared_blocks_, "shared blocks that alias");
  }

 private:
  void check_decoration(uint32_t op) {
    const Id target = in_.operand();
    Decorations bit = kOffset;
    if (op == OpMemberDecorate) {
      require(in_.operand() == 0 && in_.operand() == DecorationOffset, "the first member's offset");
    } else {
      const DecorationRule& rule = find_rule(kDecorations, &DecorationRule::decoration, in_.operand());
      module_.need(rule.capability);
      bit = rule.bit;
    }
    Decorations& decorations = module_[target].decorations;
    require((decorations & bit) == 0, "each decoration once");
    module_.undefined_decorated += decorations == 0 ? 1 : 0;
    decorations |= bit;
    if ((bit & kWithOperand) != 0) module_.decoration_operands[{target, bit}] = in_.operand();
  }

  void check_type(uint32_t op) {
    const Id id = in_.operand();
    const bool may_repeat = is_one_of(op, {OpTypeArray, OpTypeRuntimeArray, OpTypeStruct, OpTypePointer});
    if (!may_repeat) {
      const auto operands = Reader(in_).rest();
      require(unique_types_.emplace(op, std::vector(operands.begin(), operands.end())).second,
              "each type once");
    }
    const Type type = read_type(op, id);
    const Decorations allowed = type.form == Type::StridedArray ? kArrayStride
                                : type.form == Type::Block      ? kBlock | kOffset
                                                                : 0;
    Definition& definition = module_.define(id, Definition::TypeName, allowed);
    definition.detail = static_cast<uint32_t>(module_.types.size());
    if (type.form == Type::Simple) definition.shape = type.innermost;
    module_.types.push_back(type);
  }

  Type read_type(uint32_t op, Id id) {
    switch (op) {
    case OpTypeVoid: return {Type::Void};
    case OpTypeBool: return {Type::Simple, kBool};
    case OpTypeInt:
    case OpTypeFloat: return {Type::Simple, read_number(op == OpTypeFloat)};
    case OpTypeVector: {
      const Id component = in_.operand();
      const uint32_t count = in_.operand();
      require(module_.shape(component).count == 1 && count >= 2 && count <= 4, "two to four scalars");
      return {Type::Simple, module_.shape(component).times(count), component, count};
    }
    case OpTypeArray:
    case OpTypeRuntimeArray: return read_array(op, id);
    case OpTypeStruct: return read_structure(id);
    case OpTypeImage: return read_image();
    case OpTypeSampler: return {Type::Sampler};
    case OpTypeSampledImage: {
      const Id image = in_.operand();
      require(ImageType(module_.type(image, Type::Image)).has_levels(), "an image that can be sampled");
      return {Type::SampledImage, {}, image};
    }
    case OpTypePointer: return read_pointer();
    case OpTypeFunction: {
      const Id result = in_.operand();
      require(module_.type(result).form == Type::Void || module_.shape(result).is_computable(),
              "a simple result");
      const auto parameters = in_.rest();
      require(parameters.size() <= kMostParameters, "fewer parameters");
      for (const Id parameter : parameters)
        require(module_.shape(parameter).is_computable(), "simple parameters");
      return {.form = Type::Function, .element = result, .operands = parameters};
    }
    default: doubt("a type of the subset");
    }
  }

  Shape read_number(bool is_float) {
    const uint32_t bits = in_.operand();
    const uint32_t signedness = is_float ? 0 : in_.operand();
    require(signedness <= 1 && (is_one_of(bits, {16U, 32U, 64U}) || (bits == 8 && !is_float)),
            "a usual width");
    if (bits == 64) module_.need(is_float ? CapabilityFloat64 : CapabilityInt64);
    const Shape shape{is_float          ? Shape::Float
                      : signedness == 1 ? Shape::Sint
                                        : Shape::Uint,
                      static_cast<uint8_t>(bits), 1,
                      bits < 32 && !module_.has(is_float    ? CapabilityFloat16
                                                : bits == 8 ? CapabilityInt8
                                                            : CapabilityInt16)};
    if (shape.storage_only) need_storage_of(shape);
    return shape;
  }

  void need_storage_of(Shape shape) const {
    if (shape.bits == 8) module_.need(CapabilityStorageBuffer8BitAccess);
    if (shape.bits == 16) module_.need(CapabilityStorageBuffer16BitAccess);
  }

  static bool is_aligned(uint32_t bytes, Shape shape) {
    return shape.is_number() && bytes % shape.times(std::bit_ceil(shape.count)).bytes() == 0;
  }

  Type read_array(uint32_t op, Id id) {
    Type array{.form = Type::Array, .element = in_.operand()};
    const Type& element = module_.type(array.element);
    array.innermost = element.innermost;
    if (op == OpTypeArray) {
      array.length = module_.literal(in_.operand());
      require(array.length != 0, "a length");
    }
    if ((module_[id].decorations & kArrayStride) != 0) {
      const uint32_t stride = module_.decoration(id, kArrayStride);
      require(element.form == Type::Simple && stride != 0 && is_aligned(stride, element.innermost),
              "an aligned stride");
      require(uint64_t{stride} * array.length <= INT32_MAX, "an array of less than 2 GiB");
      array.form = Type::StridedArray;
    } else if (is_one_of(element.form, {Type::Block, Type::Image, Type::Sampler})) {
      if (array.length == 0) module_.need(CapabilityRuntimeDescriptorArray);
      array.form = Type::Descriptors;
    } else {
      require(array.length != 0 && is_one_of(element.form, {Type::Simple, Type::Array}),
              "an array of simple types");
    }
    return array;
  }

  Type read_structure(Id id) {
    const Id first = in_.operand();
    const Type& member = module_.type(first);
    if ((module_[id].decorations & kBlock) == 0) {
      require(in_.operand() == first && module_.shape(first) == kUint, "a pair of words");
      return {Type::Pair, kUint, first, 2};
    }
    const uint32_t offset = module_.decoration(id, kOffset);
    require(is_one_of(member.form, {Type::Simple, Type::StridedArray}) &&
                is_aligned(offset, member.innermost) && offset <= INT32_MAX,
            "an aligned member");
    return {Type::Block, member.innermost, first, 1};
  }

  Type read_image() {
    const Type type{.form = Type::Image, .innermost = module_.shape(in_.operand()), .operands = in_.rest()};
    const auto operands = type.operands;
    require(operands.size() == 6 && (operands[1] | operands[2] | operands[3]) <= 1 &&
                is_one_of(operands[4], {1U, 2U}),
            "an image's operands");
    const ImageType image(type);
    require(is_one_of(image.dim, {Dim1D, Dim2D, Dim3D, DimCube, DimBuffer}) &&
                (!image.multisampled || image.dim == Dim2D) &&
                (!image.arrayed || is_one_of(image.dim, {Dim1D, Dim2D, DimCube})) &&
                (!image.storage || image.dim != DimCube),
            "an image's shape");
    if (image.dim == Dim1D) module_.need(image.storage ? CapabilityImage1D : CapabilitySampled1D);
    if (image.dim == DimBuffer) module_.need(image.storage ? CapabilityImageBuffer : CapabilitySampledBuffer);
    if (image.dim == DimCube && image.arrayed) module_.need(CapabilitySampledCubeArray);
    if (image.storage && image.multisampled) module_.need(CapabilityStorageImageMultisample);
    if (image.storage && image.multisampled && image.arrayed) module_.need(CapabilityImageMSArray);
    if (image.format == ImageFormatUnknown) {
      require(image.texel == kFloat || image.texel.is_integer32(), "32-bit texels");
    } else {
      const FormatRule& rule = find_rule(kFormats, &FormatRule::format, image.format);
      module_.need(rule.capability);
      require(image.storage && image.texel == Shape{Shape::Uint, rule.bits, 1},
              "texels that suit the format");
    }
    return type;
  }

  // Every variable has a pointer type, so this settles what each storage class may hold.
  Type read_pointer() {
    const uint32_t storage = in_.operand();
    const Id id = in_.operand();
    const Type& pointee = module_.type(id);
    const Type::Form form =
        (pointee.form == Type::Descriptors ? module_.type(pointee.element) : pointee).form;
    const bool is_plain = is_one_of(form, {Type::Simple, Type::Array}) && pointee.innermost.is_computable();
    const bool is_laid_out =
        is_one_of(form, {Type::Simple, Type::StridedArray, Type::Block}) && pointee.innermost.is_number();
    const bool is_narrow = pointee.innermost.is_number() && pointee.innermost.bits < 32;
    bool suits = false;
    switch (storage) {
    case StorageClassPhysicalStorageBuffer:
      module_.need(CapabilityPhysicalStorageBufferAddresses);
      require(pointee.form != Type::Descriptors, "no descriptors behind an address");
      [[fallthrough]];
    case StorageClassStorageBuffer:
      need_storage_of(pointee.innermost);
      suits = is_laid_out;
      break;
    case StorageClassUniform:
    case StorageClassPushConstant: suits = is_laid_out && !is_narrow; break;
    case StorageClassUniformConstant: suits = is_one_of(form, {Type::Image, Type::Sampler}); break;
    case StorageClassImage:
      suits = pointee.form == Type::Simple && pointee.innermost.count == 1 && !is_narrow;
      break;
    case StorageClassWorkgroup:
      if (is_narrow && !is_plain)
        module_.need(pointee.innermost.bits == 8 ? CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR
                                                 : CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR);
      suits = is_plain || (is_laid_out && module_.has(CapabilityWorkgroupMemoryExplicitLayoutKHR));
      break;
    case StorageClassInput:
    case StorageClassOutput: suits = is_plain && !is_narrow; break;
    case StorageClassPrivate:
    case StorageClassFunction: suits = is_plain; break;
    default: break;
    }
    require(suits, "a type that suits the storage class");
    return {.form = Type::Pointer, .element = id, .storage = storage};
  }

  void check_constant(uint32_t op) {
    const Id type = in_.operand();
    const Id id = in_.operand();
    const Shape shape = module_.shape(type);
    require(shape.is_computable(), "a constant of a simple type");
    uint32_t low = 0;
    switch (op) {
    case OpConstantTrue:
    case OpConstantFalse: require(shape == kBool, "a Boolean"); break;
    case OpConstant:
      require(shape.is_number() && shape.count == 1, "a scalar");
      low = in_.operand();
      if (shape.bits == 64) in_.operand();
      require(shape.bits >= 32 || low >> (shape.bits - (shape.kind == Shape::Sint ? 1 : 0)) == 0,
              "high bits of zero");
      break;
    case OpConstantComposite:
      require(shape.count > 1, "a vector");
      for (uint32_t n = 0; n < shape.count; ++n) {
        const Definition& part = module_[in_.operand()];
        require(part.is_constant() && part.shape == shape.times(1), "constant components");
      }
      break;
    case OpConstantNull:
    case OpUndef: break;
    default: doubt("a declaration of the subset");
    }
    const auto role = op == OpConstant ? Definition::Literal
                      : op == OpUndef  ? Definition::Value
                                       : Definition::Constant;
    module_.define_value(id, type, role).detail = low;
  }

  void check_variable() {
    const Id type = in_.operand();
    const Id id = in_.operand();
    const Type& pointer = module_.type(type, Type::Pointer);
    require(in_.operand() == pointer.storage, "the pointer's storage class");
    module_.define_value(id, type, Definition::Global, check_storage(id, pointer));
    module_.globals.push_back(id);
  }

  // Returns the decorations that the variable may have.
  Decorations check_storage(Id id, const Type& pointer) {
    const Type& held = module_.type(pointer.element);
    const Type& item = held.form == Type::Descriptors ? module_.type(held.element) : held;
    const auto bound = [&](Decorations more) {
      module_.decoration(id, kDescriptorSet);
      module_.decoration(id, kBinding);
      return kDescriptorSet | kBinding | more;
    };
    const auto is_sized_block = [&](const Type& type) {
      return type.form == Type::Block &&
             (module_.type(type.element).form == Type::Simple || module_.type(type.element).length != 0);
    };
    constexpr Decorations kAccess = kNonWritable | kNonReadable | kAliased | kCoherent;
    switch (pointer.storage) {
    case StorageClassStorageBuffer: require(item.form == Type::Block, "a block"); return bound(kAccess);
    case StorageClassUniform:
      // With these, the stride and the offset suit the extended alignment too.
      require(is_sized_block(item) && item.innermost.bytes() == 16, "a block of 16-byte vectors");
      return bound(0);
    case StorageClassUniformConstant:
      return bound(item.form == Type::Image && ImageType(item).storage ? kAccess : 0);
    case StorageClassPushConstant:
      require(is_sized_block(held) && !std::exchange(has_push_constants_, true),
              "one block of push constants");
      return 0;
    case StorageClassWorkgroup:
      module_.need_stage(kWorkgroups);
      ++shared_variables_;
      if (held.form == Type::Simple || held.form == Type::Array) return 0;
      require(is_sized_block(held), "a block of a known size");
      ++shared_blocks_;
      aliased_shared_blocks_ += (module_[id].decorations & kAliased) != 0 ? 1 : 0;
      return kAliased;
    case StorageClassPrivate: return 0;
    case StorageClassInput:
    case StorageClassOutput: return ~Decorations{0};  // for check_interface
    default: doubt("a global storage class");
    }
  }

  Module& module_;
  Reader& in_;
  std::set<std::pair<uint32_t, std::vector<uint32_t>>> unique_types_;
  bool has_push_constants_ = false;
  size_t shared_variables_ = 0, shared_blocks_ = 0, aliased_shared_blocks_ = 0;
};

}  // namespace

void check_declarations(Module& module) { Declarations(module).check(); }

}  // namespace shaderd::validator
