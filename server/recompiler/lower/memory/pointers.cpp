#include "recompiler/lower/memory/pointers.h"

#include "common/page_table.h"
#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Builder;
using ir::Type;
using ir::Value;
using Parameters = std::array<Value, 4>;

Value table_word(Builder& b, ir::Arg index) {
  return b.read_constant({ir::HostAccess{.space = ir::HostSpace::PageTable}.imm()}, 0, index);
}

struct Translation {
  Value entry;
  Pointer page;
  Value mapped;
  Value within;  // the page
};

// An absent table is taken to be the root, and what that leads to is ignored.
Translation translate(Builder& b, Pointer guest) {
  using page_table::kBits;
  const Value middle = table_word(b, b.ufield(guest.high, 4, kBits));
  const Value last =
      table_word(b, b.add(middle, b.insert_field(b.shr(guest.low, 2 * kBits), guest.high, 8, 4)));
  const Value tables = b.umin(middle, last);
  Value entry = b.add(last, b.shl(b.ufield(guest.low, kBits, kBits), 1));
  if (!b.host_checks_ranges()) entry = b.select(b.equal(tables, 0), 0, entry);
  const Pointer page{table_word(b, entry), table_word(b, b.add(entry, 1))};
  return {entry, page, b.not_equal(b.umin(tables, b.bit_or(page.low, page.high)), 0),
          b.bit_and(guest.low, page_table::kPageBytes - 4)};
}

Value build_walk(Builder& b, const Parameters& parameters) {
  using page_table::kPageBytes;
  const auto [entry, page, mapped, within] = translate(b, {parameters[0], parameters[1]});
  // The last page of a table is compared with itself, and so is not followed.
  const Value is_last =
      b.equal(b.ufield(parameters[0], page_table::kBits, page_table::kBits), page_table::kEntries - 1);
  const Value next = b.add(entry, b.select(is_last, 0, 2));
  const Pointer end = advanced(b, page, kPageBytes);
  const Value follows =
      b.logical_and(b.equal(table_word(b, next), end.low), b.equal(table_word(b, b.add(next, 1)), end.high));
  const Value room = b.sub(b.select(follows, 2 * kPageBytes, kPageBytes), within);
  const Pointer device = advanced(b, page, within);
  return b.vector({.type = Type::Vector4}, device.low, device.high, b.select(mapped, room, 0),
                  b.select(mapped, 4, 0));
}

Value build_reach(Builder& b, const Parameters& parameters) {
  const auto [lanes, base_low, base_high, offset] = parameters;
  const auto [low, high] = advanced(b, {base_low, base_high}, offset);
  const auto [entry, page, mapped, within] = translate(b, {low, high});
  const Pointer device = advanced(b, page, within);
  report_unmapped(b, b.logical_and(lanes, b.logical_not(mapped)), low, high);

  const Value reaches = b.logical_and(lanes, mapped);
  const Value result_low = b.select(reaches, device.low, table_word(b, page_table::kZeroAddress));
  const Value result_high = b.select(reaches, device.high, table_word(b, page_table::kZeroAddress + 1));
  return b.vector({.type = Type::Vector3}, result_low, result_high, b.select(reaches, 1, 0));
}

}  // namespace

constexpr ir::Routine kWalkPageTable{"walk_page_table", Type::Vector4, {Type::Word, Type::Word}, build_walk};
constexpr ir::Routine kReachDword{
    "reach_dword", Type::Vector3, {Type::Bool, Type::Word, Type::Word, Type::Word}, build_reach};

void report_unmapped(Builder& b, Value lanes, Value low, Value high) {
  if (lanes != ir::kFalse) b.report_fault(lanes, b.bit_and(high, 0xffff), low, Value{});
}

Pointer advanced(Builder& b, Pointer pointer, ir::Arg bytes) {
  const Value low = b.add(pointer.low, bytes);
  return {low, b.add(pointer.high, b.select(b.uless(low, bytes), 1, 0))};
}

}  // namespace shaderd
