// The interpreter against the host's own arithmetic.

#include <bit>
#include <catch2/catch.hpp>
#include <cmath>

#include "execution/snippet.h"
#include "interpreter/units.h"
#include "tests/isa/inputs.h"

namespace shaderd::test {
namespace {

// The number of records for which `source`, run with denormals on, leaves something else in v40 than
// `expected` makes of the pool's three operands.
template <typename Float, typename Function>
unsigned disagreements(const std::string& source, Pool pool, Function expected) {
  using Bits = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;
  const Words code = assemble(source, 32);
  interpreter::Machine machine({});
  interpreter::Program program({.code = code, .wave_size = 32, .float_mode = 0xf0}, {});
  interpreter::Group group(machine, 0);
  interpreter::Wave& wave = interpreter::Wave::launch(machine, program, group);
  wave.set_exec(1);
  const auto value = [&](unsigned vgpr) {
    return std::bit_cast<Float>(Bits(wave.vgpr(vgpr, 0) | uint64_t{wave.vgpr(vgpr + 1, 0)} << 32));
  };
  unsigned count = 0;
  for (unsigned index = 0; index < kRecordCount; ++index) {
    for (unsigned i = 1; i < kInputRegisters; ++i) wave.vgpr(i, 0) = input_record(index)[i];
    for (wave.pc = 0; wave.pc < 4 * code.size();) interpreter::step(wave);
    const Float want =
        expected(value(pool.first), value(pool.first + pool.dwords), value(pool.first + 2 * pool.dwords));
    count += std::isnan(want) ? !std::isnan(value(40))
                              : std::bit_cast<Bits>(want) != std::bit_cast<Bits>(value(40));
  }
  return count;
}

TEST_CASE("the interpreter rounds as the host does") {
  const auto sum = [](auto x, auto y, auto) { return x + y; };
  const auto product = [](auto x, auto y, auto) { return x * y; };
  const auto fused = [](auto x, auto y, auto z) { return std::fma(x, y, z); };
  CHECK(disagreements<float>("v_add_f32 v40, v4, v5", kFloat32, sum) == 0);
  CHECK(disagreements<float>("v_mul_f32 v40, v4, v5", kFloat32, product) == 0);
  CHECK(disagreements<float>("v_fma_f32 v40, v4, v5, v6", kFloat32, fused) == 0);
  CHECK(disagreements<double>("v_add_f64 v[40:41], v[13:14], v[15:16]", kFloat64, sum) == 0);
  CHECK(disagreements<double>("v_mul_f64 v[40:41], v[13:14], v[15:16]", kFloat64, product) == 0);
  CHECK(disagreements<double>("v_fma_f64 v[40:41], v[13:14], v[15:16], v[17:18]", kFloat64, fused) == 0);
}

// The interpreter departs from the manuals' pseudocode for these steps, which as printed does not divide.
TEST_CASE("the interpreter's division steps give a correctly rounded quotient") {
  const char* source =
      "v_div_scale_f32 v42, vcc_lo, v5, v5, v4\n"
      "v_div_scale_f32 v43, vcc_lo, v4, v5, v4\n"
      "v_rcp_f32 v44, v42\n"
      "v_fma_f32 v45, -v42, v44, 1.0\n"
      "v_fma_f32 v44, v45, v44, v44\n"
      "v_mul_f32 v46, v43, v44\n"
      "v_fma_f32 v45, -v42, v46, v43\n"
      "v_fma_f32 v46, v45, v44, v46\n"
      "v_fma_f32 v45, -v42, v46, v43\n"
      "v_div_fmas_f32 v45, v45, v44, v46\n"
      "v_div_fixup_f32 v40, v45, v5, v4";
  CHECK(disagreements<float>(source, kFloat32, [](float x, float y, float) { return x / y; }) == 0);
}

}  // namespace
}  // namespace shaderd::test
