#include "recompiler/opt/jumps.h"

#include <algorithm>
#include <map>

#include "common/buffer_descriptor.h"
#include "recompiler/ir/evaluate.h"
#include "recompiler/ir/memory.h"
#include "recompiler/ir/range.h"
#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

constexpr uint32_t kMaxTableEntries = 4096;
constexpr int kMaxExpressionDepth = 64;
constexpr size_t kMaxValues = 1024;

// What a value depends on.
enum Source : uint8_t { kFrontAddress = 1, kBackAddress = 2, kDraw = 4, kChoice = 8, kUnknown = 16 };

constexpr uint8_t source_of(Half half) { return half == Half::Front ? kFrontAddress : kBackAddress; }

// The computation of one jump's address.
class Address {
 public:
  Address(const JumpInputs& inputs, const ir::Function& function, Value jump_index)
      : in_(inputs),
        function_(function),
        low_(function[jump_index].args[0]),
        high_(function[jump_index].args[1]) {
    if (((classify(low_, 0) | classify(high_, 0)) & kUnknown) != 0) {
      refuse(ErrorCode::Unsupported,
             "the target of an indirect jump is known only on the GPU, with no bounded table");
    }
  }

  Vector<JumpCase> cases() {
    Vector<JumpCase> found;
    const uint32_t count = choices();
    for (index_ = 0; index_ < count; ++index_) {
      if (!may_choose(index_)) continue;
      evaluated_.clear();
      const uint64_t address = evaluate(low_) | uint64_t{evaluate(high_)} << 32;
      const CodeLocation target = location_of(address);
      // A game may leave null a pointer that the draw never calls.
      if (address != 0 || function_.is_constant(low_)) found.push_back({index_, target});
    }
    return found;
  }

  // Pins down whatever the cases took from this draw, as late in the computation as possible, so that the
  // address of a table of pointers is free to change.
  void add_guards(JumpGuards& guards) {
    if (moves_with_the_code_) return;
    const auto pin_word = [&](Value value) {
      if (value && !function_.is_constant(value) && (sources_[value.id] & kChoice) == 0)
        guards.values.push_back({value, evaluate(value)});
    };
    const auto pin = [&](Value value) {
      if (function_[value].op != Op::Descriptor) return pin_word(value);
      std::ranges::for_each(words_of(value), pin_word);
    };
    pin(low_);
    pin(high_);
    for (const auto& [id, sources] : sources_) {
      if ((sources & (kChoice | kUnknown)) != kChoice || (Value{id} == choice_ && !is_word_phi(choice_)))
        continue;
      if (function_[{id}].op != Op::Reloaded) std::ranges::for_each(function_.operands({id}), pin);
    }
    guards.code.insert(guards.code.end(), table_words_.begin(), table_words_.end());
  }

  // An address that is not made from a half's own means a place in it only while the half stays where it is.
  bool pins(Half half) const { return (pinned_ & source_of(half)) != 0; }

  // Makes `jump_index` the run-time choice.
  void define(ir::Function& function, Value jump_index) {
    Value choice = choice_ ? choice_ : ir::kZero;
    if (is_word_phi(choice)) {
      choice = function.add_phi(function[choice].block, ir::Type::Word);
      for (uint32_t slot = 0; slot < choices(); ++slot)
        function.incoming(choice)[slot] = function.add_constant(ir::Type::Word, slot);
    }
    if (function[choice].type == ir::Type::Bool) {
      function.redefine(jump_index, Op::Select,
                        {choice, function.add_constant(ir::Type::Word, 1), ir::kZero});
    } else {
      function.replace(jump_index, choice);
    }
  }

 private:
  bool is_word_phi(Value value) const {
    return function_[value].op == Op::Phi && function_[value].type == ir::Type::Word;
  }

  // Those of a V# that a scalar load uses.
  std::span<const Value> words_of(Value descriptor) const {
    return std::span(function_[function_[descriptor].args[0]].args).first(3);
  }

  uint32_t size_of(Value descriptor) {
    return scalar_buffer_size(evaluate(words_of(descriptor)[1]), evaluate(words_of(descriptor)[2]));
  }

  bool may_choose(uint32_t index) const {
    const ir::Inst& choice = function_[choice_];
    if (choice.op == Op::And && function_.is_constant(choice.args[1]))
      return (index & ~function_[choice.args[1]].imm) == 0;
    return !table_ || index % std::max(factor_of(function_, choice_), 1U) == 0;
  }

  uint32_t choices() {
    if (!choice_) return 1;
    if (table_) {
      if (size_of(table_) / 8 > kMaxTableEntries)
        refuse(ErrorCode::LimitExceeded, "a jump's table has over {} entries", kMaxTableEntries);
      return size_of(table_);
    }
    if (function_[choice_].type == ir::Type::Bool) return 2;
    if (function_[choice_].op == Op::Phi) return static_cast<uint32_t>(function_.incoming(choice_).size());
    return ir::upper_bound(function_, choice_) + 1;
  }

  bool is_table_index(Value value) const {
    const Op op = function_[value].op;
    const bool limits = op == Op::UMin || op == Op::And || op == Op::UField || op == Op::ShiftRight;
    return limits && ir::upper_bound(function_, value) < kMaxTableEntries;
  }

  uint8_t choose(Value value) {
    if (!choice_) choice_ = value;
    const bool same_join =
        is_word_phi(value) && is_word_phi(choice_) && function_[value].block == function_[choice_].block;
    return value == choice_ || same_join ? kChoice : kUnknown;
  }

  uint8_t classify(Value value, int depth) {
    if (const auto known = sources_.find(value.id); known != sources_.end()) return known->second;
    if (depth == kMaxExpressionDepth || sources_.size() == kMaxValues) return kUnknown;
    sources_[value.id] = kUnknown;  // which is what a cycle finds
    return sources_[value.id] = find_sources(value, depth + 1);
  }

  uint8_t find_sources(Value value, int depth) {
    const ir::Inst& inst = function_[value];
    if (!value || inst.op == Op::Constant) return 0;
    if (inst.op == Op::CodeAddress) return source_of(static_cast<Half>(inst.imm / 2));
    if (inst.op == Op::UserData || inst.op == Op::LaunchWord) return kDraw;
    if (is_table_index(value)) return choose(value);
    // The code is found once, so its pointers are read as a plan reads them.
    if (inst.op == Op::Reloaded) return classify(inst.args[0], depth);
    if (inst.op == Op::ScalarBufferLoad) return find_sources_in_buffer(inst, depth);

    const Value choice_before = choice_;
    const bool is_phi = is_word_phi(value);
    uint8_t sources = is_phi ? choose(value) : 0;
    if (!is_phi && inst.op != Op::ScalarLoad && !ir::evaluate(inst.op, {})) sources = kUnknown;
    for (const Value operand : function_.operands(value)) {
      if ((sources & kUnknown) != 0) break;
      const uint8_t from = classify(operand, depth);
      // On an edge into the phi, the choice has yet to be made.
      sources |= is_phi && (from & kChoice) != 0 ? uint8_t{kUnknown} : from;
    }
    // A condition is a choice in itself, whatever it is made from, unless it is a carry within the address.
    if (inst.type != ir::Type::Bool || (sources & kUnknown) == 0) return sources;
    choice_ = choice_before;
    return choose(value);
  }

  // An offset that nothing else bounds is a choice among the bytes of the buffer.
  uint8_t find_sources_in_buffer(const ir::Inst& load, int depth) {
    uint8_t sources = kDraw;
    for (const Value word : words_of(load.args[0])) sources |= classify(word, depth);
    const Value offset = load.args[1];
    const Value choice_before = choice_;
    if ((classify(offset, depth) & kUnknown) != 0 && !choice_before && (sources & kChoice) == 0 &&
        !is_word_phi(offset)) {
      table_ = load.args[0];
      sources_[(choice_ = offset).id] = kChoice;
    }
    return sources | sources_[offset.id];
  }

  uint32_t evaluate(Value value) {
    const ir::Inst& inst = function_[value];
    if (!value || inst.op == Op::Constant) return inst.imm;
    if (inst.op == Op::CodeAddress) return in_.draw.code_address_word(inst.imm);
    if (inst.op == Op::LaunchWord) return in_.draw.word(static_cast<LaunchWord>(inst.imm));
    if (inst.op == Op::UserData) {
      if (inst.imm >= in_.draw.user_data.size())
        refuse(ErrorCode::InvalidRequest, "the target of a jump depends on user data that the draw lacks");
      return in_.draw.user_data[inst.imm];
    }
    if (is_word_phi(value)) return evaluate(function_.incoming(value)[index_]);
    if (value == choice_) return index_;
    if (inst.op == Op::Reloaded) return evaluate(inst.args[0]);
    if (const auto known = evaluated_.find(value.id); known != evaluated_.end()) return known->second;
    if (inst.op == Op::ScalarBufferLoad) {
      const auto words = words_of(inst.args[0]);
      const uint64_t offset =
          (evaluate(inst.args[1]) & ~3U) + uint64_t{4} * ir::ScalarField::from(inst.imm).dword;
      if (offset >= size_of(inst.args[0])) return 0;
      return evaluated_[value.id] = load(value, evaluate(words[0]), evaluate(words[1]), offset);
    }

    std::array<uint32_t, 4> operands{};
    std::transform(inst.args.begin(), inst.args.end(), operands.begin(),
                   [&](Value arg) { return evaluate(arg); });
    if (inst.op != Op::ScalarLoad) return evaluated_[value.id] = *ir::evaluate(inst.op, operands);
    const uint64_t offset = uint64_t{operands[2] & ~3U} + ir::Displacement::from(inst.imm).bytes;
    return evaluated_[value.id] = load(value, operands[0], operands[1], offset);
  }

  uint32_t load(Value value, uint32_t low, uint32_t high, uint64_t offset) {
    const uint64_t address = ((uint64_t{high} << 32 | (low & ~3U)) + offset) & kAddressMask;
    const CodeLocation location = location_of(address);
    if (!location.external) return in_.shader.code_of(location.half)[location.bytes / 4];

    uint32_t word = 0;
    const ReadStatus status = in_.memory.read(address, std::as_writable_bytes(std::span(&word, 1)));
    if (status != ReadStatus::Ok) {
      const bool missing = status == ReadStatus::Missing;
      Error error{.code = missing ? ErrorCode::MissingMemory : ErrorCode::UnmappedMemory,
                  .message = fmt::format("the target of a jump is read from {:#x}, which {}", address,
                                         missing ? "the request lacks" : "is not mapped"),
                  .address = address};
      if (missing) error.missing.push_back({address, 4096 - address % 4096});
      throw Refusal{std::move(error)};
    }
    if ((sources_[value.id] & kChoice) != 0) table_words_.push_back({address, {word}});
    return word;
  }

  CodeLocation location_of(uint64_t address) {
    address &= kAddressMask & ~uint64_t{3};
    const auto made_from = static_cast<uint8_t>((sources_[low_.id] | sources_[high_.id]) & ~kChoice);
    // The words after one half's code may be the other's, so the half that is aimed at comes first.
    const bool aims_back = made_from == kBackAddress;
    if (aims_back && in_.shader.back_code.empty())
      refuse(ErrorCode::InvalidRequest, "the shader jumps to its back half, which the request lacks");
    for (const Half half : {aims_back ? Half::Back : Half::Front, aims_back ? Half::Front : Half::Back}) {
      const uint64_t offset = (address - in_.draw.address_of(half)) & kAddressMask;
      if (offset >= in_.shader.code_of(half).size_bytes()) continue;
      if (made_from != source_of(half)) {
        pinned_ |= source_of(half);
        moves_with_the_code_ = false;
      }
      return {offset, false, half};
    }
    moves_with_the_code_ = false;
    return {address, true};
  }

  const JumpInputs& in_;
  const ir::Function& function_;
  Value low_;
  Value high_;
  Value choice_;
  Value table_;  // the V# that bounds the choice, if one does
  uint32_t index_ = 0;
  std::map<uint32_t, uint8_t> sources_;
  std::map<uint32_t, uint32_t> evaluated_;
  std::vector<CodeGuard> table_words_;
  bool moves_with_the_code_ = true;
  uint8_t pinned_ = 0;
};

void pin_code_address(const JumpInputs& inputs, Half half, ir::Function& function, JumpGuards& guards) {
  const uint32_t first = 2 * static_cast<uint32_t>(half);
  for (const uint32_t index : {first, first + 1}) {
    const Value word = function.insert(kEntryBlock, {}, Op::CodeAddress, ir::Type::Word, {}, index);
    guards.values.push_back({word, inputs.draw.code_address_word(index)});
  }
}

}  // namespace

bool resolve_jumps(const JumpInputs& inputs, ir::Function& function, JumpTargets& targets,
                   JumpGuards& guards) {
  guards = {};
  const auto jumps = inputs.program.jumps();
  Vector<Address> addresses;
  std::optional<Error> failure;
  bool settled = true;
  for (size_t index = 0; index < jumps.size(); ++index) {
    try {
      Vector<JumpCase> cases = addresses.emplace_back(inputs, function, inputs.jump_indices[index]).cases();
      settled &= cases == jumps[index].cases;
      targets[jumps[index].site] = std::move(cases);
    } catch (Refusal& refusal) {
      inputs.program.blame(jumps[index].instruction, jumps[index].site.back(), refusal.error);
      if (!failure) failure = std::move(refusal.error);
    }
  }
  // Until the graph is whole, an address may be made from values that it will not have.
  if (!settled) return false;
  if (failure) throw Refusal{std::move(*failure)};

  for (size_t index = 0; index < jumps.size(); ++index) {
    addresses[index].add_guards(guards);
    for (const Half half : {Half::Front, Half::Back}) {
      if (addresses[index].pins(half)) pin_code_address(inputs, half, function, guards);
    }
    addresses[index].define(function, inputs.jump_indices[index]);
  }
  for (const auto& [address, words] : inputs.program.external_code()) guards.code.push_back({address, words});
  return true;
}

}  // namespace shaderd
