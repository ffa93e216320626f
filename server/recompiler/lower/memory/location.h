#pragma once

#include <array>
#include <optional>

#include "common/buffer_descriptor.h"
#include "recompiler/ir/memory.h"
#include "recompiler/lower/context.h"

namespace shaderd {

// Of an address in a small array. Accesses at constant offsets from one base then share its shift, and a
// driver can see that they are neighbours.
ir::Value index_in_array(ir::Builder& b, ir::Value address, uint32_t unit_bytes);

// Where the host keeps the dwords of one guest access. A dword may have several places, of which each lane
// is inside one at most. Outside all of them it reads zero and is not written.
class Location {
 public:
  using Words = std::array<ir::Value, 4>;

  struct Place {
    ir::HostAccess access;
    ir::Value inside;
    ir::Value element;
    ir::Value index;
    // Which of the access's dwords lie here, one after another. In a buffer they also end with its binding.
    uint32_t first = 0;
    uint32_t count = 1;
    // In place of an index: an offset in bytes, and the most dwords that one of the host's accesses can take.
    ir::Value byte;
    uint32_t width = 1;
    // More bytes, below kSmallOffset. Kept apart, they leave the fields of a record all else in common.
    uint32_t field = 0;
    ir::Value wrapping_part = ir::kZero;  // of a guest address, as ReadGuest takes it
  };

  explicit Location(Lowering& lowering) : lowering_(lowering), b_(lowering.b) {}

  // Starts again, for an access by `lanes`.
  void reset(ir::Value lanes, ir::Direction direction);
  void add(Place place);
  ir::Value lanes() const { return lanes_; }
  ir::Direction direction() const { return direction_; }
  // A byte past the end of any binding, which a small offset does not make wrap. Loads have their own, or a
  // driver would hand them what a store there has dropped.
  static constexpr uint32_t kSmallOffset = (UINT32_MAX - kMaxBufferBytes + 1) / 4;
  uint32_t nowhere() const {
    return kMaxBufferBytes + (direction_ == ir::Direction::Load ? 2 * kSmallOffset : 0);
  }

  // Its low two bits are where the access starts in its first dword.
  ir::Value byte;

  Words read();
  // Of memory that does not change, `skipped` dwords further on.
  ir::Value read_constant(uint32_t skipped);
  void write(const Words& words);
  ir::Value update(ir::Atomic atomic, ir::Value data, bool returns);

  // An element of 8 or 16 bits, which is aligned to its size. One of 32 is the whole dword.
  ir::Value extract(ir::Value dword, ir::Value bits);
  ir::Value read_part(ir::Value bits);
  void write_part(ir::Value value, ir::Value bits);

 private:
  bool is_robust(const Place& place) const;
  ir::Value within_binding(const Place& place, ir::Value index);
  ir::Value shift_of(ir::Value bits);
  // Calls visit(access, index, first, count) for each of the host's accesses to a robust buffer.
  void for_each_piece(const Place& place, auto visit);
  ir::Value robust_index(const Place& place, uint32_t unit_bytes);
  std::optional<ir::Unit> small_unit(ir::Value bits) const;
  ir::Value small_index(const Place& place, ir::Value bits);
  bool has_shared_margin(const Place& place) const;
  // In units of so many bytes. A lane that is outside gets the margin for its direction.
  ir::Value shared_index(const Place& place, uint32_t unit_bytes);
  template <typename Read>
  ir::Value read_guarded(const Place& place, uint32_t dword, Read read);
  // Of a 64-bit atomic.
  bool needs_lock(ir::HostAccess access) const;

  Lowering& lowering_;
  ir::Builder& b_;
  ir::Value lanes_;
  ir::Direction direction_ = ir::Direction::Load;
  Vector<Place> places_;
};

}  // namespace shaderd
