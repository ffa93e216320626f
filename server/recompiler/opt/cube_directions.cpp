#include "recompiler/opt/cube_directions.h"

#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/ir/float_mode.h"
#include "recompiler/ir/image.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// Matches s / |major| + 1.5, the same for t, and the face, in the lanes of one sample.
class Projection {
 public:
  Projection(const ir::Function& function, Value lanes) : function_(function), lanes_(lanes) {}

  Value direction_of(const std::array<Value, 4>& position) {
    const ir::Inst& face = at(position[2]);
    if (face.op != Op::OfDirection) return {};
    direction_ = face.args[1];
    const bool matches = face.imm == ir::kCubeFace && is_projected(position[0], ir::kCubeS) &&
                         is_projected(position[1], ir::kCubeT);
    return matches ? direction_ : Value{};
  }

 private:
  const ir::Inst& at(Value word) const { return function_[seen_by(function_, lanes_, word)]; }

  bool is_part(Value word, ir::CubePart part) const {
    const ir::Inst& inst = at(word);
    const auto seen = [&](Value component) { return seen_by(function_, lanes_, component); };
    return inst.op == Op::OfDirection && inst.imm == part &&
           std::ranges::equal(function_[inst.args[1]].args, function_[direction_].args, {}, seen, seen);
  }

  bool is_scale(Value word) const {
    if (!is_single(at(word), Op::GuestRcp)) return false;
    const ir::Inst& size = at(at(word).args[0]);
    return size.op == Op::FAbs && is_part(size.args[0], ir::kCubeMajor);
  }

  bool is_projected(Value word, ir::CubePart part) const {
    const auto is_centre = [&](Value addend) {
      return at(addend).op == Op::Constant && at(addend).imm == std::bit_cast<uint32_t>(1.5F);
    };
    const auto multiplies = [&](const ir::Inst& product) {
      const auto [x, y, z, w] = product.args;
      return (is_part(x, part) && is_scale(y)) || (is_part(y, part) && is_scale(x));
    };
    const auto is_sum = [&](Value product, Value addend) {
      return is_centre(addend) && is_single(at(product), Op::GuestMul) && multiplies(at(product));
    };
    const ir::Inst& sum = at(word);
    if (is_single(sum, Op::GuestFma)) return is_centre(sum.args[2]) && multiplies(sum);
    return is_single(sum, Op::GuestAdd) &&
           (is_sum(sum.args[0], sum.args[1]) || is_sum(sum.args[1], sum.args[0]));
  }

  static bool is_single(const ir::Inst& inst, Op op) {
    return inst.op == op && static_cast<fp::Width>(inst.imm) == fp::Width::Single;
  }

  const ir::Function& function_;
  Value lanes_;
  Value direction_;
};

}  // namespace

void recover_cube_directions(ir::Function& function) {
  const auto samples_cube = [](const ir::Inst& inst) {
    return inst.op == Op::ImageSample && ir::ImageAccess::from(inst.imm).shape() == ImageShape::CubeArray;
  };
  for (const Value sample : function.find_all(samples_cube)) {
    const Value address = function[sample].args[3];
    std::array<Value, 4> parts = function[address].args;
    std::array<Value, 4> position = function[parts[0]].args;
    position[3] = Projection(function, function[sample].args[0]).direction_of(position);
    if (!position[3]) continue;
    parts[0] = function.insert_after(address, Op::Tuple, ir::Type::Handle, position);
    function[sample].args[3] = function.insert_after(parts[0], Op::Tuple, ir::Type::Handle, parts);
  }
}

}  // namespace shaderd
