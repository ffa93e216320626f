#include "tests/isa/vector_form.h"

#include <fmt/ranges.h>

namespace shaderd::test {

using fmt::format;
using Type = OperandType;

bool is_lanewise(const OpcodeInfo& op) {
  if (op.encoding < Encoding::Vop1 || op.encoding > Encoding::Vop3p) return false;
  for (const char* part : {"lane", "movrel", "swap", "mbcnt"}) {
    if (op.name.find(part) != std::string_view::npos) return false;
  }
  return !op.has(OpFlag::Privileged | OpFlag::Hint | OpFlag::Interpolates);
}

Pool pool_of(const OpcodeInfo& op, unsigned index) {
  if (index == 1 && (op.name.starts_with("v_ldexp") || op.name.find("class") != std::string_view::npos)) {
    return {kControls.first - 1, 1};
  }
  if (index == 2 && op.name == "v_perm_b32") return kControls;
  const Type type = op.src[index];
  if (type == Type::F32) return kFloat32;
  if (type == Type::F64) return kFloat64;
  if (is_float(type)) return kHalves;
  if (is_packed(type) || bit_width(type) == 16) return kShorts;
  return dword_count(type) == 1 ? kInt32 : kInt64;
}

VectorForm::VectorForm(const OpcodeInfo& op, const Suite& suite) : op(op), suite(suite) {
  for (unsigned i = 0; i < 3 && op.src[i] != Type::None && op.src[i] != Type::Mask; ++i) {
    if (i == 2 && op.has(OpFlag::Accumulates | OpFlag::LiteralFactor | OpFlag::LiteralAddend)) break;
    sources.push_back(op.src[i] == Type::B128 ? kInt64(1, 4) : pool_of(op, i)(i));
  }
  // The value to scale has to be the denominator or the numerator.
  if (mentions("div_scale")) sources = {sources[0], sources[0], sources[1]};
}

bool VectorForm::can_extend() const {
  return op.encoding <= Encoding::Vopc && dword_count(op.src[0]) == 1 && dword_count(op.dst, 32) == 1 &&
         !op.has(OpFlag::LiteralFactor | OpFlag::LiteralAddend) && !mentions("pk_fmac");
}

std::string VectorForm::bit_list(std::string_view name, unsigned bits, size_t count) const {
  std::vector<unsigned> elements;
  for (size_t i = 0; i < (count == 0 ? sources.size() : count); ++i) elements.push_back(bits >> i & 1);
  return format(" {}:[{}]", name, fmt::join(elements, ","));
}

Check VectorForm::check() const {
  const bool vop3 = promoted || op.encoding == Encoding::Vop3;
  const std::string mask_out = vop3 ? suite.mask(40) : suite.vcc();
  const std::string mask_in = vop3 && op.src[2] == Type::Mask ? suite.mask(42) : suite.vcc();
  const std::string destination = registers('v', 40, dword_count(op.dst, 32));
  Check check{.before = before, .observed = {destination}};

  std::vector<std::string> arguments = sources;
  const std::string literal = op.dst == Type::F16 ? "0x4248" : "0x40490fdb";
  if (op.has(OpFlag::LiteralFactor)) arguments.insert(arguments.begin() + 1, literal);
  if (op.has(OpFlag::LiteralAddend)) arguments.push_back(literal);
  if (op.src[2] == Type::Mask) arguments.push_back(mask_in);
  if (op.has(OpFlag::WritesCarry) || (op.dst == Type::Mask && !op.has(OpFlag::Cmpx)))
    arguments.insert(arguments.begin(), mask_out);
  if (op.dst != Type::Mask) arguments.insert(arguments.begin(), destination);
  const bool has_two_encodings = promoted_number(op).has_value();
  check.instruction = format("{}{} {}{}", op.name,
                             !suffix.empty() || !has_two_encodings ? suffix
                             : promoted                            ? "_e64"
                                                                   : "_e32",
                             fmt::join(arguments, ", "), modifiers);

  if (op.has(OpFlag::Accumulates)) check.before += format("v_mov_b32 v40, {}\n", pool_of(op, 2)(2));
  if (op.has(OpFlag::ReadsMask)) check.before += format("v_cmp_gt_i32 {}, 0, v34\n", mask_in);
  if (thins_exec) check.before += suite.thin_exec();
  if (op.has(OpFlag::Cmpx)) check.after += "v_mov_b32 v40, 1\n";
  if (thins_exec || op.has(OpFlag::Cmpx)) check.after += suite.fill_exec();
  if (op.has(OpFlag::WritesCarry)) check.observed.emplace_back("v44");
  if (op.has(OpFlag::WritesCarry) || (op.dst == Type::Mask && !op.has(OpFlag::Cmpx))) {
    check.after += format("v_cndmask_b32_e64 {}, 0, 1, {}\n", check.observed.back(), mask_out);
  }
  return check;
}

}  // namespace shaderd::test
