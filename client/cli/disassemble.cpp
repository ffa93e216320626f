#include <fmt/ranges.h>

#include "check/listing.h"
#include "cli/raw_shader.h"
#include "cli/session.h"
#include "common/wire/validate.h"
#include "recompiler/isa/disassembler.h"

namespace shaderd::cli {
namespace {

constexpr uint32_t kCodeEnd = 0xbf9f0000;

// Returns whether all the code that control can reach is valid.
bool print_listing(const google::protobuf::RepeatedField<uint32_t>& code, const v1::Shader& shader) {
  const check::Listing listing({code.data(), static_cast<size_t>(code.size())}, shader);
  for (const check::Listing::Line& line : listing.lines) {
    const std::optional<Instruction>& inst = line.instruction;
    if (!inst && line.words[0] == kCodeEnd) continue;
    const std::string text =
        inst ? shaderd::disassemble(*inst, shader.wave_size(), static_cast<Chip>(shader.chip()))
             : fmt::format(".long {:#010x}", line.words[0]);
    const bool branches = inst && inst->info().has(OpFlag::Branch);
    fmt::print("  {:<70} // {:#06x}: {:08x}{}\n", text, line.offset, fmt::join(line.words, " "),
               branches ? fmt::format(", to {:#06x}", 4 * inst->branch_target()) : "");
  }
  if (listing.error) fmt::print("// {}: {}\n", name_of(listing.error->code), listing.error->message);
  return !listing.error;
}

}  // namespace

Exit disassemble(const std::filesystem::path& file, const RawShaderFlags& flags) {
  const v1::Case test = flags.stage.empty() ? value_or_exit(cases::load_case(file)) : raw_case(file, flags);
  bool valid = true;
  for (int index = 0; const v1::RecompileRequest& request : test.requests()) {
    if (const auto fault = wire::validate(request)) throw Fatal(Exit::CaseFailed, fault->message);
    const v1::Shader& shader = request.shader();
    fmt::print("// Request {}: {} shader at {:#x}, wave{}\n// User data from s{}: {:#x}\n", index++,
               v1::RecompileRequest::descriptor()->FindFieldByNumber(request.stage_case())->name(),
               shader.address(), shader.wave_size(), request.user_data_base(),
               fmt::join(request.user_data(), " "));
    valid &= print_listing(shader.code(), shader);
    if (request.back().code().empty()) continue;
    fmt::print("// Back half at {:#x}\n", request.back().address());
    valid &= print_listing(request.back().code(), shader);
  }
  return valid ? Exit::Ok : Exit::CaseFailed;
}

}  // namespace shaderd::cli
