#include "recompiler/cfg/program.h"

#include <fmt/ranges.h>

#include <utility>

#include "common/limits.h"
#include "recompiler/isa/decoder.h"
#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

constexpr uint32_t kMaxFrames = 1 << 16;
constexpr uint64_t kPageBytes = 4096;

const char* half_named(CodeLocation location) {
  return location.half == Half::Back ? ", in the back half" : "";
}

}  // namespace

Program::Program(const ShaderInfo& shader, const JumpTargets& known, GuestMemory& memory,
                 const Scaffold& scaffold)
    : shader_(&shader),
      known_(&known),
      memory_(&memory),
      frames_(1),
      decoded_in_shader_(shader.code.size() + shader.back_code.size() + 2) {
  if (shader.code.empty()) refuse(ErrorCode::EmptyCode, "the shader has no code");
  instructions_.reserve(std::min<size_t>(decoded_in_shader_.size(), limits::kInstructions));

  waiting_.assign(1, Position{});
  while (!waiting_.empty()) {
    const Position position = waiting_.back();
    waiting_.pop_back();
    if (decoded_at(position) == 0) decode_run(position);
  }
  split_into_blocks();
  if (!scaffold.blocks.empty()) surround(scaffold);
  graph_ = Graph(successors_);
}

uint32_t& Program::decoded_at(Position position) {
  const auto [bytes, external, half] = position.location;
  const uint64_t word = (bytes & kAddressMask) / 4 + (half == Half::Back ? shader_->code.size() + 1 : 0);
  if (position.frame == 0 && !external) return decoded_in_shader_[word];
  return decoded_elsewhere_[uint64_t{position.frame} << 47 | uint64_t{external} << 46 | word];
}

void Program::decode_run(Position position) {
  const auto first = static_cast<uint32_t>(instructions_.size());
  Run run{first, first, position.location, static_cast<uint32_t>(targets_.size()), 0, kNoJump};
  for (;;) {
    if (run.end == limits::kInstructions) {
      refuse(ErrorCode::LimitExceeded, "the shader has over {} instructions with its calls inlined", run.end);
    }
    Instruction& instruction = instructions_.emplace_back();
    decode_at(position.location, instruction);
    decoded_at(position) = ++run.end;
    if (follow(instruction, position, run)) break;
    position.location.bytes += 4 * instruction.size;
    if (decoded_at(position) != 0) {
      targets_.push_back(position);
      break;
    }
  }
  run.target_count = static_cast<uint32_t>(targets_.size()) - run.first_target;
  waiting_.insert(waiting_.end(), targets_.begin() + run.first_target, targets_.end());
  runs_.push_back(run);
}

void Program::decode_at(CodeLocation location, Instruction& out) {
  if (location.external) return decode_external(location.bytes, out);
  const std::span<const uint32_t> code = shader_->code_of(location.half);
  if (location.bytes / 4 == code.size()) {
    throw Refusal{{.code = ErrorCode::TruncatedCode,
                   .message = fmt::format(
                       "control runs off the end of the code at offset {:#x}, after the word {:08x}{}",
                       location.bytes, code.back(), half_named(location)),
                   .offset = static_cast<uint32_t>(location.bytes),
                   .words = {code.back()}}};
  }
  if (auto error = decode(code, location.bytes / 4, shader_->chip, shader_->wave_size, out)) {
    error->message += half_named(location);
    throw Refusal{std::move(*error)};
  }
}

// Reads no more than the instruction, since the plan guards every word that is read.
void Program::decode_external(uint64_t address, Instruction& out) {
  if (external_code_.empty() ||
      external_code_.back().address + 4 * external_code_.back().words.size() != address) {
    external_code_.push_back({address, {}});
  }
  std::vector<uint32_t>& words = external_code_.back().words;
  const size_t index = words.size();
  for (uint64_t next = address;; next += 4) {
    const ReadStatus status =
        memory_->read(next, std::as_writable_bytes(std::span(&words.emplace_back(), 1)));
    if (status == ReadStatus::Missing) {
      throw Refusal{
          {.code = ErrorCode::MissingMemory,
           .message = fmt::format("the request lacks the code at {:#x}, which the shader jumps to", next),
           .address = next,
           .missing = {{next, kPageBytes - next % kPageBytes}}}};
    }
    if (status == ReadStatus::Unmapped) {
      throw Refusal{{.code = ErrorCode::UnmappedMemory,
                     .message = fmt::format("the shader jumps to code at {:#x}, which is not mapped", next),
                     .address = next}};
    }
    auto error = decode(words, index, shader_->chip, shader_->wave_size, out);
    if (!error) return;
    if (error->code == ErrorCode::TruncatedCode) continue;
    error->message += fmt::format(", in the code at {:#x}", external_code_.back().address);
    error->address = address;
    throw Refusal{std::move(*error)};
  }
}

bool Program::follow(const Instruction& instruction, Position position, Run& run) {
  const OpcodeInfo& info = instruction.info();
  if (info.encoding > Encoding::Sopp) return false;
  switch (instruction.opcode) {
  case Opcode::s_endpgm:
  case Opcode::s_endpgm_ordered_ps_done: return true;
  case Opcode::s_setkill: return (instruction.alu.simm16 & 1) != 0;
  case Opcode::s_setpc_b64:
  case Opcode::s_swappc_b64: follow_indirect(instruction, position, run); return true;
  case Opcode::s_branch: targets_.push_back(branch_target(instruction, position)); return true;
  case Opcode::s_call_b64:
    targets_.push_back({enter_call(instruction, position), branch_target(instruction, position).location});
    return true;
  default:
    // The lifter refuses these, and what follows may not be code.
    if (info.has(OpFlag::Privileged)) return true;
    if (!info.has(OpFlag::Branch) || info.has(OpFlag::Hint)) return false;
    targets_.push_back(branch_target(instruction, position));
    targets_.push_back({position.frame, position.location.plus(4)});
    return true;
  }
}

Program::Position Program::branch_target(const Instruction& instruction, Position position) const {
  const CodeLocation target =
      position.location.plus(4 + 4 * int64_t{static_cast<int16_t>(instruction.alu.simm16)});
  const std::span<const uint32_t> code = shader_->code_of(target.half);
  if (!target.external && target.bytes / 4 >= code.size()) {
    Error error{.code = ErrorCode::BranchOutOfRange,
                .message = fmt::format("a branch leads to offset {:#x}, outside the {} bytes of code",
                                       static_cast<int64_t>(target.bytes), code.size_bytes())};
    blame(instruction, position.location, error);
    throw Refusal{std::move(error)};
  }
  return {position.frame, target};
}

uint32_t Program::enter_call(const Instruction& instruction, Position position) {
  const uint32_t depth = frames_[position.frame].depth + 1;
  if (depth > limits::kCallDepth || frames_.size() == kMaxFrames) {
    Error error{
        .code = ErrorCode::LimitExceeded,
        .message = depth > limits::kCallDepth
                       ? fmt::format("calls recurse, or nest more than {} deep", limits::kCallDepth)
                       : fmt::format("the shader makes over {} calls once they are inlined", kMaxFrames)};
    blame(instruction, position.location, error);
    throw Refusal{std::move(error)};
  }
  frames_.push_back(
      {position.frame, depth, position.location.plus(4 * instruction.size), instruction.dst.code});
  return static_cast<uint32_t>(frames_.size() - 1);
}

void Program::follow_indirect(const Instruction& instruction, Position position, Run& run) {
  Jump jump{.instruction = instruction};
  for (uint32_t frame = position.frame; frame != 0; frame = frames_[frame].caller) {
    jump.site.insert(jump.site.begin(), frames_[frame].return_to);
  }
  jump.site.push_back(position.location);

  const Frame frame = frames_[position.frame];
  const bool links = instruction.dst.present() && instruction.dst.code != operand::kNull;
  if (const auto known = known_->find(jump.site); known != known_->end()) {
    jump.cases = known->second;
  } else if (links) {
    targets_.push_back({position.frame, position.location.plus(4 * instruction.size)});
  } else if (position.frame != 0 && instruction.src[0].code == frame.link_register) {
    jump.cases.push_back({0, frame.return_to});
  } else if (position.frame == 0 && position.location.half == Half::Front && !shader_->back_code.empty() &&
             instruction.src[0].code == kBackAddressSgpr) {
    jump.cases.push_back({0, {.half = Half::Back}});
  }

  const uint32_t inner = links && !jump.cases.empty() ? enter_call(instruction, position) : position.frame;
  for (const JumpCase& next : jump.cases) {
    uint32_t left = position.frame;
    while (left != 0 && frames_[left].return_to != next.target) left = frames_[left].caller;
    targets_.push_back({left != 0 ? frames_[left].caller : inner, next.target});
  }
  run.jump = static_cast<uint32_t>(jumps_.size());
  jumps_.push_back(std::move(jump));
}

void Program::split_into_blocks() {
  constexpr uint32_t kLeader = 1;
  block_at_.assign(instructions_.size(), 0);
  block_at_[0] = kLeader;
  for (const Position target : targets_) block_at_[decoded_at(target) - 1] = kLeader;

  // The entry block is empty, so that a loop at word 0 does not lead back to it.
  blocks_.assign(1, Block{});
  successors_.assign(1, {1, kNoBlock});
  for (const Run& run : runs_) {
    CodeLocation location = run.location;
    for (uint32_t index = run.first; index < run.end; ++index) {
      if (block_at_[index] == kLeader) {
        blocks_.push_back({index, 0, location});
        successors_.push_back({static_cast<uint32_t>(blocks_.size()), kNoBlock});
      }
      block_at_[index] = static_cast<uint32_t>(blocks_.size() - 1);
      ++blocks_.back().count;
      location.bytes += 4 * instructions_[index].size;
    }
  }
  for (const Run& run : runs_) connect(run);
  if (blocks_.size() > limits::kBlocks) {
    refuse(ErrorCode::LimitExceeded, "the shader has {} basic blocks, and the limit is {}", blocks_.size(),
           limits::kBlocks);
  }
}

void Program::connect(const Run& run) {
  const auto target = [&](uint32_t n) { return block_at_[decoded_at(targets_[run.first_target + n]) - 1]; };
  uint32_t from = block_at_[run.end - 1];
  blocks_[from].jump = run.jump;
  successors_[from] = {run.target_count == 0 ? kNoBlock : target(0), kNoBlock};

  // More than two targets make a chain of tests.
  for (uint32_t n = 0; n + 1 < run.target_count; ++n) {
    if (run.jump != kNoJump) blocks_[from].tested_index = jumps_[run.jump].cases[n].index;
    uint32_t otherwise = target(n + 1);
    if (n + 2 < run.target_count) {
      otherwise = static_cast<uint32_t>(blocks_.size());
      blocks_.push_back({.jump = run.jump});
      successors_.emplace_back();
    }
    successors_[from] = {target(n), otherwise == target(n) ? kNoBlock : otherwise};
    from = otherwise;
  }
}

void Program::surround(const Scaffold& scaffold) {
  const auto first = static_cast<uint32_t>(blocks_.size());
  for (const Run& run : runs_) {
    const Opcode last = instructions_[run.end - 1].opcode;
    const bool ends = last == Opcode::s_endpgm || last == Opcode::s_endpgm_ordered_ps_done ||
                      (last == Opcode::s_setkill && run.target_count == 0);
    if (ends && scaffold.ending != kNoBlock) successors_[block_at_[run.end - 1]][0] = first + scaffold.ending;
  }
  const uint32_t code = std::exchange(successors_[kEntryBlock][0], first);
  for (BlockId block = 0; block < scaffold.blocks.size(); ++block) {
    blocks_.push_back({.scaffold = block});
    for (BlockId& target : successors_.emplace_back(scaffold.blocks[block])) {
      if (target != kNoBlock) target = target == Scaffold::kCode ? code : first + target;
    }
  }
}

void Program::blame(const Instruction& instruction, CodeLocation location, Error& error) const {
  std::span<const uint32_t> words = shader_->code_of(location.half);
  uint64_t offset = location.bytes;
  if (location.external) {
    error.address = location.bytes;
    for (const ExternalCode& code : external_code_) {
      if (location.bytes - code.address + 4 * instruction.size > 4 * code.words.size() ||
          location.bytes < code.address)
        continue;
      words = code.words;
      offset = location.bytes - code.address;
    }
  } else {
    error.offset = static_cast<uint32_t>(offset);
  }
  words = words.subspan(offset / 4, instruction.size);
  error.words.assign(words.begin(), words.end());
  error.message += fmt::format(" ({} at {} {:#x}{}: {:08x})", instruction.info().name,
                               location.external ? "address" : "offset", location.bytes, half_named(location),
                               fmt::join(words, " "));
}

}  // namespace shaderd
