#include <stdexcept>

#include "common/os/files.h"
#include "shaderd/v1/worker.pb.h"
#include "worker/glsl_task.h"
#include "worker/loop.h"
#include "worker/recompile_task.h"

// The daemon may name a directory of replacements.
int main(int argc, char** argv) {
  using namespace shaderd;
  worker::RecompileTask recompile;
  const auto load = [&] {
    auto replacements = argc > 1 ? worker::Replacements(os::path_of(argv[1])) : worker::Replacements();
    const uint64_t hash = replacements.hash();
    recompile.substitute(std::move(replacements));
    return hash;
  };
  const auto handle = [&](v1::Task& task, worker::Progress& progress) {
    switch (task.kind_case()) {
    case v1::Task::kRecompile: return recompile.run(*task.mutable_recompile(), progress);
    case v1::Task::kGlsl: return worker::run_glsl(task.glsl(), progress);
    case v1::Task::kEssl: return worker::run_essl(task.essl(), progress);
    case v1::Task::KIND_NOT_SET: throw std::runtime_error("the daemon sent an unknown kind of task");
    }
  };
  worker::serve(handle, load);
}
