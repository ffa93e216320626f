#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "execution/harness.h"

namespace google::protobuf {
class Message;
}

namespace shaderd::test {

using Words = std::vector<uint32_t>;

// What output() fills its buffer with, so that a missing store shows.
inline constexpr uint32_t kUnwritten = 0xdeadbeef;

// Runs llvm-mc. Labels, macros, .rept and .long all work. Throws with the assembler's message.
Words assemble(std::string_view source, uint32_t wave_size = 64, Chip chip = Chip::Gfx1013);

// A V# of `bytes` bytes with no stride, 32-bit floats and OOB_SELECT 3, as compilers expect of a raw buffer.
std::array<uint32_t, 4> raw_buffer(uint64_t address, uint32_t bytes);

// A compute shader in assembly, with its memory:
//
//   Snippet snippet(R"(
//       v_lshlrev_b32 v0, 2, v0
//       buffer_load_dword v1, v0, s[0:3], 0 offen
//       v_not_b32 v1, v1
//       buffer_store_dword v1, v0, s[4:7], 0 offen)");
//   snippet.input(values);                      // s[0:3]
//   const uint64_t out = snippet.output(64);    // s[4:7]
//   CHECK(snippet.run().words(out) == expected);
struct Snippet {
  // Texels in the snippet's memory, as case.proto's Image.
  struct Image {
    uint64_t address = 0;
    std::string type = "2d";
    std::string format;
    uint32_t width = 1;
    uint32_t height = 1;
    uint32_t depth = 1;
    uint32_t levels = 1;
  };

  // One group of one wave. An s_endpgm is added after `source`. The snippets of one case need different
  // numbers, which keep their addresses apart.
  explicit Snippet(std::string source = {}, uint32_t wave_size = 64, uint32_t number = 0);

  // Each of these maps the words at a fresh address, with unmapped memory on both sides, and returns it.
  // input() and output() also append a raw V# to the user data.
  uint64_t place(std::span<const uint32_t> words);
  uint64_t input(std::span<const uint32_t> words);
  uint64_t output(size_t word_count);

  // Both append to the user data.
  void push(std::span<const uint32_t> words);
  void push_pointer(uint64_t address);

  Outcome run(const RunOptions& options = {}) const;
  void to_case(v1::Case& out) const;
  // Its request, memory and images, without a dispatch.
  void add_to(v1::Case& out) const;

  std::string source;
  // Used in place of `source` if not empty.
  Words code;
  uint64_t code_address;
  // If not empty, the back half of a linked program. An s_endpgm is added.
  std::string back_source;
  // More of the RecompileRequest in text form, such as "user_data_address: 4096".
  std::string request;
  // Chip, wave size, modes, group size, LDS and so on. Its code and user_data_count are ignored.
  ShaderInfo shader;
  std::array<uint32_t, 3> groups{1, 1, 1};
  std::array<uint32_t, 3> dispatch_threads{};
  Words user_data;
  // By address. A test may add regions of its own.
  std::map<uint64_t, Words> memory;
  std::vector<Image> images;

 private:
  uint64_t next_address_;
};

// Throws if the text is malformed.
void merge_text(const std::string& text, google::protobuf::Message& message);

// Runs a case and brings all of its memory back, in place of checking expectations.
Outcome run_for_memory(v1::Case& test, const RunOptions& options);

}  // namespace shaderd::test
