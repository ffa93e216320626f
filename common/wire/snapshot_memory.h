#pragma once

#include <vector>

#include "common/guest_memory.h"

namespace shaderd::v1 {
class RecompileRequest;
}

namespace shaderd::wire {

// The guest memory that a request carries, its code included. The request must outlive it unchanged.
class SnapshotMemory final : public GuestMemory {
 public:
  explicit SnapshotMemory(const v1::RecompileRequest& request);

  // Unmapped if any byte is known to be, since sending more memory could not then help.
  ReadStatus read(uint64_t address, std::span<std::byte> out) override;

 private:
  struct Extent {
    uint64_t begin;
    uint64_t end;
    const char* data;  // null where the guest has nothing
  };

  static std::vector<Extent> flatten(const std::vector<Extent>& layers);

  std::vector<Extent> extents_;  // sorted and disjoint
  bool complete_;
};

}  // namespace shaderd::wire
