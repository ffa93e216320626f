#pragma once

#include <optional>
#include <span>

#include "check/encoding.h"
#include "common/error.h"

namespace shaderd::v1 {
class Shader;
}

namespace shaderd::check {

// Guest code as a list of lines that can be changed, and put together again.
struct Listing {
  // An instruction, or a word that is none.
  struct Line {
    uint32_t offset = 0;  // in the original, in bytes
    std::optional<Instruction> instruction;
    // Empty to leave the line out. A branch can only be kept or left out.
    Words words;
  };

  // Follows control flow from word 0. `shader` gives the chip and the wave size.
  Listing(std::span<const uint32_t> code, const v1::Shader& shader);
  explicit Listing(const v1::Shader& shader);

  // The line that starts there, or null.
  Line* at(uint64_t offset);

  // Branches keep their targets. Where the code reads its own address every line keeps its place, and one
  // that has grown moves to the end. Gives nothing if a branch cannot reach.
  std::optional<Words> assemble() const;

  std::vector<Line> lines;
  // What is wrong with the first bad word that control can reach.
  std::optional<Error> error;

 private:
  std::optional<Words> close_up() const;
  std::optional<Words> keep_places() const;

  size_t size_;  // of the original, in words
};

// Returns whether the listing could be assembled.
bool set_code(v1::Shader& shader, const Listing& listing, const Words& prologue = {});

}  // namespace shaderd::check
