#include "recompiler/ir/spelling.h"

#include <charconv>

#include "recompiler/ir/float_mode.h"
#include "recompiler/ir/group.h"
#include "recompiler/ir/image.h"
#include "recompiler/ir/lane_fold.h"
#include "recompiler/ir/memory.h"
#include "recompiler/ir/stage.h"

namespace shaderd::ir {
namespace {

using fp::Width;
using Index = uint32_t;

// An enum's words in order, from zero or from the number before an equals sign.
template <typename T>
constexpr std::string_view kWords;
// clang-format off
template <> constexpr std::string_view kWords<Type> = "void bool word double half halves vector2 vector3 vector4 handle";
template <> constexpr std::string_view kWords<Width> = "single half double";
template <> constexpr std::string_view kWords<Number> = "unsigned signed float";
template <> constexpr std::string_view kWords<NumberClass> = "1=float uint sint";
template <> constexpr std::string_view kWords<ImageDim> = "d1 d2 d3 cube d1_array d2_array d2_msaa d2_msaa_array";
template <> constexpr std::string_view kWords<Conversion> = "none by_descriptor by_instruction";
template <> constexpr std::string_view kWords<ResourceKind> = "buffer scalar_buffer image sampler";
template <> constexpr std::string_view kWords<MemorySpace> = "lds gds scratch guest";
template <> constexpr std::string_view kWords<HostSpace> = "buffer shared private device gds page_table faults workspace guest passes data";
template <> constexpr std::string_view kWords<Unit> = "dword vector byte short";
template <> constexpr std::string_view kWords<Combiner> = "add and or xor umin umax smin smax fmin fmax";
template <> constexpr std::string_view kWords<Reach> = "run inclusive exclusive";
template <> constexpr std::string_view kWords<Timer> = "cycles real_time";
template <> constexpr std::string_view kWords<Port::Interpolation> = "perspective linear flat";
template <> constexpr std::string_view kWords<Port::Sampling> = "centre centroid sample";
template <> constexpr std::string_view kWords<Port::Rate> = "single per_patch per_vertex per_primitive";
template <> constexpr std::string_view kWords<ParameterPart> = "whole low_half high_half route";
template <> constexpr std::string_view kWords<Slope> = "across down coarse_across coarse_down";
template <> constexpr std::string_view kWords<DrawAxis> = "vertex instance draw";
template <> constexpr std::string_view kWords<DrawBuffer> = "indices arguments draw_count";
template <> constexpr std::string_view kWords<Ring> = "off_chip factors";
template <> constexpr std::string_view kWords<VertexVector> = "32=position misc low_distances high_distances";
template <> constexpr std::string_view kWords<AtomicOp> =
    "swap compare_swap add sub reverse_sub clamped_sub min max and or xor increment decrement mask_or wrap";
template <> constexpr std::string_view kWords<LaunchWord> =
    "threads_x threads_y threads_z count instance_count index_address_low index_address_high index_bytes "
    "restart_index base_vertex base_instance user_data_address_low user_data_address_high arguments_low "
    "arguments_high draw_count_low draw_count_high most_draws argument_stride";
template <> constexpr std::string_view kWords<spv::BuiltIn> =
    "position point_size 3=clip_distance cull_distance 7=primitive_id invocation_id layer viewport_index "
    "tess_level_outer tess_level_inner tess_coord 15=frag_coord point_coord front_facing sample_id "
    "20=sample_mask 22=frag_depth 42=vertex_index instance_index 4424=base_vertex base_instance draw_index";
// The bits of DescriptorUse::uses.
constexpr std::string_view kBufferUses = "indexed converted may_be_scratch fetched taken_as_live tested_for_inert";
constexpr std::string_view kImageUses =
    "loaded coherent stored atomic compared layout_seen level_named sampled level_by_quad narrowed";
// clang-format on

std::string_view word_for(uint32_t value, std::string_view words) {
  for (uint32_t number = 0; !words.empty(); ++number) {
    const std::string_view word = words.substr(0, words.find(' '));
    std::from_chars(word.data(), word.data() + word.size(), number);
    if (number == value) return word.substr(word.find('=') + 1);
    words.remove_prefix(std::min(words.size(), word.size() + 1));
  }
  return {};
}

template <typename T>
std::string_view spell(uint32_t value) {
  if constexpr (std::is_same_v<T, Opcode>)
    return value < kOpcodeCount ? info(static_cast<Opcode>(value)).name : "";
  return word_for(value, kWords<T>);
}

template <typename T>
std::vector<Field> fields_in() {
  std::vector<Field> fields;
  if constexpr (std::is_class_v<T>) {
    T().each_field([&]<typename Member>(const char* name, Member usual, uint32_t bits) {
      const uint32_t offset = fields.empty() ? 0 : fields.back().offset + fields.back().bits;
      fields.push_back({name, offset, bits, static_cast<uint32_t>(usual), spell<Member>});
    });
  } else if constexpr (!std::is_void_v<T>) {
    fields.push_back(
        {.usual = std::is_same_v<T, Width> ? std::optional(0U) : std::nullopt, .spell = spell<T>});
  }
  return fields;
}

constexpr std::vector<Field> (*kFields[])() = {
#define OP(name, method, signature, immediate, flags, translation) fields_in<immediate>,
#include "recompiler/ir/ops.def"
#undef OP
};

}  // namespace

std::string_view name_of(Type type) { return spell<Type>(static_cast<uint32_t>(type)); }

std::vector<Field> fields_of(Op op, uint32_t imm) {
  const auto list_fields = kFields[static_cast<size_t>(op)];
  std::vector<Field> fields = list_fields();
  if (list_fields == fields_in<Port> && Port::from(imm).is_built_in)
    fields[1] = {"is", 1, 13, {}, spell<spv::BuiltIn>};
  if (op != Op::Descriptor) return fields;

  const Field uses = fields.back();
  fields = {{fields[0].name, 0, fields[0].bits, {}, fields[0].spell}};
  const std::string_view names = is_buffer(DescriptorUse::from(imm).kind) ? kBufferUses : kImageUses;
  for (uint32_t bit = 0; !word_for(bit, names).empty(); ++bit)
    fields.push_back({word_for(bit, names), uses.offset + bit, 1, 0, spell<bool>});
  return fields;
}

}  // namespace shaderd::ir
