#include "recompiler/opt/patch_memory.h"

#include "common/image_format.h"
#include "recompiler/ir/memory.h"
#include "recompiler/ir/stage.h"
#include "recompiler/opt/patch_forwarding.h"
#include "recompiler/opt/patch_ordering.h"
#include "recompiler/opt/rings.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

constexpr uint32_t rounded(uint32_t bytes) { return (bytes + 15) / 16 * 16; }

Vector<Value> find_lds_accesses(const ir::Function& function) {
  return function.find_all([&](const ir::Inst& inst) {
    if (!ir::is_access(inst.op)) return false;
    const ir::Inst& memory = function[inst.args[1]];
    return memory.op == Op::Space && static_cast<ir::MemorySpace>(memory.imm) == ir::MemorySpace::Lds;
  });
}

void refuse_flat_lds(const ir::Function& function) {
  const auto may_reach_lds = [&](const ir::Inst& inst) {
    if (!ir::is_access(inst.op) || !inst.is(ir::kShared) || !inst.is(ir::kGlobal)) return false;
    const ir::Inst& high = function[function[inst.args[2]].args[1]];
    return high.op != Op::Constant || high.imm == ir::kSharedAperture;
  };
  if (!function.find_all(may_reach_lds).empty())
    refuse(ErrorCode::Unsupported, "a hull program's flat access may reach LDS");
}

bool stores_floats(const ir::Inst& inst) {
  const ir::Access access = ir::Access::from(inst.imm);
  if (inst.op != Op::StoreGlobal || access.bytes < 4 || access.halves) return false;
  if (access.conversion == ir::Conversion::None) return true;
  const ImageFormat& format = image_format(access.format);
  return format.bits == 8 * access.bytes && format.channels() == access.dwords();
}

// Counts from the patch's first factor.
void make_factor_store(ir::Function& function, Value store, Value patch_start) {
  const ir::Inst inst = function[store];
  if (!stores_floats(inst))
    refuse(ErrorCode::Unsupported, "an access to the factor ring is not a store of 32-bit floats");
  const Value offset = function.insert_after(inst.args[2], Op::Sub, Type::Word, {inst.args[2], patch_start});
  function.redefine(store, Op::StoreFactors, {inst.args[0], offset, inst.args[3]});
}

}  // namespace

PatchMemory place_hull_memory(ir::Function& function, const ShaderInfo& shader, uint32_t lanes) {
  const HullState& hull = shader.hull;
  if (hull.lds_bytes != 0) refuse_flat_lds(function);
  const Vector<RingAccess> ring_accesses = extract_ring_accesses(function);
  Vector<Value> off_chip_accesses;
  for (const auto [access, which] : ring_accesses) {
    if (which == ir::Ring::OffChip) off_chip_accesses.push_back(access);
  }
  forward_patch_stores(function, lanes, {find_lds_accesses(function), hull.lds_bytes, false});
  forward_patch_stores(function, lanes, {off_chip_accesses, hull.off_chip_bytes, true});

  const Vector<Value> lds_accesses = find_lds_accesses(function);
  const uint32_t ring_bytes = rounded(hull.off_chip_bytes);
  const uint32_t lds_bytes = lds_accesses.empty() ? 0 : rounded(hull.lds_bytes);

  const Value slot = function.find_all(Op::ClaimSlot).front();
  const auto add = [&](Op op, Type type, Value operand, uint32_t imm = 0) {
    return function.insert_after(operand, op, type, {operand}, imm);
  };
  const auto apply = [&](Op op, Value x, uint32_t y) {
    return function.insert_after(x, op, Type::Word, {x, function.add_constant(Type::Word, y)});
  };
  const Value first = add(Op::Extract, Type::Word, slot);
  const Value ring = add(Op::PatchSpace, Type::Handle, first, ring_bytes);
  const Value lds = add(Op::PatchSpace, Type::Handle, apply(Op::Add, first, ring_bytes / 4), lds_bytes);
  const Value first_factor =
      apply(Op::Mul, add(Op::PatchInGroup, Type::Word, slot), 4 * shader.tessellator.factors());

  Vector<Value> addresses;
  Vector<Value> factor_stores;
  for (const Value access : lds_accesses) {
    function[access].args[1] = lds;
    addresses.push_back(function[access].args[2]);
  }
  for (const auto [access, which] : ring_accesses) {
    if (!ir::is_access(function[access].op)) continue;
    function[access].args[1] = ring;
    addresses.push_back(function[access].args[2]);
    if (which == ir::Ring::Factors)
      make_factor_store(function, factor_stores.emplace_back(access), first_factor);
  }

  const PatchValues values(function, lanes);
  order_patch_accesses(function, values);
  for (const Value store : factor_stores) {
    const ir::Inst inst = function[store];
    const auto offset = values.in_first_patch(inst.args[1]).common_to(values.possible_lanes(inst.args[0]));
    const Value simplest = offset ? function.add_constant(Type::Word, *offset) : inst.args[1];
    function[store].args[1] = simplest;
  }

  // The patches of a slot do not run together as a group's do, so each needs addresses of its own.
  const bool apart = std::all_of(addresses.begin(), addresses.end(),
                                 [&](Value address) { return values.depends_on_patch(address); });
  return {apart ? hull.patches_per_group : 1, ring_bytes + lds_bytes};
}

void place_group_rings(ir::Function& function, const ShaderInfo& shader) {
  const Value located = function.find_all(Op::LocateRings).front();
  const bool is_hull = shader.stage == Stage::Hull;
  const auto space = [&](ir::Ring ring, uint32_t bytes) {
    const Value first = function[located].args[static_cast<size_t>(ring)];
    return function.insert_after(located, Op::PatchSpace, Type::Handle, {first}, bytes);
  };
  const Value off_chip =
      space(ir::Ring::OffChip, is_hull ? shader.hull.off_chip_bytes : HullState::kMaxOffChipBytes);
  const Value factors = space(ir::Ring::Factors,
                              is_hull ? 4 * shader.tessellator.factors() * shader.hull.patches_per_group : 0);
  for (const auto [access, ring] : extract_ring_accesses(function))
    function[access].args[1] = ring == ir::Ring::OffChip ? off_chip : factors;
  function.redefine(located, Op::None);
}

void place_domain_memory(ir::Function& function) {
  const Value first =
      function.insert(kEntryBlock, {}, Op::LoadInput, Type::Word, {ir::kZero}, patch_port::kSlot.imm());
  const Value ring =
      function.insert_after(first, Op::PatchSpace, Type::Handle, {first}, HullState::kMaxOffChipBytes);
  const Vector<RingAccess> accesses = extract_ring_accesses(function);
  for (const RingAccess& found : accesses) function[found.access].args[1] = ring;
  if (!accesses.empty()) return;
  for (const Value check : function.find_all(Op::CheckSlot)) function.redefine(check, Op::None);
}

}  // namespace shaderd
