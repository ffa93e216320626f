#include "recompiler/plan/tracking.h"

#include <algorithm>
#include <bit>

#include "common/buffer_descriptor.h"
#include "common/table_misses.h"
#include "recompiler/analysis/alignment.h"
#include "recompiler/ir/idioms.h"
#include "recompiler/ir/memory.h"
#include "recompiler/ir/range.h"
#include "recompiler/plan/evaluability.h"
#include "recompiler/plan/plan_builder.h"
#include "recompiler/plan/table_finder.h"
#include "recompiler/support/refusal.h"

namespace shaderd {

using ir::Op;
using ir::Type;
using ir::Value;
using Level = Evaluability::Level;

namespace {

constexpr uint32_t kVectorBits = std::countr_zero(kVectorBytes);

// Walks back from the shader's effects, but not into descriptors or constants. So it meets just the
// resources and data that the GPU needs.
class Tracker {
 public:
  Tracker(ir::Function& function, const ShaderInfo& shader, Resources& out)
      : function_(function), shader_(shader), out_(out), evaluability_(function, shader, terms_) {
    needed_.reset(function.size());
  }

  Plan run(const JumpGuards& guards) {
    uint32_t effects = 0;
    Value last_effect;
    for (BlockId block = 0; block < function_.graph().size(); ++block) {
      for (const Value value : function_.body(block)) {
        if (!function_[value].is(ir::kEffect)) continue;
        ++effects;
        last_effect = value;
        walk_from(value);
      }
      if (function_.block(block).reachable) walk_from(function_.block(block).condition);
    }
    for (const Guard& guard : guards.values) {
      if (evaluability_.is_dynamic(guard.value))
        refuse(ErrorCode::Unsupported, "a jump's target is known only on the GPU");
      plan_.guards.push_back({evaluability_.term_of(guard.value), guard.expected});
    }
    plan_.code_guards = guards.code;
    terms_.finish(plan_);
    edit();
    report();
    out_.fill = effects == 1 ? find_constant_fill(function_, shader_, last_effect) : std::nullopt;
    return std::move(plan_);
  }

 private:
  // Edits wait until the end, since the analyses look at the function as it was.
  struct HandleUse {
    Value user;
    uint32_t operand;
    Value handle;
  };

  struct Flattened {
    Value value;
    uint32_t constant;
  };

  void need(Value value) {
    if (value && needed_[value] == 0) pending_.push_back(value);
  }

  void replace(Value value, Value by) {
    replacements_.push_back({value, by});
    need(by);
  }

  void walk_from(Value root) {
    for (need(root); !pending_.empty();) {
      const Value value = pending_.back();
      pending_.pop_back();
      if (std::exchange(needed_[value], 1) == 0) visit(value);
    }
  }

  void visit(Value value) {
    const ir::Inst inst = function_[value];
    switch (inst.op) {
    case Op::Phi:
      for (const Value operand : function_.incoming(value)) need(operand);
      return;
    case Op::UserData:
    case Op::CodeAddress:
    case Op::LaunchWord:
    case Op::ScalarLoad:
      if (evaluability_.level(value) == Level::Fixed)
        return flattened_.push_back({value, constant_for(evaluability_.term_of(value))});
      plan_.has_other_memory = true;
      break;
    case Op::Evaluated:
    case Op::Described:
      if (evaluability_.level(inst.args[0]) > (inst.op == Op::Evaluated ? Level::Fixed : Level::Readable))
        return replace(value, inst.args[0]);
      return flattened_.push_back({value, constant_for(evaluability_.term_of(inst.args[0]))});
    case Op::IsInert: {
      const Value word = type_word_of(inst.args[0]);
      if (evaluability_.is_dynamic(word)) break;
      const Term bit =
          terms_.apply(PlanOp::ShiftRight, evaluability_.term_of(word), terms_.constant(kInertBit));
      return flattened_.push_back({value, constant_for(bit)});
    }
    case Op::Reloaded: return replace(value, inst.args[1]);
    case Op::Space: {
      const auto space = static_cast<ir::MemorySpace>(inst.imm);
      plan_.has_other_memory |= space == ir::MemorySpace::Gds || space == ir::MemorySpace::Guest;
      return;
    }
    case Op::LoadGlobal:
    case Op::StoreGlobal:
      if (function_[inst.args[1]].op != Op::PatchSpace) break;
      [[fallthrough]];
    case Op::LoadShared:
    case Op::StoreShared:
      if (ir::Access::from(inst.imm).bytes >= 8) note_alignment(value, {inst.args[2]});
      break;
    case Op::AtomicShared:
    case Op::AtomicFlat:
      out_.has_wide_lds_atomics |= ir::Access::from(inst.imm).bytes == 8 &&
                                   function_[inst.args[1]].imm != static_cast<uint32_t>(ir::MemorySpace::Gds);
      break;
    default: break;
    }
    for (uint32_t operand = 0; operand < inst.args.size() && inst.args[operand]; ++operand) {
      function_[inst.args[operand]].op == Op::Descriptor ? use_descriptor(value, operand)
                                                         : need(inst.args[operand]);
      note_use_in_loop(inst.args[operand], inst.block);
    }
  }

  void note_use_in_loop(Value value, BlockId user) {
    const Graph& graph = function_.graph();
    const ir::Inst& load = function_[value];
    if (load.op == Op::ScalarBufferLoad && !graph.loop_contains(graph[user].loop, load.block))
      feeding_loops_.push_back(value);
  }

  Value type_word_of(Value descriptor) const { return function_[function_[descriptor].args[0]].args[3]; }

  uint32_t constant_for(Term term) {
    uint32_t& place = constants_[term];
    if (place == 0) {
      plan_.constants.push_back(term);
      place = static_cast<uint32_t>(plan_.constants.size());
    }
    return place - 1;
  }

  void use_descriptor(Value user, uint32_t operand) {
    const ir::Inst inst = function_[user];
    const Value descriptor = inst.args[operand];
    const ir::Inst given = function_[descriptor];
    uint32_t& known = handles_[descriptor.id];
    if (known == 0) known = resolve(descriptor).id;
    const Value handle{known};
    const uint32_t uses = ir::DescriptorUse::from(given.imm).uses;
    if (handle == descriptor) {
      if (function_.constant_of(type_word_of(descriptor)).value_or(~0U) >> kInertBit != 0 &&
          ir::DescriptorUse::from(given.imm).kind == ResourceKind::Buffer)
        out_.may_decode_inert_buffer |= (uses & (kBufferTakenAsLive | kBufferTestedForInert)) != 0;
      return need(descriptor);
    }
    handle_uses_.push_back({user, operand, handle});
    if (inst.op == Op::IsInert) return;

    PlanResource& resource = plan_.resources[function_[handle].imm];
    resource.reached = terms_.apply(PlanOp::LogicalOr, resource.reached, evaluability_.reach(inst.block).may);
    ResourceUse& use = resource.use;
    use.flags |= uses;
    if (inst.op == Op::ScalarBufferLoad) return note_scalar_load(user, function_[handle].imm);
    Resources::Entry& entry = out_.entries[function_[handle].imm];
    entry.is_accessed_by_lanes = true;
    if (inst.op == Op::ShareBuffer) use.offset_reach = kMaxBufferBytes;
    if (!is_buffer(use.kind) || inst.op == Op::ShareBuffer) return;
    entry.is_stored_to |= inst.is(ir::kEffect);
    const auto& address = function_[inst.args[2]].args;
    const ir::Access access = ir::Access::from(inst.imm);
    uint32_t bytes = access.conversion == ir::Conversion::None ? access.bytes : 1;
    if (access.conversion == ir::Conversion::ByInstruction) bytes = image_format(access.format).bits / 8;
    use.offset_reach =
        std::max(use.offset_reach, std::min(ir::upper_bound(function_, address[1]), kMaxBufferBytes) + bytes);
    use.scalar_reach = std::max(use.scalar_reach, ir::upper_bound(function_, address[2]));
    const uint32_t bits = note_alignment(user, {address[1], address[2]});
    const ir::Direction direction = ir::direction_of(inst.op);
    const bool takes_four = bytes >= (direction == ir::Direction::Load ? 12 : 16) && bits == kVectorBits;
    if (access.conversion == ir::Conversion::None && direction != ir::Direction::Atomic && bytes >= 8 &&
        bits >= 3)
      use.flags |= takes_four ? kBufferQuadrupled : kBufferPaired;
  }

  uint32_t note_alignment(Value user, std::initializer_list<Value> offsets) {
    auto access = ir::Access::from(function_[user].imm);
    access.aligned_bits = kVectorBits;
    for (const Value offset : offsets)
      access.aligned_bits = zero_low_bits(function_, offset, function_[user].args[0], access.aligned_bits);
    immediates_.push_back({user, access.imm()});
    return access.aligned_bits;
  }

  void note_scalar_load(Value load, uint32_t resource) {
    ResourceUse& use = plan_.resources[resource].use;
    const Value base = ir::split_offset(function_, function_[load].args[1]).base;
    auto field = ir::ScalarField::from(function_[load].imm);
    field.aligned = zero_low_bits(function_, base, ir::kTrue, kVectorBits) == kVectorBits;
    immediates_.push_back({load, field.imm()});
    const uint32_t last = std::min(ir::upper_bound(function_, function_[load].args[1]), kMaxBufferBytes);
    uint32_t& reach = field.aligned ? use.offset_reach : use.scalar_reach;
    reach = std::max(reach, last + 4 * field.dword + 4);
    if (field.aligned) use.flags |= kBufferQuadrupled;
  }

  // Returns the Resource that replaces a descriptor, or the descriptor itself if the GPU has to decode it.
  Value resolve(Value descriptor) {
    const ir::Inst inst = function_[descriptor];
    const ResourceKind kind = ir::DescriptorUse::from(inst.imm).kind;
    std::array<Value, 8> all;
    for (size_t i = 0; i < all.size(); ++i)
      all[i] = inst.args[i / 4] ? function_[inst.args[i / 4]].args[i % 4] : ir::kZero;
    // Scalar accesses ignore word 3, so compilers may leave anything there.
    if (kind == ResourceKind::ScalarBuffer && evaluability_.is_dynamic(all[3])) all[3] = ir::kZero;
    const std::span words(all.data(), descriptor_words(kind));

    PlanResource resource{.use = {kind}, .reached = kZeroTerm};
    if (std::none_of(words.begin(), words.end(),
                     [&](Value word) { return evaluability_.is_dynamic(word); })) {
      for (size_t i = 0; i < words.size(); ++i) resource.words[i] = evaluability_.term_of(words[i]);
      const uint32_t index = add_resource(resource, {});
      Value& handle = plain_handles_[index];
      if (!handle) handle = function_.insert_after(ir::kZero, Op::Resource, Type::Handle, {ir::kZero}, index);
      return handle;
    }
    if (finder_.find(words, !is_buffer(kind))) {
      resource.miss_width = finder_.miss_width();
      if (finder_.is_variable()) resource.use.flags |= kVariableTable;
      const uint32_t index = add_resource(resource, finder_.sources());
      return add_table_handle(descriptor, index, finder_.build_record(out_.entries[index].data, pending_));
    }
    plan_.has_other_memory = true;
    return descriptor;
  }

  // `found` is a record, and then the words of its key.
  Value add_table_handle(Value descriptor, uint32_t index, std::span<const Value> found) {
    std::array<Value, 4> operands{found[0]};
    Value last = descriptor;
    for (size_t first = 1; first < found.size(); first += 4) {
      std::array<Value, 4> words{};
      const size_t count = std::min(found.size() - first, words.size());
      std::copy_n(&found[first], count, words.begin());
      if (count > 1) words[0] = last = function_.insert_after(last, Op::Vector, ir::vector_of(count), words);
      operands[1 + first / 4] = words[0];
    }
    return function_.insert_after(last, Op::Resource, Type::Handle, operands, index);
  }

  uint32_t add_resource(PlanResource resource, std::span<const TableSource> sources) {
    auto key = static_cast<uint64_t>(resource.use.kind);
    for (const Term word : sources.empty() ? resource.words : sources[0].words) key = key * 1000003 + word;
    for (;; ++key) {
      uint32_t& number = resources_[key];
      if (number == 0) {
        number = static_cast<uint32_t>(plan_.resources.size() + 1);
        break;
      }
      const PlanResource& known = plan_.resources[number - 1];
      const auto known_sources = std::span(plan_.sources).subspan(known.first_source, known.source_count);
      if (known.use.kind == resource.use.kind && known.miss_width == resource.miss_width &&
          known.words == resource.words &&
          std::equal(sources.begin(), sources.end(), known_sources.begin(), known_sources.end()))
        return number - 1;
    }
    resource.first_source = static_cast<uint32_t>(plan_.sources.size());
    resource.source_count = static_cast<uint32_t>(sources.size());
    plan_.sources.insert(plan_.sources.end(), sources.begin(), sources.end());
    uint32_t keys = 0;
    for (const TableSource& source : sources) keys += source.keys;
    resource.first_miss_tag =
        static_cast<uint32_t>(shader_.stage) << table_miss::kStageBit | resource.first_source;
    table_keys_ += keys;
    if (plan_.resources.size() == Plan::kMaxResources || table_keys_ > Plan::kMaxTableKeys) {
      refuse(ErrorCode::LimitExceeded,
             "the shader has more than {} resources, or more than {} keys in its tables", Plan::kMaxResources,
             Plan::kMaxTableKeys);
    }
    plan_.resources.push_back(resource);
    const uint32_t head = std::exchange(resource_words_, resource_words_ + resource.data_size());
    out_.entries.push_back({.is_table = resource.is_table(),
                            .data = head,
                            .keys = keys,
                            .index_word = resource_words_ - 1,
                            .first_miss_tag = resource.first_miss_tag});
    plain_handles_.emplace_back();
    return static_cast<uint32_t>(plan_.resources.size() - 1);
  }

  void edit() {
    for (const auto& [value, imm] : immediates_) function_[value].imm = imm;
    for (const Value load : feeding_loops_) function_[load].imm |= ir::ScalarField{.feeds_loop = true}.imm();
    for (const auto& [user, operand, handle] : handle_uses_) function_[user].args[operand] = handle;
    for (const auto& [value, constant] : flattened_)
      function_.redefine(value, Op::DataWord,
                         {function_.add_constant(Type::Word, resource_words_ + constant)});
    for (const auto& [value, by] : replacements_) function_.replace(value, by);
  }

  void report() {
    for (size_t i = 0; i < out_.entries.size(); ++i) out_.entries[i].use = plan_.resources[i].use;
    out_.fixed_words = resource_words_ + static_cast<uint32_t>(plan_.constants.size());
    for (const PlanNode& node : plan_.nodes) {
      if (node.op == PlanOp::UserData) out_.user_data_read |= uint64_t{1} << node.imm;
    }
  }

  ir::Function& function_;
  const ShaderInfo& shader_;
  Resources& out_;
  PlanBuilder terms_;
  Evaluability evaluability_;
  TableFinder finder_{function_, evaluability_, terms_};
  ir::LiveValues needed_;
  Vector<Value> pending_;
  FlatMap handles_;    // from a Descriptor to what replaces it
  FlatMap resources_;  // from a hash to a resource plus one
  FlatMap constants_;  // from a term to its place plus one
  Vector<Value> plain_handles_;
  Vector<Value> feeding_loops_;
  Vector<HandleUse> handle_uses_;
  Vector<Flattened> flattened_;
  Vector<std::pair<Value, uint32_t>> immediates_;
  Vector<std::pair<Value, Value>> replacements_;
  Plan plan_;
  uint32_t resource_words_ = 0;
  uint64_t table_keys_ = 0;
};

}  // namespace

Plan track_resources(ir::Function& function, const ShaderInfo& shader, const JumpGuards& guards,
                     Resources& out) {
  out = {};
  return Tracker(function, shader, out).run(guards);
}

}  // namespace shaderd
