#include "library/resolver.h"

#include "library/draw_memory.h"

namespace shaderd::library {

// Every draw comes through here, so all but its rare paths are inlined.
[[gnu::flatten]] const shaderd_result& Resolver::resolve(Shader& shader, const shaderd_draw& draw) {
  if (&shader.client() != client_.get()) {
    return fail({ErrorCode::InvalidRequest, "the shader and the resolver belong to different clients"});
  }
  if (draw.user_data == nullptr && shader.user_data_count() != 0) {
    return fail({ErrorCode::InvalidRequest, "draw.user_data is NULL, but the shader has user data"});
  }
  if (draw.back_user_data == nullptr && draw.back_user_data_count != 0) {
    return fail({ErrorCode::InvalidRequest, "draw.back_user_data is NULL"});
  }
  const shaderd_result& result = look_up(shader, draw, StaleRanges::Omitted);
  return result.status != SHADERD_NOT_CURRENT ? result : work_round_stale_memory(shader, draw);
}

// The twin's plan reads no constants, so only stale descriptors stop it. A target may be unable to run it.
[[gnu::noinline]] const shaderd_result& Resolver::work_round_stale_memory(Shader& shader,
                                                                          const shaderd_draw& draw) {
  if (Shader* twin = shader.twin()) {
    if (const shaderd_result& result = look_up(*twin, draw, StaleRanges::Listed); result.error == nullptr)
      return result;
  }
  return look_up(shader, draw, StaleRanges::Listed);
}

const shaderd_result& Resolver::look_up(Shader& shader, const shaderd_draw& draw, StaleRanges ranges) {
  const DrawInputs inputs = inputs_of(draw, shader.user_data_count());
  DrawMemory memory(shader.code(), shader.back_code(), inputs, draw);

  const Contents* contents = reader_.read(shader.cached());
  if (contents != nullptr) {
    if (contents->settled) return hit(*contents->settled);
    for (const Contents::Row& row : contents->rows) {
      const Evaluation evaluation = evaluator_.run(row.plan->plan, inputs, memory);
      if (evaluation == Evaluation::GuardFailed) continue;
      row.plan->touch();
      if (evaluation == Evaluation::Failed) {
        // A draw that its twin goes on to serve is warm, and must not allocate.
        if (ranges == StaleRanges::Omitted && memory.has_met_stale_memory())
          return result_ = {.status = SHADERD_NOT_CURRENT};
        return fail(evaluator_.error());
      }
      if (const Outcome* outcome = row.find(evaluator_.specialisation())) return hit(*outcome);
      return miss(shader, {draw, inputs, memory, evaluator_, row.plan.get()});
    }
  }
  return miss(shader, {draw, inputs, memory, evaluator_, nullptr, contents != nullptr});
}

[[gnu::noinline]] const shaderd_result& Resolver::fail(Error error) {
  fetched_ = answer_of(std::move(error)).outcome;
  return give(*fetched_, SHADERD_SOURCE_CLIENT);
}

const shaderd_result& Resolver::hit(const Outcome& outcome) {
  outcome.touch();
  reader_.count_hit();
  return give(outcome, SHADERD_SOURCE_CLIENT);
}

[[gnu::noinline]] const shaderd_result& Resolver::miss(Shader& shader, const Miss& miss) {
  reader_.count_miss();
  const bool waits = (miss.draw.flags & SHADERD_DRAW_NO_WAIT) == 0;
  const std::optional<Answer> answer = waits ? shader.fetch(miss) : shader.poll(miss);
  if (!answer) return result_ = {.status = SHADERD_PENDING};
  fetched_ = answer->outcome;
  return give(*fetched_, answer->source);
}

const shaderd_result& Resolver::give(const Outcome& outcome, uint32_t source) {
  if (!outcome.variant) {
    // The library gathers all other memory that a request lacks.
    const Error& error = outcome.error->error();
    if (error.code != ErrorCode::MissingMemory) return result_ = result_of(*outcome.error, source);
    return result_ = {.status = SHADERD_NOT_CURRENT,
                      .source = SHADERD_SOURCE_CLIENT,
                      .stale_count = static_cast<uint32_t>(error.missing.size()),
                      .stale = reinterpret_cast<const shaderd_range*>(error.missing.data())};
  }
  if (!outcome.variant->is_served_by(evaluator_)) {
    return fail(
        {ErrorCode::Internal, "the daemon's variant refers to resources that its plan does not yield"});
  }
  return result_ = result_of(*outcome.variant, evaluator_, source);
}

}  // namespace shaderd::library
