#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// What modules may use that is newer than Debian 12's SPIR-V headers and SPIRV-Tools.
namespace shaderd {

// The execution mode of SPV_KHR_maximal_reconvergence.
inline constexpr uint32_t kMaximallyReconverges = 6023;

// The capability and the instruction of SPV_KHR_fma.
inline constexpr uint32_t kCapabilityFma = 6030;
inline constexpr uint32_t kOpFma = 4427;

// If the module declares either extension, a copy for any validator to judge in its place: it lacks the mode,
// and has GLSL's Fma, whose operands follow the same rules, for each OpFmaKHR.
std::optional<std::vector<uint32_t>> without_new_extensions(std::span<const uint32_t> module);

// SPIRV-Tools 2025.1, which Debian 13 and its validation layer have, wants the array that CullPrimitiveEXT
// decorates to be a scalar. Earlier and later releases accept it.
bool is_mistaken_complaint(std::string_view message);

}  // namespace shaderd
