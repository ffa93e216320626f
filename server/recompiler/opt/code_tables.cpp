#include "recompiler/opt/code_tables.h"

#include "common/buffer_descriptor.h"
#include "recompiler/analysis/alignment.h"
#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/ir/idioms.h"
#include "recompiler/ir/memory.h"
#include "recompiler/ir/range.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// The address of the front or the back code, plus unsigned words.
struct CodePointer {
  std::array<Value, 2> code;
  uint64_t constant = 0;
  Vector<Value> indices;
  Value low;
};

// Follows a pointer back through its 64-bit additions, as the lanes that load through it see them.
class PointerTracer {
 public:
  PointerTracer(const ir::Function& function, std::span<const Value, 4> code, ir::Ranges& ranges, Value lanes)
      : function_(function), code_(code), ranges_(ranges), lanes_(lanes) {}

  std::optional<CodePointer> trace(Value low, Value high) {
    auto pointer = with_high_word(high, budget::kAddressDepth);
    return pointer && pointer->low == seen(low) ? pointer : std::nullopt;
  }

 private:
  Value seen(Value word) const { return seen_by(function_, lanes_, word); }

  // Each carry into the high word tells which low word goes with it.
  std::optional<CodePointer> with_high_word(Value high, int depth) {
    const ir::Inst& sum = function_[seen(high)];
    if (sum.op == Op::CodeAddress && sum.imm % 2 == 1)
      return CodePointer{.code = {code_[sum.imm - 1], code_[sum.imm]}, .low = code_[sum.imm - 1]};
    for (int side = 0; sum.op == Op::Add && depth > 0 && side < 2; ++side) {
      const ir::Inst* wrapped = comparison_behind(sum.args[side]);
      if (wrapped == nullptr && ranges_.of(seen(sum.args[side])).upper_bound() != 0) continue;
      auto pointer = with_high_word(sum.args[1 - side], depth - 1);
      return pointer && (wrapped == nullptr || advance(*pointer, *wrapped)) ? pointer : std::nullopt;
    }
    return std::nullopt;
  }

  const ir::Inst* comparison_behind(Value carry) const {
    const ir::Inst& bit = function_[seen(carry)];
    if (bit.op != Op::Select || function_.constant_of(bit.args[1]) != 1U || bit.args[2] != ir::kZero)
      return nullptr;
    const ir::Inst* test = &function_[bit.args[0]];
    for (int side = 0; test->op == Op::LogicalAnd && side < 2; ++side) {
      if (implies(function_, Literal(lanes_), Literal(test->args[side])))
        test = &function_[test->args[1 - side]];
    }
    return test->op == Op::ULess ? test : nullptr;
  }

  // A sum has wrapped if it is less than either of its terms.
  bool advance(CodePointer& pointer, const ir::Inst& wrapped) const {
    const Value sum = seen(wrapped.args[0]);
    const Value term = seen(wrapped.args[1]);
    const Value earlier = std::exchange(pointer.low, sum);
    const ir::Offset from = ir::split_offset(function_, earlier);
    const ir::Offset to = ir::split_offset(function_, sum);
    if (const uint32_t step = to.constant - from.constant; from.base == to.base) {
      pointer.constant += step;
      return term == earlier || function_.constant_of(term) == step;
    }
    if (function_[sum].op != Op::Add) return false;
    const Value x = seen(function_[sum].args[0]);
    const Value y = seen(function_[sum].args[1]);
    pointer.indices.push_back(x == earlier ? y : x);
    return (x == earlier || y == earlier) && (term == x || term == y);
  }

  const ir::Function& function_;
  const std::span<const Value, 4> code_;
  ir::Ranges& ranges_;
  const Value lanes_;
};

bool is_by_pointer(const ir::Function& function, const ir::Inst& inst) {
  if (!ir::is_access(inst.op)) return false;
  const ir::Inst& memory = function[inst.args[1]];
  return memory.op == Op::Space && memory.imm == static_cast<uint32_t>(ir::MemorySpace::Guest);
}

class CodeTables {
 public:
  CodeTables(ir::Function& function, const ShaderInfo& shader, std::span<const Value, 4> code)
      : function_(function), shader_(shader), code_(code), ranges_(function, {}) {}

  void bind() {
    for (BlockId block = 0; block < function_.graph().size(); ++block) {
      Value previous;
      for (const Value value : function_.body(block)) {
        const ir::Inst& inst = function_[value];
        // Nothing would order a load through the V# with a store through a pointer.
        if (is_by_pointer(function_, inst) && inst.is(ir::kEffect)) return;
        if (auto pointer = pointer_of(inst)) consider({value, previous, *std::move(pointer)});
        previous = value;
      }
    }
    for (const Load& load : loads_) rewrite(load);
  }

 private:
  struct Load {
    Value value;
    Value previous;
    CodePointer pointer;
  };

  std::optional<CodePointer> pointer_of(const ir::Inst& inst) {
    const auto [first, second, third, unused] = inst.args;
    if (inst.op == Op::LoadGlobal && is_by_pointer(function_, inst)) {
      const auto& address = function_[third].args;
      return PointerTracer(function_, code_, ranges_, first).trace(address[0], address[1]);
    }
    if (inst.op != Op::ScalarLoad) return std::nullopt;
    auto pointer = PointerTracer(function_, code_, ranges_, ir::kTrue).trace(first, second);
    // The base loses its low bits before the offset is added.
    if (!pointer || pointer->constant % 4 != 0 ||
        std::ranges::any_of(pointer->indices, [&](Value index) { return !is_whole_dwords(index); }))
      return std::nullopt;
    const ir::Offset offset = ir::split_offset(function_, third);
    if (offset.base != ir::kZero) pointer->indices.push_back(offset.base);
    pointer->constant += offset.constant + ir::Displacement::from(inst.imm).bytes;
    // The plan reads one that has no index.
    return pointer->indices.empty() ? std::nullopt : pointer;
  }

  bool is_whole_dwords(Value bytes) const { return zero_low_bits(function_, bytes, ir::kTrue, 2) == 2; }
  size_t half_of(const Load& load) const { return function_[load.pointer.code[0]].imm / 2; }

  void consider(Load load) {
    // A clamped index may reach past the code, but a binding should not take in much that is none of it.
    constexpr uint64_t kSlack = 4096;
    const uint64_t code_bytes = shader_.code_of(static_cast<Half>(half_of(load))).size_bytes();
    uint64_t last = load.pointer.constant;
    for (const Value index : load.pointer.indices) last += ranges_.of(index).upper_bound();
    if (load.pointer.constant >= code_bytes || last >= code_bytes + kSlack) return;
    uint32_t& size = sizes_[half_of(load)];
    size = std::max(size, static_cast<uint32_t>((last + 2 * kVectorBytes - 1) / kVectorBytes * kVectorBytes));
    loads_.push_back(std::move(load));
  }

  void rewrite(const Load& load) {
    const ir::Inst inst = function_[load.value];
    Value last = load.previous;
    const auto insert = [&](Op op, Type type, std::array<Value, 4> args, uint32_t imm = 0) {
      return last = function_.insert(inst.block, last, op, type, args, imm);
    };
    const auto word = [&](uint64_t bits) {
      return function_.add_constant(Type::Word, static_cast<uint32_t>(bits));
    };
    Value offset;
    for (const Value index : load.pointer.indices)
      offset = offset ? insert(Op::Add, Type::Word, {offset, index}) : index;
    const Value constant = word(load.pointer.constant);
    offset = offset ? insert(Op::Add, Type::Word, {offset, constant}) : constant;

    const Value low = load.pointer.code[0];
    const Value high = insert(Op::And, Type::Word, {load.pointer.code[1], word(kAddressMask >> 32)});
    const Value words = insert(Op::Vector, Type::Vector4,
                               {low, high, word(sizes_[half_of(load)]), word(BufferDescriptor::kRawWord3)});
    const bool is_scalar = inst.op == Op::ScalarLoad;
    const ir::DescriptorUse use{.kind = is_scalar ? ResourceKind::ScalarBuffer : ResourceKind::Buffer};
    const Value buffer = insert(Op::Descriptor, Type::Handle, {words}, use.imm());
    if (is_scalar) return function_.redefine(load.value, Op::ScalarBufferLoad, {buffer, offset});
    const Value address = insert(Op::Vector, Type::Vector3, {ir::kZero, offset, ir::kZero});
    function_.redefine(load.value, Op::LoadGlobal, {inst.args[0], buffer, address}, inst.imm);
  }

  ir::Function& function_;
  const ShaderInfo& shader_;
  const std::span<const Value, 4> code_;
  ir::Ranges ranges_;
  Vector<Load> loads_;
  std::array<uint32_t, 2> sizes_{};  // of each half's V#, which all its tables share
};

}  // namespace

void bind_code_tables(ir::Function& function, const ShaderInfo& shader) {
  std::array<Value, 4> code{};
  for (const Value input : function.body(kEntryBlock)) {
    if (function[input].op == Op::CodeAddress) code[function[input].imm] = input;
  }
  if (code[0] || code[2]) CodeTables(function, shader, code).bind();
}

}  // namespace shaderd
