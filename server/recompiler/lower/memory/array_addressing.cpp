// Addresses in the memories of a fixed size: LDS, GDS, scratch and the memory of a patch.

#include "recompiler/lower/memory/addressing.h"

namespace shaderd {
namespace {

using ir::HostAccess;
using ir::HostSpace;
using ir::Value;

constexpr uint32_t kGdsBytes = 64 << 10;

}  // namespace

// An access that is partly outside is wholly so.
Value Addressing::lies_within(uint32_t bytes, Value& address, uint32_t dwords) {
  const uint32_t size = (bytes + alignment() - 1) / alignment() * alignment();
  if (size < 4 * dwords) return ir::kFalse;
  const uint32_t limit = size - 4 * dwords + alignment();
  const Value lanes = location_.lanes();
  if (!stays_below(address, limit, lanes)) return b_.uless(address, limit);
  if (location_.direction() != ir::Direction::Load || lanes == ir::kTrue ||
      stays_below(address, limit, ir::kTrue))
    return ir::kTrue;
  // Every lane loads, and loads at offsets from one base can share the choice of it.
  const auto [base, offset] = ir::split_offset(b_.function(), address);
  if (offset >= limit) return b_.uless(address, limit);
  address = b_.add(b_.select(lanes, base, 0), offset);
  return ir::kTrue;
}

void Addressing::array(HostAccess access, uint32_t bytes, Value address, uint32_t dwords, Value applies,
                       Value base) {
  const Value inside = b_.logical_and(applies, lies_within(bytes, address, dwords));
  location_.byte = address;
  location_.add({access, inside, ir::kZero, b_.add(index_in_array(b_, address, 4), base), 0, dwords});
}

void Addressing::shared(uint32_t bytes, Value address, uint32_t dwords, Value applies) {
  HostAccess access{.space = HostSpace::Shared};
  if (has_wide_atomics_) {
    lowering_.require(Feature::Int64, "shaderInt64", "64-bit atomics in LDS");
    lowering_.use(Feature::SharedInt64Atomics);
    access.paired = !lowering_.use_shared_views();
  }
  if (dwords == 3 && bytes % kVectorBytes == 0) dwords = three_or_four(aligned_width(4));
  // A driver merges the dwords only if it sees their alignment.
  const uint32_t width = aligned_width(dwords);
  Value inside = lies_within(bytes, address, dwords);
  // A load that cannot straddle the end is simply stopped there, where the zeros begin.
  if (location_.direction() == ir::Direction::Load && inside != ir::kTrue && width == dwords &&
      !access.paired && lowering_.has_room_for_margin && bytes == 4 * lowering_.shared_margin()) {
    lowering_.uses_shared_margin = true;
    address = b_.umin(address, bytes);
    inside = ir::kTrue;
  }
  location_.byte = address;
  location_.add({.access = access,
                 .inside = b_.logical_and(applies, inside),
                 .element = ir::kZero,
                 .count = dwords,
                 .byte = address,
                 .width = width});
}

void Addressing::lds(Value address, uint32_t dwords, Value applies) {
  const uint32_t room = lowering_.shared_bytes;
  const uint32_t bytes = std::max(lowering_.shader.compute.lds_bytes, room);
  if (room == bytes || lies_within(room, address, dwords) == ir::kTrue)
    return shared(bytes, address, dwords, applies);

  use_workspace(lowering_);
  location_.byte = address;
  const Value inside = b_.logical_and(applies, lies_within(bytes, address, dwords));
  for (uint32_t dword = 0; dword < dwords; ++dword) {
    const Value index = b_.add(b_.shr(address, 2), dword);
    const Value has_room = b_.uless(index, room / 4);
    location_.add({{.space = HostSpace::Shared}, b_.logical_and(inside, has_room), ir::kZero, index, dword});
    location_.add({{.space = HostSpace::Workspace, .coherent = true},
                   b_.logical_and(inside, b_.logical_not(has_room)),
                   ir::kZero,
                   b_.add(index, b_.spill_base()),
                   dword});
  }
}

void Addressing::gds(Value address, uint32_t dwords) {
  note_use(find_or_add_binding(lowering_, BindingKind::Gds));
  if (access_.ordered)
    lowering_.approximate(
        "ordered_count",
        "the host does not tell in which order it launches this stage, so waves count as they arrive");
  array(HostAccess{.space = HostSpace::Gds, .coherent = true}, kGdsBytes, address, dwords, ir::kTrue);
}

void Addressing::patch_memory(Value first, uint32_t bytes, Value address, uint32_t dwords) {
  const BindingKind kind =
      has_workgroups(lowering_.stage) ? BindingKind::PassMemory : BindingKind::PatchMemory;
  const auto binding = static_cast<uint16_t>(find_or_add_binding(lowering_, kind));
  note_use(binding);
  const HostAccess access{.coherent = true, .binding = binding};
  const uint32_t width = aligned_width(dwords);
  if (!lowering_.use(Feature::RobustBufferAccess2))
    return array(access, bytes, address, dwords, ir::kTrue, first);
  const Value inside = lies_within(bytes, address, dwords);
  location_.byte = address;
  const auto [record, field] = split_field(address, width);
  location_.add({.access = access,
                 .inside = inside,
                 .element = ir::kZero,
                 .count = dwords,
                 .byte = b_.add(b_.shl(first, 2), record),
                 .width = width,
                 .field = field});
}

// Each lane that an invocation carries has its scratch memory, and then its slots.
Value Addressing::private_base() {
  return lowering_.lanes_per_invocation == 1 ? ir::kZero : b_.mul(b_.lane_copy(), lowering_.private_dwords());
}

void Addressing::scratch(Value address, uint32_t dwords, Value applies) {
  array(HostAccess{.space = HostSpace::Private}, lowering_.shader.scratch_bytes, address, dwords, applies,
        private_base());
}

void Addressing::own_slot(Value address, uint32_t dwords) {
  array(HostAccess{.space = HostSpace::Private}, lowering_.slot_bytes, address, dwords, ir::kTrue,
        b_.add(private_base(), ir::array_dwords(lowering_.shader.scratch_bytes)));
}

}  // namespace shaderd
