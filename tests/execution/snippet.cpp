#include "execution/snippet.h"

#include <google/protobuf/text_format.h>

#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::test {
namespace {

constexpr uint64_t kSnippetSpacing = 0x1000'0000;

}  // namespace

void merge_text(const std::string& text, google::protobuf::Message& message) {
  if (!google::protobuf::TextFormat::MergeFromString(text, &message))
    throw std::runtime_error("this is no " + std::string(message.GetTypeName()) + ": " + text);
}

std::array<uint32_t, 4> raw_buffer(uint64_t address, uint32_t bytes) {
  return {static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32), bytes, 0x31016fac};
}

Snippet::Snippet(std::string source, uint32_t wave_size, uint32_t number)
    : source(std::move(source)),
      code_address(0x3'0000'0000 + number * kSnippetSpacing),
      next_address_(0x2'1000'0000 + number * kSnippetSpacing) {
  shader.wave_size = wave_size;
  shader.compute.group_size = {wave_size, 1, 1};
}

uint64_t Snippet::place(std::span<const uint32_t> words) {
  constexpr uint64_t kSpacing = 1 << 16;
  const uint64_t address = next_address_;
  next_address_ += (words.size_bytes() / kSpacing + 2) * kSpacing;
  memory[address].assign(words.begin(), words.end());
  return address;
}

uint64_t Snippet::input(std::span<const uint32_t> words) {
  const uint64_t address = place(words);
  push(raw_buffer(address, static_cast<uint32_t>(words.size_bytes())));
  return address;
}

uint64_t Snippet::output(size_t word_count) { return input(Words(word_count, kUnwritten)); }

void Snippet::push(std::span<const uint32_t> words) {
  user_data.insert(user_data.end(), words.begin(), words.end());
}

void Snippet::push_pointer(uint64_t address) {
  push(std::array{static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32)});
}

void Snippet::to_case(v1::Case& out) const {
  out.set_name("snippet");
  out.mutable_dispatch()->mutable_groups()->Add(groups.begin(), groups.end());
  add_to(out);
}

void Snippet::add_to(v1::Case& out) const {
  const Words words = code.empty() ? assemble(source + "\ns_endpgm", shader.wave_size, shader.chip) : code;
  ShaderInfo info = shader;
  DrawInputs inputs{user_data, code_address, dispatch_threads};
  info.code = words;
  info.user_data_count = static_cast<uint32_t>(user_data.size());
  Words back;
  if (!back_source.empty()) {
    info.back_code = back = assemble(back_source + "\ns_endpgm", shader.wave_size, shader.chip);
    inputs.back_address = code_address + kSnippetSpacing / 2;
  }
  v1::RecompileRequest& added = *out.add_requests();
  wire::to_proto(info, added);
  wire::to_proto(inputs, added);
  merge_text(request, added);

  for (const auto& [address, contents] : memory) {
    v1::MemoryRegion& region = *out.add_memory();
    region.set_address(address);
    region.set_data(std::string(wire::bytes_of(contents)));
  }
  for (const Image& image : images) {
    v1::Image& entry = *out.add_images();
    entry.set_address(image.address);
    entry.set_type(image.type);
    entry.set_format(image.format);
    entry.set_width(image.width);
    entry.set_height(image.height);
    entry.set_depth(image.depth);
    entry.set_levels(image.levels);
  }
}

Outcome Snippet::run(const RunOptions& options) const {
  v1::Case test;
  to_case(test);
  return run_for_memory(test, options);
}

Outcome run_for_memory(v1::Case& test, const RunOptions& options) {
  // These expectations only bring the memory back.
  for (const v1::MemoryRegion& region : test.memory()) {
    if (region.data().empty()) continue;
    v1::Expectation& expectation = *test.add_expect();
    expectation.set_address(region.address());
    expectation.set_data(region.data());
  }
  Outcome outcome = test::run(test, options);
  outcome.mismatch.clear();
  return outcome;
}

}  // namespace shaderd::test
