#pragma once

#include "common/request.h"
#include "recompiler/ir/builder.h"
#include "recompiler/isa/instruction.h"
#include "recompiler/lift/variables.h"

namespace shaderd {

// The wave's registers, as the lifter of one instruction sees them. Registers hold Words, and a lane
// mask in scalar registers is an ordinary integer: a later pass finds the Bool behind it.
class Lifter {
 public:
  explicit Lifter(ir::Builder& builder) : b(builder) {}

  void begin(const ShaderInfo& shader, std::span<const Instruction> instructions);
  const ShaderInfo& shader() const { return *shader_; }
  Variables& variables() { return variables_; }

  // Dword `index` of a register, constant or other source, before its select and modifiers.
  ir::Value read(const Instruction& inst, const Operand& source, unsigned index = 0);
  // A VGPR is written in the lanes that EXEC enables.
  void write(const Operand& destination, ir::Value value, unsigned index = 0);

  // By operand code, up to EXEC.
  ir::Value scalar(unsigned code);
  void set_scalar(unsigned code, ir::Value value);

  // Right only in the lanes that EXEC enables, which spares a select.
  ir::Value vector(unsigned vgpr);
  ir::Value vector_in_all_lanes(unsigned vgpr) { return variables_.read(kVgpr0 + vgpr); }
  void set_vector(unsigned vgpr, ir::Value value) { set_vector_where(exec(), vgpr, value); }
  void set_vector_where(ir::Value lanes, unsigned vgpr, ir::Value value);

  // One lane of a VGPR, whatever EXEC says. Compilers spill scalars there, and get them back as they were.
  ir::Value lane(unsigned vgpr, ir::Value lane);
  void set_lane(unsigned vgpr, ir::Value lane, ir::Value value);

  // Lane masks as a Bool in each lane. write_mask does not apply EXEC.
  ir::Value exec();
  ir::Value read_mask(const Instruction& inst, const Operand& source);
  void write_mask(unsigned code, ir::Value lanes);
  // Whether the mask at `code` has any bit set.
  ir::Value any_bit(unsigned code);

  ir::Value scc() { return variables_.read(kScc); }
  void set_scc(ir::Value truth) { variables_.write(kScc, scalar_tests_.emplace_back(truth)); }
  // Every result of any_bit() and every value of SCC.
  std::span<const ir::Value> scalar_tests() const { return scalar_tests_; }

  // The MODE register, which is a constant throughout a shader that never writes it.
  ir::Value mode() { return varying_mode_bits_ == 0 ? entry_mode_ : variables_.read(kMode); }
  void set_mode(uint32_t mask, ir::Value bits);

  // Only read back: scratch memory does not lie at this address.
  ir::Value flat_scratch(unsigned half) { return variables_.read(kFlatScratch + half); }
  void set_flat_scratch(unsigned half, ir::Value value) { variables_.write(kFlatScratch + half, value); }

  // The counters of ds_ordered_count, as bits: all that the program uses, and those that the wave has
  // released.
  uint64_t ordered_counters() const { return ordered_counters_; }
  ir::Value released_counters(unsigned half) { return variables_.read(kReleased + half); }
  void set_released_counters(unsigned half, ir::Value bits) { variables_.write(kReleased + half, bits); }

  // Words that the stage keeps from instruction to instruction. They start as zero.
  static constexpr uint32_t kStageVariables = 192;
  ir::Value stage_variable(uint32_t index) { return variables_.read(kStage0 + index); }
  void set_stage_variable(uint32_t index, ir::Value value) { variables_.write(kStage0 + index, value); }

  // Then scalar loads have to keep their order, and cannot be left to the plan.
  bool has_scalar_stores() const { return has_scalar_stores_; }
  bool writes_memory() const { return writes_memory_; }

  ir::Builder& b;
  // Whether a load keeps its registers' old values in case its V# is inert. That keeps them all alive.
  bool tests_for_inert_buffers = false;
  // EXEC at each instruction that moves data between lanes.
  Vector<ir::Value> moving_lanes;
  // The wave's place among all that the work launches, and their number, in a stage that has such an order.
  ir::Value wave_number;
  ir::Value wave_count;

 private:
  // Variables::Name: scalar registers by operand code, and then these.
  static constexpr uint32_t kScc = 128;
  static constexpr uint32_t kMode = 129;
  static constexpr uint32_t kFlatScratch = 130;
  static constexpr uint32_t kReleased = 132;
  static constexpr uint32_t kVgpr0 = 134;
  static constexpr uint32_t kStage0 = kVgpr0 + operand::kVgprCount;
  static constexpr uint32_t kSpill0 = kStage0 + kStageVariables;
  static constexpr uint32_t kSpillSlots = 1024;

  // The lanes of a VGPR that v_writelane names, which have variables of their own from `first` on.
  struct Spills {
    uint64_t lanes = 0;
    Variables::Name first = 0;
  };

  void find_spills(std::span<const Instruction> instructions);
  std::optional<Variables::Name> spill_slot(unsigned vgpr, ir::Value lane) const;
  void replace_vector(unsigned vgpr, ir::Value value);
  ir::Value special_source(unsigned code, unsigned index);
  bool is_wave64() const { return shader_->wave_size == 64; }

  const ShaderInfo* shader_ = nullptr;
  bool has_scalar_stores_ = false;
  bool writes_memory_ = false;
  uint64_t ordered_counters_ = 0;
  Variables variables_;
  Vector<ir::Value> scalar_tests_;
  std::array<Spills, operand::kVgprCount> spills_{};
  ir::Value entry_mode_;
  uint32_t varying_mode_bits_ = 0;
  // The last result of exec(), and the block that it holds in.
  ir::Value exec_;
  BlockId exec_block_ = kNoBlock;
};

}  // namespace shaderd
