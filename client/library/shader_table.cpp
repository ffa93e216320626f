#include "library/shader_table.h"

#include <algorithm>
#include <cstring>

#include "common/limits.h"
#include "library/code_size.h"
#include "library/guard.h"
#include "library/inputs.h"
#include "shaderd/v1/request.pb.h"

namespace shaderd::library {
namespace {

bool is_jump_to_back_half(uint32_t word) {
  return word == 0xbe80'2006 ||  // s_setpc_b64 s[6:7]
         word == 0xbefd'2106;    // s_swappc_b64 null, s[6:7]
}

}  // namespace

ShaderTable::ShaderTable(std::shared_ptr<Client> client, const shaderd_shader_table_options& options)
    : client_(std::move(client)),
      memory_{&required(options.read, "options.read"), options.read_context},
      options_(options) {
  check_flags(options.flags, SHADERD_TABLE_ATTACHMENTS_SWAP, "options.flags");
  if (options.target != nullptr)
    (target_ = read_struct(options.target, "target"))->struct_size = sizeof *target_;
  for (size_t program = 0; program < layouts_.size(); ++program) {
    if (options.layouts[program] == nullptr) continue;
    layouts_[program] = read_struct(options.layouts[program], "layout");
    layouts_[program]->struct_size = sizeof(shaderd_binding_layout);
  }
}

ShaderTable::Binary ShaderTable::read_binary(uint64_t address, uint32_t bytes) const {
  if (bytes > limits::kCodeBytes) {
    throw Error{ErrorCode::LimitExceeded,
                fmt::format("the shader has {} bytes of code; the limit is {}", bytes, limits::kCodeBytes)};
  }
  std::vector<uint32_t> code(bytes / 4);
  if (!memory_.read(address, std::span(code))) {
    throw Error{.code = ErrorCode::UnmappedMemory,
                .message = fmt::format("the {} bytes of code at {:#x} are not mapped", bytes, address),
                .address = address};
  }
  const bool jumps = std::any_of(code.begin(), code.end(), is_jump_to_back_half);
  return {std::make_shared<const std::vector<uint32_t>>(std::move(code)), jumps};
}

void ShaderTable::add(const shaderd_header& header) {
  if (header.code_address == 0 || header.code_bytes < 4)
    throw Error{ErrorCode::InvalidRequest, "the header has no code; parse it where the guest has created it"};
  Binary binary = read_binary(header.code_address, header.code_bytes);
  binary.jumps_to_back_half =
      header.type == SHADERD_HEADER_GEOMETRY_FRONT || header.type == SHADERD_HEADER_HULL_FRONT;
  binary.direct_slots.assign(header.direct_slots, header.direct_slots + header.direct_slot_count);
  binary.header = {.type = header.type,
                   .scratch_bytes = header.scratch_bytes,
                   .direct_slot_count = header.direct_slot_count,
                   .direct_slots = binary.direct_slots.data()};
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = binaries_.try_emplace(header.code_address);
  // Fusing adds a back half again, and a game may create a shader twice. Their compiles go on.
  if (!is_new && *known->second.code == *binary.code) {
    binary.code = known->second.code;
    binary.states = std::move(known->second.states);
  }
  known->second = std::move(binary);
}

void ShaderTable::forget(uint64_t address, uint64_t size) {
  const std::lock_guard lock(mutex_);
  auto binary = binaries_.lower_bound(address - std::min<uint64_t>(address, limits::kCodeBytes));
  while (size != 0 && binary != binaries_.end() &&
         (binary->first < address || binary->first - address < size)) {
    const bool overlaps = binary->first + 4 * binary->second.code->size() > address;
    binary = overlaps ? binaries_.erase(binary) : std::next(binary);
  }
}

// Nothing says when the guest replaces code that was never added, so that is compared each time.
ShaderTable::Binary& ShaderTable::binary_at(uint64_t address) {
  if (const auto known = binaries_.find(address); known != binaries_.end()) {
    Binary& binary = known->second;
    if (binary.header) return binary;
    if (code_now_.size() < binary.code->size()) code_now_.resize(binary.code->size());
    if (memory_.read(address, std::span(code_now_).first(binary.code->size())) &&
        std::equal(binary.code->begin(), binary.code->end(), code_now_.begin()))
      return binary;
  }
  Binary binary = read_binary(address, code_size(memory_, address));
  return binaries_[address] = std::move(binary);
}

void ShaderTable::want(const RegisterFile& registers, uint32_t program, uint32_t flags, const Binary& binary,
                       const shaderd_variant* previous) {
  std::memset(&wanted_, 0, sizeof wanted_);
  shaderd_shader_info& info = wanted_.info;
  info.struct_size = sizeof info;
  info.chip = options_.chip;
  info.options = options_.options;
  info.code = binary.code->data();
  info.code_words = binary.code->size();
  info.target = target_ ? &*target_ : nullptr;
  info.layout = layouts_[program] ? &*layouts_[program] : nullptr;
  describe(registers, program, binary.header ? &*binary.header : nullptr, previous, wanted_.stages, info);
  const bool fetches = info.hull != nullptr || (info.vertex != nullptr && info.tessellator == nullptr);
  if ((flags & SHADERD_FIND_INDIRECT) != 0 && fetches) {
    shaderd_vertex_state& vertex = wanted_.stages.vertex;
    vertex.flags |= SHADERD_VERTEX_INDIRECT;
    vertex.base_vertex_sgpr = flags >> 8 & 0xff;
    vertex.base_instance_sgpr = flags >> 16 & 0xff;
    vertex.draw_index_sgpr = flags >> 24;
  }
  if ((options_.flags & SHADERD_TABLE_ATTACHMENTS_SWAP) == 0) return;
  for (shaderd_color_target& target : wanted_.stages.pixel.targets) std::fill_n(target.channels, 4, 0);
}

const std::shared_ptr<shaderd_shader>& ShaderTable::select(const RegisterFile& registers, uint32_t program,
                                                           uint32_t flags, const shaderd_variant* previous,
                                                           const shaderd_variant* next) {
  const hardware::Program& place = program_numbered(program);
  check_flags(flags & 0xff, SHADERD_FIND_INDIRECT, "flags");
  const bool is_hull = program == SHADERD_PROGRAM_HULL;
  if (next != nullptr && next->reads == nullptr && !is_hull)
    throw Error{ErrorCode::InvalidRequest, "next is no pixel shader's variant"};
  const uint64_t address = registers.code_address(place.code);
  Binary& binary = binary_at(address);
  want(registers, program, flags, binary, previous);
  if (next != nullptr && is_hull && next->mesh != nullptr)
    wanted_.info.geometry = &(wanted_.stages.geometry = hull_pass_state(registers));
  if (next != nullptr && !is_hull) wanted_.info.next_stage_reads = &(wanted_.next_stage_reads = *next->reads);
  // The back half's register keeps its value while whole programs run.
  Words back;
  if (place.merged && binary.jumps_to_back_half) {
    const uint64_t back_address = registers.code_address(place.back_code);
    if (back_address != 0 && back_address != address) back = binary_at(back_address).code;
  }
  if (back) {
    wanted_.info.back_code = back->data();
    wanted_.info.back_code_words = back->size();
  }

  auto& states = binary.states;
  auto found = std::find_if(states.begin(), states.end(), [&](const auto& registered) {
    return std::memcmp(&registered->state, &wanted_, sizeof wanted_) == 0;
  });
  if (found == states.end()) {
    auto registered = std::make_unique<Registered>();
    std::memcpy(&registered->state, &wanted_, sizeof wanted_);
    registered->back = std::move(back);
    registered->shader = std::make_shared<shaderd_shader>(client_, read_shader(&wanted_.info));
    if (states.size() == kMostStates) states.pop_back();
    found = states.insert(states.end(), std::move(registered));
  }
  std::rotate(states.begin(), found, found + 1);
  return states.front()->shader;
}

shaderd_shader* ShaderTable::find(const RegisterFile& registers, uint32_t program, uint32_t flags,
                                  const shaderd_variant* previous, const shaderd_variant* next) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<shaderd_shader>& shader = select(registers, program, flags, previous, next);
  return (last_found_[program] = shader).get();
}

void ShaderTable::prepare(const RegisterFile& registers, uint32_t program) {
  const std::lock_guard lock(mutex_);
  select(registers, program, 0, nullptr, nullptr)->prepare();
}

}  // namespace shaderd::library
