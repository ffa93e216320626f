#include "recompiler/lower/loop_limit.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

constexpr uint32_t kEndless = ~0U;

// In edges, from each block.
Vector<uint32_t> distances_to_end(const ir::Function& function) {
  const Graph& graph = function.graph();
  Vector<uint32_t> distances(graph.size(), kEndless);
  Vector<BlockId> queue;
  for (BlockId block = 0; block < graph.size(); ++block) {
    if (graph[block].successors[0] != kNoBlock) continue;
    distances[block] = 0;
    queue.push_back(block);
  }
  for (size_t next = 0; next < queue.size(); ++next) {
    for (const Graph::Edge edge : graph.predecessors(queue[next])) {
      if (!function.can_take(edge) || distances[edge.from] != kEndless) continue;
      distances[edge.from] = distances[queue[next]] + 1;
      queue.push_back(edge.from);
    }
  }
  return distances;
}

void steer(ir::Function& function, BlockId block, Value limit, Value way_out) {
  const auto append = [&](Op op, Type type, std::array<Value, 4> args, uint32_t imm = 0) {
    return function.insert(block, function.block(block).last, op, type, args, imm);
  };
  // Later passes number their locals upwards.
  const uint32_t local = ~block;
  function.insert(kEntryBlock, {}, Op::StoreLocal, Type::Void, {limit}, local);
  const Value left = append(Op::LoadLocal, Type::Word, {}, local);
  const Value is_spent = append(Op::Equal, Type::Bool, {left, ir::kZero});
  const Value step = append(Op::Select, Type::Word, {is_spent, ir::kZero, ir::kAllOnes});
  append(Op::StoreLocal, Type::Void, {append(Op::Add, Type::Word, {left, step})}, local);
  Value& condition = function.block(block).condition;
  condition = append(Op::Select, Type::Bool, {is_spent, way_out, condition});
}

}  // namespace

void limit_loops(ir::Function& function, uint32_t limit) {
  const Graph& graph = function.graph();
  const Vector<uint32_t> distances = distances_to_end(function);
  const Value trips = function.add_constant(Type::Word, limit);
  for (BlockId block = 0; block < graph.size(); ++block) {
    const bool chooses = function.can_take({block, 0}) && function.can_take({block, 1});
    if (!chooses || graph[block].loop == kNoBlock) continue;
    const auto [taken, other] = graph[block].successors;
    steer(function, block, trips, distances[taken] < distances[other] ? ir::kTrue : ir::kFalse);
  }
}

}  // namespace shaderd
