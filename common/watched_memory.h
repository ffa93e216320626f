#pragma once

#include <array>
#include <vector>

#include "common/plan_machine.h"

namespace shaderd {

// A copy of what was read from guest memory, which tells whether reading it again would give the same.
class WatchedMemory {
 public:
  // Guest memory that keeps all that is read through it.
  class Reader final : public GuestMemory {
   public:
    // Starts `watched` afresh.
    Reader(WatchedMemory& watched, GuestMemory& memory);
    ReadStatus read(uint64_t address, std::span<std::byte> out) override;

    // Fewer and larger reads, for records that lie close together.
    bool by_pages = false;

   private:
    struct Page {
      uint64_t address = 1;
      size_t copy = 0;
      bool whole = false;
    };

    const Page& page_at(uint64_t address);
    void keep(uint64_t address, std::span<const std::byte> bytes, ReadStatus status);

    WatchedMemory& watched_;
    GuestMemory& memory_;
    std::array<Page, 16> pages_;
  };

  bool is_current(GuestMemory& memory) const;
  void report_reads(PlanMachine::Log& log) const;
  // Where a long table ran into missing memory. Asking for each record would take as many ranges.
  void ask_ahead(uint64_t address);

 private:
  struct Read {
    AddressRange range;
    ReadStatus status;
  };

  std::vector<Read> reads_;
  std::vector<std::byte> copy_;  // of the reads that succeeded
  AddressRange asked_ahead_;
};

}  // namespace shaderd
