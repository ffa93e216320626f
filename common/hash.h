#pragma once

#include <bit>
#include <cstdint>

namespace shaderd {

// Adds a number to a hash, whose top bits are the best.
constexpr uint64_t hash_step(uint64_t hash, uint64_t more) {
  return (std::rotl(hash, 29) ^ more) * 0x9e3779b97f4a7c15;
}

}  // namespace shaderd
