#pragma once

#include <array>
#include <optional>

#include "recompiler/lower/context.h"
#include "recompiler/lower/float/run_time_values.h"

namespace shaderd::fp {

// What a module asks the host to do with the denormals of one width: what the shader's MODE says at entry,
// where the target offers that. Some drivers do it unasked.
enum class HostDenormals : uint8_t { Unspecified, Flush, Preserve, FlushUnasked, PreserveUnasked };
HostDenormals host_denormals(const VariantContext& context, Width width);

// The host operation that comes closest to a guest's.
ir::Op nearest_host_op(ir::Op op);

// A guest's operation that is being lowered, and what each width's lowering asks about it.
struct Operation {
  Operation(Lowering& lowering, RunTimeValues& run_time_values, const ir::Inst& inst);

  bool mode_is(uint32_t bits, uint32_t value) const { return mode && (*mode & bits) == value; }
  bool mode_has(uint32_t bits) const { return mode_is(bits, bits); }
  bool rounds_to_nearest() const { return mode_is(format_of(width).rounding(), 0); }
  // Whether the host's own instruction needs no repair.
  bool has_native_edges() const;
  // Of a conversion to or from an integer.
  bool may_mistake_sign() const;
  bool is_on_radeon() const { return has_native_edges() && context.use(Feature::RadeonInstructions); }
  void list_as_estimate() const;

  // The nearest host operation, on the operands as they now are.
  ir::Value host() const { return host(nearest_host_op(op)); }
  ir::Value host(ir::Op host_op) const;
  ir::Value emulate() const;

  const Lowering& context;
  RunTimeValues& run_time;
  ir::Builder& b;
  const ir::Op op;
  const Width width;
  // The operands before MODE.
  const size_t count;
  std::array<ir::Value, 4> args;
  const std::optional<uint32_t> mode;
};

}  // namespace shaderd::fp
