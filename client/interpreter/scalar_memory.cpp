#include "common/buffer_descriptor.h"
#include "interpreter/transfer.h"

namespace shaderd::interpreter {
namespace {

Locate scalar_address(const Wave& wave, const Instruction& inst) {
  const Int resource = wave.read(inst, inst.resource());
  const uint64_t base = uint64_t(resource) & ~uint64_t{3};
  // The register of a scalar scratch access counts 64 bytes.
  const auto in_register =
      uint32_t(wave.read(inst, inst.soffset()) << (inst.info().has(OpFlag::Private) ? 6 : 0));
  const int64_t start = int64_t{in_register & ~3U} + (inst.memory.offset & ~3);
  if (inst.resource().type != OperandType::B128)
    return
        [&wave, first = base + start](unsigned at, unsigned size) { return wave.global(first + at, size); };

  const auto words = std::bit_cast<std::array<uint32_t, 4>>(resource);
  const BufferDescriptor buffer{words};
  const uint64_t end = uint64_t{buffer.records()} * std::max(buffer.stride(), 1U);
  return [&wave, base, end, first = uint64_t{uint32_t(start)}](unsigned at, unsigned size) {
    return first + at + size <= end ? wave.machine.memory.cell(base + first + at, size) : Cell{};
  };
}

}  // namespace

void execute_scalar_memory(Wave& wave, const Instruction& inst) {
  const OpcodeInfo& op = inst.info();
  if (op.has(OpFlag::Store | OpFlag::Atomic)) return transfer(wave, inst, 0, scalar_address(wave, inst));
  if (op.has(OpFlag::Load)) {
    const Locate locate = scalar_address(wave, inst);
    for (unsigned i = 0; inst.dst.code != operand::kNull && i < wave.dwords(inst.dst); ++i)
      wave.set_sgpr(inst.dst.code + i, uint32_t(locate(4 * i, 4).load()));
  } else if (inst.opcode == Opcode::s_get_waveid_in_workgroup) {
    wave.write(inst.dst, wave.index_in_group);
  } else {
    // One clock serves the chip. Whatever else is left only concerns caches, and has no result.
    const Choices& choices = wave.machine.choices();
    wave.write(inst.dst,
               choices.garbage ? (wave.machine.steps + 1) * (choices.seed + 2) : wave.machine.steps);
  }
}

}  // namespace shaderd::interpreter
