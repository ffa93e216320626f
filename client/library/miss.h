#pragma once

#include <vector>

#include "common/evaluator.h"
#include "library/client.h"
#include "library/snapshot.h"

namespace shaderd::library {

// A draw that the cache could not serve.
struct Miss {
  // Calls for one draw. The daemon may learn of each callee only from the one before.
  static constexpr int kRounds = 1024;
  // Why a request has stopped growing before it had all that it needs.
  static Answer ungathered(const Snapshot& snapshot);

  bool is_warm_up() const { return (draw.flags & SHADERD_DRAW_WARM_UP) != 0; }
  // What the last plan has read. If that does not fit, this is how the daemon can tell.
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
  // Otherwise, whether the evaluator has just run one that does not fit.
  bool has_misfit = false;
};

}  // namespace shaderd::library
