#include "common/watched_memory.h"

#include <algorithm>
#include <cstring>

namespace shaderd {
namespace {

constexpr uint64_t kPageBytes = 4096;
// Past this, records that are scattered no longer cost a page each.
constexpr size_t kMostPagedBytes = 64 << 20;
constexpr uint64_t kShortHoleBytes = 256;

// Memory is mapped by pages, so a long hole needs only a look at each.
bool is_still_unmapped(GuestMemory& memory, AddressRange hole) {
  std::array<std::byte, 4> word;
  for (uint64_t at = hole.address; at < hole.address + hole.size;
       at += hole.size <= kShortHoleBytes ? word.size() : kPageBytes - at % kPageBytes) {
    if (memory.read(at, word) != ReadStatus::Unmapped) return false;
  }
  return true;
}

}  // namespace

WatchedMemory::Reader::Reader(WatchedMemory& watched, GuestMemory& memory)
    : watched_(watched), memory_(memory) {
  watched.reads_.clear();
  watched.copy_.clear();
  watched.asked_ahead_ = {};
}

ReadStatus WatchedMemory::Reader::read(uint64_t address, std::span<std::byte> out) {
  const uint64_t within = address % kPageBytes;
  if (by_pages && within + out.size() <= kPageBytes) {
    if (const Page& page = page_at(address - within); page.whole) {
      std::memcpy(out.data(), watched_.copy_.data() + page.copy + within, out.size());
      return ReadStatus::Ok;
    }
  }
  const ReadStatus status = memory_.read(address, out);
  // A failed load is tried again by dwords, which tells exactly where memory ends.
  if (status == ReadStatus::Ok || out.size() == 4) keep(address, out, status);
  return status;
}

const WatchedMemory::Reader::Page& WatchedMemory::Reader::page_at(uint64_t address) {
  Page& page = pages_[address / kPageBytes % pages_.size()];
  if (page.address == address) return page;
  // A run of pages is no waste, however long.
  const bool follows = pages_[(address / kPageBytes - 1) % pages_.size()].address == address - kPageBytes;
  if (watched_.copy_.size() > (follows ? kMostPagedBytes : kMostPagedBytes / 8)) return page = {address};
  std::array<std::byte, kPageBytes> bytes;
  page = {address, watched_.copy_.size(), memory_.read(address, bytes) == ReadStatus::Ok};
  if (page.whole) keep(address, bytes, ReadStatus::Ok);
  return page;
}

void WatchedMemory::Reader::keep(uint64_t address, std::span<const std::byte> bytes, ReadStatus status) {
  std::vector<Read>& reads = watched_.reads_;
  if (status == ReadStatus::Ok) watched_.copy_.insert(watched_.copy_.end(), bytes.begin(), bytes.end());
  if (!reads.empty() && reads.back().status == status &&
      reads.back().range.address + reads.back().range.size == address) {
    reads.back().range.size += bytes.size();
  } else {
    reads.push_back({{address, bytes.size()}, status});
  }
}

bool WatchedMemory::is_current(GuestMemory& memory) const {
  std::array<std::byte, 4 * kPageBytes> bytes;
  const std::byte* copy = copy_.data();
  for (const auto& [range, status] : reads_) {
    if (status == ReadStatus::Missing) return false;
    if (status == ReadStatus::Unmapped && !is_still_unmapped(memory, range)) return false;
    for (uint64_t done = 0; status == ReadStatus::Ok && done < range.size; done += bytes.size()) {
      const std::span part(bytes.data(), std::min(bytes.size(), range.size - done));
      if (memory.read(range.address + done, part) != status ||
          std::memcmp(part.data(), copy, part.size()) != 0)
        return false;
      copy += part.size();
    }
  }
  return true;
}

void WatchedMemory::report_reads(PlanMachine::Log& log) const {
  for (const auto& [range, status] : reads_) log.note(range.address, range.size, status);
  if (asked_ahead_.size != 0) log.missing.push_back(asked_ahead_);
}

// Twice what has been seen takes few rounds.
void WatchedMemory::ask_ahead(uint64_t address) {
  asked_ahead_ = {address, std::max<uint64_t>(copy_.size(), 16 * kPageBytes) - address % kPageBytes};
}

}  // namespace shaderd
