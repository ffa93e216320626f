#pragma once

#include "common/draw_inputs.h"
#include "recompiler/ir/builder.h"

namespace shaderd {

// How a draw's indices lie in their buffer, which starts at a whole dword.
class IndexFormat {
 public:
  // word(LaunchWord) gives a Value.
  IndexFormat(ir::Builder& b, auto word)
      : b_(b),
        bytes_(word(LaunchWord::IndexBytes)),
        skipped_(b.bit_and(word(LaunchWord::IndexAddressLow), 3)),
        mask_(b.ufield(~0U, 0, b.shl(b.umin(bytes_, 4), 3))),
        restart_(b.bit_and(word(LaunchWord::RestartIndex), mask_)) {}

  ir::Value is_indexed() const { return b_.not_equal(bytes_, 0); }
  // The bytes of the whole dwords that hold so many.
  ir::Value size_for(ir::Value count) const { return b_.bit_and(b_.add(offset_of(count), 3), ~3U); }

  // load(lanes, offset) gives the dword at a multiple of 4.
  ir::Value read(ir::Value lanes, ir::Value position, auto load) const {
    const ir::Value offset = offset_of(position);
    const ir::Value dword = load(b_.logical_and(lanes, is_indexed()), b_.bit_and(offset, ~3U));
    return b_.bit_and(b_.shr(dword, b_.shl(b_.bit_and(offset, 3), 3)), mask_);
  }

  ir::Value restarts_at(ir::Value lanes, ir::Value position, auto load) const {
    return b_.logical_and(b_.logical_and(lanes, is_indexed()),
                          b_.equal(read(lanes, position, load), restart_));
  }

 private:
  ir::Value offset_of(ir::Value position) const { return b_.add(b_.mul(position, bytes_), skipped_); }

  ir::Builder& b_;
  ir::Value bytes_;
  ir::Value skipped_;
  ir::Value mask_;
  ir::Value restart_;
};

}  // namespace shaderd
