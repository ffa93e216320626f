#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <unordered_map>

#include "common/guest_memory.h"

namespace shaderd::v1 {
class RecompileRequest;
}

namespace shaderd::library {

// Copies guest memory into a request, a page at a time. No address is read twice, so the request shows one
// state of each even while the guest writes. Of a page that is not all mapped it takes the words asked for.
class Snapshot {
 public:
  static constexpr uint64_t kPageBytes = 4096;

  Snapshot(GuestMemory& memory, v1::RecompileRequest& request) : memory_(memory), request_(request) {}

  // Returns whether the request now says more. It stops just past the limit on a request's memory.
  bool add(std::span<const AddressRange> ranges);

 private:
  using Words = std::bitset<kPageBytes / 4>;

  bool add_in_page(uint64_t begin, uint64_t end);
  void add_word(uint64_t address);

  GuestMemory& memory_;
  v1::RecompileRequest& request_;
  std::unordered_map<uint64_t, Words> taken_;  // by page address
};

}  // namespace shaderd::library
