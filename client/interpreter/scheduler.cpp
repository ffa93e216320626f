#include "interpreter/scheduler.h"

#include <map>

#include "interpreter/units.h"

namespace shaderd::interpreter {
namespace {

constexpr uint64_t kMostGroups = 1 << 24;
constexpr size_t kMostResidentGroups = 32;
constexpr size_t kInterleavedGroups = 8;
// How many steps a wave takes before the others have their turn.
constexpr uint64_t kLongTurn = 1 << 14;
constexpr uint64_t kShortTurn = 24;

bool has_ended(const std::unique_ptr<Wave>& wave) { return wave->state == Wave::State::Ended; }

class Scheduler {
 public:
  Scheduler(Machine& machine, uint64_t count) : machine_(machine), count_(count), last_end_(machine.steps) {}

  void run(const auto& launch, const auto& retire) {
    while (launched_ < count_ || !resident_.empty()) {
      // Every round admits one more group, which the others may be waiting for.
      const size_t wanted = std::min(std::max(resident_.size() + 1, interleaves() ? kInterleavedGroups : 1),
                                     kMostResidentGroups);
      const bool admits = launched_ < count_ && resident_.size() < wanted;
      for (; launched_ < count_ && resident_.size() < wanted; ++launched_) {
        const uint64_t number = reverses() ? count_ - 1 - launched_ : launched_;
        resident_[number] = launch(number);
      }
      if (!take_turns() && !admits) fail(ErrorCode::LimitExceeded, "the waves wait for each other for ever");
      std::erase_if(resident_, [&](const auto& entry) {
        const bool done = std::ranges::all_of(entry.second->waves, has_ended);
        if (done && retire) retire(entry.first, *entry.second);
        return done;
      });
    }
  }

 private:
  bool reverses() const { return machine_.choices().order == Choices::Order::Reverse; }
  bool shuffles() const { return machine_.choices().order == Choices::Order::Shuffled; }
  bool interleaves() const { return shuffles() || machine_.choices().order == Choices::Order::Abreast; }

  uint64_t next_turn() {
    if (shuffles()) return 1 + machine_.random() % kShortTurn * (machine_.random() % 4);
    return interleaves() ? 1 : kLongTurn;
  }

  // Returns whether any wave moved.
  bool take_turns() {
    std::vector<Wave*> waves;
    for (const auto& [number, group] : resident_) {
      // A barrier does not wait for a wave that has ended.
      const bool met = std::ranges::none_of(
          group->waves, [](const auto& wave) { return wave->state == Wave::State::Running; });
      for (const std::unique_ptr<Wave>& wave : group->waves) {
        if (met && !has_ended(wave)) wave->state = Wave::State::Running;
        waves.push_back(wave.get());
      }
    }
    if (reverses()) std::ranges::reverse(waves);
    if (shuffles()) std::ranges::shuffle(waves, machine_.random);
    const uint64_t start = machine_.steps;
    for (Wave* wave : waves) take_turn(*wave, next_turn());
    return machine_.steps != start;
  }

  void take_turn(Wave& wave, uint64_t steps) try {
    for (; steps != 0 && wave.state == Wave::State::Running && !awaits_order(wave); --steps) {
      const uint64_t waited = machine_.steps - last_end_;
      if (waited >= machine_.options.step_limit)
        fail(ErrorCode::LimitExceeded, "no wave has ended in {} steps, which is the step limit", waited);
      machine_.longest_wait = std::max(machine_.longest_wait, waited);
      step(wave);
      if (wave.state == Wave::State::Ended) last_end_ = machine_.steps;
    }
  } catch (Error& error) {
    const uint64_t offset = wave.pc - wave.program.inputs.code_address;
    error.offset =
        offset < wave.program.shader.code.size_bytes() ? std::optional<uint32_t>(offset) : std::nullopt;
    if (!error.offset) error.address = wave.pc;
    throw;
  }

  // Each counter of ds_ordered_count serves the waves in the order of their launch, each until it releases
  // it.
  bool awaits_order(Wave& wave) const {
    const Instruction& inst = wave.program.fetch(wave.pc, machine_.memory);
    if (inst.opcode != Opcode::ds_ordered_count) return false;
    if (reverses() && launched_ < count_) return true;
    for (const auto& [number, group] : resident_) {
      for (const std::unique_ptr<Wave>& earlier : group->waves) {
        if (earlier.get() == &wave) return false;
        if (!has_ended(earlier) && !bit(earlier->released_counters, (inst.memory.offset & 0xfc) / 4))
          return true;
      }
    }
    return false;
  }

  Machine& machine_;
  const uint64_t count_;
  uint64_t launched_ = 0;
  uint64_t last_end_;
  std::map<uint64_t, std::unique_ptr<Group>> resident_;
};

}  // namespace

void run_groups(Machine& machine, uint64_t count,
                const std::function<std::unique_ptr<Group>(uint64_t)>& launch,
                const std::function<void(uint64_t, const Group&)>& retire) {
  if (count > kMostGroups) fail(ErrorCode::LimitExceeded, "the work has more than {} groups", kMostGroups);
  Scheduler(machine, count).run(launch, retire);
}

}  // namespace shaderd::interpreter
