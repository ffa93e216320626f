#pragma once

#include <vector>

#include "common/evaluator.h"
#include "library/client.h"

namespace shaderd::library {

// A draw that the cache could not serve.
struct Miss {
  // Calls for one draw. The daemon may learn of each callee only from the one before.
  static constexpr int kRounds = 1024;
  static Answer too_much_memory();

  bool is_warm_up() const { return (draw.flags & SHADERD_DRAW_WARM_UP) != 0; }
  // What its plan has read, if it has one.
  std::vector<AddressRange> reads() const;
  // The registered request with this draw's inputs and priority, and no memory yet.
  v1::RecompileRequest request(const v1::RecompileRequest& registered) const;
  // Whether the answer's plan selects its variant. If so, the evaluator holds the draw's resources.
  bool selects(const Answer& answer, GuestMemory& as_seen) const;

  const shaderd_draw& draw;
  const DrawInputs& inputs;
  GuestMemory& memory;
  Evaluator& evaluator;
  // A plan that fits, if one is known. The evaluator has just run it.
  const KnownPlan* plan;
};

}  // namespace shaderd::library
