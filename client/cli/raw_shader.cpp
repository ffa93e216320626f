#include "cli/raw_shader.h"

#include <fmt/core.h>

#include <cstring>
#include <map>

#include "cli/session.h"
#include "common/limits.h"
#include "common/wire/convert.h"
#include "library/inputs.h"
#include "shaderd/registers.hpp"

namespace shaderd::cli {
namespace {

namespace fs = std::filesystem;

std::vector<uint32_t> read_code(const fs::path& file) {
  const std::string bytes = value_or_exit(cases::read_file(file, limits::kCodeBytes));
  if (bytes.size() % 4 != 0) {
    throw Fatal(Exit::BadInput,
                fmt::format("{}: {} bytes is not a whole number of words", file.string(), bytes.size()));
  }
  if (bytes.starts_with("\177ELF")) {
    throw Fatal(Exit::BadInput,
                file.string() + ": this is an ELF file; give the contents of its .text section");
  }
  std::vector<uint32_t> code(bytes.size() / 4);
  bytes.copy(reinterpret_cast<char*>(code.data()), bytes.size());
  return code;
}

client::Header read_header(const fs::path& file, uint64_t address) try {
  const std::string bytes = value_or_exit(cases::read_file(file, limits::kCodeBytes));
  return {bytes.data(), bytes.size(), address};
} catch (const client::Error& error) {
  throw Fatal(Exit::BadInput, fmt::format("{}: {}", file.string(), error.what()));
}

v1::RecompileRequest request_from_flags(std::span<const uint32_t> code, const RawShaderFlags& flags) {
  v1::RecompileRequest request;
  v1::Shader& shader = *request.mutable_shader();
  shader.mutable_code()->Assign(code.begin(), code.end());
  shader.set_wave_size(flags.wave_size);
  shader.set_address(flags.address);
  shader.set_scratch_bytes(flags.scratch_bytes);
  if (flags.float_mode) shader.set_float_mode(*flags.float_mode);
  request.mutable_user_data()->Assign(flags.user_data.begin(), flags.user_data.end());
  request.set_user_data_base(flags.user_data_base);

  v1::ComputeState& compute = *request.mutable_compute();
  compute.mutable_group_size()->Assign(flags.group_size.begin(), flags.group_size.end());
  for (const char* axis : {"x", "y", "z"}) compute.add_group_id_enabled(flags.group_ids.contains(axis));
  compute.set_group_size_enabled(flags.group_size_sgpr);
  compute.set_lds_bytes(flags.lds_bytes);
  return request;
}

v1::RecompileRequest request_from_registers(std::span<const uint32_t> code, const RawShaderFlags& flags) try {
  const std::map<std::string, uint32_t> programs{{"compute", SHADERD_PROGRAM_COMPUTE},
                                                 {"pixel", SHADERD_PROGRAM_PIXEL},
                                                 {"vertex", SHADERD_PROGRAM_GEOMETRY},
                                                 {"hull", SHADERD_PROGRAM_HULL}};
  const uint32_t program = programs.at(flags.stage);
  client::Registers registers;
  std::optional<client::Header> header;
  if (!flags.header.empty()) {
    registers.load(header.emplace(read_header(flags.header, flags.header_address)));
    if ((*header)->type == SHADERD_HEADER_PIXEL) registers.link(nullptr, *header);
  }
  for (uint32_t space = 0; space < flags.registers.size(); ++space) {
    for (const auto& [offset, value] : flags.registers[space]) registers.write(space, offset, value);
  }

  shaderd_shader_info info = registers.describe(program, header ? header->get() : nullptr);
  auto draw = client::make<shaderd_draw>();
  registers.fill(program, draw);
  std::vector<uint32_t> user_data(draw.user_data, draw.user_data + info.user_data_count);
  user_data.resize(std::max(user_data.size(), flags.user_data.size()));
  std::copy(flags.user_data.begin(), flags.user_data.end(), user_data.begin());
  const std::vector<uint32_t> back = flags.back.empty() ? std::vector<uint32_t>() : read_code(flags.back);
  info.code = code.data();
  info.code_words = code.size();
  info.back_code = back.data();
  info.back_code_words = back.size();
  info.user_data_count = static_cast<uint32_t>(user_data.size());

  v1::RecompileRequest request = library::read_shader(&info);
  wire::to_proto(
      DrawInputs{.user_data = user_data,
                 .code_address = flags.address != 0 ? flags.address : draw.code_address,
                 .back_address = flags.back_address != 0 ? flags.back_address : draw.back_code_address,
                 .user_data_address = draw.user_data_address},
      request);
  return request;
} catch (const Error& error) {
  throw Fatal(Exit::BadInput, error.message);
}

}  // namespace

v1::Case raw_case(const fs::path& file, const RawShaderFlags& flags) {
  const std::vector<uint32_t> code = read_code(file);
  v1::Case test;
  test.set_name(file.stem().string());
  v1::RecompileRequest& request = *test.add_requests() =
      flags.from_registers() ? request_from_registers(code, flags) : request_from_flags(code, flags);
  request.mutable_shader()->set_chip(flags.chip == "gfx1030" ? v1::CHIP_GFX1030 : v1::CHIP_GFX1013);
  for (const auto& [address, path] : flags.memory) {
    v1::MemoryRegion& region = *test.add_memory();
    region.set_address(address);
    region.set_data(value_or_exit(cases::read_file(path, limits::kMemoryBytes)));
  }
  return test;
}

}  // namespace shaderd::cli
