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

// An absent table is taken to be the root, and what that leads to is ignored.
Value build_walk(Builder& b, const Parameters& parameters) {
  using page_table::kBits;
  const Value low = parameters[0];
  const Value high = parameters[1];
  const Value middle = table_word(b, b.ufield(high, 4, kBits));
  const Value last = table_word(b, b.add(middle, b.insert_field(b.shr(low, 2 * kBits), high, 8, 4)));
  const Value tables = b.umin(middle, last);
  Value entry = b.add(last, b.shl(b.ufield(low, kBits, kBits), 1));
  if (!b.host_checks_ranges()) entry = b.select(b.equal(tables, 0), 0, entry);
  const Value page_low = table_word(b, entry);
  const Value page_high = table_word(b, b.add(entry, 1));
  const Value mapped = b.not_equal(b.umin(tables, b.bit_or(page_low, page_high)), 0);

  const Value within = b.bit_and(low, page_table::kPageBytes - 4);
  const Pointer device = advanced(b, {page_low, page_high}, within);
  const Value room = b.select(mapped, b.sub(page_table::kPageBytes, within), 0);
  return b.vector({.type = Type::Vector3}, device.low, device.high, room);
}

Value build_reach(Builder& b, const Parameters& parameters) {
  const auto [lanes, base_low, base_high, offset] = parameters;
  const auto [low, high] = advanced(b, {base_low, base_high}, offset);
  const Value device = b.call(kWalkPageTable, low, high);
  const Value mapped = b.not_equal(b.extract({2}, device), 0);
  report_unmapped(b, b.logical_and(lanes, b.logical_not(mapped)), low, high);

  const Value reaches = b.logical_and(lanes, mapped);
  const Value result_low = b.select(reaches, b.extract({0}, device), table_word(b, page_table::kZeroAddress));
  const Value result_high =
      b.select(reaches, b.extract({1}, device), table_word(b, page_table::kZeroAddress + 1));
  return b.vector({.type = Type::Vector3}, result_low, result_high, b.select(reaches, 1, 0));
}

}  // namespace

constexpr ir::Routine kWalkPageTable{"walk_page_table", Type::Vector3, {Type::Word, Type::Word}, build_walk};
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
