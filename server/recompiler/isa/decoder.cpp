#include "recompiler/isa/decoder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace shaderd {
namespace {

using namespace operand;
using Type = OperandType;

// Source codes that announce a second word.
constexpr unsigned kDpp8 = 233;
constexpr unsigned kDpp8FetchInactive = 234;
constexpr unsigned kSdwa = 249;
constexpr unsigned kDpp16 = 250;

constexpr std::array<Type, 5> kRawTypes{Type::None, Type::B32, Type::B64, Type::B96, Type::B128};

constexpr bool is_dpp_control(unsigned control) {
  if (control <= 0xff) return true;                  // quad_perm
  if (control < 0x130) return (control & 0xf) != 0;  // row_shl, row_shr, row_ror
  return control == 0x140 || control == 0x141 || (control >= 0x150 && control < 0x170);
}

bool can_load_to_lds(const OpcodeInfo& op) {
  return op.has(OpFlag::Load) && dword_count(op.dst) == 1 && !op.has(OpFlag::D16);
}

unsigned image_address_count(const Instruction& in) {
  const OpcodeInfo& op = in.info();
  const ImageFields& image = in.image;
  if (in.opcode == Opcode::image_bvh_intersect_ray) return image.a16 ? 8 : 11;
  if (in.opcode == Opcode::image_bvh64_intersect_ray) return image.a16 ? 9 : 12;
  if (in.opcode == Opcode::image_get_resinfo) return 1;

  constexpr std::array<uint8_t, 8> kCoordinates{1, 2, 3, 3, 2, 3, 3, 4};
  constexpr std::array<uint8_t, 8> kAxes{1, 2, 3, 2, 1, 2, 2, 2};
  const auto dim = static_cast<size_t>(image.dim);
  const auto dwords = [](unsigned values, bool halves) { return halves ? (values + 1) / 2 : values; };
  unsigned count = op.has(OpFlag::TexelOffset) + op.has(OpFlag::Bias) + op.has(OpFlag::DepthCompare);
  if (op.has(OpFlag::Derivatives)) count += 2 * dwords(kAxes[dim], op.has(OpFlag::G16));
  return count + dwords(kCoordinates[dim] + op.has(OpFlag::Lod | OpFlag::LodClamp), image.a16);
}

// Decodes one instruction. Words past the end read as zero and faults are only noted, so that each encoding's
// function runs straight through; run() reports afterwards.
class Decoder {
 public:
  Decoder(std::span<const uint32_t> words, Chip chip, unsigned wave_size, Instruction& out)
      : words_(words),
        bits_(word(0) | uint64_t{word(1)} << 32),
        chip_(chip),
        wave_size_(wave_size),
        in_(out) {}

  std::optional<Error> run() {
    dispatch();
    if (has_literal_) in_.alu.literal = word(in_.size++);
    if (op_ != nullptr && fault_ == nullptr && in_.size <= words_.size()) [[likely]] {
      return std::nullopt;
    }
    return failure();
  }

 private:
  uint32_t word(size_t index) const { return index < words_.size() ? words_[index] : 0; }
  // Bits high:low of the first two words.
  unsigned field(unsigned high, unsigned low) const {
    return bits_ >> low & ((1ull << (high - low + 1)) - 1);
  }
  int32_t signed_field(unsigned high, unsigned low) const {
    return static_cast<int32_t>(static_cast<int64_t>(bits_ << (63 - high)) >> (63 - high + low));
  }
  bool bit(unsigned position) const { return (bits_ >> position & 1) != 0; }

  void require(bool condition, const char* fault) {
    if (!condition && fault_ == nullptr) fault_ = fault;
  }

  bool identify(Encoding encoding, unsigned number, uint8_t size) {
    in_.size = size;
    encoding_ = encoding;
    number_ = number;
    const std::optional<Opcode> opcode = find_opcode(chip_, encoding, number);
    if (!opcode) return false;
    in_.opcode = *opcode;
    op_ = &info(*opcode);
    return true;
  }

  void dispatch() {
    in_.size = 1;
    if (!bit(31)) return vector_alu();
    if (!bit(30)) return scalar_alu();
    switch (field(29, 26)) {
    case 0x2: return vintrp();
    case 0x3: return vop3p();
    case 0x5: return vop3();
    case 0x6: return ds();
    case 0x7: return flat();
    case 0x8: return mubuf();
    case 0xa: return mtbuf();
    case 0xc: return mimg();
    case 0xd: return smem();
    case 0xe: return exp();
    default: return;
    }
  }

  void require_vgprs(unsigned first, unsigned count) {
    require(first + count <= kVgprCount, "a register range runs past v255");
  }

  Operand vgpr(unsigned index, Type type) {
    if (type == Type::None) return Operand{};
    require_vgprs(index, dword_count(type));
    return Operand{static_cast<uint16_t>(kVgpr0 + index), type};
  }

  Operand sgpr(unsigned code, Type type) {
    if (type == Type::None) return Operand{};
    require(code <= kExecHi, "a scalar register is needed");
    const unsigned count = dword_count(type, wave_size_);
    if (count > 1 && code != kNull) {
      const unsigned end = code < kTtmp0 ? kTtmp0 : code <= kM0 ? kM0 : kExecHi + 1;
      require(code + count <= end, "a register range runs past the scalar registers");
      require(code % (count == 2 ? 2 : 4) == 0, "a scalar register range is misaligned");
    }
    return Operand{static_cast<uint16_t>(code), type};
  }

  Operand source(unsigned code, Type type) {
    if (type == Type::None) return Operand{};
    if (code >= kVgpr0) {
      require(type != Type::Mask, "a lane mask cannot be a VGPR");
      return vgpr(code - kVgpr0, type);
    }
    if (code <= kExecHi) return sgpr(code, type);
    require(code <= kMinusSixteen || (code >= kSharedBase && code != kSdwa && code != kDpp16),
            "a source code is reserved");
    has_literal_ |= code == kLiteral;
    return Operand{static_cast<uint16_t>(code), type};
  }

  Operand scalar_source(unsigned code, Type type) {
    require(type == Type::None || code < kLdsDirect || code == kLiteral, "a scalar source is needed");
    return source(code, type);
  }

  void scalar_alu() {
    const unsigned number = field(29, 23);
    if (number == 0x7f) {
      if (identify(Encoding::Sopp, field(22, 16), 1)) in_.alu.simm16 = field(15, 0);
      return;
    }
    if (number >= 0x60 && number < 0x7d) return sopk();
    const bool known = number == 0x7d   ? identify(Encoding::Sop1, field(15, 8), 1)
                       : number == 0x7e ? identify(Encoding::Sopc, field(22, 16), 1)
                                        : identify(Encoding::Sop2, number, 1);
    if (!known) return;
    in_.dst = sgpr(field(22, 16), op_->dst);
    in_.src[0] = scalar_source(field(7, 0), op_->src[0]);
    in_.src[1] = scalar_source(field(15, 8), op_->src[1]);
    if (in_.opcode == Opcode::s_movrels_b32 || in_.opcode == Opcode::s_movrels_b64 ||
        in_.opcode == Opcode::s_movrelsd_2_b32) {
      require(in_.src[0].is_scalar_register(), "a scalar register is needed");
    }
  }

  void sopk() {
    if (!identify(Encoding::Sopk, field(27, 23), 1)) return;
    in_.alu.simm16 = field(15, 0);
    in_.dst = sgpr(field(22, 16), op_->dst);
    const auto immediate = [&](Type type) {
      in_.alu.literal = is_signed(type) ? signed_field(15, 0) : field(15, 0);
      return Operand{kLiteral, type};
    };
    if (in_.opcode == Opcode::s_movk_i32 || in_.opcode == Opcode::s_cmovk_i32) {
      in_.src[0] = immediate(op_->src[0]);
    } else if (in_.opcode == Opcode::s_setreg_imm32_b32) {
      in_.src[0] = source(kLiteral, op_->src[0]);
    } else {
      in_.src[0] = sgpr(field(22, 16), op_->src[0]);
      if (op_->src[1] != Type::None) in_.src[1] = immediate(op_->src[1]);
    }
  }

  // `code` is the VGPR or SGPR field, whichever the opcode writes.
  void vector_destination(unsigned code) {
    if (op_->has(OpFlag::Cmpx)) {
      in_.dst = Operand{kExecLo, Type::Mask};
    } else if (op_->dst == Type::Mask || op_->has(OpFlag::ScalarResult)) {
      in_.dst = sgpr(code, op_->dst);
    } else {
      in_.dst = vgpr(code, op_->dst);
      if (bit_width(op_->dst) == 16) {
        in_.dst.select = op_->has(OpFlag::High) ? Select::Word1 : Select::Word0;
        in_.alu.dst_unused = DstUnused::Preserve;
      }
    }
  }

  Operand accumulator() const { return Operand{in_.dst.code, in_.dst.type, in_.dst.select}; }

  // Lane and register-indexing instructions name a register, not a value.
  void check_register_sources() {
    switch (in_.opcode) {
    case Opcode::v_readlane_b32:
    case Opcode::v_permlane16_b32:
    case Opcode::v_permlanex16_b32:
      require(!in_.src[1].is_vgpr() && !in_.src[2].is_vgpr(), "a lane select cannot be a VGPR");
      [[fallthrough]];
    case Opcode::v_readfirstlane_b32:
      return require(in_.src[0].is_vgpr() || in_.src[0].code == kLdsDirect, "source 0 must be a VGPR");
    case Opcode::v_swap_b32:
    case Opcode::v_swaprel_b32:
    case Opcode::v_movrels_b32:
    case Opcode::v_movrelsd_b32:
    case Opcode::v_movrelsd_2_b32: return require(in_.src[0].is_vgpr(), "source 0 must be a VGPR");
    case Opcode::v_writelane_b32:
      return require(!in_.src[0].is_vgpr() && !in_.src[1].is_vgpr(), "a scalar source is needed");
    default: return;
    }
  }

  // VOP1, VOP2 and VOPC.
  void vector_alu() {
    const unsigned number = field(30, 25);
    const bool known = number == 0x3f   ? identify(Encoding::Vop1, field(16, 9), 1)
                       : number == 0x3e ? identify(Encoding::Vopc, field(24, 17), 1)
                                        : identify(Encoding::Vop2, number, 1);
    if (!known || in_.opcode == Opcode::v_illegal) return;
    vector_destination(op_->dst == Type::Mask ? kVccLo : field(24, 17));
    in_.src[1] = vgpr(field(16, 9), op_->src[1]);
    if (op_->src[2] != Type::None) implicit_operands();

    switch (const unsigned code = field(8, 0)) {
    case kSdwa: sdwa(); break;
    case kDpp16: dpp16(); break;
    case kDpp8:
    case kDpp8FetchInactive:
      extend(Form::Dpp8);
      in_.alu.dpp_control = field(63, 40);
      in_.alu.fetch_inactive = code == kDpp8FetchInactive;
      break;
    default: in_.src[0] = source(code, op_->src[0]);
    }
    check_register_sources();
  }

  void implicit_operands() {
    if (op_->has(OpFlag::WritesCarry)) in_.carry = Operand{kVccLo, Type::Mask};
    if (op_->has(OpFlag::ReadsMask)) in_.src[2] = Operand{kVccLo, Type::Mask};
    if (op_->has(OpFlag::Accumulates)) in_.src[2] = accumulator();
    if (op_->has(OpFlag::LiteralFactor | OpFlag::LiteralAddend)) in_.src[2] = source(kLiteral, op_->src[2]);
    if (op_->has(OpFlag::LiteralFactor)) std::swap(in_.src[1], in_.src[2]);
    if (is_packed(op_->src[0])) in_.alu.op_sel_hi = 7;
  }

  // Starts on the second word of SDWA or DPP.
  void extend(Form form) {
    in_.form = form;
    in_.size = 2;
    in_.src[0] = vgpr(field(39, 32), op_->src[0]);
    const bool wide = dword_count(op_->src[0]) > 1 || dword_count(op_->dst, 32) > 1;
    require(!wide && !has_literal_ && !op_->has(OpFlag::ScalarResult) && in_.opcode != Opcode::v_swap_b32 &&
                in_.opcode != Opcode::v_swaprel_b32,
            "the opcode has no SDWA or DPP form");
  }

  Select sdwa_select(unsigned value) {
    require(value != 7, "an SDWA select is reserved");
    return static_cast<Select>((value + 1) % 7);
  }

  void sdwa() {
    extend(Form::Sdwa);
    require(!op_->has(OpFlag::Accumulates), "the opcode has no SDWA form");
    const std::array<unsigned, 2> codes{field(39, 32), field(16, 9)};
    for (unsigned i = 0; i < 2 && in_.src[i].present(); ++i) {
      const unsigned at = 48 + 8 * i;
      Operand& src = in_.src[i];
      if (bit(at + 7)) {
        require(codes[i] < kLdsDirect, "SDWA takes neither a literal nor LDS");
        src = source(codes[i] < kLdsDirect ? codes[i] : kZero, src.type);
      }
      src.select = sdwa_select(field(at + 2, at));
      src.sext = bit(at + 3);
      src.neg = bit(at + 4);
      src.abs = bit(at + 5);
    }
    if (op_->dst == Type::Mask) {
      if (bit(47)) vector_destination(field(46, 40));
      return;
    }
    require(field(44, 43) != 3, "an SDWA dst_unused is reserved");
    in_.dst.select = sdwa_select(field(42, 40));
    in_.alu.dst_unused = static_cast<DstUnused>(field(44, 43));
    in_.alu.clamp = bit(45);
    in_.alu.omod = static_cast<OutputModifier>(field(47, 46));
  }

  // On the integer source of a float opcode, such as v_ldexp's exponent, the NEG bit means sext.
  void modify(Operand& src, bool abs, bool neg) const {
    if (is_float(op_->src[0]) && !is_float(src.type)) {
      src.sext = neg;
    } else {
      src.abs = abs;
      src.neg = neg;
    }
  }

  void dpp16() {
    extend(Form::Dpp16);
    in_.alu.dpp_control = field(48, 40);
    require(is_dpp_control(in_.alu.dpp_control), "the DPP control is reserved");
    in_.alu.fetch_inactive = bit(50);
    in_.alu.bound_control = bit(51);
    for (unsigned i = 0; i < 2 && in_.src[i].present(); ++i) {
      modify(in_.src[i], bit(53 + 2 * i), bit(52 + 2 * i));
      in_.src[i].neg_hi = in_.src[i].neg && is_packed(in_.src[i].type);
    }
    in_.alu.bank_mask = field(59, 56);
    in_.alu.row_mask = field(63, 60);
  }

  unsigned vop3_source(unsigned slot) const { return field(40 + 9 * slot, 32 + 9 * slot); }

  void vop3() {
    if (!identify(Encoding::Vop3, field(25, 16), 2)) return;
    if (op_->encoding != Encoding::Vop3) in_.form = Form::Promoted;
    vector_destination(field(7, 0));
    in_.alu.clamp = bit(15);
    in_.alu.omod = static_cast<OutputModifier>(field(60, 59));

    // The carry's register takes the place of abs and op_sel.
    const bool carries = op_->has(OpFlag::WritesCarry);
    if (carries) in_.carry = sgpr(field(14, 8), Type::Mask);
    const unsigned abs = carries ? 0 : field(10, 8);
    const unsigned op_sel = carries ? 0 : field(14, 11);
    in_.alu.op_sel = op_sel;
    if ((op_sel & 8) != 0 && bit_width(op_->dst) == 16) in_.dst.select = Select::Word1;

    // Interpolation's attribute takes the place of the first source.
    const unsigned first = op_->has(OpFlag::Interpolates) ? 1 : 0;
    for (unsigned slot = first; slot < 3 && op_->src[slot - first] != Type::None; ++slot) {
      Operand& src = in_.src[slot - first];
      const bool accumulates = slot == 2 && op_->has(OpFlag::Accumulates);
      src = accumulates ? accumulator() : source(vop3_source(slot), op_->src[slot - first]);
      if (src.type == Type::Mask) break;
      modify(src, (abs >> slot & 1) != 0, bit(61 + slot));
      if (!accumulates && (op_sel >> slot & 1) != 0 && bit_width(src.type) == 16) src.select = Select::Word1;
    }

    if (first != 0) {
      in_.alu.attribute = field(37, 32);
      in_.alu.channel = field(39, 38);
      in_.alu.attribute_high = bit(40);
      if (in_.opcode == Opcode::v_interp_mov_f32) interpolation_parameter(vop3_source(1));
    } else if (op_->has(OpFlag::ReadsMask) && op_->src[2] != Type::Mask) {
      in_.src[3] = Operand{kVccLo, Type::Mask};
    } else if (in_.opcode == Opcode::v_permlane16_b32 || in_.opcode == Opcode::v_permlanex16_b32) {
      in_.alu.fetch_inactive = (op_sel & 1) != 0;
      in_.alu.bound_control = (op_sel & 2) != 0;
    }
    check_register_sources();
  }

  void vop3p() {
    if (!identify(Encoding::Vop3p, field(25, 16), 2)) return;
    vector_destination(field(7, 0));
    in_.alu.clamp = bit(15);
    in_.alu.op_sel = field(13, 11);
    in_.alu.op_sel_hi = field(60, 59) | field(14, 14) << 2;
    for (unsigned i = 0; i < 3 && op_->src[i] != Type::None; ++i) {
      Operand& src = in_.src[i] = source(vop3_source(i), op_->src[i]);
      src.neg = bit(61 + i);
      if (!op_->has(OpFlag::Mixed)) {
        src.neg_hi = bit(8 + i);
        continue;
      }
      src.abs = bit(8 + i);
      if ((in_.alu.op_sel_hi >> i & 1) != 0) {
        src.type = Type::F16;
        if (bit(11 + i)) src.select = Select::Word1;
      }
    }
  }

  void interpolation_parameter(unsigned value) {
    require(value <= 2, "the interpolation parameter is reserved");
    in_.alu.simm16 = value;
  }

  void vintrp() {
    if (!identify(Encoding::Vintrp, field(17, 16), 1)) return;
    vector_destination(field(25, 18));
    in_.src[0] = vgpr(field(7, 0), op_->src[0]);
    if (op_->has(OpFlag::Accumulates)) in_.src[1] = accumulator();
    if (in_.opcode == Opcode::v_interp_mov_f32) interpolation_parameter(field(7, 0));
    in_.alu.attribute = field(15, 10);
    in_.alu.channel = field(9, 8);
  }

  // Outside DS, an atomic returns the old value only with glc.
  Type returned_type(bool glc) const { return op_->has(OpFlag::Atomic) && !glc ? Type::None : op_->dst; }

  void smem() {
    if (!identify(Encoding::Smem, field(25, 18), 2)) return;
    in_.memory = {.glc = bit(16), .dlc = bit(14)};
    in_.dst = sgpr(field(12, 6), returned_type(bit(16)));
    in_.src[1] = sgpr(field(12, 6), op_->src[1]);
    if (op_->src[2] == Type::None) return;
    in_.src[2] = sgpr(2 * field(5, 0), op_->src[2]);
    in_.src[3] = sgpr(field(63, 57), Type::U32);
    in_.memory.offset = signed_field(52, 32);
    if (op_->has(OpFlag::Hint)) in_.memory.format = field(12, 6);
  }

  void ds() {
    if (!identify(Encoding::Ds, field(25, 18), 2)) return;
    const bool two = op_->has(OpFlag::TwoAddresses);
    in_.memory = {.offset = static_cast<int32_t>(field(two ? 7 : 15, 0)), .gds = bit(17)};
    if (two) in_.memory.offset1 = field(15, 8);
    in_.dst = vgpr(field(63, 56), op_->dst);
    in_.src[0] = vgpr(field(39, 32), op_->src[0]);
    if (!op_->has(OpFlag::DataInMemory)) in_.src[1] = vgpr(field(47, 40), op_->src[1]);
    in_.src[2] = vgpr(field(55, 48), op_->src[2]);
  }

  void mubuf() {
    if (identify(Encoding::Mubuf, field(25, 18), 2)) buffer(bit(16));
  }

  void mtbuf() {
    if (!identify(Encoding::Mtbuf, field(18, 16) | field(53, 53) << 3, 2)) return;
    buffer(false);
    in_.memory.format = field(25, 19);
  }

  void buffer(bool lds) {
    in_.memory = {};
    if (op_->src[2] == Type::None) return;
    const MemoryFields& memory = in_.memory = {.offset = static_cast<int32_t>(field(11, 0)),
                                               .offen = bit(12),
                                               .idxen = bit(13),
                                               .glc = bit(14),
                                               .slc = bit(54),
                                               .dlc = bit(15),
                                               .lds = lds,
                                               .tfe = bit(55)};
    require(!lds || can_load_to_lds(*op_), "the opcode cannot load to LDS");
    if (!lds) in_.dst = vgpr(field(47, 40), returned_type(memory.glc));
    if (memory.tfe && in_.dst.present()) require_vgprs(field(47, 40), dword_count(in_.dst.type) + 1);
    in_.src[0] = vgpr(field(39, 32), kRawTypes[memory.offen + memory.idxen]);
    in_.src[1] = vgpr(field(47, 40), op_->src[1]);
    in_.src[2] = sgpr(4 * field(52, 48), op_->src[2]);
    require(field(63, 56) < kLdsDirect, "the scalar offset can be neither a literal nor LDS");
    if (fault_ == nullptr) in_.src[3] = source(field(63, 56), Type::U32);
  }

  void flat() {
    constexpr std::array kSegments{Encoding::Flat, Encoding::Scratch, Encoding::Global};
    in_.size = 2;
    if (field(15, 14) == 3 || !identify(kSegments[field(15, 14)], field(24, 18), 2)) return;
    const bool lds = bit(13);
    in_.memory = {
        .offset = op_->encoding == Encoding::Flat ? static_cast<int32_t>(field(10, 0)) : signed_field(11, 0),
        .glc = bit(16),
        .slc = bit(17),
        .dlc = bit(12),
        .lds = lds};
    require(!lds || can_load_to_lds(*op_), "the opcode cannot load to LDS");
    if (!lds) in_.dst = vgpr(field(63, 56), returned_type(bit(16)));
    in_.src[1] = vgpr(field(47, 40), op_->src[1]);

    const unsigned base = field(54, 48);
    Type address = op_->src[0];
    if (op_->encoding == Encoding::Scratch && base == kExecHi) {
      address = Type::None;  // the offset field alone
    } else if (op_->encoding != Encoding::Flat && base != kNull) {
      in_.src[2] = sgpr(base, op_->src[2]);
      address = address == Type::B64 ? Type::U32 : Type::None;
    }
    in_.src[0] = vgpr(field(39, 32), address);
  }

  void mimg() {
    if (!identify(Encoding::Mimg, field(24, 18) | field(0, 0) << 7, 2 + field(2, 1))) return;
    ImageFields& image = in_.image = ImageFields{.dmask = static_cast<uint8_t>(field(11, 8)),
                                                 .dim = static_cast<ImageDim>(field(5, 3)),
                                                 .unorm = bit(12),
                                                 .glc = bit(13),
                                                 .slc = bit(25),
                                                 .dlc = bit(7),
                                                 .r128 = bit(15),
                                                 .a16 = bit(62),
                                                 .d16 = bit(63),
                                                 .tfe = bit(16),
                                                 .lwe = bit(17)};
    image.address_count = image_address_count(in_);
    const unsigned listed = 4 * field(2, 1);
    for (unsigned i = 0; i < listed; ++i) image.nsa[i] = word(2 + i / 4) >> 8 * (i % 4);
    require(listed == 0 || image.address_count <= listed + 1, "too few address registers are listed");
    require_vgprs(field(39, 32), listed == 0 ? image.address_count : 1);
    in_.src[0] = vgpr(field(39, 32), Type::B32);

    const bool four = op_->has(OpFlag::Gather) || op_->dst == Type::B128;
    const unsigned values = four ? 4 : std::max(std::popcount(field(11, 8)), 1);
    const unsigned dwords = image.d16 ? (values + 1) / 2 : values;
    if (op_->src[1] != Type::None) in_.src[1] = vgpr(field(47, 40), kRawTypes[dwords]);
    if (returned_type(image.glc) != Type::None) {
      const bool compares = op_->has(OpFlag::Atomic) && op_->atomic() == AtomicOp::CompareSwap;
      in_.dst = vgpr(field(47, 40), kRawTypes[compares ? (dwords + 1) / 2 : dwords]);
      if (image.tfe || image.lwe) require_vgprs(field(47, 40), dwords + 1);
    }
    in_.src[2] = sgpr(4 * field(52, 48), image.r128 ? Type::B128 : op_->src[2]);
    if (op_->has(OpFlag::Sampler)) in_.src[3] = sgpr(4 * field(57, 53), Type::B128);
  }

  void exp() {
    identify(Encoding::Exp, 0, 2);
    const ExportFields& fields = in_.exp = {.target = static_cast<uint8_t>(field(9, 4)),
                                            .enable = static_cast<uint8_t>(field(3, 0)),
                                            .compressed = bit(10),
                                            .done = bit(11),
                                            .valid_mask = bit(12)};
    for (unsigned channel = 0; channel < 4; ++channel) {
      const unsigned slot = fields.compressed ? channel / 2 : channel;
      if (bit(channel)) in_.src[slot] = vgpr(field(39 + 8 * slot, 32 + 8 * slot), Type::B32);
    }
  }

  [[gnu::cold, gnu::noinline]] Error failure() const {
    Error error{.pass = "decode", .offset = in_.offset};
    const auto words = words_.first(std::min<size_t>(in_.size, words_.size()));
    error.words.assign(words.begin(), words.end());
    std::string what;
    if (words.empty()) {
      error.code = ErrorCode::TruncatedCode;
      error.message =
          fmt::format("the code ends at offset {:#x}, where an instruction should be", in_.offset);
      return error;
    }
    if (op_ == nullptr) {
      error.code = ErrorCode::UnknownOpcode;
      what = encoding_
                 ? fmt::format("{} has no {} opcode {:#x}", chip_ == Chip::Gfx1013 ? "gfx1013" : "gfx1030",
                               name_of(*encoding_), number_)
                 : "unknown instruction encoding";
    } else if (words.size() < in_.size) {
      error.code = ErrorCode::TruncatedCode;
      what = fmt::format("the code ends inside {}, which has {} words", op_->name, unsigned{in_.size});
    } else {
      error.code = ErrorCode::InvalidOperand;
      what = fmt::format("{}: {}", op_->name, fault_);
    }
    error.message = fmt::format("{} (offset {:#x}: {:08x})", what, in_.offset, fmt::join(words, " "));
    return error;
  }

  const std::span<const uint32_t> words_;  // from the instruction to the end of the code
  const uint64_t bits_;
  const Chip chip_;
  const unsigned wave_size_;
  Instruction& in_;
  std::optional<Encoding> encoding_;
  unsigned number_ = 0;
  const OpcodeInfo* op_ = nullptr;
  bool has_literal_ = false;
  const char* fault_ = nullptr;
};

}  // namespace

std::optional<Error> decode(std::span<const uint32_t> code, size_t index, Chip chip, unsigned wave_size,
                            Instruction& out) {
  out = Instruction{};
  out.offset = static_cast<uint32_t>(4 * index);
  return Decoder(code.subspan(std::min(index, code.size())), chip, wave_size, out).run();
}

}  // namespace shaderd
