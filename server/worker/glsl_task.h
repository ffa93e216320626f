#pragma once

#include "worker/loop.h"

namespace shaderd::v1 {
class EsslTask;
class GlslRequest;
}  // namespace shaderd::v1

namespace shaderd::worker {

// Each takes one step through the GLSL front end.
void run_glsl(const v1::GlslRequest& request, Progress& progress);
void run_essl(const v1::EsslTask& task, Progress& progress);

}  // namespace shaderd::worker
