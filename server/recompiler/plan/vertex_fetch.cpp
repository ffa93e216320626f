#include "recompiler/plan/vertex_fetch.h"

#include "common/attribute_format.h"
#include "common/buffer_descriptor.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// What a value has been computed from.
struct Origin {
  static constexpr uint32_t kNone = ~0U;
  static constexpr uint32_t kSeveral = ~1U;

  bool table_pointer = false;
  bool table_word = false;
  uint32_t semantic = kNone;

  void merge(const Origin& other) {
    table_pointer |= other.table_pointer;
    table_word |= other.table_word;
    if (other.semantic != kNone)
      semantic = semantic == kNone || semantic == other.semantic ? other.semantic : kSeveral;
  }
};

Origin origin_of(const ir::Function& function, const VertexFetch& tables, const ir::ValueMap<Origin>& known,
                 Value value) {
  const ir::Inst& inst = function[value];
  Origin origin{.table_pointer = inst.op == Op::UserData && inst.imm == tables.buffer_table};
  if (inst.is(ir::kDivergent | ir::kReads)) return origin;
  for (const Value operand : function.operands(value)) origin.merge(known[operand]);
  if (inst.op != Op::ScalarLoad) return origin;

  const ir::Inst& pointer = function[inst.args[0]];
  const ir::Inst& offset = function[inst.args[2]];
  if (pointer.op == Op::UserData && pointer.imm == tables.attribute_table && offset.op == Op::Constant)
    origin.semantic = (offset.imm + ir::Displacement::from(inst.imm).bytes) / 4;
  origin.table_word = std::exchange(origin.table_pointer, false);
  return origin;
}

bool converts_a_record(const ir::Function& function, const ir::Inst& inst) {
  if (inst.op != Op::LoadGlobal || function[inst.args[1]].op != Op::Descriptor) return false;
  const ir::Access access = ir::Access::from(inst.imm);
  const bool has_format =
      access.conversion == ir::Conversion::ByDescriptor ||
      (access.conversion == ir::Conversion::ByInstruction && attribute_format(access.format).vk_format != 0);
  return has_format && access.indexed && !access.coherent &&
         function.is_constant(function[inst.args[2]].args[1]);
}

// What tracking has made of a Described, if the plan can compute it.
std::optional<DrawValue> draw_value(const ir::Function& function, Value described) {
  const ir::Inst& inst = function[described];
  if (inst.op == Op::Constant) return DrawValue{DrawValue::Source::Literal, inst.imm};
  if (inst.op == Op::DataWord) return DrawValue{DrawValue::Source::Data, function[inst.args[0]].imm};
  return std::nullopt;
}

}  // namespace

Vector<VertexFetchSite> find_vertex_fetches(ir::Function& function, const VertexFetch& tables,
                                            DrawIndices& indices) {
  ir::ValueMap<Origin> origins;
  origins.reset(function.size());
  Vector<Value> loads;
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    for (const Value phi : function.phis(block)) origins[phi] = origin_of(function, tables, origins, phi);
    for (const Value value : function.body(block)) {
      origins[value] = origin_of(function, tables, origins, value);
      if (converts_a_record(function, function[value]) && origins[function[value].args[1]].table_word)
        loads.push_back(value);
    }
  }

  Vector<VertexFetchSite> sites;
  for (const Value load : loads) {
    const ir::Inst inst = function[load];
    const auto [index, offset, scalar_offset, unused] = function[inst.args[2]].args;
    const Value axis = indices.match(function, inst.args[0], index);
    if (!axis) continue;
    const auto described = [&](Value word) {
      return function.is_constant(word) ? word
                                        : function.insert_after(word, Op::Described, Type::Word, {word});
    };
    const Value per_instance = described(axis);
    const Value bytes = described(scalar_offset);
    const Value wanted =
        function.insert_after(inst.args[2], Op::Vector, Type::Vector2, {per_instance, bytes});
    function.redefine(load, Op::LoadAttribute, {inst.args[0], inst.args[1], inst.args[2], wanted}, inst.imm);

    VertexFetchSite& site = sites.emplace_back(
        VertexFetchSite{load, {.format = ir::Access::from(inst.imm).format, .offset = function[offset].imm}});
    if (const uint32_t semantic = origins[inst.args[1]].semantic; semantic < Origin::kSeveral)
      site.attribute.semantic = semantic;
  }
  return sites;
}

void confirm_vertex_fetches(ir::Function& function, std::span<VertexFetchSite> sites, Plan& plan,
                            Resources& resources) {
  if (sites.empty()) return;
  for (size_t number = 0; number < sites.size(); ++number) {
    VertexFetchSite& site = sites[number];
    ir::Inst inst = function[site.load];
    const ir::Inst handle = function[inst.args[1]];
    const auto per_instance = draw_value(function, function[inst.args[3]].args[0]);
    const auto scalar_offset = draw_value(function, function[inst.args[3]].args[1]);
    if (handle.op == Op::Resource && !resources.entries[handle.imm].is_table && per_instance &&
        scalar_offset) {
      site.attribute.per_instance = *per_instance;
      site.attribute.scalar_offset = *scalar_offset;
      inst.args[3] = function.add_constant(Type::Word, static_cast<uint32_t>(number));
      plan.resources[handle.imm].use.flags |= kBufferFetched;
    } else {
      inst.op = Op::LoadGlobal;
      inst.args[3] = {};
    }
    function.redefine(site.load, inst.op, inst.args, inst.imm);
  }

  // A V# that other accesses go through as well needs all of its shape.
  for (Value value{1}; value.id < function.size(); ++value.id) {
    const ir::Inst& inst = function[value];
    if (ir::is_access(inst.op) && function[inst.args[1]].op == Op::Resource)
      plan.resources[function[inst.args[1]].imm].use.flags &= ~kBufferFetched;
  }
  for (size_t i = 0; i < plan.resources.size(); ++i) resources.entries[i].use = plan.resources[i].use;
}

}  // namespace shaderd
