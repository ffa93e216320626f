#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "library/snapshot.h"
#include "shaderd/capture.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::library {

// The guest memory of a capture. What a stage needs to be resolved comes first. Buffers and images then share
// what is left of the bound, the smallest first, and last comes whatever the memory so far may point to.
class CapturedMemory {
 public:
  // A request's limit, less room for rounding to pages.
  static constexpr uint64_t kBytes = 60 << 20;

  CapturedMemory(GuestMemory& guest, const shaderd_capture_info& info)
      : guest_(guest), info_(info), snapshot_(guest, pages_) {}

  // Stops at the first unmapped page, or after `most_bytes`. Returns false if it stops for the second reason.
  bool add(AddressRange range, uint64_t most_bytes = kBytes);
  void add_whole(uint64_t address, std::string bytes);
  void want(const shaderd_result& result, std::span<const uint32_t> user_data);
  // A sentence for the case's `about`.
  void note(const std::string& sentence) { about_ += " " + sentence; }

  // Gathers what is wanted, and fills the case's memory, images and `about`.
  void move_to(v1::Case& test);

 private:
  struct Texture {
    shaderd_descriptor descriptor;
    v1::Image image;
    uint64_t bytes = 0;
  };

  void want_image(const shaderd_descriptor& descriptor);
  bool add_image(const Texture& texture, v1::Case& test);
  void follow_pointers(std::string_view bytes);

  GuestMemory& guest_;
  const shaderd_capture_info& info_;
  v1::RecompileRequest pages_;
  Snapshot snapshot_;
  std::set<uint64_t> taken_;             // pages
  std::vector<v1::MemoryRegion> whole_;  // images and targets, which count over the pages
  uint64_t left_ = kBytes;
  std::map<uint64_t, uint64_t> buffers_;  // sizes, by address
  std::map<uint64_t, Texture> textures_;
  std::vector<uint32_t> pointer_roots_;  // the user data of stages that use pointers
  bool uses_pointers_ = false;
  std::string about_ = "Captured from a running game.";
};

}  // namespace shaderd::library
