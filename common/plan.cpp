#include "common/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <type_traits>

#include "common/draw_inputs.h"
#include "common/limits.h"

namespace shaderd {
namespace {

// A plan's bytes are this word, kPlanFormat and then its lists, each a count and the items as they lie in
// memory.
constexpr uint32_t kMagic = 0x6e616c70;  // "plan"
static_assert(std::endian::native == std::endian::little);

template <typename T>
concept Plain = std::has_unique_object_representations_v<T>;

class Writer {
 public:
  template <Plain T>
  void item(const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <Plain T>
  void list(const std::vector<T>& items) {
    item(static_cast<uint32_t>(items.size()));
    for (const T& value : items) item(value);
  }

  std::string bytes;
};

// Past the end it reads zeros, and remembers that.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  template <Plain T>
  T item() {
    T value{};
    if (!has(sizeof value)) return value;
    std::memcpy(&value, bytes_.data(), sizeof value);
    bytes_.remove_prefix(sizeof value);
    return value;
  }
  uint32_t count(size_t item_size) {
    const auto count = item<uint32_t>();
    return has(count * item_size) ? count : 0;
  }
  template <Plain T>
  void list(std::vector<T>& items) {
    items.resize(count(sizeof(T)));
    for (T& value : items) value = item<T>();
  }
  bool ended_exactly() const { return !cut_short_ && bytes_.empty(); }

 private:
  bool has(size_t size) {
    cut_short_ |= size > bytes_.size();
    return !cut_short_;
  }

  std::string_view bytes_;
  bool cut_short_ = false;
};

// The nodes that run together, and may use each other and the common ones.
struct Scope {
  NodeId common_end;
  NodeId begin;
  NodeId end;

  bool sees(std::span<const NodeId> nodes) const {
    return std::all_of(nodes.begin(), nodes.end(),
                       [&](NodeId node) { return node < end && (node < common_end || node >= begin); });
  }
};

// These return the rule that the plan breaks, or null.

const char* verify_nodes(const Plan& plan, Scope scope) {
  for (NodeId at = scope.begin; at < scope.end; at += plan.nodes[at].words) {
    const PlanNode& node = plan.nodes[at];
    if (node.op >= PlanOp::End) return "an operation is unknown";
    if (!Scope{scope.common_end, scope.begin, std::max(at, 1U)}.sees(node.operands))
      return "a node uses one that has not run";
    const bool loads = node.op == PlanOp::Load || node.op == PlanOp::BufferLoad;
    if (node.words == 0 || node.words > std::min(loads ? PlanNode::kMaxLoadWords : 1, scope.end - at))
      return "a node has a bad number of words";
    if ((node.op == PlanOp::UserData && node.imm >= limits::kUserDataWords) ||
        (node.op == PlanOp::CodeAddress && node.imm >= 4) ||
        (node.op == PlanOp::LaunchWord && node.imm >= static_cast<uint32_t>(LaunchWord::End)))
      return "an input does not exist";
    const bool is_input = node.op >= PlanOp::UserData && node.op <= PlanOp::LaunchWord;
    if (is_input && at >= scope.common_end) return "a table reads an input for itself";
    if (node.op == PlanOp::Key && (at < scope.common_end || node.imm >= TableSource::kMaxWidth))
      return "a key is out of place";
  }
  return nullptr;
}

const char* verify_sources(const Plan& plan, const Scope& common) {
  NodeId next = common.end;
  uint64_t keys = 0;
  for (const TableSource& source : plan.sources) {
    const Scope scope{common.end, source.begin, source.end};
    if (source.begin != next || source.end <= source.begin || source.end > plan.nodes.size() ||
        source.end - source.begin > TableSource::kMaxNodes)
      return "a table's nodes are out of place";
    if (std::max(source.first, source.limit) >= common.end || !scope.sees(source.words))
      return "a table uses a node that has not run";
    keys += source.keys;
    if (source.keys > TableSource::kMaxKeys || keys > Plan::kMaxTableKeys) return "it has too many keys";
    if (const char* broken = verify_nodes(plan, scope)) return broken;
    next = source.end;
  }
  return next == plan.nodes.size() ? nullptr : "some nodes belong to no table";
}

const char* verify(const Plan& plan) {
  const Scope common{plan.common_end(), 0, plan.common_end()};
  if (common.end <= kOneNode || common.end > plan.nodes.size()) return "its common nodes are out of place";
  for (const NodeId id : {kZeroNode, kOneNode}) {
    if (plan.nodes[id].op != PlanOp::Constant || plan.nodes[id].imm != id)
      return "it does not start with 0 and 1";
  }
  if (const char* broken = verify_nodes(plan, common)) return broken;
  if (const char* broken = verify_sources(plan, common)) return broken;

  if (plan.resources.size() > Plan::kMaxResources) return "it has too many resources";
  uint32_t sources = 0;
  for (const PlanResource& resource : plan.resources) {
    if (resource.use.kind > ResourceKind::Sampler) return "a kind of resource is unknown";
    if (resource.reached >= common.end || !common.sees(resource.words)) return "a resource uses a bad node";
    if (resource.source_count > PlanResource::kMaxSources ||
        (resource.is_table() && resource.first_source != sources))
      return "a table's sources are out of place";
    sources += resource.source_count;
    if (sources > plan.sources.size() || resource.miss_width > TableSource::kMaxWidth)
      return "a table is too large";
    for (uint32_t at = sources - resource.source_count; at < sources; ++at) {
      if (plan.sources[at].fallback >= resource.source_count) return "a table's fallback is out of place";
    }
  }
  if (sources != plan.sources.size()) return "its tables and sources do not match";
  if (!common.sees(plan.constants)) return "a constant uses a bad node";
  for (const PlanGuard& guard : plan.guards) {
    if (guard.node >= common.end) return "a guard uses a bad node";
  }
  return nullptr;
}

}  // namespace

std::string serialise(const Plan& plan) {
  Writer out;
  out.item(kMagic);
  out.item(kPlanFormat);
  out.item(uint32_t{plan.has_other_memory});
  out.list(plan.nodes);
  out.list(plan.sources);
  out.list(plan.resources);
  out.list(plan.constants);
  out.list(plan.guards);
  out.item(static_cast<uint32_t>(plan.code_guards.size()));
  for (const CodeGuard& guard : plan.code_guards) {
    out.item(guard.address);
    out.list(guard.words);
  }
  return std::move(out.bytes);
}

Result<Plan> parse_plan(std::string_view bytes) {
  const auto malformed = [](const char* why) {
    return Error{.code = ErrorCode::Internal, .message = fmt::format("the plan is malformed: {}", why)};
  };
  Reader in(bytes);
  if (in.item<uint32_t>() != kMagic) return malformed("it does not start as one");
  if (const auto version = in.item<uint32_t>(); version != kPlanFormat) {
    return Error{
        .code = ErrorCode::VersionMismatch,
        .message = fmt::format("the plan has version {}, and this build reads {}", version, kPlanFormat)};
  }
  Plan plan;
  plan.has_other_memory = in.item<uint32_t>() != 0;
  in.list(plan.nodes);
  in.list(plan.sources);
  in.list(plan.resources);
  in.list(plan.constants);
  in.list(plan.guards);
  plan.code_guards.resize(in.count(sizeof(uint64_t) + sizeof(uint32_t)));
  for (CodeGuard& guard : plan.code_guards) {
    guard.address = in.item<uint64_t>();
    in.list(guard.words);
  }
  if (!in.ended_exactly()) return malformed("its length is wrong");
  if (const char* broken = verify(plan)) return malformed(broken);
  return plan;
}

}  // namespace shaderd
