#include "recompiler/stages/backend.h"

namespace shaderd {
namespace {

class ComputeBackend final : public Backend {
 public:
  void declare(spirv::Module& module, const VariantContext& context) override {
    declare_workgroup(module, context);
  }
};

}  // namespace

std::unique_ptr<Backend> make_compute_backend() { return std::make_unique<ComputeBackend>(); }

}  // namespace shaderd
