#pragma once

#include "recompiler/ir/wide.h"
#include "recompiler/isa/opcode.h"

// Integer operations that the scalar and vector units share.
namespace shaderd::alu {

using ir::Value;
using ir::Wide;

Value compare_integers(ir::Builder& b, Predicate predicate, bool is_signed, Value x, Value y);
Value compare_integers(ir::Builder& b, Predicate predicate, bool is_signed, const Wide& x, const Wide& y);

// A field that may pass the top bit, where it ends. `offset` must lie inside `x`.
Value extract_field(ir::Builder& b, bool is_signed, Value x, Value offset, Value width);

// `width` ones from bit `offset` on, in `size` words. Only the low bits of both count.
Wide field_mask(ir::Builder& b, unsigned size, Value width, Value offset);

// How many bits lie above the highest one, or -1 if none is set.
Value leading_zeros(ir::Builder& b, const Wide& x);
// The same for the highest bit that differs from the sign.
Value leading_sign_bits(ir::Builder& b, const Wide& x);

inline Value pack_halves(ir::Builder& b, Value low, Value high) { return b.insert_field(low, high, 16, 16); }

}  // namespace shaderd::alu
