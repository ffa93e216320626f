// What surrounds a vector operation: lane selection, operand selects, modifiers, rounding and EXEC.

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "model/vector_operations.h"

namespace shaderd::model {
namespace {

using enum VectorOperation::Trait;

// Bits of a register.
struct Slice {
  unsigned low = 0;
  unsigned count = 0;  // zero for all
};

Slice sdwa_slice(const Statement& statement, std::string_view modifier) {
  const auto found = statement.modifiers.find(modifier);
  if (found == statement.modifiers.end() || found->second == "DWORD") return {};
  const unsigned count = found->second[0] == 'B' ? 8 : 16;
  return {count * (found->second.back() - '0'), count};
}

// For DPP, the lane that each lane reads its first source from, or -1 if that is outside its row.
std::optional<std::array<int, 64>> dpp_lanes(const Statement& statement) {
  const auto each = [](auto source) {
    std::array<int, 64> lanes{};
    for (int lane = 0; lane < 64; ++lane) lanes[lane] = source(lane);
    return lanes;
  };
  const auto in_row = [&](auto source) {
    return each([&](int lane) {
      const int place = source(lane % 16);
      return place < 0 || place > 15 ? -1 : lane / 16 * 16 + place;
    });
  };
  for (const auto& modifier : statement.modifiers) {
    const std::string& name = modifier.first;
    if (name == "row_mirror") return in_row([](int i) { return 15 - i; });
    if (name == "row_half_mirror") return in_row([](int i) { return i / 8 * 8 + 7 - i % 8; });
    if (name != "dpp8" && name != "quad_perm" && (!name.starts_with("row_") || name == "row_mask")) continue;
    const int n = int(statement.number(name, 0, 3));
    if (name == "dpp8") return each([&](int i) { return i / 8 * 8 + (n >> 3 * (i % 8) & 7); });
    if (name == "quad_perm") return each([&](int i) { return i / 4 * 4 + (n >> 3 * (i % 4) & 7); });
    if (name == "row_shl") return in_row([&](int i) { return i + n; });
    if (name == "row_shr") return in_row([&](int i) { return i - n; });
    if (name == "row_ror") return in_row([&](int i) { return (i + 16 - n) % 16; });
    if (name == "row_share") return in_row([&](int) { return n; });
    if (name == "row_xmask") return in_row([&](int i) { return i ^ n; });
  }
  return std::nullopt;
}

// One operation over the wave. A packed instruction is two of these.
class Pass {
 public:
  struct Source {
    Argument argument;
    Type type;
    Slice slice;
    bool neg_hi = false;  // for the pairs of f16 that dot products take
  };

  Pass(const Wave& before, Wave& after, const Statement& statement, const VectorOperation& operation)
      : result_type(operation.result),
        before_(before),
        after_(after),
        statement_(statement),
        operation_(operation) {
    auto argument = statement.arguments.begin();
    destination_ =
        statement.parts[1] == "cmpx" ? Argument{Argument::Sgpr, kExec, before.size / 32} : *argument++;
    if (has(WritesCarry)) carry_ = *argument++;
    for (const Type type : operation.sources) {
      sources.push_back({has(Accumulates) && sources.size() == 2 ? destination_ : *argument++, type});
    }
    if (has(ReadsMask)) mask_ = uint64_t(before.read(*argument, {'b', before.size}));
    if (has(ReadsVcc)) mask_ = before.mask(kVcc);
    if (result_type.bits == 16) result_slice = {0, 16};
  }

  void run() {
    const auto dpp = dpp_lanes(statement_);
    const auto rows = statement_.number("row_mask", 15), banks = statement_.number("bank_mask", 15);
    const bool zero_if_invalid = statement_.has("bound_ctrl") || statement_.has("dpp8");
    const bool fetch_inactive = statement_.has("fi");
    uint64_t lanes = 0, carries = 0;
    for (unsigned index = 0; index < before_.size; ++index) {
      if (!before_.active(index) || !bit(rows, index / 16) || !bit(banks, index / 4 % 4)) continue;
      int from = dpp ? (*dpp)[index] : int(index);
      if (from >= 0 && !fetch_inactive && !before_.active(from)) from = -1;
      if (from < 0 && !zero_if_invalid) continue;

      Lane lane = gather(index, from);
      const Int value =
          operation_.real ? finish(lane, operation_.real(lane)) : finish(lane, operation_.integer(lane));
      if (result_type.bits == 1) {
        lanes |= uint64_t(value) << index;
      } else {
        write(index, value);
      }
      carries |= uint64_t{lane.carry} << index;
    }
    if (result_type.bits == 1) after_.write(destination_, lanes);
    if (carry_) after_.write(*carry_, carries);
  }

  std::vector<Source> sources;
  Type result_type;
  Slice result_slice;

 private:
  bool has(unsigned trait) const { return (operation_.traits & trait) != 0; }
  bool always_flushes(unsigned width) const { return width == 32 && has(FlushesAlways); }

  Lane gather(unsigned index, int first_from) {
    const Type first = operation_.sources[0];
    Lane lane{.mask = bit(mask_, index),
              .index = index,
              .mode = before_.mode,
              .format = FloatFormat::of_width(first.bits),
              .rounding = before_.mode.rounding(result_type.bits)};
    const std::array integers{&lane.a, &lane.b, &lane.c};
    const std::array reals{&lane.x, &lane.y, &lane.z};
    for (size_t i = 0; i < sources.size(); ++i) {
      const auto& [argument, type, slice, neg_hi] = sources[i];
      const int from = i == 0 ? first_from : int(index);
      Int value = from < 0 ? 0 : before_.read(argument, type.kind == 'h' ? Type{'f', 16} : type, from);
      if (slice.count != 0) value = (argument.sext ? signed_field : field)(value, slice.low, slice.count);
      const Int sign = Int{1} << (type.kind == 'h' ? 15 : type.bits - 1);
      if (argument.abs) value &= ~sign;
      if (argument.neg) value ^= sign;
      if (neg_hi) value ^= sign << 16;
      *integers[i] = type.extend(value);
      if (type.kind != 'f') continue;
      const FloatFormat format = FloatFormat::of_width(type.bits);
      const Real real = format.decode(uint64_t(*integers[i]));
      const bool keeps = has(KeepsDenormalSources) ||
                         (before_.mode.reads_denormals(type.bits) && !always_flushes(type.bits));
      *reals[i] = keeps ? real : format.flush(real);
    }
    return lane;
  }

  void allow(const Lane& lane, Type type, unsigned shift, Real low, Real high, bool nan) {
    after_.leeway.push_back({destination_.index, lane.index, result_slice.low + shift, type, low, high, nan});
  }

  Int finish(const Lane& lane, Int value) {
    if (result_type.kind == 'h') {
      for (const unsigned at : {0, 16}) {
        if (std::isnan(kF16.decode(uint64_t(field(value, at, 16)))))
          allow(lane, {'f', 16}, at, kNan, kNan, true);
      }
    }
    if (!clamps_ || (result_type.kind != 'i' && result_type.kind != 'u')) return value;
    const Int high = ones(result_type.bits - (result_type.kind == 'i'));
    return std::clamp<Int>(value, result_type.kind == 'i' ? ~high : 0, high);
  }

  // Rounding, then the output modifier, then the clamp.
  Real settle(const Lane& lane, Real exact) const {
    const Mode mode = lane.mode;
    const FloatFormat format = FloatFormat::of_width(result_type.bits);
    const bool keeps = mode.writes_denormals(result_type.bits);
    const bool scales = scale_ != 1 && !keeps && !mode.ieee();
    const bool infinite_source = std::isinf(lane.x) || std::isinf(lane.y) || std::isinf(lane.z);
    const bool flushes =
        (!keeps && (!has(KeepsDenormalResult) || scales)) || always_flushes(result_type.bits);
    Real value = flushes ? format.round_flushing(exact, lane.rounding) : format.round(exact, lane.rounding);
    if (scales) value = format.flush(format.round(value * scale_, lane.rounding)) + 0;
    if (result_type.bits == 16 && mode.fp16_overflow() && std::isinf(value) && !infinite_source) {
      value = std::copysign(format.largest(), value);
    }
    if (!clamps_) return value;
    if (std::isnan(value)) return mode.dx10_clamp() ? 0 : value;
    return value > 0 ? std::min<Real>(value, 1) : 0;
  }

  Int finish(const Lane& lane, Real exact) {
    const FloatFormat format = FloatFormat::of_width(result_type.bits);
    const Real value = settle(lane, exact);
    if (std::isnan(value)) {
      allow(lane, result_type, 0, kNan, kNan, true);
    } else if (lane.error != 0 || (lane.any_zero && value == 0)) {
      allow(lane, result_type, 0, settle(lane, exact - lane.error), settle(lane, exact + lane.error), false);
    } else if (clamps_ && format.is_denormal(value) && !lane.mode.writes_denormals(result_type.bits)) {
      // The manuals do not say whether the clamp flushes a denormal that the operation let through.
      allow(lane, result_type, 0, 0, 0, false);
    }
    return format.encode(value);
  }

  void write(unsigned lane, Int value) {
    const auto [low, count] = result_slice;
    value = field(value, 0, result_type.bits);
    if (count != 0) {
      const Int unused = unused_ == "UNUSED_PAD"    ? 0
                         : unused_ == "UNUSED_SEXT" ? signed_field(value, 0, count) << low
                                                    : after_.read(destination_, {}, lane);
      value = with_field(unused, low, count, value);
    }
    after_.write(destination_, value, lane);
  }

  const Wave& before_;
  Wave& after_;
  const Statement& statement_;
  const VectorOperation& operation_;
  const bool clamps_ = statement_.has("clamp");
  const Real scale_ = Real(statement_.number("mul", 1)) / statement_.number("div", 1);
  const std::string_view unused_ =
      statement_.has("dst_unused") ? std::string_view(statement_.modifiers.at("dst_unused")) : "";
  Argument destination_;
  std::optional<Argument> carry_;
  uint64_t mask_ = 0;
};

Slice half(bool high) { return {high ? 16u : 0u, 16}; }

void plain(const Wave& before, Wave& after, const Statement& statement, const VectorOperation& operation) {
  Pass pass(before, after, statement, operation);
  const auto op_sel = statement.number("op_sel");
  for (unsigned i = 0; i < pass.sources.size(); ++i) {
    Pass::Source& source = pass.sources[i];
    source.slice = bit(op_sel, i) ? half(true) : sdwa_slice(statement, "src" + std::to_string(i) + "_sel");
    source.argument.neg |= bit(statement.number("neg_lo"), i);
    source.neg_hi = bit(statement.number("neg_hi"), i);
  }
  if (bit(op_sel, pass.sources.size())) pass.result_slice = half(true);
  if (statement.has("dst_sel")) {
    pass.result_slice = sdwa_slice(statement, "dst_sel");
  }
  pass.run();
}

void packed(const Wave& before, Wave& after, const Statement& statement) {
  const std::string name = statement.mnemonic.substr(5);
  const VectorOperation* operation = find_vector_operation("v_" + name);
  if (operation == nullptr)
    operation = find_vector_operation("v_" + name.substr(0, 3) + "_nc" + name.substr(3));
  for (const bool high : {false, true}) {
    Pass pass(before, after, statement, *operation);
    const auto select = high ? statement.number("op_sel_hi", 7) : statement.number("op_sel");
    for (unsigned i = 0; i < pass.sources.size(); ++i) {
      pass.sources[i].slice = half(bit(select, i));
      pass.sources[i].argument.neg = bit(statement.number(high ? "neg_hi" : "neg_lo"), i);
    }
    pass.result_slice = half(high);
    pass.run();
  }
}

void mixed(const Wave& before, Wave& after, const Statement& statement) {
  Pass pass(before, after, statement, *find_vector_operation("v_fma_f32"));
  for (unsigned i = 0; i < 3; ++i) {
    if (!bit(statement.number("op_sel_hi"), i)) continue;
    pass.sources[i].type = {'f', 16};
    pass.sources[i].slice = half(bit(statement.number("op_sel"), i));
  }
  if (statement.parts[2] != "mix") {
    pass.result_type = {'f', 16};
    pass.result_slice = half(statement.parts[2] == "mixhi");
  }
  pass.run();
}

// Instructions that move registers about, within a lane or between lanes.
void move(const Wave& before, Wave& after, const Statement& statement) {
  const std::string& name = statement.parts[1];
  Argument to = statement.arguments[0];
  Argument from = statement.arguments[1];
  const auto selected = [&] { return unsigned(before.read(statement.arguments[2]) % before.size); };
  if (name == "readfirstlane")
    return after.write(to, before.read(from, {}, std::max(first_from_bottom(before.exec(), 64), 0)));
  if (name == "readlane") return after.write(to, before.read(from, {}, selected()));
  if (name == "writelane") return after.write(to, before.read(from), selected());

  const bool permutes = name.starts_with("permlane");
  if (!permutes && !name.starts_with("swap") && !name.starts_with("movrel")) {
    throw std::invalid_argument("the model lacks " + statement.mnemonic);
  }
  const uint32_t m0 = before.sgprs[kM0];
  const bool split = statement.mentions("2") || name == "swaprel";
  if (split || name.starts_with("movrels")) from.index += split ? m0 & 0x3ff : m0;
  if (split || name.ends_with('d')) to.index += split ? m0 >> 16 & 0x3ff : m0;
  for (unsigned lane = 0; lane < before.size; ++lane) {
    if (!before.active(lane)) continue;
    if (!permutes) {
      after.write(to, before.read(from, {}, lane), lane);
      if (name.starts_with("swap")) after.write(from, before.read(to, {}, lane), lane);
      continue;
    }
    const Int selects = before.read(statement.arguments[2]) | before.read(statement.arguments[3]) << 32;
    const unsigned source =
        (lane / 16 ^ (name == "permlanex16")) * 16 + unsigned(field(selects, 4 * (lane % 16), 4));
    const bool valid = before.active(source) || bit(statement.number("op_sel"), 0);
    if (valid || bit(statement.number("op_sel"), 1))
      after.write(to, valid ? before.read(from, {}, source) : 0, lane);
  }
}

}  // namespace

void execute_vector(Wave& wave, const Statement& statement) {
  const Wave before = wave;
  if (const VectorOperation* operation = find_vector_operation(statement.mnemonic)) {
    return plain(before, wave, statement, *operation);
  }
  if (statement.parts[1] == "pk") return packed(before, wave, statement);
  if (statement.parts[1] == "fma") return mixed(before, wave, statement);
  move(before, wave, statement);
}

}  // namespace shaderd::model
