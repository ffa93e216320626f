#pragma once

#include <functional>
#include <memory>

#include "daemon/engine.h"

namespace shaderd::daemon {

using GlslReply = std::function<void(v1::GlslResponse&&)>;

// Answers a request from the caches or through workers. `reply` is called once or twice, on any thread but
// never on two at once, and ends with a response marked `last`. The result is as recompile()'s.
std::shared_ptr<Waiter> compile_glsl(Engine& engine, v1::GlslRequest&& request, std::string_view connection,
                                     Clock::time_point deadline, GlslReply reply);

}  // namespace shaderd::daemon
