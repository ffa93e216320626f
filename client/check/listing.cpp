#include "check/listing.h"

#include <algorithm>
#include <map>

#include "recompiler/isa/decoder.h"
#include "shaderd/v1/request.pb.h"

namespace shaderd::check {
namespace {

bool falls_through(Opcode opcode) {
  using enum Opcode;
  return opcode != s_branch && opcode != s_setpc_b64 && opcode != s_code_end &&
         !info(opcode).name.starts_with("s_endpgm");
}

// Sets the offset of the branch at word `from`.
bool aim(Words& code, size_t from, int64_t to) {
  const int64_t distance = to - static_cast<int64_t>(from) - 1;
  code[from] = (code[from] & 0xffff0000) | static_cast<uint16_t>(distance);
  return distance == static_cast<int16_t>(distance);
}

}  // namespace

Listing::Listing(const v1::Shader& shader)
    : Listing({shader.code().data(), static_cast<size_t>(shader.code_size())}, shader) {}

Listing::Listing(std::span<const uint32_t> code, const v1::Shader& shader) : size_(code.size()) {
  const Chip chip = shader.chip() == v1::CHIP_GFX1030 ? Chip::Gfx1030 : Chip::Gfx1013;
  std::map<size_t, Instruction> reached;
  bool jumps_indirectly = false;
  for (std::vector<size_t> pending{0}; !pending.empty();) {
    const size_t index = pending.back();
    pending.pop_back();
    if (reached.contains(index)) continue;
    Instruction inst;
    if (std::optional<Error> fault = decode(code, index, chip, shader.wave_size(), inst)) {
      if (!error || fault->offset < error->offset) error = std::move(fault);
      continue;
    }
    reached[index] = inst;
    jumps_indirectly |= inst.opcode == Opcode::s_setpc_b64 || inst.opcode == Opcode::s_swappc_b64;
    if (falls_through(inst.opcode)) pending.push_back(index + inst.size);
    if (inst.info().has(OpFlag::Branch) && inst.branch_target() >= 0) pending.push_back(inst.branch_target());
  }

  // An indirect jump may lead to any gap before the padding, so those count as code as far as they decode.
  for (size_t index = 0; index < code.size(); index += lines.back().words.size()) {
    Line& line = lines.emplace_back(Line{static_cast<uint32_t>(4 * index)});
    const auto next = reached.lower_bound(index);
    if (next != reached.end() && next->first == index) {
      line.instruction = next->second;
    } else if (Instruction inst; jumps_indirectly) {
      const std::span gap = code.first(next == reached.end() ? code.size() : next->first);
      jumps_indirectly =
          !decode(gap, index, chip, shader.wave_size(), inst) && inst.opcode != Opcode::s_code_end;
      if (jumps_indirectly) line.instruction = inst;
    }
    const std::span words = code.subspan(index, line.instruction ? line.instruction->size : 1);
    line.words.assign(words.begin(), words.end());
  }
}

Listing::Line* Listing::at(uint64_t offset) {
  const auto found = std::ranges::lower_bound(lines, offset, {}, &Line::offset);
  return found != lines.end() && found->offset == offset ? &*found : nullptr;
}

std::optional<Words> Listing::assemble() const {
  const auto reads_address = [](const Line& line) {
    return line.instruction && line.instruction->opcode == Opcode::s_getpc_b64 && !line.words.empty();
  };
  return std::ranges::any_of(lines, reads_address) ? keep_places() : close_up();
}

std::optional<Words> Listing::close_up() const {
  Words code;
  std::vector<size_t> starts;
  for (const Line& line : lines) {
    starts.push_back(code.size());
    code.insert(code.end(), line.words.begin(), line.words.end());
  }
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::optional<Instruction>& inst = lines[i].instruction;
    if (!inst || !inst->info().has(OpFlag::Branch) || lines[i].words.empty()) continue;
    const int64_t target = inst->branch_target();
    const auto line =
        std::ranges::lower_bound(lines, 4 * target, {}, [](const Line& l) { return int64_t{l.offset}; });
    // One that leaves the code goes on leaving it.
    const int64_t place = target < 0            ? target
                          : line == lines.end() ? code.size()
                                                : starts[line - lines.begin()];
    if (!aim(code, starts[i], place)) return std::nullopt;
  }
  return code;
}

std::optional<Words> Listing::keep_places() const {
  Words code(size_, kNop);
  for (const Line& line : lines) {
    const size_t place = line.offset / 4, room = line.instruction ? line.instruction->size : 1;
    if (line.words.size() <= room) {
      std::ranges::copy(line.words, &code[place]);
      continue;
    }
    code[place] = kBranch;
    const bool reaches = aim(code, place, static_cast<int64_t>(code.size()));
    code.insert(code.end(), line.words.begin(), line.words.end());
    code.push_back(kBranch);
    if (!reaches || !aim(code, code.size() - 1, static_cast<int64_t>(place + room))) return std::nullopt;
  }
  while (code.size() > 1 && code.back() == kNop) code.pop_back();
  return code;
}

bool set_code(v1::Shader& shader, const Listing& listing, const Words& prologue) {
  const std::optional<Words> code = listing.assemble();
  if (!code) return false;
  shader.mutable_code()->Assign(prologue.begin(), prologue.end());
  shader.mutable_code()->Add(code->begin(), code->end());
  return true;
}

}  // namespace shaderd::check
