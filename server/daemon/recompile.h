#pragma once

#include <functional>
#include <memory>

#include "daemon/engine.h"

namespace shaderd::daemon {

// Whether a response has the draw's descriptors and data.
enum class Resources : bool { Omitted, Included };

using RecompileDone = std::function<void(v1::RecompileResponse&&)>;

// Answers a request from the caches or through a worker. `done` is called once, on this thread or
// another. The result is for Scheduler::cancel, and is null if the request was not even valid.
std::shared_ptr<Waiter> recompile(Engine& engine, v1::RecompileRequest&& request, std::string_view connection,
                                  Clock::time_point deadline, RecompileDone done,
                                  Resources resources = Resources::Included);

}  // namespace shaderd::daemon
