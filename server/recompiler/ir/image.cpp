#include "recompiler/ir/image.h"

namespace shaderd::ir {

Texel to_registers(Builder& b, ImageAccess access, const Texel& values) {
  Texel picked = kZeroTexel;
  for (unsigned i = 0, count = 0; i < values.size(); ++i) {
    if (access.values() == 4 || (access.dmask >> i & 1) != 0) picked[count++] = values[i];
  }
  if (!access.d16) return picked;
  const auto pair = [&](size_t first) { return b.insert_field(picked[first], picked[first + 1], 16, 16); };
  return {pair(0), pair(2), kZero, kZero};
}

Texel from_registers(Builder& b, ImageAccess access, const Texel& dwords, NumberClass number_class) {
  const auto value = [&](unsigned index) {
    if (!access.d16) return dwords[index];
    const Value pair = dwords[index / 2];
    if (number_class == NumberClass::Float) return widen_half(b, pair, index % 2);
    return number_class == NumberClass::Sint ? b.sfield(pair, 16 * (index % 2), 16)
                                             : b.ufield(pair, 16 * (index % 2), 16);
  };
  Texel values = kZeroTexel;
  for (unsigned i = 0, count = 0; i < values.size(); ++i) {
    if ((access.dmask >> i & 1) != 0) values[i] = value(count++);
  }
  return values;
}

}  // namespace shaderd::ir
