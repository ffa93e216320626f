#pragma once

#include "recompiler/analysis/literal.h"

namespace shaderd {

// Whether every launched lane of one mask is in another. It may miss a reason that lies far back. MaskTree
// answers for all masks at once, but knows only one mask that each lies within.
bool implies(const ir::Function& function, Literal narrow, Literal wide);
// What a word is in `lanes`, past the masked writes that those are sure to have taken or missed, and the
// joins at which that is one thing on every path.
ir::Value seen_by(const ir::Function& function, ir::Value lanes, ir::Value word);
// Whether `lanes` and `word` are phis of one loop, and the lanes that go round again keep the first operand.
bool is_written_only_on_leaving(const ir::Function& function, ir::Value lanes, ir::Value word);
// Whether a word has the bits of that half of a mask's launched lanes, as a ballot or as logic on ballots.
bool is_ballot_of(const ir::Function& function, ir::Value word, ir::Value mask, uint32_t half);
// Whether two pairs of masks have the same launched lanes between them.
bool have_same_union(const ir::Function& function, std::array<ir::Value, 2> some,
                     std::array<ir::Value, 2> others);

}  // namespace shaderd
