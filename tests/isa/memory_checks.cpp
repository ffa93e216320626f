#include <fmt/ranges.h>

#include "recompiler/isa/opcode.h"
#include "tests/isa/suite.h"

namespace shaderd::test {
namespace {

using fmt::format;
using Type = OperandType;

bool mentions(const OpcodeInfo& op, std::string_view part) {
  return op.name.find(part) != std::string_view::npos;
}

Pool typed_pool(Type type) {
  if (dword_count(type) == 1) return is_float(type) ? kQuiet32 : kInt32;
  return is_float(type) ? kQuiet64 : kInt64;
}

// Copies operands 1 and 2 of `pool` to v40 onward, or 2 and 1, so that the one compared with memory is 1.
std::string copy_data(Pool pool, unsigned count, bool compared_last) {
  std::string text;
  for (unsigned i = 0; i < count; ++i) {
    const unsigned operand = i / pool.dwords;
    const unsigned from = compared_last ? 2 - operand : (1 + operand) % 3;
    text += format("v_mov_b32 v{}, v{}\n", 40 + i, pool.first + from * pool.dwords + i % pool.dwords);
  }
  return text;
}

bool compares(const OpcodeInfo& op) { return op.has(OpFlag::Atomic) && op.atomic() == AtomicOp::CompareSwap; }

// Each thread has 16 bytes at v50, and 16 more at a distance that the st64 forms can reach. GDS is shared by
// all groups, so there the thread's index in the dispatch places them. The barriers allow the one-lane model,
// whose modules are several times quicker to compile.
Check data_share_check(const OpcodeInfo& op, bool gds) {
  const Type element = op.src[1] != Type::None                               ? op.src[1]
                       : op.has(OpFlag::TwoAddresses) && op.dst == Type::B64 ? Type::B32
                                                                             : op.dst;
  const Pool pool = typed_pool(element);
  const unsigned size =
      op.has(OpFlag::TwoAddresses)
          ? 2 * dword_count(op.has(OpFlag::Load) ? op.dst : element) * (op.has(OpFlag::Load) ? 1 : 2)
          : 0;
  const bool far = op.has(OpFlag::Stride64);
  const unsigned distance = gds ? 8192 : 1024;
  const char* where = gds ? " gds" : "";
  const unsigned dwords = op.has(OpFlag::TwoAddresses | OpFlag::DataInMemory)
                              ? (far ? pool.dwords : 2 * pool.dwords)
                              : dword_count(element);
  const std::string unit = format("b{}", 32 * dwords);

  Check check;
  check.before = format("s_barrier\ns_mov_b32 m0, {}\nv_mov_b32 v50, {}\n", gds ? "0x01008000" : "-1",
                        gds ? "v37" : "v38");
  check.before += format("ds_write_{} v50, {} offset:16{}\n", unit, pool(0, dwords), where);
  if (far) check.before += format("ds_write_{} v50, {} offset:{}{}\n", unit, pool(2), 16 + distance, where);

  std::vector<std::string> arguments;
  if (op.dst != Type::None) check.observed = arguments = {registers('v', 40, dword_count(op.dst))};
  arguments.emplace_back("v51");
  if (op.src[1] != Type::None && !op.has(OpFlag::DataInMemory))
    arguments.push_back(pool(1, dword_count(element)));
  if (op.src[2] != Type::None) arguments.push_back(pool(2));
  std::string offsets = format("offset:{}", 16 + (bit_width(element) < 32 ? 4 - bit_width(element) / 8 : 0));
  unsigned bias = 0;
  if (op.has(OpFlag::TwoAddresses)) {
    offsets = far ? format("offset0:{} offset1:0", distance / 64 / size)
                  : format("offset0:{} offset1:{}", 16 / size + 1, 16 / size);
    bias = far ? 16 : 0;
  } else if (op.has(OpFlag::DataInMemory)) {
    // The distance to the data is in the offset field, or in the top of the address.
    const bool in_address = op.number % 2 == 0;
    offsets = format("offset:{}", in_address ? 0x8000 : pool.dwords);
    bias = 16 + (in_address ? pool.dwords << 17 : 0);
  }
  check.before += format("v_add_nc_u32 v51, {}, v50\ns_barrier", bias);
  check.instruction = format("{} {} {}{}", op.name, fmt::join(arguments, ", "), offsets, where);

  if (op.has(OpFlag::Load)) return check;
  check.observed.push_back(registers('v', 44, dwords));
  check.after = format("s_barrier\nds_read_{} {}, v50 offset:16{}\n", unit, check.observed.back(), where);
  if (far) {
    check.observed.push_back(registers('v', 48, dwords));
    check.after +=
        format("ds_read_{} {}, v50 offset:{}{}\n", unit, check.observed.back(), 16 + distance, where);
  }
  // Passing a sum through the ALU lets the interpreter leave its NaN open.
  if (element == Type::F32 && op.atomic() == AtomicOp::Add) check.after += "v_mul_f32 v44, 1.0, v44";
  return check;
}

Suite data_share(bool gds) {
  Suite suite{gds ? "GDS" : "LDS", gds ? "GDS" : "values", {.wave_size = 32}, gds ? 512 : kRecordCount, 1, 8};
  suite.shader.compute.lds_bytes = gds ? 0 : 4096;
  for (const OpcodeInfo& op : kOpcodeTable) {
    if (op.encoding != Encoding::Ds || !op.has(OpFlag::Load | OpFlag::Store | OpFlag::Atomic) ||
        op.has(OpFlag::AddsLane))
      continue;
    suite.checks.push_back(data_share_check(op, gds));
  }
  return suite;
}

// Lanes that meet at one address.
Suite shared_addresses() {
  Suite suite{"LDS between lanes", "values", {.wave_size = 64}, kRecordCount, 1, 8};
  suite.shader.compute.lds_bytes = 4096;
  const std::string clear = "s_mov_b32 m0, 0\nv_and_b32 v50, 0x30, v38\nds_write_b32 v38, v3\n";
  const std::string read = suite.fill_exec() + "ds_read_b32 v41, v50";
  for (const char* name : {"ds_add_u32", "ds_min_i32", "ds_max_u32", "ds_xor_b32"}) {
    suite.checks.push_back({clear + suite.thin_exec(), format("{} v50, v1", name), read, {"v41"}});
  }
  suite.checks.push_back({clear + "v_lshrrev_b32 v51, 4, v38", "ds_write_b8 v51, v1", read, {"v41"}});
  // A later instruction's store wins, whichever lane it comes from.
  suite.checks.push_back({clear + "v_xor_b32 v51, 0x3f0, v38", "ds_write_b32 v51, v1", read, {"v41"}});
  for (const char* name : {"ds_append", "ds_consume"}) {
    suite.checks.push_back(
        {clear + suite.thin_exec(), format("{} v40 offset:16", name), read, {"v40", "v41"}});
  }
  // M0 gives the address and the type: byte, short, dword, signed byte, signed short.
  for (const char* m0 : {"0x00023", "0x10022", "0x20030", "0x40021", "0x50020"}) {
    suite.checks.push_back({format("ds_write_b32 v38, v34\ns_mov_b32 m0, {}", m0),
                            "v_mov_b32 v40, src_lds_direct",
                            "",
                            {"v40"}});
  }
  const std::string by_lane = "s_mov_b32 m0, 64\nv_lshlrev_b32 v50, 2, v39\n";
  suite.checks.push_back(
      {by_lane, "ds_write_addtid_b32 v1 offset:8", "ds_read_b32 v40, v50 offset:72", {"v40"}});
  suite.checks.push_back(
      {by_lane + "ds_write_b32 v50, v2 offset:72", "ds_read_addtid_b32 v40 offset:8", "", {"v40"}});
  return suite;
}

// One wave, since nothing orders the waves of a dispatch.
Suite gds_counters() {
  Suite suite{"GDS counters", "GDS", {.wave_size = 64}, 64};
  const std::string start =
      "s_mov_b32 m0, 0x1000\nv_mov_b32 v50, 8\nv_mov_b32 v51, 0x1234\nds_write_b32 v50, v51 gds\n";
  const std::string read = suite.fill_exec() + "s_mov_b32 m0, 0x1000\nds_read_b32 v41, v50 gds";
  for (const char* name : {"ds_append", "ds_consume"}) {
    suite.checks.push_back(
        {start + suite.thin_exec(), format("{} v40 offset:8 gds", name), read, {"v40", "v41"}});
  }
  // The offset's bits 7:2 are the counter, 8 and 9 release and done, and 12 makes it a swap.
  for (const char* offset : {"0x0308", "0x1308"}) {
    suite.checks.push_back({start + "s_mov_b32 m0, 0\nv_mov_b32 v52, 7",
                            format("ds_ordered_count v40, v52 offset:{} gds", offset),
                            read,
                            {"v40", "v41"}});
  }
  return suite;
}

// A V# in s[32:35] over the check's own memory.
std::string describe(unsigned stride, unsigned records, uint32_t word3, bool swizzled = false) {
  return format(
      "s_add_u32 s32, s12, s30\ns_or_b32 s33, s13, {:#x}\ns_mov_b32 s34, {:#x}\ns_mov_b32 s35, {:#x}\n",
      stride << 16 | uint32_t{swizzled} << 31, records, word3 | 1 << 24);
}

constexpr uint32_t kIdentitySelects = 0xfac;
constexpr uint32_t word3(unsigned format, unsigned range_check, uint32_t selects = kIdentitySelects) {
  return range_check << 28 | format << 12 | selects;
}

Suite buffers(Chip chip) {
  Suite suite{chip == Chip::Gfx1013 ? "buffers" : "buffers on gfx1030",
              "values",
              {.chip = chip},
              kRecordCount,
              1,
              24};
  for (const OpcodeInfo& op : kOpcodeTable) {
    if (op.encoding != Encoding::Mubuf || op.has(OpFlag::Formatted) || op.src[2] == Type::None) continue;
    if (op.exists_on(Chip::Gfx1013) != (chip == Chip::Gfx1013)) continue;
    const Type element = op.has(OpFlag::Store) ? op.src[1] : op.dst;
    const Pool pool = typed_pool(element);
    const unsigned count = dword_count(op.has(OpFlag::Load) ? op.dst : op.src[1]);
    const std::string data = registers('v', 40, count);
    Check check{op.has(OpFlag::Load) ? "" : copy_data(pool, count, compares(op)),
                format("{} {}, v37, s[8:11], s30 offen offset:{}", op.name, data,
                       bit_width(element) < 32 ? 4 - bit_width(element) / 8 : 0),
                "",
                {},
                pool};
    if (!op.has(OpFlag::Store)) check.observed = {data};
    if (!mentions(op, "csub")) suite.checks.push_back(check);
    check.instruction += " glc";
    if (op.has(OpFlag::Atomic)) suite.checks.push_back(check);
  }
  return suite;
}

// Each range check, with the last threads out of range.
Suite buffer_addressing() {
  Suite suite{"buffer addressing", "addressing", {}, 256, 1, 6};
  const std::string addresses = "v_lshrrev_b32 v50, 4, v37\nv_and_b32 v51, 12, v34\n";
  const std::vector<std::pair<std::string, const char*>> ways{
      {describe(8, 200, word3(20, 0)), "v[50:51], s[32:35], 0 idxen offen"},
      {describe(16, 200, word3(20, 1)), "v50, s[32:35], 4 idxen offset:8"},
      {describe(16, 1, word3(20, 2)), "v[50:51], s[32:35], 0 idxen offen"},
      {describe(0, 3200, word3(20, 3)), "v37, s[32:35], 0 offen offset:4"},
      {describe(16, 200, word3(20, 0) | 1 << 21, true), "v[50:51], s[32:35], 0 idxen offen"},
      {describe(16, 200, word3(20, 1) | 1 << 23) + "v_and_b32 v50, 0xc0, v50\n",
       "v50, s[32:35], 0 idxen offset:4"}};
  for (const auto& [descriptor, address] : ways) {
    for (const char* name : {"buffer_load_dword", "buffer_store_dword", "buffer_atomic_add"}) {
      suite.checks.push_back(
          {addresses + descriptor, format("{} v40, {} glc", name, address), "", {"v40"}, kShorts});
    }
  }
  return suite;
}

struct Layout {
  unsigned first, count, channels;  // of unified formats
  bool all_32_bits = false;
};

Check format_check(const OpcodeInfo& op, unsigned number, bool is_integer,
                   uint32_t selects = kIdentitySelects) {
  const bool typed = op.encoding == Encoding::Mtbuf;
  const unsigned count = dword_count(op.has(OpFlag::Load) ? op.dst : op.src[1]);
  const std::string data = registers('v', 40, count);
  Check check{typed ? "" : describe(0, 1 << 16, word3(number, 3, selects)),
              typed ? format("{} {}, v37, s[8:11], s30 format:{} offen", op.name, data, number)
                    : format("{} {}, v37, s[32:35], 0 offen", op.name, data),
              "",
              {},
              kShorts};
  if (op.has(OpFlag::Load)) {
    check.observed = {data};
  } else if (!op.has(OpFlag::D16) || is_integer) {
    check.before += copy_data(is_integer ? kInt32 : kQuiet32, count, false);
  } else {
    check.before += "v_cvt_pkrtz_f16_f32 v40, v25, v26\nv_cvt_pkrtz_f16_f32 v41, v27, v25\n";
  }
  return check;
}

Suite formatted_opcodes() {
  Suite suite{"formatted buffers", "values", {.wave_size = 32}, kRecordCount, 1, 8};
  // By channel count: a normalised, an integer and a float format.
  constexpr std::array<std::array<unsigned, 3>, 4> kFormats{
      {{1, 12, 13}, {24, 18, 29}, {36, 73, 74}, {56, 69, 71}}};
  unsigned turn = 0;
  for (const OpcodeInfo& op : kOpcodeTable) {
    if (!op.has(OpFlag::Formatted)) continue;
    for (unsigned i = 0; i < 2; ++i) {
      const unsigned kind = ++turn % 3;
      const unsigned number = op.count() == 3 && op.has(OpFlag::D16) ? 36 : kFormats[op.count() - 1][kind];
      // Loads also take W, one, X and zero, where the format has a W.
      const bool shuffled = op.has(OpFlag::Load) && op.count() == 4 && i == 1;
      // A store of two channels takes its second from w, unless the third selector is a constant.
      const uint32_t in_order = op.count() == 2 ? 4 | 5 << 3 | 1 << 9 : kIdentitySelects;
      suite.checks.push_back(format_check(op, number, kind == 1, shuffled ? 7 | 1 << 3 | 4 << 6 : in_order));
    }
  }
  return suite;
}

Suite formats() {
  Suite suite{"buffer formats", "formats", {.wave_size = 32}, kRecordCount, 1, 24};
  constexpr std::array<Layout, 14> kLayouts{{{1, 6, 1},
                                             {7, 7, 1},
                                             {14, 6, 2},
                                             {20, 3, 1, true},
                                             {23, 7, 2},
                                             {30, 7, 3},
                                             {37, 7, 3},
                                             {44, 6, 4},
                                             {50, 6, 4},
                                             {56, 6, 4},
                                             {62, 3, 2, true},
                                             {65, 7, 4},
                                             {72, 3, 3, true},
                                             {75, 3, 4, true}}};
  for (const Layout& layout : kLayouts) {
    const auto with_channels = [&](Opcode first) -> const OpcodeInfo& {
      return kOpcodeTable[static_cast<size_t>(first) + layout.channels - 1];
    };
    for (unsigned i = 0; i < layout.count; ++i) {
      const bool is_integer = layout.all_32_bits ? i < 2 : i == 4 || i == 5;
      suite.checks.push_back(
          format_check(with_channels(Opcode::tbuffer_load_format_x), layout.first + i, is_integer));
      suite.checks.push_back(
          format_check(with_channels(Opcode::tbuffer_store_format_x), layout.first + i, is_integer));
    }
  }
  return suite;
}

// Each group works on the memory of its first thread, with the operands of its own record.
Suite scalar_memory() {
  Suite suite{"scalar memory", "values", {.wave_size = 32}, 32 * 128, 1, 16};
  for (const OpcodeInfo& op : kOpcodeTable) {
    if (op.encoding != Encoding::Smem || !op.has(OpFlag::Load | OpFlag::Store | OpFlag::Atomic)) continue;
    const Pool pool = typed_pool(op.has(OpFlag::Store) ? op.src[1] : op.dst);
    const unsigned count = dword_count(op.has(OpFlag::Load) ? op.dst : op.src[1]);
    Check check{.memory = pool};
    // Thread 31 * group has every pair of edge values in turn. Scratch offsets count 64 bytes.
    check.before = "s_mul_i32 s31, s14, 0x1f0\ns_add_u32 s31, s31, s30\n";
    if (op.has(OpFlag::Private)) check.before += "s_lshr_b32 s31, s31, 6\n";
    for (unsigned i = 0; i < count && !op.has(OpFlag::Load); ++i) {
      check.before += format("s_mov_b32 s{}, {}\n", 40 + i, scalar_input({pool.first, 1}, i));
    }
    for (unsigned i = 0; i < count && !op.has(OpFlag::Store); i += 4)
      check.observed.push_back(registers('s', 40 + i, std::min(count, 4u)));
    check.instruction = format("{} {}, {}, s31 offset:0x10{}", op.name, registers('s', 40, count),
                               mentions(op, "buffer") ? "s[8:11]" : "s[12:13]",
                               op.has(OpFlag::Atomic) && op.number % 8 != 3 ? " glc" : "");
    suite.checks.push_back(check);
  }
  suite.checks.push_back({describe(0, 24, word3(20, 3)),
                          "s_buffer_load_dwordx4 s[40:43], s[32:35], 0x10",
                          "",
                          {"s[40:43]"},
                          kShorts});
  return suite;
}

}  // namespace

std::vector<Suite> memory_suites() {
  return {data_share(false),   data_share(true),       shared_addresses(),
          gds_counters(),      buffers(Chip::Gfx1013), buffers(Chip::Gfx1030),
          buffer_addressing(), formatted_opcodes(),    formats(),
          scalar_memory()};
}

}  // namespace shaderd::test
