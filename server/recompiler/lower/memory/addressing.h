#pragma once

#include <optional>

#include "recompiler/ir/idioms.h"
#include "recompiler/ir/range.h"
#include "recompiler/lower/memory/bindings.h"
#include "recompiler/lower/memory/location.h"
#include "recompiler/lower/memory/pointers.h"

// Turns each kind of guest address into places on the host.
namespace shaderd {

// A V# as a module knows it. Each part may be a constant.
struct BufferView {
  // Without a binding, the buffer is reached through the page table.
  std::optional<uint16_t> binding;
  ir::Value element;
  ir::Value address;  // the low word; the rest is in `word1` where there is no binding
  ir::Value limit;    // what the range check compares with
  ir::Value word1;
  ir::Value word3;
  bool is_in_table = false;
  uint32_t facts = 0;  // among kShapeFacts
  bool is_stored_to = false;
};

struct BufferAddress {
  ir::Value index;
  ir::Value offset;
  ir::Value scalar_offset;
  // For a format access, which is in range or out of it as a whole: how far its last byte lies past `offset`.
  ir::Value last_byte;
};

// Each method adds the places of `dwords` dwords to the location.
class Addressing {
 public:
  Addressing(Lowering& lowering, Location& location, bool has_wide_lds_atomics);

  // Starts an access.
  void begin(ir::Value lanes, ir::Direction direction, ir::Access access);
  void know_range(ir::Value word, ir::Range range) { ranges_.know(word, range); }

  void buffer(const BufferView& view, BufferAddress address, uint32_t dwords);
  // A dword of a plain scalar buffer. The range check is left to the binding, which suits a read-only one.
  ir::Value read_constant(const BufferView& view, ir::Value offset, ir::ScalarField field);
  void lds(ir::Value address, uint32_t dwords, ir::Value applies = ir::kTrue);
  void gds(ir::Value address, uint32_t dwords);
  // `bytes` of it, from the dword `first`, which starts a vector.
  void patch_memory(ir::Value first, uint32_t bytes, ir::Value address, uint32_t dwords);
  void scratch(ir::Value address, uint32_t dwords, ir::Value applies = ir::kTrue);
  void own_slot(ir::Value address, uint32_t dwords);
  void pointer(Pointer address, uint32_t dwords, ir::Value applies = ir::kTrue, uint32_t skipped = 0);
  void scalar_pointer(Pointer base, ir::Value offset, uint32_t displacement);
  void flat(ir::Value low, ir::Value high, uint32_t dwords);

 private:
  void array(ir::HostAccess access, uint32_t bytes, ir::Value address, uint32_t dwords, ir::Value applies,
             ir::Value base = ir::kZero);
  void shared(uint32_t bytes, ir::Value address, uint32_t dwords, ir::Value applies);
  void use_page_table();
  void device_dword(ir::Value low, ir::Value high, ir::Value offset, uint32_t dword, ir::Value applies);
  bool stays_below(ir::Value word, uint64_t limit, ir::Value lanes);
  // May move the address of a lane that takes no part in the access.
  ir::Value lies_within(uint32_t bytes, ir::Value& address, uint32_t dwords);
  ir::Value private_base();
  uint32_t binding_alignment(const BufferView& view) const;
  ir::Value remainder_of(const BufferView& view);
  ir::Value is_bound(const BufferView& view);
  bool checks_bytes(const BufferView& view);
  bool is_checked_by_binding(const BufferView& view, const BufferAddress& address);
  bool may_wrap(ir::Value x, uint32_t most_added);
  ir::Value saturated_sum(ir::Value x, ir::Value y);
  uint32_t aligned_width(uint32_t dwords) const;
  uint32_t widest_access(const BufferView& view, uint32_t dwords);
  uint32_t three_or_four(uint32_t width) const;
  // A constant that can be a Place's field, and the rest.
  ir::Offset split_field(ir::Value bytes, uint32_t width);
  void within_binding(const BufferView& view, const BufferAddress& address, uint32_t dwords);
  void note_use(uint32_t binding);
  // What an address loses: the bits below a dword, or below the two of a 64-bit atomic.
  uint32_t alignment() const { return location_.direction() == ir::Direction::Atomic ? access_.bytes : 4; }

  Lowering& lowering_;
  ir::Builder& b_;
  Location& location_;
  ir::Ranges ranges_;
  bool has_wide_atomics_;  // in LDS, and of the host's own
  ir::Access access_{};
};

}  // namespace shaderd
