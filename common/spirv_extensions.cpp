#include "common/spirv_extensions.h"

#include <array>
#include <bit>

namespace shaderd {
namespace {

constexpr uint32_t kHeaderWords = 5, kBound = 3;
constexpr uint32_t kExtension = 10, kImport = 11, kExtInst = 12, kMemoryModel = 14, kExecutionMode = 16,
                   kCapability = 17;
constexpr uint32_t kGlslFma = 50;
constexpr auto kGlslName = std::bit_cast<std::array<uint32_t, 4>>(std::to_array("GLSL.std.450\0\0\0"));

constexpr uint32_t first_word(uint32_t op, uint32_t words) { return words << 16 | op; }

// Takes the first instruction off, or all that is left if that is malformed.
std::span<const uint32_t> next(std::span<const uint32_t>& rest) {
  const size_t count = rest[0] >> 16;
  const auto instruction = count == 0 || count > rest.size() ? rest : rest.first(count);
  rest = rest.subspan(instruction.size());
  return instruction;
}

}  // namespace

std::optional<std::vector<uint32_t>> without_new_extensions(std::span<const uint32_t> module) {
  if (module.size() < kHeaderWords) return std::nullopt;
  bool reconverges = false, fma_extension = false, fma_capability = false;
  for (auto rest = module.subspan(kHeaderWords); !rest.empty() && (rest[0] & 0xffff) != kMemoryModel;) {
    const auto words = next(rest);
    fma_capability |= words[0] == first_word(kCapability, 2) && words.back() == kCapabilityFma;
    if ((words[0] & 0xffff) != kExtension) continue;
    std::string_view name(reinterpret_cast<const char*>(words.data() + 1), words.size_bytes() - 4);
    name = name.substr(0, name.find('\0'));
    reconverges |= name == "SPV_KHR_maximal_reconvergence";
    fma_extension |= name == "SPV_KHR_fma";
  }
  const bool fuses = fma_extension && fma_capability;
  if (!reconverges && !fuses) return std::nullopt;

  std::vector<uint32_t> plain(module.begin(), module.begin() + kHeaderWords);
  const uint32_t glsl = fuses ? plain[kBound]++ : 0;
  for (auto rest = module.subspan(kHeaderWords); !rest.empty();) {
    const auto words = next(rest);
    const auto is = [&](uint32_t op, uint32_t count) {
      return words.size() == count && words[0] == first_word(op, count);
    };
    if (reconverges && is(kExecutionMode, 3) && words[2] == kMaximallyReconverges) continue;
    if (fuses && is(kCapability, 2) && words[1] == kCapabilityFma) continue;
    if (fuses && is(kMemoryModel, 3)) {
      plain.insert(plain.end(), {first_word(kImport, 6), glsl});
      plain.insert(plain.end(), kGlslName.begin(), kGlslName.end());
    }
    if (fuses && is(kOpFma, 6)) {
      plain.insert(plain.end(), {first_word(kExtInst, 8), words[1], words[2], glsl, kGlslFma, words[3],
                                 words[4], words[5]});
    } else {
      plain.insert(plain.end(), words.begin(), words.end());
    }
  }
  return plain;
}

bool is_mistaken_complaint(std::string_view message) {
  const size_t rule = message.find("VUID-CullPrimitiveEXT-CullPrimitiveEXT-07036");
  return message.find("(OpVariable) is not a bool scalar", rule) != std::string_view::npos;
}

}  // namespace shaderd
