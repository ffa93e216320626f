#include "library/resolver.h"

#include "library/draw_memory.h"

namespace shaderd::library {

const shaderd_result& Resolver::resolve(Shader& shader, const shaderd_draw& draw) {
  if (&shader.client() != client_.get()) {
    return fail({ErrorCode::InvalidRequest, "the shader and the resolver belong to different clients"});
  }
  if (draw.user_data == nullptr && shader.user_data_count() != 0) {
    return fail({ErrorCode::InvalidRequest, "draw.user_data is NULL, but the shader has user data"});
  }
  if (draw.back_user_data == nullptr && draw.back_user_data_count != 0) {
    return fail({ErrorCode::InvalidRequest, "draw.back_user_data is NULL"});
  }
  const DrawInputs inputs = inputs_of(draw, shader.user_data_count());
  DrawMemory memory(shader.code(), shader.back_code(), inputs, draw);

  if (const Contents* contents = reader_.read(shader.cached())) {
    if (contents->settled) return hit(*contents->settled);
    for (const Contents::Row& row : contents->rows) {
      const Evaluation evaluation = evaluator_.run(row.plan->plan, inputs, memory);
      if (evaluation == Evaluation::GuardFailed) continue;
      row.plan->touch();
      if (evaluation == Evaluation::Failed) return fail(evaluator_.error());
      if (const Outcome* outcome = row.find(evaluator_.specialisation())) return hit(*outcome);
      return miss(shader, {draw, inputs, memory, evaluator_, row.plan.get()});
    }
  }
  return miss(shader, {draw, inputs, memory, evaluator_, nullptr});
}

const shaderd_result& Resolver::fail(Error error) {
  fetched_ = answer_of(std::move(error)).outcome;
  return give(*fetched_, SHADERD_SOURCE_CLIENT);
}

const shaderd_result& Resolver::hit(const Outcome& outcome) {
  outcome.touch();
  reader_.count_hit();
  return give(outcome, SHADERD_SOURCE_CLIENT);
}

const shaderd_result& Resolver::miss(Shader& shader, const Miss& miss) {
  reader_.count_miss();
  const bool waits = (miss.draw.flags & SHADERD_DRAW_NO_WAIT) == 0;
  const std::optional<Answer> answer = waits ? shader.fetch(miss) : shader.poll(miss);
  if (!answer) return result_ = {.status = SHADERD_PENDING};
  fetched_ = answer->outcome;
  return give(*fetched_, answer->source);
}

const shaderd_result& Resolver::give(const Outcome& outcome, uint32_t source) {
  if (!outcome.variant) return result_ = result_of(*outcome.error, source);
  if (!outcome.variant->is_served_by(evaluator_)) {
    return fail(
        {ErrorCode::Internal, "the daemon's variant refers to resources that its plan does not yield"});
  }
  return result_ = result_of(*outcome.variant, evaluator_, source);
}

}  // namespace shaderd::library
