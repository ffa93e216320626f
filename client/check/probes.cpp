#include "check/probes.h"

#include <bitset>

#include "cases/work.h"
#include "common/buffer_descriptor.h"

namespace shaderd::check {
namespace {

constexpr uint32_t kMostLogBytes = 4 << 20;
constexpr uint32_t kMostEntries = 8192;  // of one thread
constexpr uint32_t kVertexSlots = 1024;
// Far from anything that a guest maps.
constexpr uint64_t kProbeSpace = 0x7e00'0000'0000;
constexpr uint64_t kProbeSpacing = 1 << 24;
// Of SPI_PS_INPUT_ADDR, and the VGPRs that each earlier bit takes.
constexpr unsigned kIntegerPositionBit = 15;
constexpr unsigned kInputVgprs[kIntegerPositionBit] = {2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1};
// Group ids, the size word and the scratch offset; and the most VGPRs that any stage starts with.
constexpr unsigned kSystemSgprs = 5;
constexpr unsigned kEntryVgprs = 24;

using RegisterSet = std::bitset<operand::kVgpr0 + operand::kVgprCount + 16>;

RegisterSet named_registers(const Listing& listing) {
  RegisterSet named;
  for (const Listing::Line& line : listing.lines) {
    if (!line.instruction) continue;
    const Instruction& inst = *line.instruction;
    for (const Operand& used : {inst.dst, inst.carry, inst.src[0], inst.src[1], inst.src[2], inst.src[3]}) {
      for (unsigned i = 0; i < dword_count(used.type); ++i) named.set(used.code + i);
    }
    for (unsigned i = 0; inst.info().encoding == Encoding::Mimg && i < inst.image.address_count; ++i)
      named.set(operand::kVgpr0 + inst.image_address(i));
  }
  return named;
}

// The highest four in a row from `first` to `end` that are free and aligned.
std::optional<unsigned> free_quad(const RegisterSet& named, unsigned first, unsigned end) {
  for (unsigned code = end / 4 * 4; code >= first + 4;) {
    code -= 4;
    if (!named[code] && !named[code + 1] && !named[code + 2] && !named[code + 3]) return code;
  }
  return std::nullopt;
}

uint64_t unused_address(const v1::Case& test) {
  uint64_t address = kProbeSpace;
  for (const cases::Region& region : cases::regions_of(test)) {
    if (region.address - kProbeSpace < kProbeSpacing << 8)
      address = std::max(address, region.address + kProbeSpacing);
  }
  return address;
}

// The code before the shader's own, which gives each thread the offset of its first entry.
class Prologue {
 public:
  explicit Prologue(unsigned cursor) : cursor_(cursor) {}

  // Each returns the number of threads that may log.
  uint32_t compute(v1::RecompileRequest& request, const std::array<uint32_t, 3>& groups,
                   const interpreter::Thread& focus) {
    v1::ComputeState& state = *request.mutable_compute();
    state.mutable_group_size()->Resize(3, 1);
    state.mutable_group_id_enabled()->Resize(3, false);
    emit_move(code, own().code, Source::vgpr(0));
    uint32_t threads = state.group_size(0);
    for (int axis = 1; axis < 3; threads *= state.group_size(axis++)) {
      if (state.group_size(axis) > 1)
        emit_vector(code, Opcode::v_mad_u32_u24, cursor_,
                    {Source::vgpr(axis), Source::constant(threads), own()});
    }
    slot_to_offset();

    // Group ids that only the prologue needs push the shader's own SGPRs up, so those move back.
    unsigned given = request.user_data_base() + request.user_data_size(), wanted = given;
    const auto move_back = [&] {
      if (given != wanted) emit_move(code, wanted, {given});
      ++wanted;
    };
    for (int axis = 0; axis < 3; ++axis) {
      if (groups[axis] > 1) silence_unless({given}, focus.group[axis]);
      if (state.group_id_enabled(axis)) move_back();
      state.set_group_id_enabled(axis, state.group_id_enabled(axis) || groups[axis] > 1);
      given += state.group_id_enabled(axis);
    }
    for (const bool present : {state.group_size_enabled(), request.shader().scratch_bytes() != 0}) {
      if (present) move_back();
      given += present;
    }
    return threads;
  }

  uint32_t vertex(const interpreter::Thread& focus) {
    emit_vector(code, Opcode::v_and_b32, cursor_, {Source::vgpr(5), Source::constant(kVertexSlots - 1)});
    slot_to_offset();
    silence_unless(Source::vgpr(8), focus.instance);
    return kVertexSlots;
  }

  uint32_t pixel(v1::PixelState& state, const interpreter::Thread& focus) {
    unsigned position = 0;
    for (unsigned input = 0; input < kIntegerPositionBit; ++input)
      position += (state.input_addr() >> input & 1) * kInputVgprs[input];
    state.set_input_addr(state.input_addr() | 1 << kIntegerPositionBit);
    state.set_input_ena(state.input_ena() | 1 << kIntegerPositionBit);
    emit_move(code, own().code, Source::constant(ProbedCase::kEntryBytes));
    silence_unless(Source::vgpr(position), focus.pixel[0] | focus.pixel[1] << 16);
    return 1;
  }

  Words code;

 private:
  Source own() const { return Source::vgpr(cursor_); }

  void slot_to_offset() {
    const Source entry = Source::constant(ProbedCase::kEntryBytes);
    emit_vector(code, Opcode::v_mad_u32_u24, cursor_, {own(), entry, entry});
  }

  // Puts the offset out of the log's range.
  void silence_unless(Source source, uint32_t value) {
    const unsigned spare = cursor_ + 1;
    emit_vector(code, Opcode::v_xor_b32, spare, {source, Source::constant(value)});
    emit_vector(code, Opcode::v_min_u32, spare, {Source::vgpr(spare), Source::constant(1)});
    emit_vector(code, Opcode::v_lshl_or_b32, cursor_, {Source::vgpr(spare), Source::constant(31), own()});
  }

  unsigned cursor_;
};

// Keeps the log's stores to the lanes that a pixel shader starts with. If a helper lane might write memory, a
// module would have to carry the whole wave in each quad, and a driver takes minutes to compile that.
class CoveredLanes {
 public:
  // It takes four SGPRs, and changes no other but EXEC.
  CoveredLanes(unsigned first_sgpr, unsigned wave_size)
      : covered_(first_sgpr), saved_(first_sgpr + 2), words_(wave_size / 32) {}

  void remember(Words& code) const { copy(code, covered_, operand::kExecLo); }
  void enter(Words& code, unsigned spare_vgpr) const {
    copy(code, saved_, operand::kExecLo);
    emit_vector(code, Opcode::v_cndmask_b32, spare_vgpr,
                {Source::constant(0), Source::constant(1), {covered_}});
    emit_vector(code, Opcode::v_cmpx_ne_u32, operand::kExecLo,
                {Source::vgpr(spare_vgpr), Source::constant(0)});
  }
  void leave(Words& code) const { copy(code, operand::kExecLo, saved_); }

 private:
  void copy(Words& code, unsigned to, unsigned from) const {
    for (unsigned word = 0; word < words_; ++word) emit_move(code, to + word, {from + word});
  }

  unsigned covered_;
  unsigned saved_;
  unsigned words_;
};

}  // namespace

std::vector<Probe> probes_of(const Instruction& inst, unsigned wave_size) {
  const OpcodeInfo& op = inst.info();
  std::vector<Probe> probes;
  // An interpolation's first step has no value of its own on a host, and an instruction that reads or writes
  // the pc cannot be moved.
  if (op.name.starts_with("v_interp_p1") || op.name.ends_with("pc_b64") || op.has(OpFlag::Branch))
    return probes;
  for (const Operand& result : {inst.dst, inst.carry}) {
    for (unsigned i = 0; result.code != operand::kNull && i < dword_count(result.type, wave_size); ++i)
      probes.push_back({inst.offset, result.code + i});
  }
  if (op.name.starts_with("s_cmp") || op.name.starts_with("s_bitcmp"))
    probes.push_back({inst.offset, operand::kScc});
  return probes;
}

std::optional<ProbedCase> add_probes(const v1::Case& test, int index, std::span<const Probe> probes,
                                     const interpreter::Thread& focus) {
  ProbedCase probed{test, unused_address(test)};
  v1::RecompileRequest& request = *probed.test.mutable_requests(index);
  v1::Shader& shader = *request.mutable_shader();
  Listing listing(shader);
  const RegisterSet named = named_registers(listing);
  const unsigned private_vgprs =
      shader.first_shared_vgpr() != 0 ? shader.first_shared_vgpr() : operand::kVgprCount;
  const unsigned entry_sgprs = request.user_data_base() + request.user_data_size() + kSystemSgprs;
  const auto buffer = free_quad(named, entry_sgprs, operand::kSgprCount);
  const auto spare = free_quad(named, operand::kVgpr0 + kEntryVgprs, operand::kVgpr0 + private_vgprs);
  if (!buffer || !spare || !request.back().code().empty()) return std::nullopt;

  const unsigned cursor = *spare - operand::kVgpr0, entry = cursor + 2;
  Prologue prologue(cursor);
  probed.slots = 1 + (request.has_compute() ? prologue.compute(request, cases::groups_of(test), focus)
                      : request.has_pixel() ? prologue.pixel(*request.mutable_pixel(), focus)
                                            : prologue.vertex(focus));
  std::optional<CoveredLanes> covered;
  if (const auto masks = free_quad(named, entry_sgprs, *buffer); masks && request.has_pixel())
    covered.emplace(*masks, shader.wave_size()).remember(prologue.code);
  const uint32_t row_bytes = probed.slots * ProbedCase::kEntryBytes;
  probed.log_bytes = row_bytes * std::min(kMostEntries, kMostLogBytes / row_bytes);
  const std::array descriptor{uint32_t(probed.log_address), uint32_t(probed.log_address >> 32),
                              probed.log_bytes, BufferDescriptor::kRawWord3};
  for (unsigned i = 0; i < 4; ++i) emit_move(prologue.code, *buffer + i, Source::constant(descriptor[i]));

  for (uint32_t number = 0; const Probe& probe : probes) {
    Words& code = listing.at(probe.offset)->words;
    emit_move(code, Source::vgpr(entry).code, Source::constant(++number));
    emit_move(code, Source::vgpr(entry + 1).code, {probe.code});
    if (covered) covered->enter(code, cursor + 1);
    emit_store_pair(code, entry, cursor, *buffer);
    if (covered) covered->leave(code);
    emit_vector(code, Opcode::v_add_nc_u32, cursor, {Source::vgpr(cursor), Source::constant(row_bytes)});
  }

  // The longer code moves out of the way. The original stays, for any pointer into it.
  v1::MemoryRegion& original = *probed.test.add_memory();
  original.set_address(shader.address());
  original.set_data(shader.code().data(), size_t{4} * shader.code_size());
  v1::MemoryRegion& log = *probed.test.add_memory();
  log.set_address(probed.log_address);
  log.mutable_data()->resize(probed.log_bytes);
  shader.set_address(probed.log_address + kProbeSpacing);
  return set_code(shader, listing, prologue.code) ? std::optional(std::move(probed)) : std::nullopt;
}

}  // namespace shaderd::check
