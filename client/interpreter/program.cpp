#include "interpreter/program.h"

#include "interpreter/machine.h"
#include "recompiler/isa/decoder.h"

namespace shaderd::interpreter {

const Instruction& Program::fetch(uint64_t pc, const Memory& memory) {
  const auto known = decoded_.find(pc);
  return known != decoded_.end() ? known->second : decoded_[pc] = decode_at(pc, memory);
}

Instruction Program::decode_at(uint64_t pc, const Memory& memory) const {
  constexpr size_t kLongestInstruction = 5;
  std::array<uint32_t, kLongestInstruction> outside{};
  std::span<const uint32_t> code;
  size_t index = 0;
  for (const Half half : {Half::Back, Half::Front}) {
    const uint64_t offset = pc - inputs.address_of(half);
    if (offset >= shader.code_of(half).size_bytes()) continue;
    code = shader.code_of(half);
    index = offset / 4;
  }
  if (code.empty()) {
    const size_t bytes =
        memory.view(pc, sizeof outside).copy(reinterpret_cast<char*>(outside.data()), sizeof outside);
    code = std::span(outside).first(bytes / 4);
  }
  if (code.empty() && pc == inputs.code_address + shader.code.size_bytes())
    fail(ErrorCode::TruncatedCode, "the wave runs past the end of the code");
  if (code.empty()) fail(ErrorCode::BranchOutOfRange, "the wave jumps to {:#x}, where there is no code", pc);

  Instruction inst;
  if (const std::optional<Error> error = decode(code, index, shader.chip, shader.wave_size, inst))
    throw *error;
  return inst;
}

}  // namespace shaderd::interpreter
