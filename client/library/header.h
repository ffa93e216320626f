#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "library/callback_memory.h"
#include "shaderd/registers.h"

namespace shaderd::library {

// A PS5 shader header. The constructor throws Error.
class Header : public shaderd_header {
 public:
  // `address` is zero if its pointers are relative.
  Header(std::span<const std::byte> bytes, uint64_t address);
  // Its tables may lie anywhere.
  Header(const CallbackMemory& memory, uint64_t address);
  Header(const Header&) = delete;

 private:
  class Reader;

  explicit Header(const Reader& in);
  std::vector<shaderd_register> context_registers_;
  std::vector<shaderd_register> shader_registers_;
  std::vector<uint16_t> direct_slots_;
  std::vector<uint32_t> input_semantics_;
  std::vector<uint32_t> output_semantics_;
};

}  // namespace shaderd::library
