#include "recompiler/waves/patch_wave.h"

#include "recompiler/ir/fold.h"
#include "recompiler/tessellation/ports.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

class PatchExpander : public Rewriter<PatchExpander> {
 public:
  PatchExpander(const ir::Function& from, const ir::ValueMap<uint8_t>& live, const Uniformity& uniformity,
                const VariantContext& context, ir::Function& to, RewriteMemory& memory)
      : Rewriter(from, live, to, memory),
        uniformity_(uniformity),
        context_(context),
        lanes_(context.output_vertices),
        lane_(b_.load_input({ir::Port::built_in(spv::BuiltInInvocationId).imm()}, 0)) {}

  void rewrite(Value value) {
    const Value result = lower(value);
    replacement(value) = result;
  }

 private:
  Value lower(Value value) {
    const ir::Inst& old = from_[value];
    const Value x = old.args[0];
    const Value y = old.args[1];
    switch (old.op) {
    case Op::WaveIndex:
    case Op::LaneCopy: return ir::kZero;
    case Op::LaneId: return lane_;
    case Op::LaneBit: return b_.not_equal(b_.ufield(operand(x), lane_, 1), 0);
    case Op::Ballot: return old.imm == 0 ? ballot(x) : ir::kZero;
    case Op::Any: return is_uniform(x) ? operand(x) : b_.not_equal(ballot(x), 0);
    case Op::ReadFirstLane:
      return is_uniform(x) ? operand(x) : word_of(operand(x), b_.smax(b_.lowest_bit(ballot(y)), 0));
    case Op::ReadLane:
    case Op::Shuffle: return uniformity_.is_uniform(x) ? operand(x) : read_lane(x, y);
    case Op::GroupBarrier:
    case Op::WaveBarrier: return b_.patch_barrier({kOrdersMemory});
    default: return b_.emit(translated(value));
    }
  }

  bool is_uniform(Value value) const { return lanes_ == 1 || uniformity_.is_uniform(value); }

  Value ballot(Value lanes) {
    if (is_uniform(lanes)) return b_.select(operand(lanes), ~0U, 0);
    return exchange(b_.select(operand(lanes), b_.shl(1, lane_), 0), [&] {
      Value mask = ir::kZero;
      for (uint32_t lane = 0; lane < lanes_; ++lane) mask = b_.bit_or(mask, shown_by(lane));
      return mask;
    });
  }

  Value read_lane(Value x, Value lane) {
    if (ir::upper_bound(from_, lane) < lanes_) return word_of(operand(x), operand(lane));
    context_.approximate("patch_lanes",
                         "a wave has only the lanes of one patch, and any other reads as zero");
    const Value present = b_.uless(operand(lane), lanes_);
    return b_.select(present, word_of(operand(x), b_.select(present, operand(lane), 0)), 0);
  }

  Value word_of(Value word, Value lane) {
    return exchange(word, [&] { return shown_by(lane); });
  }

  Value shown_by(ir::Arg lane) { return b_.load_output({patch_port::kExchange.imm()}, lane); }

  template <typename Read>
  Value exchange(Value word, Read read) {
    b_.store_output({patch_port::kExchange.imm()}, ir::kTrue, lane_, word);
    b_.patch_barrier();
    const Value result = read();
    b_.patch_barrier();
    return result;
  }

  static constexpr uint32_t kOrdersMemory = 1;

  const Uniformity& uniformity_;
  const VariantContext& context_;
  uint32_t lanes_;
  Value lane_;
};

}  // namespace

void expand_patch_lanes(const ir::Function& from, const ir::ValueMap<uint8_t>& live,
                        const Uniformity& uniformity, const VariantContext& context, ir::Function& to,
                        RewriteMemory& memory) {
  PatchExpander(from, live, uniformity, context, to, memory).run();
}

}  // namespace shaderd
