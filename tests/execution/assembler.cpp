#include <elf.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <stdexcept>

#include "execution/snippet.h"

namespace shaderd::test {
namespace {

template <typename T>
T load(const std::string& file, size_t offset) {
  T value;
  file.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

Words text_section(const std::string& elf) {
  const auto header = load<Elf64_Ehdr>(elf, 0);
  Words text;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const auto section = load<Elf64_Shdr>(elf, header.e_shoff + index * sizeof(Elf64_Shdr));
    if (section.sh_type == SHT_RELA || section.sh_type == SHT_REL)
      throw std::runtime_error("the snippet uses an undefined symbol");
    if (!(section.sh_flags & SHF_EXECINSTR)) continue;
    text.resize((section.sh_size + 3) / 4);
    elf.copy(reinterpret_cast<char*>(text.data()), section.sh_size, section.sh_offset);
  }
  return text;
}

}  // namespace

Words assemble(std::string_view source, uint32_t wave_size, Chip chip) {
  const std::unique_ptr<FILE, int (*)(FILE*)> input(std::tmpfile(), std::fclose);
  if (!input) throw std::runtime_error("cannot create a temporary file");
  fmt::print(input.get(), "{}\n", source);
  std::fflush(input.get());
  const std::string command = fmt::format(
      "llvm-mc-19 -triple=amdgcn -mcpu={} -mattr=+wavefrontsize{} -filetype=obj --no-warn </dev/fd/{} 2>&1",
      chip == Chip::Gfx1030 ? "gfx1030" : "gfx1013", wave_size, fileno(input.get()));
  FILE* pipe = popen(command.c_str(), "r");
  if (!pipe) throw std::runtime_error("cannot start llvm-mc-19");
  std::string output;
  std::array<char, 4096> chunk{};
  while (const size_t size = std::fread(chunk.data(), 1, chunk.size(), pipe))
    output.append(chunk.data(), size);
  if (pclose(pipe) != 0)
    throw std::runtime_error("llvm-mc-19 failed: " + output.substr(0, output.find(ELFMAG)));
  return text_section(output);
}

}  // namespace shaderd::test
