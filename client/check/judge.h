#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "interpreter/interpreter.h"

namespace shaderd::check {

// What is being checked: a recompiler with a GPU behind it.
class Device {
 public:
  virtual ~Device() = default;
  virtual std::optional<Error> compile(const v1::Case& test) = 0;
  // Compiles and runs the case, and gives what each of its expected ranges then holds.
  virtual Result<interpreter::Memory> run(const v1::Case& test) = 0;
};

// A word of memory on which the device and the interpreter disagree.
struct Difference {
  uint64_t address = 0;
  uint32_t expected = 0;
  uint32_t actual = 0;
  bool estimated = false;  // and still too far off
  // Its last writer in the interpreter.
  std::optional<interpreter::Author> author;
};

struct Judgement {
  enum class Kind : uint8_t {
    Agrees,
    Racy,       // the result depends on the order of waves or lanes
    Undefined,  // it differs only where it depends on something that the shader never wrote
    Differs,
  };

  Kind kind = Kind::Agrees;
  // The words that none of the hardware's choices explains, in the order in which they were written.
  std::vector<Difference> differences;
  // For Racy and Undefined, a word that shows it.
  uint64_t example = 0;
  interpreter::Memory expected, actual;
};

struct JudgeOptions {
  uint64_t step_limit = interpreter::Options::kDefaultStepLimit;
  // Looks for a race even if the device agrees.
  bool seeks_races = false;
};

// Runs a case both ways, and compares all of its memory. The device gets no case that the interpreter cannot
// finish.
Result<Judgement> judge(const v1::Case& test, Device& device, const JudgeOptions& options);

// Zero where nothing is mapped.
uint32_t word_at(const interpreter::Memory& memory, uint64_t address);

}  // namespace shaderd::check
