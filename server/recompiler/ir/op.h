#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace shaderd::ir {

// A Word has no number class: each operation reads it as it needs, and the SPIR-V writer adds the casts.
// A Handle is a descriptor or an address, which only a lowering looks inside.
enum class Type : uint8_t { Void, Bool, Word, Double, Half, Halves, Vector2, Vector3, Vector4, Handle };

// The host's floats of other widths than a Word's.
constexpr bool is_host_float(Type type) { return type >= Type::Double && type <= Type::Halves; }

constexpr Type vector_of(uint32_t words) {
  return words == 1 ? Type::Word : static_cast<Type>(static_cast<uint32_t>(Type::Vector2) + words - 2);
}

constexpr uint32_t components_of(Type type) {
  const bool vector = type >= Type::Vector2 && type <= Type::Vector4;
  return vector ? static_cast<uint32_t>(type) - static_cast<uint32_t>(Type::Vector2) + 2 : 1;
}

// What a letter of a signature stands for, unless that depends on the instruction.
constexpr Type type_for(char letter) {
  switch (letter) {
  case '-': return Type::Void;
  case 'b': return Type::Bool;
  case 'd': return Type::Double;
  case 'g': return Type::Half;
  case 'p': return Type::Halves;
  case 'h': return Type::Handle;
  default: return Type::Word;
  }
}

enum OpFlags : uint16_t {
  // Has no operands and one value for the whole run, so it lives in the entry block.
  kInput = 1 << 0,
  kCommutative = 1 << 1,
  // Differs between lanes even when its operands do not.
  kDivergent = 1 << 2,
  // Depends on other lanes' operands. The result is uniform unless it is kDivergent too.
  kAcrossLanes = 1 << 3,
  // Depends on more than its operands, so it is never merged with another. It can be dropped.
  kReads = 1 << 4,
  // Never merged or dropped.
  kEffect = 1 << 5,
  // The first operand is a Bool. Where it is false nothing happens, and the result is unspecified.
  kPredicated = 1 << 6,
  // Reaches LDS or GDS: a load is kReads, a store kEffect and an atomic both.
  kShared = 1 << 7,
  // Likewise for memory outside the group. The second operand tells resources apart.
  kGlobal = 1 << 8,
  // Which lowering replaces it when a variant is made.
  kFloat = 1 << 9,
  kMemory = 1 << 10,
  kImage = 1 << 11,
  kStage = 1 << 12,
  // Depends on the other lanes of its quad, which the one-lane model keeps together.
  kQuad = 1 << 13,
  // Though kDivergent, it is the same throughout a quad.
  kPerQuad = 1 << 14,
  // Needs invocations together that may branch apart: those of a quad or of a group. No pass may put it under
  // a branch, or in a loop, that it was not under.
  kConvergent = 1 << 15,
};

// How far through the pipeline a function is. Each phase lacks some operations of the one before.
enum class Phase : uint8_t {
  Lifted,       // as the guest's instructions were written
  Simplified,   // jumps are branches, and masks are Bools
  Planned,      // descriptors and user data come from the plan
  Specialised,  // memory, images, floats and the stage's operations are the host's
  Host,         // each invocation runs it by itself
};

enum class Op : uint8_t {
#define OP(name, method, signature, immediate, flags, translation) name,
#include "recompiler/ir/ops.def"
#undef OP
};

struct OpInfo {
  const char* name;
  std::string_view signature;
  uint16_t flags;

  std::optional<Phase> gone_from;
  char result_letter = signature[0];

  constexpr char result() const { return result_letter; }
  constexpr std::string_view operands() const { return signature.substr(2); }
};

inline constexpr OpInfo kOps[] = {
#define GONE(phase) Phase::phase
#define CORE(name) std::nullopt
#define GLSL(name) std::nullopt
#define OWN(emitter) std::nullopt
#define OP(name, method, signature, immediate, flags, translation) {#method, signature, flags, translation},
#include "recompiler/ir/ops.def"
#undef OP
#undef OWN
#undef GLSL
#undef CORE
#undef GONE
};

constexpr const OpInfo& info(Op op) { return kOps[static_cast<size_t>(op)]; }
constexpr bool is_barrier(Op op) { return op == Op::GroupBarrier || op == Op::WaveBarrier; }

}  // namespace shaderd::ir
