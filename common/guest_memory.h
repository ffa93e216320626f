#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace shaderd {

inline constexpr uint64_t kAddressMask = (uint64_t{1} << 48) - 1;

struct AddressRange {
  uint64_t address = 0;
  uint64_t size = 0;
  bool operator==(const AddressRange&) const = default;
};

enum class ReadStatus : uint8_t {
  Ok,
  Unmapped,  // the guest has nothing at some of these addresses
  Missing,   // the request does not say
};

class GuestMemory {
 public:
  virtual ~GuestMemory() = default;
  // Fills all of `out`. On failure its contents are unspecified.
  virtual ReadStatus read(uint64_t address, std::span<std::byte> out) = 0;
};

}  // namespace shaderd
