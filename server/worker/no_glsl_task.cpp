// For a build without GLSL.

#include "common/wire/convert.h"
#include "shaderd/v1/worker.pb.h"
#include "worker/glsl_task.h"

namespace shaderd::worker {
namespace {

void refuse(Progress& progress) {
  v1::Report report;
  report.set_last(true);
  wire::to_proto(Error{ErrorCode::Unsupported, "this shaderd was built without GLSL"},
                 *report.mutable_glsl()->mutable_error());
  progress.send(report);
}

}  // namespace

void run_glsl(const v1::GlslRequest& /*request*/, Progress& progress) { refuse(progress); }
void run_essl(const v1::EsslTask& /*task*/, Progress& progress) { refuse(progress); }

}  // namespace shaderd::worker
