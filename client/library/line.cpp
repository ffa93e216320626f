#include "library/line.h"

#include "common/plan.h"
#include "common/wire/convert.h"
#include "common/wire/protocol.h"
#include "common/wire/runtime.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::library {

void Line::request(const Call& call, uint32_t number) {
  out.push({.method = call.method,
            .without_resources = !call.with_resources,
            .call = number,
            .timeout_ms = wire::timeout_ms_until(call.deadline)},
           call.request);
}

Call hello(Deadline deadline) {
  v1::HelloRequest request;
  request.set_protocol_version(wire::kProtocolVersion);
  request.set_plan_format(kPlanFormat);
  return {wire::Method::Hello, std::make_shared<const std::string>(request.SerializeAsString()), deadline};
}

std::optional<Error> failure_in(const wire::Frame& frame) {
  if (frame.header.kind == wire::FrameKind::End) return std::nullopt;
  v1::Error error;
  if (frame.header.kind != wire::FrameKind::Failure || !wire::parse(frame.message, error))
    return bad_response("a frame is neither a reply nor a failure");
  return wire::from_proto(error);
}

}  // namespace shaderd::library
