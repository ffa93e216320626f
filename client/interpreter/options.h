#pragma once

#include <array>
#include <cstdint>

#include "common/stage.h"
#include "interpreter/real.h"

namespace shaderd {
struct Instruction;
}

namespace shaderd::interpreter {

struct Wave;

// Settles what the hardware leaves open. A result that is the same for all choices is one that a shader can
// count on.
struct Choices {
  // Of the waves, of the lanes within one memory instruction, and of vertices and pixels within waves.
  // Abreast is as Launch, but the waves take one step each in turn.
  enum class Order : uint8_t { Launch, Reverse, Abreast, Shuffled };
  // Where in its margin of error an estimated value lies. Any but Exact also varies the bits of NaNs.
  enum class Estimates : uint8_t { Exact, Low, High, Scattered };

  Order order = Order::Launch;
  Estimates estimates = Estimates::Exact;
  // Registers, LDS, scratch and clocks start with noise, not zeros.
  bool garbage = false;
  uint64_t seed = 0;
  // Each texel's whole weight in a filter is a multiple of 1/256, as on NVIDIA's GPUs.
  bool rounds_weights = false;
};

// What a lane works on.
struct Thread {
  std::array<uint32_t, 3> group{};
  std::array<uint32_t, 2> pixel{};
  uint32_t vertex = 0;
  uint32_t instance = 0;

  bool operator==(const Thread&) const = default;
};

// The lane and the instruction that wrote something.
struct Author {
  Stage stage = Stage::Compute;
  uint64_t pc = 0;
  unsigned wave = 0;  // within its group
  unsigned lane = 0;
  Thread thread;
};

// Other values that a float in a VGPR may have. A NaN's sign and payload are always left open.
struct Leeway {
  unsigned vgpr;
  unsigned lane;
  unsigned shift;
  unsigned width;
  Real low, high;  // inclusive
  bool nan;
};

class Observer {
 public:
  virtual ~Observer() = default;
  // The wave's pc is still that of the instruction.
  virtual void executed(const Wave&, const Instruction&) {}
  virtual void estimated(const Leeway&) {}
  virtual void stored(const Author&, uint64_t /*address*/, unsigned /*size*/) {}
};

struct Options {
  static constexpr uint64_t kDefaultStepLimit = 1 << 21;

  Choices choices;
  // The most instructions that may run without any wave coming to its end.
  uint64_t step_limit = kDefaultStepLimit;
  Observer* observer = nullptr;
};

}  // namespace shaderd::interpreter
