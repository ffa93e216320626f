#include "model/wave.h"

#include <algorithm>
#include <optional>
#include <set>
#include <stdexcept>
#include <utility>

namespace shaderd::model {
namespace {

// Waits, caches, priorities and tracing: nothing that one wave can see.
bool has_no_effect(const Statement& statement) {
  static const std::set<std::string, std::less<>> kNames{
      "nop",     "version",    "waitcnt", "wait",   "wakeup", "barrier",      "sleep",
      "setprio", "icache",     "dcache",  "gl0",    "gl1",    "incperflevel", "decperflevel",
      "sendmsg", "ttracedata", "inst",    "clause", "atc",    "pipeflush",    "clrexcp"};
  return kNames.contains(statement.parts[1]);
}

bool branch_taken(const Wave& wave, const std::string& condition) {
  if (condition.starts_with("cdbg")) return false;  // no debugger is attached
  if (condition.starts_with("scc")) return wave.scc == (condition == "scc1");
  return (wave.mask(condition.starts_with("vcc") ? kVcc : kExec) != 0) == condition.ends_with("nz");
}

bool subvector_loop_begin(Wave& wave, uint32_t& saved) {
  uint32_t& low = wave.sgprs[kExec];
  uint32_t& high = wave.sgprs[kExec + 1];
  if (low == 0 && high == 0) return true;
  saved = low == 0 ? 0 : std::exchange(high, 0);
  return false;
}

bool subvector_loop_end(Wave& wave, uint32_t& saved) {
  uint32_t& low = wave.sgprs[kExec];
  uint32_t& high = wave.sgprs[kExec + 1];
  if (high != 0) {
    low = saved;
    return false;
  }
  if (saved == 0) return false;
  high = saved;
  saved = std::exchange(low, 0);
  return true;
}

// For an instruction that reads or writes the program counter, the index of the next one.
std::optional<size_t> follow(Wave& wave, std::span<const Statement> block, size_t index) {
  const Statement& statement = block[index];
  const std::string& name = statement.parts[1];
  const std::vector<Argument>& arguments = statement.arguments;
  const auto jump_if = [&](bool taken) -> size_t {
    const auto labelled = [&](const Statement& other) {
      return other.label + 'f' == arguments.back().text || other.label + 'b' == arguments.back().text;
    };
    return taken ? std::find_if(block.begin(), block.end(), labelled) - block.begin() : index + 1;
  };
  if (name == "branch") return jump_if(true);
  if (name == "cbranch") return jump_if(branch_taken(wave, statement.parts[2]));
  if (name == "subvector") {
    uint32_t& saved = wave.sgprs[arguments[0].index];
    return jump_if(statement.mentions("begin") ? subvector_loop_begin(wave, saved)
                                               : subvector_loop_end(wave, saved));
  }
  if (name == "endpgm") {
    wave.ended = true;
    return block.size();
  }
  if (name != "call" && name != "getpc" && name != "setpc" && name != "swappc") return std::nullopt;
  const size_t next =
      name == "call" || name == "getpc" ? jump_if(name == "call") : size_t(wave.read(arguments.back()) / 4);
  if (name != "setpc") wave.write(arguments[0], 4 * (index + 1));
  return next;
}

void execute(Wave& wave, const Statement& statement) {
  if (has_no_effect(statement)) return;
  const std::string& unit = statement.parts[0];
  if (unit == "v") return execute_vector(wave, statement);
  if (unit == "ds") return execute_data_share(wave, statement);
  if (unit != "s") return execute_buffer(wave, statement);
  const bool accesses =
      statement.mentions("load") || statement.mentions("store") || statement.mentions("atomic");
  return accesses ? execute_scalar_memory(wave, statement) : execute_scalar(wave, statement);
}

}  // namespace

Type Type::parse(std::string_view text) {
  return {text[0], unsigned(std::stoi(std::string(text.substr(1))))};
}

void Wave::run(std::span<const Statement> block) {
  for (size_t index = 0; index < block.size() && !ended;) {
    const auto next = block[index].parts[0] == "s" ? follow(*this, block, index) : std::nullopt;
    if (!next) execute(*this, block[index]);
    index = next.value_or(index + 1);
  }
}

Int Wave::read(const Argument& source, Type type, unsigned lane) const {
  const unsigned width = std::max(type.bits, 32u);
  switch (source.kind) {
  case Argument::Sgpr:
  case Argument::Vgpr: {
    Int value = 0;
    for (unsigned i = source.index + source.count; i-- > source.index;) {
      value = value << 32 | (source.kind == Argument::Sgpr ? sgprs.at(i) : vgprs.at(i)[lane]);
    }
    return value;
  }
  case Argument::Integer: return field(source.integer, 0, width);
  case Argument::Float: {
    // 1 / (2 pi) in double precision is truncated, not rounded.
    if (source.text.starts_with("0.159") && width == 64) return 0x3fc45f306dc9c882;
    return FloatFormat::of_width(type.kind == 'f' ? type.bits : width).encode(source.real);
  }
  case Argument::Literal:
    if (width == 64 && type.kind == 'f') return Int{source.integer} << 32;
    return type.kind == 'i' ? field(signed_field(source.integer, 0, 32), 0, width) : source.integer;
  case Argument::Null: return 0;
  case Argument::Scc: return scc;
  case Argument::Vccz: return mask(kVcc) == 0;
  case Argument::Execz: return exec() == 0;
  case Argument::LdsDirect: {
    const uint32_t m0 = sgprs[kM0];
    const Type element{bit(m0, 18) ? 'i' : 'u', 8u << field(m0, 16, 2)};
    Int value = 0;
    for (unsigned i = element.bits / 8; i-- > 0;) value = value << 8 | lds.at((m0 & 0xffff) + i);
    return field(element.extend(value), 0, 32);
  }
  default: throw std::invalid_argument("not a value: " + source.text);
  }
}

void Wave::write(const Argument& destination, Int value, unsigned lane) {
  if (destination.kind == Argument::Null) return;
  for (unsigned i = destination.index; i < destination.index + destination.count; ++i, value >>= 32) {
    (destination.kind == Argument::Sgpr ? sgprs.at(i) : vgprs.at(i)[lane]) = uint32_t(value);
  }
}

void Wave::set_mask(unsigned sgpr, uint64_t lanes) {
  sgprs[sgpr] = uint32_t(lanes);
  if (size == 64) sgprs[sgpr + 1] = uint32_t(lanes >> 32);
}

}  // namespace shaderd::model
