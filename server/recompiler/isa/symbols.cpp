#include "recompiler/isa/symbols.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <string_view>

namespace shaderd::symbols {
namespace {

struct Counter {
  std::string_view name;
  unsigned value;
  unsigned limit;  // which means "do not wait"
};

std::string counters(std::span<const Counter> all) {
  const bool waits = std::any_of(all.begin(), all.end(), [](const Counter& c) { return c.value != c.limit; });
  std::string text;
  for (const Counter& counter : all) {
    if (waits && counter.value == counter.limit) continue;
    text += fmt::format("{}{}({})", text.empty() ? "" : " ", counter.name, counter.value);
  }
  return text;
}

}  // namespace

std::string wait_counts(uint16_t immediate) {
  const unsigned bits = immediate;
  return counters(std::array{Counter{"vmcnt", (bits & 15) | bits >> 14 << 4, 63},
                             Counter{"expcnt", bits >> 4 & 7, 7}, Counter{"lgkmcnt", bits >> 8 & 63, 63}});
}

std::string dependency_counts(uint16_t immediate, Chip chip) {
  const unsigned bits = immediate;
  const bool holds = chip == Chip::Gfx1030;
  if ((bits & (holds ? 0x60 : 0xe0)) != 0) return fmt::format("{:#x}", bits);
  const std::array all{
      Counter{"depctr_hold_cnt", bits >> 7 & 1, 1}, Counter{"depctr_sa_sdst", bits & 1, 1},
      Counter{"depctr_va_vdst", bits >> 12, 15},    Counter{"depctr_va_sdst", bits >> 9 & 7, 7},
      Counter{"depctr_va_ssrc", bits >> 8 & 1, 1},  Counter{"depctr_va_vcc", bits >> 1 & 1, 1},
      Counter{"depctr_vm_vsrc", bits >> 2 & 7, 7}};
  return counters(std::span(all).subspan(holds ? 0 : 1));
}

std::string hardware_register(uint16_t immediate, Chip chip) {
  // clang-format off
  constexpr std::array<std::string_view, 30> kNames{
      "", "MODE", "STATUS", "TRAPSTS", "", "GPR_ALLOC", "LDS_ALLOC", "IB_STS", "", "", "", "", "", "", "",
      "SH_MEM_BASES", "TBA_LO", "TBA_HI", "TMA_LO", "TMA_HI", "FLAT_SCR_LO", "FLAT_SCR_HI", "XNACK_MASK",
      "HW_ID1", "HW_ID2", "POPS_PACKER", "", "", "", "SHADER_CYCLES"};
  // clang-format on
  const unsigned id = immediate & 63;
  const unsigned offset = immediate >> 6 & 31;
  const unsigned width = (immediate >> 11) + 1;
  const bool named = id < kNames.size() && !kNames[id].empty() &&
                     kNames[id] != (chip == Chip::Gfx1013 ? "SHADER_CYCLES" : "XNACK_MASK");
  const std::string name = named ? fmt::format("HW_REG_{}", kNames[id]) : std::to_string(id);
  return offset == 0 && width == 32 ? fmt::format("hwreg({})", name)
                                    : fmt::format("hwreg({}, {}, {})", name, offset, width);
}

std::string message(uint16_t immediate) {
  // clang-format off
  constexpr std::array<std::string_view, 16> kNames{
      "", "INTERRUPT", "GS", "GS_DONE", "SAVEWAVE", "STALL_WAVE_GEN", "HALT_WAVES", "ORDERED_PS_DONE", "",
      "GS_ALLOC_REQ", "GET_DOORBELL", "GET_DDID", "", "", "", "SYSMSG"};
  constexpr std::array<std::string_view, 8> kGeometry{"NOP", "CUT", "EMIT", "EMIT_CUT"};
  constexpr std::array<std::string_view, 8> kSystem{"", "ECC_ERR_INTERRUPT", "REG_RD", "", "TTRACE_PC"};
  // clang-format on
  constexpr unsigned kGs = 2, kGsDone = 3, kSysmsg = 15;
  const unsigned id = immediate & 15;
  const unsigned op = immediate >> 4 & 7;
  const unsigned stream = immediate >> 8 & 3;
  if (id == kGs || id == kGsDone) {
    if (op >= 1 && op <= 3)
      return fmt::format("sendmsg(MSG_{}, GS_OP_{}, {})", kNames[id], kGeometry[op], stream);
    if (id == kGsDone && op == 0 && stream == 0) return "sendmsg(MSG_GS_DONE, GS_OP_NOP)";
  } else if (id == kSysmsg) {
    if (!kSystem[op].empty() && stream == 0)
      return fmt::format("sendmsg(MSG_SYSMSG, SYSMSG_OP_{})", kSystem[op]);
  } else if (!kNames[id].empty() && op == 0 && stream == 0) {
    return fmt::format("sendmsg(MSG_{})", kNames[id]);
  }
  if ((immediate & ~0x37f) == 0) return fmt::format("sendmsg({}, {}, {})", id, op, stream);
  return std::to_string(immediate);
}

std::string code_version(uint16_t immediate) {
  constexpr std::array<std::string_view, 10> kChips{"7", "", "", "", "10", "", "11", "", "", "12"};
  if ((immediate & 0x1f00) != 0) return fmt::format("{:#x}", immediate);
  const unsigned version = immediate & 0xff;
  std::string text = version < kChips.size() && !kChips[version].empty()
                         ? fmt::format("UC_VERSION_GFX{}", kChips[version])
                         : std::to_string(version);
  unsigned bit = 13;
  for (const std::string_view flag : {"W64", "W32", "MDP"}) {
    if ((immediate >> bit++ & 1) == 0) continue;
    if (text.find('|') != std::string::npos) text = fmt::format("({})", text);
    text += fmt::format("|UC_VERSION_{}_BIT", flag);
  }
  return text;
}

std::string swizzle(uint16_t offset) {
  if (offset >> 8 == 0x80) {
    return fmt::format("swizzle(QUAD_PERM,{},{},{},{})", offset & 3, offset >> 2 & 3, offset >> 4 & 3,
                       offset >> 6 & 3);
  }
  if (offset >= 0x8000) return std::to_string(offset);
  const unsigned keep = offset & 31;
  const unsigned set = offset >> 5 & 31;
  const unsigned flip = offset >> 10;
  if (keep == 31 && set == 0 && flip != 0) {
    if (std::has_single_bit(flip)) return fmt::format("swizzle(SWAP,{})", flip);
    if (std::has_single_bit(flip + 1)) return fmt::format("swizzle(REVERSE,{})", flip + 1);
  }
  const unsigned group = 32 - keep;
  if (group > 1 && std::has_single_bit(group) && set < group && flip == 0) {
    return fmt::format("swizzle(BROADCAST,{},{})", group, set);
  }
  std::string pattern;
  for (int bit = 4; bit >= 0; --bit) {
    const unsigned from_zero = (set ^ flip) >> bit & 1;
    const unsigned from_one = ((keep | set) ^ flip) >> bit & 1;
    pattern += "0pi1"[2 * from_zero + from_one];
  }
  return fmt::format("swizzle(BITMASK_PERM,\"{}\")", pattern);
}

std::string dpp_control(unsigned control) {
  if (control <= 0xff) {
    return fmt::format("quad_perm:[{},{},{},{}]", control & 3, control >> 2 & 3, control >> 4 & 3,
                       control >> 6);
  }
  if (control == 0x140) return "row_mirror";
  if (control == 0x141) return "row_half_mirror";
  constexpr std::array<std::string_view, 8> kNames{"shl", "shr", "ror", "", "", "share", "xmask"};
  return fmt::format("row_{}:{}", kNames[control >> 4 & 7], control & 15);
}

std::string buffer_format(unsigned format) {
  struct Layout {
    std::string_view name;
    unsigned first_class, class_count;
  };
  constexpr std::array<Layout, 14> kLayouts{{{"8", 0, 6},
                                             {"16", 0, 7},
                                             {"8_8", 0, 6},
                                             {"32", 4, 3},
                                             {"16_16", 0, 7},
                                             {"10_11_11", 0, 7},
                                             {"11_11_10", 0, 7},
                                             {"10_10_10_2", 0, 6},
                                             {"2_10_10_10", 0, 6},
                                             {"8_8_8_8", 0, 6},
                                             {"32_32", 4, 3},
                                             {"16_16_16_16", 0, 7},
                                             {"32_32_32", 4, 3},
                                             {"32_32_32_32", 4, 3}}};
  constexpr std::array<std::string_view, 7> kClasses{"UNORM", "SNORM", "USCALED", "SSCALED",
                                                     "UINT",  "SINT",  "FLOAT"};
  if (format == 0) return "[BUF_FMT_INVALID]";
  unsigned index = format - 1;
  for (const Layout& layout : kLayouts) {
    if (index < layout.class_count) {
      return fmt::format("[BUF_FMT_{}_{}]", layout.name, kClasses[layout.first_class + index]);
    }
    index -= layout.class_count;
  }
  return std::to_string(format);
}

std::string export_target(unsigned target) {
  if (target < 8) return fmt::format("mrt{}", target);
  if (target == 8) return "mrtz";
  if (target == 9) return "null";
  if (target >= 12 && target <= 16) return fmt::format("pos{}", target - 12);
  if (target == 20) return "prim";
  if (target >= 32) return fmt::format("param{}", target - 32);
  return fmt::format("invalid_target_{}", target);
}

}  // namespace shaderd::symbols
