#include "check/trace.h"

#include <bitset>
#include <set>

#include "interpreter/wave.h"

namespace shaderd::check {
namespace {

// A driver's compile time grows faster than the number of stores.
constexpr size_t kProbesInBatch = 96;

Stage stage_of(const v1::RecompileRequest& request) {
  return request.has_compute() ? Stage::Compute : request.has_pixel() ? Stage::Pixel : Stage::Vertex;
}

// The scalar registers of a wave whose values depend on which lanes it holds: masks, what it read from one
// lane, and whatever follows from those.
class LaneDependence {
 public:
  LaneDependence() { registers_.set(operand::kExecLo).set(operand::kExecHi); }

  void follow(const Instruction& inst, unsigned wave_size) {
    const OpcodeInfo& op = inst.info();
    const bool is_scalar = op.name.starts_with("s_");
    const bool reads_scc = op.name.starts_with("s_cselect") || op.name.starts_with("s_cmov") ||
                           op.name.starts_with("s_addc") || op.name.starts_with("s_subb");
    bool depends = !is_scalar || op.name.find("exec") != std::string_view::npos ||
                   (reads_scc && registers_[operand::kScc]);
    for (const Operand& source : inst.src) {
      for (unsigned i = 0; source.is_scalar_register() && i < dword_count(source.type, wave_size); ++i)
        depends |= registers_[source.code + i];
    }
    for (const Probe& result : probes_of(inst, wave_size)) {
      if (result.is_scalar())
        registers_[result.code] =
            depends || result.code == operand::kExecLo || result.code == operand::kExecHi;
    }
    if (is_scalar && depends) registers_.set(operand::kScc);
  }

  bool holds_for(const Probe& probe) const { return probe.is_scalar() && registers_[probe.code]; }

 private:
  std::bitset<operand::kVgpr0> registers_;
};

// The probes for one shader's instructions, in the order in which they first run.
class ProbeCollector final : public interpreter::Observer {
 public:
  explicit ProbeCollector(const v1::RecompileRequest& request)
      : request_(request), listing_(request.shader()) {}

  void executed(const interpreter::Wave& wave, const Instruction& inst) override {
    const uint64_t offset = wave.pc - request_.shader().address();
    if (wave.program.shader.stage != stage_of(request_)) return;
    loops |= !last_offsets_.insert({&wave, offset}).second && last_offsets_[&wave] >= offset;
    last_offsets_[&wave] = offset;
    // A host forms its own waves of pixels, and takes very long to compile a shader that logs their masks.
    LaneDependence* dependence = request_.has_compute() ? nullptr : &dependences_[&wave];
    if (dependence) dependence->follow(inst, wave.size());
    const Listing::Line* line = seen_.insert(offset).second ? listing_.at(offset) : nullptr;
    if (line && line->instruction) {
      for (const Probe& probe : probes_of(*line->instruction, wave.size())) {
        if (!dependence || !dependence->holds_for(probe)) probes.push_back(probe);
      }
    }
    if (wave.state != interpreter::Wave::State::Ended) return;
    last_offsets_.erase(&wave);
    dependences_.erase(&wave);
  }

  std::vector<Probe> probes;
  // Otherwise an instruction can only be misled by those at lower offsets, or by another wave.
  bool loops = false;

 private:
  const v1::RecompileRequest& request_;
  Listing listing_;
  std::set<uint64_t> seen_;
  std::map<const interpreter::Wave*, uint64_t> last_offsets_;
  std::map<const interpreter::Wave*, LaneDependence> dependences_;
};

class Tracer {
 public:
  Tracer(const v1::Case& test, const Judgement& judgement, Device& device, const JudgeOptions& options)
      : test_(test), judgement_(judgement), device_(device), options_{options.step_limit * 16} {
    if (const auto& author = judgement.differences.front().author) focus_ = author->thread;
  }

  // The earliest suspect so far stays in each batch, to be measured against the new probes.
  std::optional<Divergence> search(int request, bool with_scalars) {
    ProbeCollector collector(test_.requests(request));
    (void)interpreter::interpret(test_, {.step_limit = options_.step_limit, .observer = &collector});
    std::erase_if(collector.probes, [&](const Probe& probe) { return probe.is_scalar() && !with_scalars; });
    if (!collector.loops) std::ranges::stable_sort(collector.probes, {}, &Probe::offset);
    std::optional<Divergence> earliest;
    std::optional<Probe> suspect;
    for (std::span<const Probe> rest = collector.probes; !rest.empty() && (collector.loops || !earliest);) {
      const std::span fresh = rest.first(std::min(kProbesInBatch, rest.size()));
      rest = rest.subspan(fresh.size());
      std::vector<Probe> batch(fresh.begin(), fresh.end());
      if (suspect) batch.push_back(*suspect);
      if (const auto found = first_divergence(request, batch)) std::tie(earliest, suspect) = *found;
    }
    return earliest;
  }

 private:
  // Whether the device's value, put into the interpreter, changes a word that differs. A host is free to have
  // others in registers that reach no result, such as those of the primitive export.
  bool matters(int request, const Probe& probe, uint32_t value) const {
    if (probe.code == operand::kScc) return true;
    v1::Case changed = test_;
    v1::Shader& shader = *changed.mutable_requests(request)->mutable_shader();
    Listing listing(shader);
    emit_move(listing.at(probe.offset)->words, probe.code, Source::constant(value));
    if (!set_code(shader, listing)) return true;
    const Result<interpreter::Run> run =
        interpreter::interpret(changed, {.step_limit = options_.step_limit / 8});
    return !run || std::ranges::any_of(judgement_.differences, [&](const Difference& difference) {
      return word_at(run->memory, difference.address) != difference.expected;
    });
  }

  std::optional<std::pair<Divergence, Probe>> first_divergence(int request,
                                                               const std::vector<Probe>& probes) const {
    const std::optional<ProbedCase> probed = add_probes(test_, request, probes, focus_);
    if (!probed) return std::nullopt;
    const Result<Judgement> logs = judge(probed->test, device_, options_);
    if (!logs) return std::nullopt;
    std::set<uint32_t> harmless;
    for (const Difference& difference : logs->differences) {
      if (!probed->logs_at(difference.address) || !difference.author) continue;
      const uint64_t entry = difference.address / ProbedCase::kEntryBytes * ProbedCase::kEntryBytes;
      const uint32_t number = word_at(logs->expected, entry), on_device = word_at(logs->actual, entry);
      if (number - 1 >= probes.size() || harmless.contains(number)) continue;
      if (number != on_device) {
        // Of two paths through code without loops, the lower instruction is the one that the other skipped.
        const bool extra =
            on_device - 1 < probes.size() && probes[on_device - 1].offset < probes[number - 1].offset;
        const Probe& probe = probes[(extra ? on_device : number) - 1];
        const unsigned exec = operand::kExecLo + difference.author->lane / 32;
        return {{{request, {probe.offset, exec}, *difference.author, !extra, extra}, probe}};
      }
      const Probe& probe = probes[number - 1];
      if (matters(request, probe, difference.actual))
        return {{{request, probe, *difference.author, difference.expected, difference.actual}, probe}};
      harmless.insert(number);
    }
    return std::nullopt;
  }

  const v1::Case& test_;
  const Judgement& judgement_;
  Device& device_;
  const JudgeOptions options_;
  interpreter::Thread focus_;
};

}  // namespace

std::optional<Divergence> find_store(const v1::Case& test, const Judgement& judgement) {
  const Difference& first = judgement.differences.front();
  for (int index = 0; first.author && index < test.requests_size(); ++index) {
    const v1::RecompileRequest& request = test.requests(index);
    Listing listing(request.shader());
    const Listing::Line* line = listing.at(first.author->pc - request.shader().address());
    if (stage_of(request) != first.author->stage || !line || !line->instruction) continue;
    const Instruction& inst = *line->instruction;
    const Operand* data = inst.info().encoding == Encoding::Exp
                              ? std::ranges::find_if(inst.src, &Operand::present)
                              : &inst.data();
    return Divergence{index,
                      {line->offset, data == inst.src.end() ? 0U : data->code},
                      *first.author,
                      first.expected,
                      first.actual};
  }
  return std::nullopt;
}

std::optional<Divergence> trace(const v1::Case& test, const Judgement& judgement, Device& device,
                                const JudgeOptions& options) {
  Tracer tracer(test, judgement, device, options);
  // To read a mask as a number takes the shader out of the one-lane model, where the fault may lie.
  for (int request = 0; request < test.requests_size(); ++request) {
    for (const bool with_scalars : {true, false}) {
      // A host tells a vertex shader other counts than the hardware would.
      if (with_scalars && test.requests(request).has_vertex()) continue;
      if (const std::optional<Divergence> found = tracer.search(request, with_scalars)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace shaderd::check
