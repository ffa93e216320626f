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

// Watches a compilation. The recompiler itself does no I/O.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void begin_pass(std::string_view /*name*/) {}
  // Whether to check the IR after each pass, and whether to call dump().
  virtual bool wants_verification() const { return false; }
  virtual bool wants_dumps() const { return false; }
  // `name` suits a file: "code.s", "cfg.dot", "03-simplify.ir".
  virtual void dump(std::string_view /*name*/, std::string_view /*text*/) {}
};

// Turns RDNA code into SPIR-V in two steps. One instance serves one thread and keeps its memory from
// job to job; no result depends on an earlier job.
class Recompiler {
 public:
  Recompiler();
  ~Recompiler();

  // `draw` and `memory` are read only to follow jumps out of the shader, which the plan then guards.
  Result<Plan> analyse(const ShaderInfo& shader, const DrawInputs& draw, GuestMemory& memory,
                       Observer& observer);

  // Compiles the shader of the last successful analyse(), whose code must still be alive.
  Result<Variant> specialise(std::span<const uint32_t> specialisation, const HostInfo& host,
                             Observer& observer);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shaderd
