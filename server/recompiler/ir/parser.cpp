#include "recompiler/ir/parser.h"

#include <algorithm>
#include <charconv>

#include "recompiler/ir/spelling.h"
#include "recompiler/support/refusal.h"

namespace shaderd::ir {
namespace {

// Values are dense, so this bounds the memory that one number can ask for.
constexpr uint32_t kMostValues = 1 << 24;
constexpr uint32_t kMostSpelledValues = 1 << 13;

std::optional<uint32_t> number_in(std::string_view word) {
  const bool hex = word.starts_with("0x");
  uint32_t number = 0;
  const char* const end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data() + (hex ? 2 : 0), end, number, hex ? 16 : 10);
  return error == std::errc{} && stop == end ? std::optional(number) : std::nullopt;
}

// The words of one line. Of the punctuation only the angle brackets count, as words of their own.
class Line {
 public:
  Line(std::string_view text, size_t number) : number_(number) {
    text = text.substr(0, text.find(';'));
    for (size_t at = 0; (at = text.find_first_not_of(" \t\r,:=[]", at)) != text.npos;
         at += words_.back().size()) {
      const size_t end = std::min(text.find_first_of(" \t\r,:=[]<>", at), text.size());
      words_.push_back(text.substr(at, std::max<size_t>(end - at, 1)));
    }
  }

  bool empty() const { return next_ == words_.size(); }
  std::string_view peek() const { return empty() ? "" : words_[next_]; }
  bool skip(std::string_view word) { return peek() == word && (++next_, true); }
  std::string_view take(std::string_view what) {
    if (empty()) fail("{} is missing", what);
    return words_[next_++];
  }
  void finish() const {
    if (!empty()) fail("'{}' is unexpected", peek());
  }

  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    refuse(ErrorCode::InvalidRequest, "line {}: {}", number_,
           fmt::format(format, std::forward<Args>(args)...));
  }

  // The one of `count` things that has the next word for its name.
  uint32_t take_named(std::string_view what, size_t count, auto name_of) {
    const std::string_view word = take(what);
    for (uint32_t index = 0; index < count; ++index) {
      if (name_of(index) == word) return index;
    }
    fail("'{}' is not {}", word, what);
  }

 private:
  std::vector<std::string_view> words_;
  size_t next_ = 0;
  size_t number_;
};

uint32_t take_field(Line& line, const Field& field) {
  if (field.bits == 1) return 1;
  const auto number = number_in(line.peek());
  if (!number) return line.take_named("a value", std::min(field.mask(), kMostSpelledValues) + 1, field.spell);
  if (*number > field.mask()) line.fail("{} does not fit in {} bits", *number, field.bits);
  line.take("a value");
  return *number;
}

// Fields come in the order in which they are printed.
uint32_t take_immediate(Line& line, Op op) {
  const bool written = line.skip("<");
  uint32_t imm = 0;
  for (size_t index = 0; index < fields_of(op, imm).size(); ++index) {
    const Field field = fields_of(op, imm)[index];
    const bool given = written && (field.name.empty() || line.skip(field.name));
    imm |= (given ? take_field(line, field) : field.usual.value_or(0)) << field.offset;
  }
  if (written && !line.skip(">")) line.fail("'{}' is not the next field of {}", line.peek(), info(op).name);
  return imm;
}

// Anything may be named before it is defined, so this makes all blocks and values before it reads an operand.
class Parser {
 public:
  explicit Parser(ParsedFunction& out) : out_(out), function_(out.function) {}

  void parse(std::string_view text) {
    split(text);
    make_graph();
    make_values();
    for (Statement& statement : statements_) complete(statement);
    for (uint32_t node = 0; node < nodes_.size(); ++node) {
      Function::Block& block = function_.block(out_.graph.block_of(node));
      block.reachable = nodes_[node].reachable;
      if (!nodes_[node].condition.empty())
        block.condition = operand(*nodes_[node].exit, nodes_[node].condition);
    }
  }

 private:
  struct Node {
    Line label;
    bool reachable;
    std::optional<Line> exit;
    std::string_view condition;
  };

  struct Statement {
    Line line;
    uint32_t node;
    std::string_view name;
    Type type = Type::Void;
    Op op = Op::None;
    Value value;
  };

  static bool is_exit(std::string_view word) {
    return word == "return" || word == "jump" || word == "branch";
  }

  void split(std::string_view text) {
    for (size_t at = 0, number = 1; at < text.size(); ++number) {
      const size_t end = std::min(text.find('\n', at), text.size());
      Line line(text.substr(at, end - at), number);
      at = end + 1;
      if (line.empty()) continue;
      if (wave_size_ == 0) {
        wave_size_ = line.skip("wave32") ? 32 : line.skip("wave64") ? 64 : 0;
        if (wave_size_ == 0) line.fail("a function starts with wave32 or wave64");
        line.finish();
      } else if (nodes_.empty() || nodes_.back().exit) {
        const std::string_view label = line.take("a label");
        if (!labels_.emplace(label, nodes_.size()).second) line.fail("{} is defined twice", label);
        nodes_.push_back({line, !line.skip("unreachable")});
        line.finish();
      } else if (is_exit(line.peek())) {
        nodes_.back().exit = line;
      } else {
        add_statement(line);
      }
    }
    if (nodes_.empty()) refuse(ErrorCode::InvalidRequest, "the function has no block");
    if (!nodes_.back().exit) nodes_.back().label.fail("the block has no exit");
  }

  void add_statement(const Line& line) {
    Statement& statement =
        statements_.emplace_back(Statement{line, static_cast<uint32_t>(nodes_.size() - 1)});
    if (line.peek().starts_with('%')) {
      statement.name = statement.line.take("a name");
      const auto type_name = [](uint32_t type) { return name_of(static_cast<Type>(type)); };
      statement.type = static_cast<Type>(statement.line.take_named("a type", UINT8_MAX, type_name));
    }
    const auto op_name = [](uint32_t op) { return kOps[op].name; };
    statement.op = static_cast<Op>(statement.line.take_named("an operation", std::size(kOps), op_name));
  }

  uint32_t take_label(Line& line) const {
    const auto found = labels_.find(line.peek());
    if (found == labels_.end()) line.fail("'{}' is not a block", line.peek());
    line.take("a block");
    return found->second;
  }

  void make_graph() {
    std::vector<Successors> successors(nodes_.size(), {kNoBlock, kNoBlock});
    for (size_t node = 0; node < nodes_.size(); ++node) {
      Line& exit = *nodes_[node].exit;
      const std::string_view kind = exit.take("an exit");
      if (kind == "branch") nodes_[node].condition = exit.take("a condition");
      for (int side = 0; side < (kind == "branch" ? 2 : kind == "jump" ? 1 : 0); ++side) {
        successors[node][side] = take_label(exit);
        if (successors[node][side] == 0) exit.fail("nothing may lead to the entry");
      }
      if (kind == "branch" && successors[node][0] == successors[node][1])
        exit.fail("both ways lead to one block");
      exit.finish();
    }
    out_.graph = Graph(successors);
    for (uint32_t node = 0; node < nodes_.size(); ++node) {
      if (out_.graph.block_of(node) == kNoBlock) nodes_[node].label.fail("no edge leads to the block");
    }
    function_ = Function(out_.graph, wave_size_);
  }

  // Passes may rank values by their numbers, so the others are made in the order of the text.
  void make_values() {
    std::vector<std::pair<uint32_t, Statement*>> by_number;
    for (Statement& statement : statements_) {
      const auto number = statement.name.empty() ? std::nullopt : number_in(statement.name.substr(1));
      if (number && (*number <= kAllOnes.id || *number >= kMostValues))
        statement.line.fail("{} is out of range", statement.name);
      by_number.emplace_back(number.value_or(kMostValues), &statement);
    }
    std::stable_sort(by_number.begin(), by_number.end(),
                     [](const auto& x, const auto& y) { return x.first < y.first; });
    for (const auto& [number, statement] : by_number) {
      while (number != kMostValues && function_.size() < number)
        function_[function_.add_constant(Type::Word, 0)] = {};
      const BlockId block = out_.graph.block_of(statement->node);
      statement->value = statement->op == Op::Phi
                             ? function_.add_phi(block, statement->type)
                             : function_.insert(block, {}, statement->op, statement->type);
      if (!statement->name.empty() && !out_.names.emplace(statement->name, statement->value).second)
        statement->line.fail("{} is defined twice", statement->name);
    }
    // The lists follow the text, not the numbers.
    for (BlockId block = 0; block < out_.graph.size(); ++block) function_.block(block) = {};
    for (auto statement = statements_.rbegin(); statement != statements_.rend(); ++statement) {
      Function::Block& block = function_.block(function_[statement->value].block);
      function_[statement->value].next =
          std::exchange(statement->op == Op::Phi ? block.first_phi : block.first, statement->value);
      if (statement->op != Op::Phi && !block.last) block.last = statement->value;
    }
  }

  Value operand(const Line& line, std::string_view word) {
    if (word == "none") return {};
    if (word == "true" || word == "false") return word == "true" ? kTrue : kFalse;
    if (const auto bits = number_in(word)) {
      Value& constant = constants_[*bits];
      return constant ? constant : constant = function_.add_constant(Type::Word, *bits);
    }
    const auto found = out_.names.find(word);
    if (found == out_.names.end()) line.fail("{} is not defined", word);
    return found->second;
  }

  void complete(Statement& statement) {
    Line& line = statement.line;
    if (statement.op == Op::Phi) return complete_phi(line, statement.value);
    const uint32_t imm =
        statement.op == Op::Call ? take_routine(line, statement.type) : take_immediate(line, statement.op);
    std::array<Value, 4> args{};
    for (size_t i = 0; i < args.size() && !line.empty(); ++i)
      args[i] = operand(line, line.take("an operand"));
    line.finish();
    function_.redefine(statement.value, statement.op, args, imm);
  }

  void complete_phi(Line& line, Value phi) {
    const auto edges = out_.graph.predecessors(function_[phi].block);
    while (!line.empty()) {
      const auto edge = std::ranges::find(edges, out_.graph.block_of(take_label(line)), &Graph::Edge::from);
      if (edge == edges.end()) line.fail("a block that the phi names does not lead to it");
      const Value incoming = operand(line, line.take("an operand"));
      function_.incoming(phi)[edge - edges.begin()] = incoming;
    }
  }

  uint32_t take_routine(Line& line, Type result) {
    const std::string_view name = line.skip("<") ? line.take("a routine") : "";
    if (!line.skip(">")) line.fail("a call names its routine in angle brackets");
    auto& [key, routine] = *out_.routines.try_emplace(std::string(name)).first;
    routine = {key.c_str(), result};
    return function_.index_of(routine);
  }

  ParsedFunction& out_;
  Function& function_;
  uint32_t wave_size_ = 0;
  std::vector<Node> nodes_;
  std::vector<Statement> statements_;
  std::map<std::string_view, uint32_t> labels_;
  std::map<uint32_t, Value> constants_{{0, kZero}, {~0U, kAllOnes}};
};

}  // namespace

ParsedFunction::ParsedFunction(std::string_view text) { Parser(*this).parse(text); }

}  // namespace shaderd::ir
