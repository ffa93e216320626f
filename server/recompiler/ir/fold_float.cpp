#include "recompiler/ir/fold.h"

namespace shaderd::ir {

Value fold_float(Builder& b, const Inst& inst) {
  const Inst x = b[inst.args[0]];
  const Inst y = b[inst.args[1]];
  switch (inst.op) {
  case Op::DoubleWord: return x.op == Op::PackDouble ? x.args[inst.imm] : Value{};
  case Op::PackDouble: {
    const bool halves = x.op == Op::DoubleWord && y.op == Op::DoubleWord && x.imm == 0 && y.imm == 1;
    return halves && x.args[0] == y.args[0] ? x.args[0] : Value{};
  }
  default: return {};
  }
}

}  // namespace shaderd::ir
