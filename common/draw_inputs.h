#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace shaderd {

// Of a linked program. Any other is all front.
enum class Half : uint8_t { Front, Back };

struct DrawRange {
  uint32_t count = 0;
  uint32_t instance_count = 0;
  uint64_t index_address = 0;
  uint32_t index_bytes = 0;
  uint32_t restart_index = 0;
  int32_t base_vertex = 0;
  uint32_t base_instance = 0;

  bool operator==(const DrawRange&) const = default;
};

struct IndirectDraws {
  uint64_t address = 0;
  uint64_t count_address = 0;
  uint32_t count = 0;
  uint32_t stride = 0;

  bool operator==(const IndirectDraws&) const = default;
};

// The words of DrawInputs that say what is launched. Stored plans number them, so add at the end.
enum class LaunchWord : uint32_t {
  ThreadsX,
  ThreadsY,
  ThreadsZ,
  Count,
  InstanceCount,
  IndexAddressLow,
  IndexAddressHigh,
  IndexBytes,
  RestartIndex,
  BaseVertex,
  BaseInstance,
  UserDataAddressLow,
  UserDataAddressHigh,
  ArgumentsLow,
  ArgumentsHigh,
  DrawCountLow,
  DrawCountHigh,
  MostDraws,
  ArgumentStride,
  End,
};

// What changes from draw to draw, guest memory aside.
struct DrawInputs {
  std::span<const uint32_t> user_data;
  uint64_t code_address = 0;
  std::array<uint32_t, 3> dispatch_threads{};
  DrawRange range{};
  uint64_t back_address = 0;
  std::span<const uint32_t> back_user_data{};
  uint64_t user_data_address = 0;
  std::span<const uint64_t> table_misses{};
  IndirectDraws indirect{};

  uint64_t address_of(Half half) const { return half == Half::Front ? code_address : back_address; }
  // The low and the high word of each half's address in turn.
  uint32_t code_address_word(uint32_t index) const {
    return static_cast<uint32_t>(address_of(static_cast<Half>(index / 2)) >> 32 * (index % 2));
  }

  uint32_t word(LaunchWord which) const {
    switch (which) {
    case LaunchWord::Count: return range.count;
    case LaunchWord::InstanceCount: return range.instance_count;
    case LaunchWord::IndexAddressLow: return static_cast<uint32_t>(range.index_address);
    case LaunchWord::IndexAddressHigh: return static_cast<uint32_t>(range.index_address >> 32);
    case LaunchWord::IndexBytes: return range.index_bytes;
    case LaunchWord::RestartIndex: return range.restart_index;
    case LaunchWord::BaseVertex: return static_cast<uint32_t>(range.base_vertex);
    case LaunchWord::BaseInstance: return range.base_instance;
    case LaunchWord::UserDataAddressLow: return static_cast<uint32_t>(user_data_address);
    case LaunchWord::UserDataAddressHigh: return static_cast<uint32_t>(user_data_address >> 32);
    case LaunchWord::ArgumentsLow: return static_cast<uint32_t>(indirect.address);
    case LaunchWord::ArgumentsHigh: return static_cast<uint32_t>(indirect.address >> 32);
    case LaunchWord::DrawCountLow: return static_cast<uint32_t>(indirect.count_address);
    case LaunchWord::DrawCountHigh: return static_cast<uint32_t>(indirect.count_address >> 32);
    case LaunchWord::MostDraws: return indirect.count;
    case LaunchWord::ArgumentStride: return indirect.stride;
    default: return dispatch_threads[static_cast<uint32_t>(which)];
    }
  }
};

}  // namespace shaderd
