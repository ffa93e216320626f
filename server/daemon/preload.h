#pragma once

#include <functional>

#include "daemon/engine.h"

namespace shaderd::daemon {

// Passes each matching variant on disk to `send`, until that returns false.
void preload(Engine& engine, const v1::PreloadRequest& request,
             const std::function<bool(const v1::KnownVariant&)>& send);

// The request must be valid.
void note_pipeline(Engine& engine, const v1::NotePipelineRequest& request);

}  // namespace shaderd::daemon
