#pragma once

#include "recompiler/lower/float/operation.h"

// The guest's halves in the host's own type. The lifter holds a half as a single, so these look through the
// conversions on either side of an operation.
namespace shaderd::fp {

// For VariantContext::half_rounding.
std::optional<Rounding> choose_half_rounding(const ir::Function& function, const VariantContext& context);

// Nothing if the host's halves could give another result.
ir::Value lower_in_halves(const Operation& operation);

// The half in the low 16 bits of a word.
ir::Value half_from_bits(ir::Builder& b, ir::Value bits);
ir::Value bits_of_half(ir::Builder& b, ir::Value half);
// The half that a single was widened from, or that the low bits of a word were made from, if there is one.
ir::Value half_behind_single(const ir::Builder& b, ir::Value single);
ir::Value half_behind_bits(const ir::Builder& b, ir::Value bits);
// The single that was rounded toward zero to give these bits, if there is one.
ir::Value single_behind_truncation(ir::Builder& b, ir::Value bits);

}  // namespace shaderd::fp
