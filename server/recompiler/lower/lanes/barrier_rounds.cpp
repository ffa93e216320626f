#include "recompiler/lower/lanes/barrier_rounds.h"

#include "recompiler/ir/builder.h"
#include "recompiler/ir/group.h"
#include "recompiler/ir/liveness.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

class BarrierRounds {
 public:
  BarrierRounds(const ir::Function& from, BlockId closing, Graph& graph)
      : from_(from), closing_(closing), graph_(graph), live_(find_live(from)) {
    cut_into_pieces();
    graph_ = Graph(connect());
    find_stranded_values();
  }

  ir::Function build() {
    ir::Function to(graph_, from_.wave_size(), 2 * size_t{from_.size()});
    b_.begin(to);
    copies_.reset(from_.size());
    for (BlockId block = 0; block < graph_.size(); ++block) {
      b_.set_block(block);
      const Value condition = fill(graph_.node_of(block));
      if (graph_[block].branches()) to.block(block).condition = condition;
    }
    return to;
  }

 private:
  // The new graph's nodes are these, then the pieces, and then a test for each piece that a wave resumes at.
  enum Node : uint32_t { kStart, kMeet, kClose, kExit, kFirstPiece };
  // Locals. Each value of the old function has two more.
  enum Local : uint32_t { kResumeAt, kRound };
  static uint32_t local_of(Value value) { return 2 * value.id; }
  static uint32_t arriving_at(Value phi) { return 2 * phi.id + 1; }

  // Part of a block, up to a barrier or to its end.
  struct Piece {
    BlockId block;
    Value first;
    Value barrier;
  };

  const Piece& piece_at(uint32_t node) const { return pieces_[node - kFirstPiece]; }
  uint32_t first_test() const { return kFirstPiece + static_cast<uint32_t>(pieces_.size()); }

  bool leads_to_closing(const Piece& piece) const {
    return closing_ != kNoBlock && from_.graph()[piece.block].successors[0] == closing_;
  }

  void cut_into_pieces() {
    homes_.reset(from_.size());
    resumed_.push_back(kFirstPiece);
    for (BlockId block = 0; block < from_.graph().size(); ++block) {
      first_pieces_.push_back(first_test());
      for (const Value phi : from_.phis(block)) homes_[phi] = first_test();
      pieces_.push_back({block, from_.block(block).first});
      for (const Value value : from_.body(block)) {
        homes_[value] = first_test() - 1;
        if (from_[value].op != Op::GroupBarrier || block == closing_) continue;
        pieces_.back().barrier = value;
        resumed_.push_back(first_test());
        pieces_.push_back({block, from_[value].next});
      }
    }
  }

  Vector<Successors> connect() const {
    const bool closes = closing_ != kNoBlock;
    Vector<Successors> nodes{{first_test(), kNoBlock},
                             {first_test(), closes ? kClose : kExit},
                             {closes ? first_pieces_[closing_] : kNoBlock, closes ? kExit : kNoBlock},
                             {kNoBlock, kNoBlock}};
    for (const Piece& piece : pieces_) {
      Successors next{piece.block == closing_ ? kExit : kMeet, kNoBlock};
      size_t side = 0;
      if (!piece.barrier && !leads_to_closing(piece))
        from_.for_each_exit(piece.block,
                            [&](Graph::Edge, BlockId target) { next[side++] = first_pieces_[target]; });
      nodes.push_back(next);
    }
    for (size_t n = 0; n < resumed_.size(); ++n)
      nodes.push_back(
          {resumed_[n], n + 1 < resumed_.size() ? static_cast<uint32_t>(nodes.size() + 1) : kMeet});
    return nodes;
  }

  // Calls visit(value) for each live instruction of the piece.
  void for_each_in(const Piece& piece, auto visit) const {
    for (const Value value : ir::Function::List(from_, piece.first)) {
      if (value == piece.barrier) return;
      if (live_[value] != 0) visit(value);
    }
  }

  // Calls visit(phi, operand) for each edge that leaves the piece.
  void for_each_phi_after(const Piece& piece, auto visit) const {
    if (piece.barrier) return;
    from_.for_each_exit(piece.block, [&](Graph::Edge edge, BlockId target) {
      for (const Value phi : from_.phis(target)) {
        if (live_[phi] != 0) visit(phi, from_.incoming(phi)[from_.graph()[edge.from].slots[edge.side]]);
      }
    });
  }

  bool reaches(Value value, BlockId block) const {
    return from_[value].is(ir::kInput) || graph_.dominates(graph_.block_of(homes_[value]), block);
  }

  void find_stranded_values() {
    stranded_.reset(from_.size());
    for (BlockId block = 0; block < graph_.size(); ++block) {
      const uint32_t node = graph_.node_of(block);
      if (node < kFirstPiece || node >= first_test()) continue;
      const auto note = [&](Value value) {
        if (value && !reaches(value, block)) stranded_[value] = 1;
      };
      for_each_in(piece_at(node), [&](Value value) { std::ranges::for_each(from_[value].args, note); });
      for_each_phi_after(piece_at(node), [&](Value /*phi*/, Value operand) { note(operand); });
      if (graph_[block].branches()) note(from_.block(piece_at(node).block).condition);
    }
  }

  Value use(Value value) {
    if (from_[value].is(ir::kInput)) return b_.emit(from_[value]);
    return reaches(value, b_.block()) ? copies_[value] : b_.load_local({local_of(value), from_[value].type});
  }

  void define(Value value, Value copy) {
    copies_[value] = copy;
    if (stranded_[value] != 0) b_.store_local({local_of(value)}, copy);
  }

  // Returns the node's condition.
  Value fill(uint32_t node) {
    switch (node) {
    case kStart:
      for (const uint32_t word : {ir::kEvenRoundWord, ir::kOddRoundWord})
        b_.write_group_word(ir::kTrue, word, 0);
      b_.group_barrier();
      b_.store_local({kResumeAt}, uint32_t{kFirstPiece});
      b_.store_local({kRound}, 1);
      return {};
    case kMeet: {
      b_.group_barrier();
      const Value round = b_.load_local({kRound});
      b_.store_local({kRound}, b_.add(round, 1));
      return b_.equal(b_.read_group_word(word_of(round)), round);
    }
    case kClose: return b_.equal(b_.load_local({kResumeAt}), uint32_t{kClose});
    case kExit: return {};
    default:
      return node < first_test() ? fill_piece(node)
                                 : b_.equal(b_.load_local({kResumeAt}), resumed_[node - first_test()]);
    }
  }

  // A wave that wants another round writes this one's number. With two words, none is written before all have
  // read it.
  Value word_of(Value round) { return b_.add(b_.bit_and(round, 1), uint32_t{ir::kEvenRoundWord}); }

  Value fill_piece(uint32_t node) {
    const Piece& piece = piece_at(node);
    for (const Value phi : from_.phis(piece.block)) {
      if (live_[phi] != 0 && homes_[phi] == node)
        define(phi, b_.load_local({arriving_at(phi), from_[phi].type}));
    }
    for_each_in(piece, [&](Value value) {
      if (from_.has_lines()) b_.function().begin_line(from_.line_of(value));
      ir::Inst inst = from_[value];
      for (Value& operand : inst.args) operand = operand ? use(operand) : operand;
      if (inst.op == Op::Call) inst.imm = b_.function().index_of(from_.routine(inst.imm));
      define(value, b_.emit(inst));
    });
    for_each_phi_after(piece,
                       [&](Value phi, Value operand) { b_.store_local({arriving_at(phi)}, use(operand)); });

    if (graph_[b_.block()].successors[0] == graph_.block_of(kMeet))
      b_.store_local({kResumeAt}, piece.barrier ? node + 1 : leads_to_closing(piece) ? kClose : kExit);
    if (piece.barrier) {
      const Value round = b_.load_local({kRound});
      b_.write_group_word(ir::kTrue, word_of(round), round);
    }
    return graph_[b_.block()].branches() ? use(from_.block(piece.block).condition) : Value{};
  }

  const ir::Function& from_;
  const BlockId closing_;
  Graph& graph_;
  const ir::LiveValues live_;
  ir::Builder b_;
  Vector<Piece> pieces_;
  Vector<uint32_t> first_pieces_;  // by block
  Vector<uint32_t> resumed_;
  ir::ValueMap<uint32_t> homes_;
  // A value whose definition no longer dominates some use goes through a local.
  ir::ValueMap<uint8_t> stranded_;
  ir::ValueMap<Value> copies_;
};

}  // namespace

ir::Function meet_at_one_barrier(const ir::Function& function, BlockId closing, Graph& graph) {
  return BarrierRounds(function, closing, graph).build();
}

}  // namespace shaderd
