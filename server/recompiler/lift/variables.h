#pragma once

#include "recompiler/ir/builder.h"

namespace shaderd {

// Builds SSA for the guest's registers while blocks are lifted in order.
//
// Phis are made on demand, as in Braun et al., "Simple and Efficient Construction of Static Single
// Assignment Form". Unlike there, each block starts from a copy of its predecessors' definitions, so a
// read never searches the graph: it finds a value, or the join at which a phi is due.
class Variables {
 public:
  // A register, or anything else that the lifter keeps a value in.
  using Name = uint32_t;

  void begin(ir::Builder& builder, uint32_t names);
  void enter(BlockId block);
  void leave();
  // Gives the live phis their operands, and removes whatever is dead.
  void finish();

  // Variables hold Words, which start as zero, unless this says otherwise before the first block.
  void declare_bool(Name name) { bool_name_ = name; }
  // Makes `name` stand for one lane of `vector` until it is written, and again after each forget().
  void declare_lane(Name name, Name vector, uint32_t lane);

  ir::Value read(Name name) {
    const uint32_t variable = variable_of(name);
    const uint32_t definition = current_[variable];
    return definition < kUnwritten ? ir::Value{definition} : resolve(variable, block_);
  }
  void write(Name name, ir::Value value) { set(variable_of(name), value.id); }
  void forget(Name lane) { set(variable_of(lane), kInVector); }

 private:
  // A definition is a value's id, one of these two, or kJoin plus the block whose phi it would be.
  static constexpr uint32_t kUnwritten = (1U << 31) - 2;
  static constexpr uint32_t kInVector = (1U << 31) - 1;
  static constexpr uint32_t kJoin = 1U << 31;

  struct Variable {
    ir::Type type = ir::Type::Word;
    uint32_t vector = 0;
    uint32_t lane = 0;
  };

  struct Range {
    uint32_t first = 0;
    uint32_t size = 0;
  };

  // Variables are numbered as they are first touched, so that blocks copy only those in use. Variable 0
  // is never written, and stands in for the rest.
  uint32_t variable_of(Name name) { return numbers_[name] != 0 ? numbers_[name] : add_variable(name); }
  uint32_t add_variable(Name name);
  void set(uint32_t variable, uint32_t definition) {
    current_[variable] = definition;
    last_written_[variable] = block_;
  }
  uint32_t definition_after(BlockId block, uint32_t variable) const;
  void load(BlockId block, Vector<uint32_t>& into) const;
  void skip_finished_loop(BlockId from, Vector<uint32_t>& definitions) const;
  // The value at the end of `block`, or so far if it is being lifted.
  ir::Value resolve(uint32_t variable, BlockId block);
  ir::Value& phi_of(uint32_t variable, BlockId join);
  void prefetch_definitions(BlockId join);
  void complete(ir::Value phi);

  ir::Builder* builder_ = nullptr;
  BlockId block_ = kEntryBlock;
  Name bool_name_ = 0;
  Vector<uint16_t> numbers_;
  Vector<Variable> variables_;
  Vector<BlockId> last_written_;
  Vector<uint32_t> current_;
  Vector<uint32_t> other_edge_;
  Vector<uint32_t> saved_;
  Vector<Range> saved_ranges_;
  // For each join that has phis, a row of them by variable.
  Vector<Range> phi_rows_;
  Vector<ir::Value> phis_;
  Vector<bool> prefetched_;  // by join
};

}  // namespace shaderd
