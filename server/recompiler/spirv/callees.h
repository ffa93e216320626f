#pragma once

#include <algorithm>

#include "recompiler/ir/function.h"
#include "recompiler/spirv/module.h"

namespace shaderd::spirv {

struct Callee {
  const ir::Routine* routine;
  Id id;
};

// The routines that have been called, which the module has yet to define.
class Callees {
 public:
  Id id_of(const ir::Routine& routine, Module& module) {
    const auto known = std::ranges::find(all_, &routine, &Callee::routine);
    return known != all_.end() ? known->id : all_.emplace_back(Callee{&routine, module.new_id()}).id;
  }
  const Vector<Callee>& all() const { return all_; }

 private:
  Vector<Callee> all_;
};

}  // namespace shaderd::spirv
