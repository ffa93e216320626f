#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/descriptor.h"
#include "common/error.h"

namespace shaderd {

// Grows whenever a released library would misread or refuse a plan, or get another specialisation from it.
inline constexpr uint32_t kPlanFormat = 2;

// A node's place in Plan::nodes, which also names its result.
using NodeId = uint32_t;

// Every plan starts with these constants.
inline constexpr NodeId kZeroNode = 0;
inline constexpr NodeId kOneNode = 1;

enum class PlanOp : uint8_t {
  Constant,     // imm
  UserData,     // imm: the index
  CodeAddress,  // imm: see DrawInputs::code_address_word
  LaunchWord,   // imm: a LaunchWord
  Key,          // imm: which of a table source's keys
  Select,       // condition, if true, if false
  BufferSize,   // of a scalar buffer, from words 1 and 2 of its V#
  // Address low and high, offset, and whether the shader may get there. `imm` adds to the address. It
  // gives `words` dwords: its own and those of the Continued nodes that follow.
  Load,
  BufferLoad,  // the same, and the buffer's size; but `imm` adds to the offset, and so wraps
  Continued,
#define ARITHMETIC(name, result) name,
#include "common/plan_ops.def"
#undef ARITHMETIC
  End,
};

struct PlanNode {
  // For the dwords of a load.
  enum Flags : uint8_t {
    kWanted = 1 << 0,   // not just a gap between two loads that were merged
    kCertain = 1 << 1,  // if the shader may load it, then it does
  };
  static constexpr uint32_t kMaxLoadWords = 64;

  PlanOp op = PlanOp::Constant;
  uint8_t flags = 0;
  uint16_t words = 1;
  uint32_t imm = 0;
  std::array<NodeId, 5> operands{};  // earlier nodes
};

// Descriptors that follow from a key. Its nodes run for first + n * stride, for each n below `keys` and
// `limit`, and for each key that a module has reported as a miss.
struct TableSource {
  // More keys than this are listed only behind a V# that bounds them.
  static constexpr uint32_t kMaxKeys = 1 << 16;
  static constexpr uint32_t kMaxNodes = 256;
  static constexpr uint32_t kMaxWidth = 8;

  enum Flags : uint32_t {
    kUnbounded = 1 << 0,  // the key may be past the last
    kSparse = 1 << 1,     // or between two
  };

  NodeId begin = 0;
  NodeId end = 0;
  NodeId first = kZeroNode;
  uint32_t stride = 1;
  uint32_t keys = 1;
  NodeId limit = kZeroNode;  // zero is no limit
  std::array<NodeId, 8> words{};
  uint32_t flags = 0;
  // The table's source that takes this one's misses. Only such a source has several keys.
  uint32_t fallback = 0;

  bool operator==(const TableSource&) const = default;
};

// A source's own words in the draw's data.
namespace table_head {
inline constexpr uint32_t kFirstKey = 0;
inline constexpr uint32_t kKeys = 1;
inline constexpr uint32_t kMap = 2;  // where the data has each key's record, and then that of all other keys
inline constexpr uint32_t kWords = 3;
}  // namespace table_head

// One descriptor, or a table of those that the shader picks from at run time.
struct PlanResource {
  static constexpr uint32_t kMaxSources = 512;

  ResourceUse use;
  // False on a draw that cannot reach any use.
  NodeId reached = kOneNode;
  std::array<NodeId, 8> words{};
  // A table has at least one source, and no words of its own.
  uint32_t first_source = 0;
  uint32_t source_count = 0;
  // A miss has this tag plus its source's number, and so many words.
  uint32_t first_miss_tag = 0;
  uint32_t miss_width = 0;

  bool is_table() const { return source_count != 0; }
  bool is_variable() const { return is_table() && (use.flags & kVariableTable) != 0; }
  // A table's heads are followed by where the data has the index of its misses.
  uint32_t data_size() const {
    return is_table() ? table_head::kWords * source_count + 1 : data_words(use.kind);
  }
};

struct PlanGuard {
  NodeId node = kZeroNode;
  uint32_t expected = 0;
};

// Code outside the shader that the analysis read.
struct CodeGuard {
  uint64_t address = 0;
  std::vector<uint32_t> words;
};

// A loop-free program over user data and guest memory that yields one draw's resources:
//
//   descriptors     one for a plain resource, and for a small table its keys for each shape; those of
//                   variable tables come after all others
//   specialisation  a Shape for a plain resource; for a table its Misses, its number of shapes, and those
//   data            each resource's words, then `constants`, then the tables' records and maps
struct Plan {
  static constexpr uint32_t kMaxResources = 4096;
  // Over all tables, which bounds the time and memory that a run takes.
  static constexpr uint32_t kMaxTableKeys = 64 * TableSource::kMaxKeys;

  // Those that run once, and then those of each source in turn.
  std::vector<PlanNode> nodes{{.imm = 0}, {.imm = 1}};
  std::vector<TableSource> sources;
  std::vector<PlanResource> resources;
  std::vector<NodeId> constants;
  std::vector<PlanGuard> guards;
  std::vector<CodeGuard> code_guards;
  // The shader has memory to work on that no descriptor leads to: pointers or GDS.
  bool has_other_memory = false;

  NodeId common_end() const { return sources.empty() ? static_cast<NodeId>(nodes.size()) : sources[0].begin; }
};

// Whether a table's list of records is complete, in this draw.
enum class Misses : uint32_t {
  Impossible,
  Reported,  // a module reports any other key through the fault buffer
  Indexed,   // but first looks it up among those that were reported before
};

// What a table's map leads to, as offsets in the draw's data. A key without a record gets zeros, but for
// kMissed.
namespace table_record {
inline constexpr uint32_t kElement = 0;
// Counted from one. A poisoned record has zero, or just the kInertBit of its V#.
inline constexpr uint32_t kShapeNumber = 1;
inline constexpr uint32_t kMissed = 2;  // for a key that is not listed, its fallback source plus one
inline constexpr uint32_t kData = 3;
inline constexpr uint32_t kShape = 5;
// A record is whole vectors, which makes fewer loads. NVIDIA's compiler takes most of a millisecond over
// each.
constexpr uint32_t aligned(size_t words) { return static_cast<uint32_t>(words + 3) & ~3U; }
constexpr uint32_t words(ResourceKind kind) {
  return aligned(kind == ResourceKind::Image ? kData : kShape + 2);
}
}  // namespace table_record

std::string serialise(const Plan& plan);

// Reads and verifies a plan from another process. Evaluating the result cannot crash or loop.
Result<Plan> parse_plan(std::string_view bytes);

}  // namespace shaderd
