#include <algorithm>
#include <unordered_map>

#include "model/wave.h"

namespace shaderd::model {
namespace {

// The sources are extended as the mnemonic's last type says.
struct Operands {
  Int a, b;
  Int old;  // the destination
  unsigned width;
  bool& scc;

  Int nonzero(Int result) const {
    scc = field(result, 0, width) != 0;
    return result;
  }
  Int carrying(Int result) const {
    scc = result != field(result, 0, 32);
    return result;
  }
  Int overflowing(Int result) const {
    scc = result != signed_field(result, 0, 32);
    return result;
  }
  Int choose(bool first) const { return (scc = first) ? a : b; }
  unsigned shift(Int count) const { return unsigned(count & (width - 1)); }
};

using Operation = Int (*)(const Operands&);
using S = const Operands&;

Int bit_field(S s, bool is_signed) {
  const unsigned low = s.shift(s.b);
  const unsigned count = std::min(unsigned(field(s.b, 16, 7)), s.width);
  return s.nonzero(is_signed ? signed_field(s.a, low, count) : field(s.a, low, count));
}

// Makes each `in`-bit group of the source into an `out`-bit group, all ones if it had any.
Int spread(S s, unsigned in, unsigned out) {
  Int result = 0;
  for (unsigned i = 0; i < s.width / in; ++i) {
    if (field(s.a, i * in, in) != 0) result |= ones(out) << i * out;
  }
  return result;
}

// By mnemonic without "s_", with or without its types.
const std::unordered_map<std::string, Operation> kOperations{
    {"mov", [](S s) { return s.a; }},
    {"cmov", [](S s) { return s.scc ? s.a : s.old; }},
    {"cselect", [](S s) { return s.scc ? s.a : s.b; }},
    {"not", [](S s) { return s.nonzero(~s.a); }},
    {"wqm", [](S s) { return s.nonzero(spread(s, 4, 4)); }},
    {"quadmask", [](S s) { return s.nonzero(spread(s, 4, 1)); }},
    {"bitreplicate", [](S s) { return spread(s, 1, 2); }},
    {"brev", [](S s) { return reversed(s.a, s.width); }},
    {"bcnt0", [](S s) { return s.nonzero(count_ones(~s.a, s.width)); }},
    {"bcnt1", [](S s) { return s.nonzero(count_ones(s.a, s.width)); }},
    {"ff0", [](S s) -> Int { return first_from_bottom(~s.a, s.width); }},
    {"ff1", [](S s) -> Int { return first_from_bottom(s.a, s.width); }},
    {"flbit", [](S s) -> Int { return first_from_top(s.a < 0 ? ~s.a : s.a, s.width); }},
    {"sext", [](S s) { return s.a; }},
    {"bitset0", [](S s) { return with_field(s.old, s.shift(s.a), 1, 0); }},
    {"bitset1", [](S s) { return with_field(s.old, s.shift(s.a), 1, 1); }},
    {"abs", [](S s) { return s.nonzero(s.a < 0 ? -s.a : s.a); }},
    {"absdiff", [](S s) { return s.nonzero(bit(s.a - s.b, 31) ? s.b - s.a : s.a - s.b); }},
    {"add_u32", [](S s) { return s.carrying(s.a + s.b); }},
    {"sub_u32", [](S s) { return s.carrying(s.a - s.b); }},
    {"addc", [](S s) { return s.carrying(s.a + s.b + s.scc); }},
    {"subb", [](S s) { return s.carrying(s.a - s.b - s.scc); }},
    {"add", [](S s) { return s.overflowing(s.a + s.b); }},
    {"sub", [](S s) { return s.overflowing(s.a - s.b); }},
    {"mul", [](S s) { return s.a * s.b; }},
    {"mul_hi", [](S s) { return s.a * s.b >> 32; }},
    {"min", [](S s) { return s.choose(s.a < s.b); }},
    {"max", [](S s) { return s.choose(s.a > s.b); }},
    {"and", [](S s) { return s.nonzero(s.a & s.b); }},
    {"or", [](S s) { return s.nonzero(s.a | s.b); }},
    {"xor", [](S s) { return s.nonzero(s.a ^ s.b); }},
    {"andn1", [](S s) { return s.nonzero(~s.a & s.b); }},
    {"andn2", [](S s) { return s.nonzero(s.a & ~s.b); }},
    {"orn1", [](S s) { return s.nonzero(~s.a | s.b); }},
    {"orn2", [](S s) { return s.nonzero(s.a | ~s.b); }},
    {"nand", [](S s) { return s.nonzero(~(s.a & s.b)); }},
    {"nor", [](S s) { return s.nonzero(~(s.a | s.b)); }},
    {"xnor", [](S s) { return s.nonzero(~(s.a ^ s.b)); }},
    {"lshl", [](S s) { return s.nonzero(s.a << s.shift(s.b)); }},
    {"lshr", [](S s) { return s.nonzero(s.a >> s.shift(s.b)); }},
    {"ashr", [](S s) { return s.nonzero(s.a >> s.shift(s.b)); }},
    {"bfm", [](S s) { return ones(s.shift(s.a)) << s.shift(s.b); }},
    {"bfe", [](S s) { return bit_field(s, false); }},
    {"bfe_i32", [](S s) { return bit_field(s, true); }},
    {"bfe_i64", [](S s) { return bit_field(s, true); }},
    {"lshl1_add", [](S s) { return s.carrying(s.a * 2 + s.b); }},
    {"lshl2_add", [](S s) { return s.carrying(s.a * 4 + s.b); }},
    {"lshl3_add", [](S s) { return s.carrying(s.a * 8 + s.b); }},
    {"lshl4_add", [](S s) { return s.carrying(s.a * 16 + s.b); }},
    {"pack_ll", [](S s) { return field(s.a, 0, 16) | field(s.b, 0, 16) << 16; }},
    {"pack_lh", [](S s) { return field(s.a, 0, 16) | field(s.b, 16, 16) << 16; }},
    {"pack_hh", [](S s) { return field(s.a, 16, 16) | field(s.b, 16, 16) << 16; }},
};

Operation find_operation(const Statement& statement) {
  for (std::string name = statement.mnemonic.substr(2);; name.erase(name.rfind('_'))) {
    if (const auto found = kOperations.find(name); found != kOperations.end()) return found->second;
  }
}

bool compare(const std::string& predicate, Int a, Int b) {
  if (predicate == "lg") return a != b;
  return (predicate[0] == 'l' && a < b) || (predicate[0] == 'g' && a > b) || (predicate[1] != 't' && a == b);
}

// Only MODE, written "hwreg(1,OFFSET,WIDTH)".
void access_mode(Wave& wave, const Statement& statement) {
  const bool reads = statement.parts[1] == "getreg";
  const std::string& text = statement.arguments[reads ? 1 : 0].text;
  const unsigned low = std::stoi(text.substr(text.find(',') + 1));
  const unsigned count = std::stoi(text.substr(text.rfind(',') + 1));
  if (reads) return wave.write(statement.arguments[0], field(wave.mode.bits, low, count));
  wave.mode.bits = uint32_t(with_field(wave.mode.bits, low, count, wave.read(statement.arguments[1])));
}

void move_relative(Wave& wave, const Statement& statement) {
  Argument to = statement.arguments[0];
  Argument from = statement.arguments[1];
  const uint32_t m0 = wave.sgprs[kM0];
  const std::string& name = statement.parts[1];
  if (name != "movreld") from.index += name == "movrelsd" ? m0 & 0x3ff : m0;
  if (name != "movrels") to.index += name == "movrelsd" ? m0 >> 16 & 0x3ff : m0;
  wave.write(to, wave.read(from, {'b', 32 * to.count}));
}

}  // namespace

void execute_scalar(Wave& wave, const Statement& statement) {
  const std::vector<Argument>& arguments = statement.arguments;
  const std::string& name = statement.parts[1];
  if (name == "getreg" || name == "setreg") return access_mode(wave, statement);
  if (name == "round" || name == "denorm") {
    wave.mode.bits = uint32_t(with_field(wave.mode.bits, name == "round" ? 0 : 4, 4, arguments[0].integer));
    return;
  }
  if (name == "memtime" || name == "memrealtime") return wave.write(arguments[0], ++wave.clock);
  if (name == "get") return wave.write(arguments[0], wave.index_in_group);
  if (name.starts_with("movrel")) return move_relative(wave, statement);

  const Type type = name == "pack" ? Type{} : Type::parse(statement.parts.back());
  const auto source = [&](size_t index) {
    return index < arguments.size() ? type.extend(wave.read(arguments[index], type)) : 0;
  };
  const auto immediate = [&] { return Type{type.kind, 16}.extend(arguments[1].integer); };
  const auto apply = [&](Operation operation, Int a, Int b) {
    return operation({a, b, wave.read(arguments[0]), type.bits, wave.scc});
  };

  if (name == "cmp" || name == "cmpk") {
    wave.scc = compare(statement.parts[2], source(0), name == "cmp" ? source(1) : immediate());
  } else if (name.starts_with("bitcmp")) {
    wave.scc = bit(source(0), unsigned(source(1) & (type.bits - 1))) == (name == "bitcmp1");
  } else if (name == "movk" || name == "cmovk") {
    if (name == "movk" || wave.scc) wave.write(arguments[0], immediate());
  } else if (name == "addk" || name == "mulk") {
    wave.write(arguments[0], apply(kOperations.at(name.substr(0, 3)), source(0), immediate()));
  } else if (statement.parts[2].ends_with("exec")) {
    const Argument exec{Argument::Sgpr, kExec, type.bits / 32};
    const Int before = wave.read(exec);
    wave.write(exec, apply(kOperations.at(name), source(1), before));
    wave.write(arguments[0], statement.parts[2] == "saveexec" ? before : wave.read(exec));
  } else {
    wave.write(arguments[0], apply(find_operation(statement), source(1), source(2)));
  }
}

}  // namespace shaderd::model
