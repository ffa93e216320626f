#include <stdexcept>

#include "shaderd/v1/worker.pb.h"
#include "worker/loop.h"
#include "worker/recompile_task.h"

int main() {
  using namespace shaderd;
  worker::RecompileTask recompile;
  worker::serve([&](v1::Task& task, worker::Progress& progress) {
    switch (task.kind_case()) {
    case v1::Task::kRecompile: return recompile.run(*task.mutable_recompile(), progress);
    default: throw std::runtime_error("the daemon sent an unknown kind of task");
    }
  });
}
