#include "recompiler/opt/draw_indices.h"

#include <algorithm>

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// A guest index with a word of the user data added.
struct Sum {
  Value value;
  uint32_t axis;
  uint32_t word;
};

uint32_t port_of(uint32_t axis) {
  return ir::Port::built_in(axis == ir::kVertex ? spv::BuiltInVertexIndex : spv::BuiltInInstanceIndex).imm();
}

Vector<Sum> find_sums(const ir::Function& function) {
  Vector<Sum> sums;
  for (const Value value : function.find_all(Op::Add)) {
    for (size_t first = 0; first < 2; ++first) {
      const ir::Inst& index = function[function[value].args[first]];
      const ir::Inst& addend = function[function[value].args[1 - first]];
      if (index.op == Op::GuestIndex && addend.op == Op::UserData)
        sums.push_back({value, index.imm, addend.imm});
    }
  }
  return sums;
}

// What was last written to a register, in this lane or in one that it came from. Older contents linger only
// in idle lanes, and on paths that skip a write because all lanes are idle.
Value last_written(const ir::Function& function, Value value) {
  for (int steps = 0; steps < budget::kDrawIndexSteps; ++steps) {
    const ir::Inst& inst = function[value];
    if (inst.op == Op::Phi) {
      value = std::ranges::max(function.incoming(value), {}, [&](Value operand) {
        return operand && operand != value && !function.is_constant(operand) ? function[operand].block + 1
                                                                             : 0;
      });
    } else if (inst.op == Op::Select || inst.op == Op::Copy || inst.op == Op::Shuffle) {
      value = inst.args[inst.op == Op::Select ? 1 : 0];
    } else {
      break;
    }
  }
  return value;
}

bool has_held(const ir::Function& function, Value value, Value index, int& steps) {
  if (value == index) return true;
  const Op op = function[value].op;
  if ((op != Op::Select && op != Op::Phi && op != Op::Copy) || ++steps > budget::kDrawIndexSteps)
    return false;
  return std::ranges::any_of(function.operands(value), [&](Value operand) {
    return operand && has_held(function, operand, index, steps);
  });
}

bool is_stored_in_lds(const ir::Function& function, Value index) {
  const auto is_index = [&](Value word) { return word && last_written(function, word) == index; };
  return std::ranges::any_of(function.find_all(Op::StoreShared), [&](Value store) {
    const Value data = function[store].args[3];
    return function[data].op == Op::Vector ? std::ranges::any_of(function[data].args, is_index)
                                           : is_index(data);
  });
}

// A program that compacts its vertices passes an index through LDS, back into its register.
bool holds(const ir::Function& function, Value value, Value index, bool passes_through_lds) {
  const Value written = last_written(function, value);
  const Value whole = function[written].op == Op::Extract ? function[written].args[0] : written;
  int steps = 0;
  return written == index || (passes_through_lds && function[whole].op == Op::LoadShared &&
                              has_held(function, value, index, steps));
}

}  // namespace

// Follows an index back through sums, selects and phis, and builds the same choices over its axis.
class IndexMatcher {
 public:
  IndexMatcher(ir::Function& function, Value lanes, const DrawIndices& indices)
      : function_(function), lanes_(lanes), bases_(indices.bases_), indirect_(indices.indirect_) {}

  // `addend` is what has been added to `index` further on, if anything.
  Value axis_of(Value index, Value addend) {
    if (++steps_ > budget::kDrawIndexSteps) return {};
    const ir::Inst inst = function_[index];
    switch (inst.op) {
    case Op::GuestIndex:
      return agrees(inst.imm, addend) ? function_.add_constant(Type::Word, inst.imm) : Value{};
    case Op::Add: return addend ? Value{} : axis_of_sum(inst.args[0], inst.args[1]);
    case Op::Select: return axis_of_select(index, addend);
    case Op::Phi: return axis_of_phi(index, addend);
    default: return {};
    }
  }

  const DrawIndices::Bases& bases() const { return bases_; }

 private:
  bool agrees(uint32_t axis, Value addend) {
    // The host adds an indirect draw's base whether or not the guest does.
    if (addend ? function_[addend].op != Op::UserData : indirect_) return false;
    const auto word = addend ? std::optional(function_[addend].imm) : std::nullopt;
    DrawIndices::Base& base = bases_[axis];
    if (!base.settled) base = {true, word};
    return base.word == word;
  }

  Value axis_of_sum(Value x, Value y) {
    const Value axis = axis_of(x, y);
    return axis ? axis : axis_of(y, x);
  }

  // Compilers make a mask from a flag by copying EXEC.
  Value within_lanes(Value mask) const {
    const ir::Inst& inst = function_[mask];
    if (inst.op != Op::LogicalAnd) return mask;
    return inst.args[0] == lanes_ ? inst.args[1] : inst.args[1] == lanes_ ? inst.args[0] : mask;
  }

  // The bases may have been chosen between in the same way as the indices.
  Value axis_of_select(Value index, Value addend) {
    const auto [mask, yes, no, unused] = function_[index].args;
    if (mask == lanes_) return axis_of(yes, addend);
    const Value condition = within_lanes(mask);
    const ir::Inst bases = function_[addend];
    const bool paired = bases.op == Op::Select && bases.args[0] == condition;
    const Value if_true = axis_of(yes, paired ? bases.args[1] : addend);
    const Value if_false = axis_of(no, paired ? bases.args[2] : addend);
    if (!if_true || !if_false) return {};
    return function_.insert_after(index, Op::Select, Type::Word, {condition, if_true, if_false});
  }

  Value axis_of_phi(Value index, Value addend) {
    const BlockId block = function_[index].block;
    if (function_.graph().is_loop_header(block)) return {};
    const bool paired = function_[addend].op == Op::Phi && function_[addend].block == block;
    Vector<Value> axes(function_.incoming(index).size());
    for (size_t slot = 0; slot < axes.size(); ++slot) {
      const Value incoming = function_.incoming(index)[slot];
      if (!incoming) continue;
      axes[slot] = axis_of(incoming, paired ? function_.incoming(addend)[slot] : addend);
      if (!axes[slot]) return {};
    }
    const Value phi = function_.add_phi(block, Type::Word);
    std::copy(axes.begin(), axes.end(), function_.incoming(phi).begin());
    return phi;
  }

  ir::Function& function_;
  Value lanes_;
  DrawIndices::Bases bases_;
  bool indirect_;
  int steps_ = 0;
};

DrawIndices::DrawIndices(const ShaderInfo& shader) : indirect_(shader.vertex.indirect) {
  const std::array sgprs{shader.vertex.base_vertex_sgpr, shader.vertex.base_instance_sgpr,
                         shader.vertex.draw_index_sgpr};
  for (uint32_t axis = 0; axis < ir::kDrawAxes; ++axis) {
    bases_[axis].settled = indirect_ && sgprs[axis] != 0;
    if (names_sgpr(sgprs[axis])) bases_[axis].word = sgprs[axis] - shader.user_data_base;
  }
}

Value DrawIndices::match(ir::Function& function, Value lanes, Value index) {
  IndexMatcher matcher(function, lanes, *this);
  const Value axis = matcher.axis_of(index, {});
  if (axis) bases_ = matcher.bases();
  return axis;
}

void DrawIndices::replace(ir::Function& function) {
  for (const Sum& sum : find_sums(function)) {
    Base& base = bases_[sum.axis];
    if (!base.settled) base = {true, sum.word};
    if (base.word == sum.word) function.redefine(sum.value, Op::LoadInput, {ir::kZero}, port_of(sum.axis));
  }

  // Whatever else uses an index or a base gets the same as on the guest.
  for (const Value value : function.body(kEntryBlock)) {
    const ir::Inst inst = function[value];
    for (uint32_t axis = 0; indirect_ && inst.op == Op::UserData && axis < ir::kDrawAxes; ++axis) {
      if (bases_[axis].word == inst.imm) function.redefine(value, Op::DrawBase, {}, axis);
    }
    if (inst.op != Op::GuestIndex) continue;
    const Value host =
        function.insert(kEntryBlock, {}, Op::LoadInput, Type::Word, {ir::kZero}, port_of(inst.imm));
    Value base = ir::kZero;
    if (const auto word = bases_[inst.imm].word; word || indirect_)
      base = function.insert(kEntryBlock, {}, indirect_ ? Op::DrawBase : Op::UserData, Type::Word, {},
                             indirect_ ? inst.imm : *word);
    function.redefine(value, Op::Sub, {host, base});
  }
}

uint64_t DrawIndices::user_data_read() const {
  uint64_t words = 0;
  for (const Base& base : bases_) words |= base.word ? uint64_t{1} << *base.word : 0;
  return words;
}

void DrawIndices::report(const ShaderInfo& shader, VertexInterface& vertex) const {
  const auto base_of = [&](ir::DrawAxis axis) {
    const auto word = bases_[axis].word;
    return word ? std::optional(DrawBase{shader.user_data_base + *word, *word}) : std::nullopt;
  };
  vertex.base_vertex = base_of(ir::kVertex);
  vertex.base_instance = base_of(ir::kInstance);
}

bool find_base_sgprs(const ir::Function& function, const std::array<Value, 2>& indices, ShaderInfo& shader) {
  const std::array sgprs{&shader.vertex.base_vertex_sgpr, &shader.vertex.base_instance_sgpr};
  const std::array in_lds{is_stored_in_lds(function, indices[0]), is_stored_in_lds(function, indices[1])};
  bool found = false;
  for (const Value sum : function.find_all(Op::Add)) {
    for (size_t first = 0; first < 2; ++first) {
      const ir::Inst& addend = function[function[sum].args[1 - first]];
      for (size_t axis = 0; addend.op == Op::UserData && axis < sgprs.size(); ++axis) {
        if (*sgprs[axis] != 0 || !holds(function, function[sum].args[first], indices[axis], in_lds[axis]))
          continue;
        *sgprs[axis] = shader.user_data_base + addend.imm;
        found = true;
      }
    }
  }
  return found;
}

}  // namespace shaderd
