#include "library/miss.h"

#include <fmt/core.h>

#include "common/limits.h"
#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "shaderd/v1/request.pb.h"

namespace shaderd::library {

Answer Miss::ungathered(const Snapshot& snapshot) {
  if (std::vector stale = snapshot.stale(); !stale.empty())
    return answer_of({.code = ErrorCode::MissingMemory, .missing = std::move(stale)});
  return answer_of({ErrorCode::LimitExceeded,
                    fmt::format("the draw needs more than {} MiB of guest memory, or {} calls to gather it",
                                limits::kMemoryBytes >> 20, kRounds)});
}

std::vector<AddressRange> Miss::reads() const {
  if (plan == nullptr && !has_misfit) return {};
  return {evaluator.reads().begin(), evaluator.reads().end()};
}

v1::RecompileRequest Miss::request(const v1::RecompileRequest& registered) const {
  v1::RecompileRequest request = registered;
  wire::to_proto(inputs, request);
  const v1::Priority priority =
      (draw.flags & SHADERD_DRAW_NO_WAIT) == 0 ? v1::PRIORITY_DRAW : v1::PRIORITY_NORMAL;
  request.mutable_call()->set_priority(is_warm_up() ? v1::PRIORITY_WARM_UP : priority);
  return request;
}

bool Miss::selects(const Answer& answer, GuestMemory& as_seen) const {
  if (evaluator.run(answer.plan->plan, inputs, as_seen) != Evaluation::Ok) return false;
  return wire::bytes_of(evaluator.specialisation()) == wire::bytes_of(answer.outcome->specialisation);
}

}  // namespace shaderd::library
