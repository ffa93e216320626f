#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "common/error.h"
#include "common/guest_memory.h"
#include "common/plan.h"
#include "common/request.h"
#include "common/variant.h"

namespace shaderd {

namespace ir {
class Function;
}

// Watches a compilation. The recompiler itself does no I/O.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void begin_pass(std::string_view /*name*/) {}
  // After each pass that leaves IR.
  virtual void end_pass(std::string_view /*name*/, const ir::Function& /*function*/) {}
  // Whether to check the IR after each pass, and whether to call dump().
  virtual bool wants_verification() const { return false; }
  virtual bool wants_dumps() const { return false; }
  // `name` suits a file: "code.s", "cfg.dot", "08-simplify.ir". Where the analysis starts over, a dump
  // replaces the earlier one of its name.
  virtual void dump(std::string_view /*name*/, std::string_view /*text*/) {}
};

// RDNA code becomes SPIR-V in two steps. The first gives this, which never changes and serves every variant.
struct AnalysedShader;
using SharedAnalysis = std::shared_ptr<const AnalysedShader>;

// `draw` and `memory` decide only what the plan then guards, such as the jumps out of the shader. The result
// points into none of the arguments.
Result<SharedAnalysis> analyse(const ShaderInfo& shader, const DrawInputs& draw, GuestMemory& memory,
                               Observer& observer);
const Plan& plan_of(const AnalysedShader& shader);
// About what it takes of memory.
size_t bytes_of(const AnalysedShader& shader);

Result<Variant> specialise(const AnalysedShader& shader, std::span<const uint32_t> specialisation,
                           const HostInfo& host, Observer& observer);

}  // namespace shaderd
