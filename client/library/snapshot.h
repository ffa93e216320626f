#pragma once

#include <bitset>
#include <cstdint>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "common/guest_memory.h"

namespace shaderd::v1 {
class RecompileRequest;
}

namespace shaderd::library {

// Copies guest memory into a request, a page at a time. No address is read twice, so the request shows one
// state of each even while the guest writes. Of a page that cannot be read whole it takes the words asked
// for.
class Snapshot {
 public:
  static constexpr uint64_t kPageBytes = 4096;

  Snapshot(GuestMemory& memory, v1::RecompileRequest& request) : memory_(memory), request_(request) {}

  // Returns whether the request now says more. It stops just past the limit on a request's memory.
  bool add(std::span<const AddressRange> ranges);
  // What the last add() has left out, because it is not current.
  std::vector<AddressRange> stale() const;
  bool is_stale(uint64_t word) const { return stale_words_.contains(word); }

 private:
  using Words = std::bitset<kPageBytes / 4>;

  bool add_in_page(uint64_t begin, uint64_t end);
  bool add_word(uint64_t address);

  GuestMemory& memory_;
  v1::RecompileRequest& request_;
  std::unordered_map<uint64_t, Words> taken_;  // by page address
  std::set<uint64_t> stale_words_;
};

}  // namespace shaderd::library
