#include "library/pointees.h"

#include <algorithm>
#include <array>

#include "common/buffer_descriptor.h"

namespace shaderd::library {
namespace {

// These bound what a draw that does not wait spends here.
constexpr size_t kMostPointees = 24;
constexpr int kMostProbes = 256;
constexpr size_t kScannedWords = 64;
constexpr uint64_t kTakenBytes = 2048;

bool looks_like_buffer(std::span<const uint32_t> words) {
  constexpr uint32_t kAlwaysSet = 1 << 24;
  if (words.size() < 4) return false;
  const BufferDescriptor buffer{words.first<4>()};
  return (words[3] & kAlwaysSet) != 0 && BufferDescriptor::kType.of(words) == 0 && buffer.format() != 0 &&
         buffer.selector(0) >= 4;
}

// A compiler that passes pointers as one word sets their high half with s_movk_i32, near the start.
std::vector<uint32_t> high_halves_in(std::span<const uint32_t> code) {
  constexpr size_t kSearchedWords = 256, kMostHalves = 3;
  constexpr uint32_t kOpcodeMask = 0xff80'0000, kMoveConstant = 0xb000'0000;
  std::vector<uint32_t> halves;
  for (const uint32_t word : code.first(std::min(code.size(), kSearchedWords))) {
    if ((word & kOpcodeMask) == kMoveConstant && halves.size() < kMostHalves &&
        std::count(halves.begin(), halves.end(), word & 0xffff) == 0)
      halves.push_back(word & 0xffff);
  }
  return halves;
}

class PointerSearch {
 public:
  explicit PointerSearch(GuestMemory& memory) : memory_(memory) {}

  void try_address(uint64_t address) {
    const auto is_there = [&](const AddressRange& range) { return range.address == address; };
    if (address == 0 || address % 4 != 0 || address > kAddressMask || found.size() == kMostPointees ||
        std::any_of(found.begin(), found.end(), is_there) || probes_++ >= kMostProbes)
      return;
    if (uint32_t word = 0; read(address, {&word, 1})) found.push_back({address, kTakenBytes});
  }

  void try_pairs(std::span<const uint32_t> words) {
    for (size_t at = 0; at + 1 < words.size(); ++at) {
      if (!looks_like_buffer(words.subspan(at))) try_address(uint64_t{words[at + 1]} << 32 | words[at]);
    }
  }

  void try_contents(uint64_t address) {
    std::array<uint32_t, kScannedWords> words;
    size_t count = read(address, words) ? words.size() : 0;
    while (count < words.size() && read(address + 4 * count, {&words[count], 1})) ++count;
    try_pairs({words.data(), count});
  }

  std::vector<AddressRange> found;

 private:
  bool read(uint64_t address, std::span<uint32_t> words) {
    return memory_.read(address, std::as_writable_bytes(words)) == ReadStatus::Ok;
  }

  GuestMemory& memory_;
  int probes_ = 0;
};

}  // namespace

std::vector<AddressRange> pointees(std::span<const uint32_t> code, const DrawInputs& draw,
                                   GuestMemory& memory) {
  PointerSearch search(memory);
  search.try_address(draw.user_data_address);
  search.try_pairs(draw.user_data);
  for (const uint64_t high : high_halves_in(code)) {
    for (const uint32_t low : draw.user_data) search.try_address(high << 32 | low);
  }
  for (size_t next = 0; next < search.found.size(); ++next) search.try_contents(search.found[next].address);
  return std::move(search.found);
}

}  // namespace shaderd::library
