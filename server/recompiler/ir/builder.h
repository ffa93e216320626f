#pragma once

#include <bit>
#include <concepts>
#include <optional>

#include "common/quirks.h"
#include "recompiler/ir/function.h"
#include "recompiler/support/flat_map.h"

namespace shaderd::ir {

// An operand as lifters write it: a value, or a literal that becomes a constant.
class Arg {
 public:
  constexpr Arg() = default;
  constexpr Arg(Value value) : bits_(value.id) {}
  template <std::integral T>
  requires(!std::same_as<T, bool>) constexpr Arg(T bits)
      : bits_(static_cast<uint32_t>(bits)), literal_(true) {}
  template <std::same_as<float> T>
  constexpr Arg(T number) : bits_(std::bit_cast<uint32_t>(number)), literal_(true) {}

 private:
  friend class Builder;
  uint32_t bits_ = 0;
  bool literal_ = false;
};

// An instruction's immediate, and its type where the signature leaves that open.
struct With {
  uint32_t imm = 0;
  Type type = Type::Word;
};

// What shared sequences may count on. An answer of yes makes the variant require it.
class HostAbilities {
 public:
  virtual bool fuses() const = 0;
  virtual bool checks_ranges() const = 0;
  virtual bool has_halves() const = 0;
  virtual bool rounds_to_nearest_half() const = 0;
  virtual bool has(Quirk quirk) const = 0;

 protected:
  ~HostAbilities() = default;
};

// Appends instructions. Each is folded first, and replaced by an equal one that dominates it, so a
// method may return any value. Blocks must be filled in order.
//
//   b.add(x, 4)    b.fmul(x, 0.5F)    b.extract({2}, vector)    b.vector({.type = Type::Vector2}, x, y)
//
// C++ leaves open the order in which arguments are evaluated. That changes no result, only the order of
// instructions from one build of the worker to another.
class Builder {
 public:
  // `function` must be new.
  void begin(Function& function);

  Function& function() { return *function_; }
  const Inst& operator[](Value value) const { return (*function_)[value]; }

  BlockId block() const { return block_; }
  void set_block(BlockId block) { block_ = block; }

  Value constant(uint32_t bits) {
    return bits < small_constants_.size() && small_constants_[bits] ? small_constants_[bits]
                                                                    : find_constant(bits);
  }
  static Value boolean(bool truth) { return truth ? kTrue : kFalse; }
  Value value_of(Arg arg) { return arg.literal_ ? constant(arg.bits_) : Value{arg.bits_}; }

  std::optional<uint32_t> constant_of(Value value) const { return function_->constant_of(value); }

  // Until a variant is being made, the host has nothing.
  bool host_fuses() const { return host_ != nullptr && host_->fuses(); }
  bool host_checks_ranges() const { return host_ != nullptr && host_->checks_ranges(); }
  bool host_has_halves() const { return host_ != nullptr && host_->has_halves(); }
  bool host_rounds_to_nearest_half() const { return host_ != nullptr && host_->rounds_to_nearest_half(); }
  bool host_has(Quirk quirk) const { return host_ != nullptr && host_->has(quirk); }
  void build_for(const HostAbilities* host) { host_ = host; }

  // Makes `value` the result of an input that has not been asked for yet.
  void define_input(Op op, Value value) { inputs_[FlatMap::key(static_cast<uint32_t>(op), 0)] = value.id; }

  Value emit(Op op, With with, std::array<Value, 4> args);
  Value emit(Op op, With with, Arg a = {}, Arg b = {}, Arg c = {}, Arg d = {}) {
    return emit(op, with, {value_of(a), value_of(b), value_of(c), value_of(d)});
  }
  // Emits an instruction like `inst`, whose operands already belong to this function.
  Value emit(const Inst& inst) { return emit(inst.op, {inst.imm, inst.type}, inst.args); }

#define OP(name, method, signature, immediate, flags, translation)                       \
  Value method(With with, Arg a = {}, Arg b = {}, Arg c = {}, Arg d = {}) {              \
    return emit(Op::name, with, a, b, c, d);                                             \
  }                                                                                      \
  template <typename... Args>                                                            \
  requires(std::convertible_to<Args, Arg> && ...) Value method(Args... args) {           \
    static_assert(sizeof...(Args) == sizeof(signature) - 3, "wrong number of operands"); \
    return emit(Op::name, With{}, Arg(args)...);                                         \
  }
#include "recompiler/ir/ops.def"
#undef OP

  Value call(const Routine& routine, Arg a, Arg b = {}, Arg c = {}, Arg d = {}) {
    return call_routine({function_->index_of(routine), routine.result}, a, b, c, d);
  }

 private:
  // Value numbering needs no hash table: a candidate is a user of the newest operand, and those few are
  // chained, close by in memory.
  struct Users {
    Value newest;
    Value older_sibling;
  };

  Value find_equal(const Inst& inst, Value anchor) const;
  Value find_constant(uint32_t bits);
  Value input(const Inst& inst);
  Value append(const Inst& inst);

  Function* function_ = nullptr;
  const HostAbilities* host_ = nullptr;
  BlockId block_ = kEntryBlock;
  FlatMap inputs_;
  std::array<Value, 256> small_constants_{};
  Vector<Users> users_;
};

}  // namespace shaderd::ir
