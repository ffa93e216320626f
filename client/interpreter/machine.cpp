#include "interpreter/machine.h"

#include <cmath>
#include <functional>

namespace shaderd::interpreter {

Real Machine::estimate(Real value, Real error) const {
  if (error == 0 || !std::isfinite(value)) return value;
  switch (choices().estimates) {
  case Choices::Estimates::Exact: return value;
  case Choices::Estimates::Low: return value - error;
  case Choices::Estimates::High: return value + error;
  case Choices::Estimates::Scattered: break;
  }
  const size_t scattered =
      std::hash<double>()(double(std::hash<double>()(double(value)) >> 16 ^ choices().seed));
  return bit(scattered, 20) ? value + error : value - error;
}

void Machine::leave_undefined(std::span<std::byte> bytes) {
  if (!choices().garbage) return;
  for (; !bytes.empty(); bytes = bytes.subspan(std::min<size_t>(bytes.size(), 8))) {
    const uint64_t noise = random();
    std::copy_n(reinterpret_cast<const std::byte*>(&noise), std::min<size_t>(bytes.size(), 8), bytes.begin());
  }
}

}  // namespace shaderd::interpreter
