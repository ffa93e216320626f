// MUBUF and MTBUF.

#include <cmath>

#include "common/buffer_descriptor.h"
#include "interpreter/formats.h"
#include "interpreter/transfer.h"

namespace shaderd::interpreter {
namespace {

// One lane's access.
class BufferAccess {
 public:
  BufferAccess(Wave& wave, const Instruction& inst, BufferDescriptor buffer, unsigned lane)
      : wave_(wave),
        inst_(inst),
        buffer_(buffer),
        lane_(lane),
        scalar_offset_(uint32_t(wave.read(inst, inst.soffset()))) {
    const Int address = wave.read(inst, inst.address(), lane);
    index_ = (inst.memory.idxen ? uint32_t(address) : 0) + (buffer.adds_lane() ? lane : 0);
    offset_ =
        (inst.memory.offen ? uint32_t(address >> (inst.memory.idxen ? 32 : 0)) : 0) + inst.memory.offset;
  }

  void run() {
    if (inst_.info().has(OpFlag::Formatted)) return convert();
    transfer(wave_, inst_, lane_,
             [&](unsigned at, unsigned size) { return in_range(at, size) ? cell(at, size) : Cell{}; });
  }

 private:
  bool is_scratch() const {
    return buffer_.swizzled() && buffer_.adds_lane() && wave_.program.shader.scratch_bytes != 0;
  }

  // Of byte `at` of the access, from the buffer's base and before the scalar offset.
  uint64_t position(unsigned at) const {
    const uint64_t offset = uint64_t{offset_} + at;
    if (!buffer_.swizzled()) return uint64_t{index_} * buffer_.stride() + offset;
    const uint64_t n = buffer_.index_stride();
    return index_ / n * n * buffer_.stride() + 4 * (offset / 4 * n + index_ % n) + offset % 4;
  }

  // Each dword of a raw access is checked by itself. Only its first byte has to lie below a count of bytes.
  bool in_range(unsigned at, unsigned size) const {
    if (is_scratch()) return true;
    if (buffer_.format() == 0) return false;
    switch (buffer_.range_check()) {
    case RangeCheck::IndexAndOffset:
      return index_ < buffer_.records() && uint64_t{offset_} + at + size <= buffer_.stride();
    case RangeCheck::Index: return index_ < buffer_.records();
    case RangeCheck::Empty: return buffer_.records() != 0;
    case RangeCheck::Bytes: break;
    }
    return position(at) + (buffer_.swizzled() ? 0 : scalar_offset_) < buffer_.records();
  }

  Cell cell(unsigned at, unsigned size) const {
    // A scalar offset into scratch counts the bytes of all the lanes that interleave.
    if (is_scratch())
      return wave_.scratch(aligned(offset_ + scalar_offset_ / buffer_.index_stride() + at, inst_, size), size,
                           lane_);
    return wave_.machine.memory.cell(aligned(buffer_.address() + position(at) + scalar_offset_, inst_, size),
                                     size);
  }

  // An element is in range or out of it as a whole.
  void convert() {
    const OpcodeInfo& op = inst_.info();
    const bool typed = op.encoding == Encoding::Mtbuf;
    const Format format = Format::of_buffer(typed ? inst_.memory.format : buffer_.format());
    const unsigned bytes = format.bytes();
    const unsigned reached = bytes != 0 && in_range(bytes - 1, 1) ? bytes : 0;
    const unsigned width = op.has(OpFlag::D16) ? 16 : 32;
    const uint32_t selectors = typed ? BufferDescriptor::selectors_in_order(format.channels())
                                     : BufferDescriptor::kSelectors.of(buffer_.words);

    if (op.has(OpFlag::Store)) {
      const Int data = wave_.read(inst_, inst_.data(), lane_) >> (op.has(OpFlag::High) ? 16 : 0);
      // Each channel gets the first component that would load it.
      Colour channels{};
      for (unsigned i = op.count(); i-- > 0;) {
        if (const uint32_t selector = selectors >> 3 * i & 7; selector >= 4)
          channels[selector - 4] = format.from_register(data >> i * width, width);
      }
      const Int element = format.encode(channels);
      for (unsigned at = 0; at < reached; at += 4)
        wave_.store(cell(at, std::min(bytes, 4U)), element >> 8 * at, lane_);
      return;
    }

    Int element = 0, result = 0;
    for (unsigned at = 0; at < reached; at += 4) element |= cell(at, std::min(bytes, 4U)).load() << 8 * at;
    const Colour components = bytes == 0 ? Colour{} : select_for_load(format.decode(element), selectors);
    for (unsigned i = 0; i < op.count(); ++i) {
      const Real value = components[i], error = format.conversion_error(value, width);
      result = with_field(result, i * width, width,
                          format.to_register(wave_.machine.estimate(value, error), width));
      if (error == 0 && !std::isnan(value)) continue;
      const unsigned at = i * width + (op.has(OpFlag::High) ? 16 : 0);
      const FloatFormat floats = FloatFormat::of_width(width);
      wave_.allow({inst_.dst.vgpr() + at / 32, lane_, at % 32, width, floats.round(value, Rounding::Down),
                   floats.round(value, Rounding::Up), std::isnan(value)});
    }
    deliver(wave_, inst_, lane_, result);
  }

  Wave& wave_;
  const Instruction& inst_;
  const BufferDescriptor buffer_;
  const unsigned lane_;
  const uint32_t scalar_offset_;
  uint32_t index_, offset_;
};

}  // namespace

void execute_buffer(Wave& wave, const Instruction& inst) {
  if (!inst.resource().present() || wave.exec() == 0) return;
  const auto words = std::bit_cast<std::array<uint32_t, 4>>(wave.read(inst, inst.resource()));
  const uint32_t type = BufferDescriptor::kType.of(words);
  if (type == 1) fail(ErrorCode::InvalidOperand, "{} faults on a V# of type 1", inst.info().name);
  // Through a V# of type 2 or 3, even a load does nothing.
  if (type != 0) return;
  for (const unsigned lane : wave.active_lanes()) BufferAccess(wave, inst, {words}, lane).run();
}

}  // namespace shaderd::interpreter
