#include "recompiler/stages/backend.h"

namespace shaderd {
namespace {

class ComputeBackend final : public Backend {
 public:
  void declare(spirv::Module& module, const VariantContext& context) override {
    const std::array size = declare_workgroup(module, context);
    const uint32_t invocations = size[0] * size[1] * size[2];
    if (invocations > context.host.target.max_group_invocations) {
      refuse(ErrorCode::UnsupportedTarget,
             "a group needs {} invocations, and maxComputeWorkGroupInvocations is {}", invocations,
             context.host.target.max_group_invocations);
    }
  }
};

}  // namespace

std::unique_ptr<Backend> make_compute_backend() { return std::make_unique<ComputeBackend>(); }

}  // namespace shaderd
