#pragma once

#include <span>

#include "common/request.h"
#include "recompiler/ir/function.h"
#include "recompiler/plan/plan_builder.h"

namespace shaderd {

// Finds the values that a plan can compute before a draw, and the blocks that it can rule out.
class Evaluability {
 public:
  enum class Level : uint8_t {
    Fixed,     // the plan's value can stand in for the GPU's
    Readable,  // from memory that the GPU may have yet to write, so good only for descriptors
    Dynamic,
  };

  Evaluability(const ir::Function& function, const ShaderInfo& shader, PlanBuilder& terms);

  Level level(ir::Value value) const {
    return function_.is_constant(value) ? Level::Fixed : facts_[value].level;
  }
  bool is_dynamic(ir::Value value) const { return level(value) == Level::Dynamic; }
  // Greater than that of any value that dominates it.
  uint32_t position(ir::Value value) const { return facts_[value].position; }
  Reach reach(BlockId block) const { return blocks_[block].reach; }

  // Of a Word or Bool that is not dynamic.
  Term term_of(ir::Value value);

  // The Words and Bools from which a plan would compute a value. There are none if it cannot, or needs none.
  struct Inputs {
    std::array<ir::Value, 4> values{};
    uint32_t count = 0;

    std::span<const ir::Value> all() const { return {values.data(), count}; }
  };
  // A plan can follow a vector load of whole dwords too, if one lane's address is given.
  enum class Loads : uint8_t { Scalar, All };
  Inputs inputs_of(ir::Value value, Loads loads = Loads::Scalar) const;
  // The term of `value`, given those of its inputs.
  Term combine(ir::Value value, const std::array<Term, 4>& inputs);

 private:
  struct Facts {
    uint32_t position = 0;
    uint32_t term = 0;  // plus one
    Level level = Level::Dynamic;
    uint8_t cost = 0;
  };

  struct BlockFacts {
    Reach reach;
    // For each successor, whether a draw may go on to it.
    std::array<Term, 2> leaves{};
    // `reach` is exact for a draw that is known to get to this block or a later one.
    BlockId exact_from = 0;
  };

  void enter(BlockId block, bool on_every_path);
  void leave(BlockId block);
  void classify(ir::Value value);
  void classify_phi(ir::Value phi);
  Term join(ir::Value phi);
  Inputs address_of(const ir::Inst& load) const;
  Term load_by_vector(const ir::Inst& load, uint32_t dword, const std::array<Term, 4>& address);

  PlanBuilder& terms_;
  const ir::Function& function_;
  bool flattens_;
  uint32_t positions_ = 0;
  ir::ValueMap<Facts> facts_;
  Vector<BlockFacts> blocks_;
  Vector<ir::Value> pending_;
};

}  // namespace shaderd
