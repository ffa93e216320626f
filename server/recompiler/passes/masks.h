#pragma once

#include <vector>

#include "recompiler/ir/flat_map.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// Guest code keeps lane masks in scalar registers, and combines them with integer instructions. This pass
// gives each mask that is read by lane, or tested for zero, a twin made of Bools, in place. The integers
// then die, unless the shader really does use a mask as a number.
class MaskRecovery {
 public:
  // `scalar_tests` are the comparisons that scalar instructions made. A lane may test a mask that it has
  // combined with a value of its own, and that is no vote.
  void run(ir::Function& function, std::span<const ir::Value> scalar_tests);

 private:
  // In wave32 both words are the same. In wave64 one may be absent, and its lanes then do not matter.
  struct Mask {
    ir::Value low;
    ir::Value high;
  };

  struct OpenTwin {
    ir::Value twin;
    Mask mask;
  };

  // The first twin that a word was half of.
  struct Pairing {
    ir::Value partner;
    ir::Value twin;
  };

  struct Pairings {
    Pairing as_low;
    Pairing as_high;
  };

  void find_ballot_words();
  void recover_test(ir::Value test);
  ir::Value twin_of(Mask mask);
  ir::Value twin_of_operand(Mask mask, ir::Value user);
  ir::Value start_twin(Mask mask);
  void complete_whole_twins();
  void complete_twin(const OpenTwin& open);
  ir::Value later_word(Mask mask) const;
  bool halves_match(Mask mask) const;

  ir::Function* function_ = nullptr;
  uint32_t words_end_ = 0;  // later values are this pass's own
  ir::ValueMap<uint8_t> from_ballot_;
  ir::ValueMap<Pairings> pairings_;
  ir::FlatMap other_twins_;
  std::vector<OpenTwin> open_;
  // Twins of unrelated halves wait for the rest, which they can then mostly be made of.
  std::vector<OpenTwin> open_halves_;
};

}  // namespace shaderd
