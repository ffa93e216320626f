#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/draw_inputs.h"
#include "common/guest_memory.h"
#include "common/plan.h"

namespace shaderd {

using TableKeys = std::array<uint32_t, TableSource::kMaxWidth>;

// Runs a plan's nodes. A dword that could not be loaded is zero, and taints all that follows from it.
class PlanMachine {
 public:
  enum Taint : uint32_t {
    kSkipped = 1 << 0,  // on a path that the draw does not take
    kUnmapped = 1 << 1,
    kMissing = 1 << 2,
  };

  // What the loads of one run met.
  class Log {
   public:
    void note(uint64_t address, uint64_t size, ReadStatus status);
    void clear();

    // Each is all mapped, all unmapped or all missing.
    std::vector<AddressRange> reads;
    std::vector<AddressRange> missing;
    // The first unmapped address, and the first that the shader is sure to load from.
    std::optional<uint64_t> unmapped;
    std::optional<uint64_t> fault;
    // Where the first load that was tried lay in its buffer, if it had one.
    struct InBuffer {
      uint32_t offset;
      uint32_t size;
    };
    std::optional<InBuffer> first_in_buffer;

   private:
    ReadStatus last_status_ = ReadStatus::Ok;
  };

  // Runs the common nodes. Returns false if the draw lacks some user data.
  bool start(const Plan& plan, const DrawInputs& draw, GuestMemory& memory, Log& log);
  void run_source(const TableSource& source, const TableKeys& keys, GuestMemory& memory, Log& log);

  uint32_t value(NodeId node) const { return values_[node]; }
  uint32_t taint(NodeId node) const { return taints_[node]; }
  // With its words alone, or a poison if they could not be loaded.
  void read_descriptor(ResourceKind kind, const std::array<NodeId, 8>& words, Descriptor& descriptor) const;

 private:
  void set_taint(NodeId node, uint32_t taint);
  bool run(NodeId begin, NodeId end, GuestMemory& memory, Log& log);
  void load(NodeId at, GuestMemory& memory, Log& log);
  void load_singly(NodeId at, uint64_t address, uint32_t words, GuestMemory& memory, Log& log);

  const PlanNode* nodes_ = nullptr;
  const DrawInputs* draw_ = nullptr;
  std::vector<uint32_t> values_;
  // Few runs have a taint. Until one does, these are all zero and are left alone.
  std::vector<uint32_t> taints_;
  bool has_taints_ = false;
  const TableKeys* keys_ = nullptr;
  uint32_t key_taint_ = 0;
};

}  // namespace shaderd
