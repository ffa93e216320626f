#pragma once

#include "common/plan.h"
#include "recompiler/lower/context.h"
#include "recompiler/lower/memory/addressing.h"
#include "recompiler/lower/memory/location.h"
#include "recompiler/plan/resources.h"

namespace shaderd {

// A resource's share of the specialisation and of the draw's descriptors.
struct ResourceShare {
  std::span<const uint32_t> shapes;
  uint32_t first_descriptor = 0;
  uint32_t capacity = 1;
  uint32_t first_table = 0;  // Binding::table of its first shape, if it is variable
  std::optional<uint16_t> binding;
  Misses misses = Misses::Impossible;
};

// Whether some V# adds the lane to its index.
bool adds_lane_to_addresses(const Resources& resources, std::span<const uint32_t> specialisation);

// Whether some sample or gather takes its level from its quad, where the descriptors make that matter.
bool needs_level_from_quad(const Resources& resources, std::span<const uint32_t> specialisation);

// Replaces the guest's accesses with the host's for one variant, and lists its bindings.
class ResourceLowering {
 public:
  // The descriptors of one shape that a handle may stand for.
  struct Alternative {
    Shape shape;
    uint32_t first_descriptor;
    uint32_t table;
    uint32_t count;
    ir::Value chosen;   // a poisoned record of a table chooses none
    ir::Value element;  // always below `count`
  };

  ResourceLowering(Lowering& lowering, const Resources& resources);

  ir::Value lower(const ir::Inst& inst);
  // For a Resource, whose record may be among its table's misses.
  ir::Value look_up(ir::Inst handle);
  // For an instruction that may use a table.
  void report_misses(const ir::Inst& access);
  void know_range(ir::Value word, ir::Range range) { addressing_.know_range(word, range); }
  void finish();

  // For the handle of a V#.
  BufferView view_of(ir::Value handle);
  // For the handle of a T# or an S#.
  Vector<Alternative> alternatives(ir::Value handle);
  // A word of Resolution::data.
  ir::Value data_of(ir::Value handle, uint32_t word);
  // Where in the draw's data a word at a fixed place was read from, whichever way it was lowered.
  uint32_t index_in_data(ir::Value word) const;

 private:
  void report_fill(const FillPattern& pattern);
  ir::Value data_word(ir::Value index);
  ir::Value word_in_vectors(ir::Value first, uint32_t word);
  ir::Value record_word(const ir::Inst& handle, uint32_t word) {
    return word_in_vectors(handle.args[0], word);
  }
  ir::Value zero_for_bad_record(ir::Value handle, ir::Value component);
  ir::Value is_inert(ir::Inst handle);
  ir::Value lower_turn(const ir::Inst& inst);
  bool is_scratch(const ir::Inst& handle) const;
  uint32_t uniform_alignment(const Resources::Entry& entry, uint32_t shape);
  BufferView decode_on_gpu(const ir::Inst& descriptor);
  void locate(const ir::Inst& inst, ir::Value lanes, uint32_t dwords, ir::Value element_bits = {},
              uint32_t skipped = 0);
  ir::Value lower_scalar_buffer_load(const ir::Inst& inst);
  ir::Value lower_scalar_load(const ir::Inst& inst);
  ir::Value lower_access(const ir::Inst& inst);
  ir::Value lower_conversion(const ir::Inst& inst);
  Location::Words components_of(ir::Value vector);
  ir::Value gather(ir::Type type, Location::Words words);

  Lowering& lowering_;
  ir::Builder& b_;
  const Resources& resources_;
  Vector<ResourceShare> shares_;
  Location location_;
  Addressing addressing_;
  uint32_t uniform_buffers_ = 0;
  uint32_t push_words_ = 0;
  bool needs_data_buffer_ = false;
  bool any_table_misses_ = false;
  // Each handle's latest report, which serves the accesses that follow it in the same lanes.
  struct Report {
    ir::Value lanes;
    BlockId block = kNoBlock;
  };
  ir::ValueMap<Report> reports_;
};

}  // namespace shaderd
