#include "interpreter/geometry_engine.h"

#include <numeric>

#include "interpreter/input_assembly.h"
#include "interpreter/scheduler.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::interpreter {
namespace {

using Launch = GeometryState::Launch;

constexpr unsigned kFirstPositionTarget = 12;
constexpr unsigned kPrimitiveTarget = 20;
constexpr unsigned kFirstParameterTarget = 32;
constexpr uint64_t kMostGroupsInDraw = 1 << 22;
// Groups wait to be drawn until all of their batch have run.
constexpr uint64_t kGroupsInBatch = 256;

// What one group works on.
struct GroupInput {
  std::vector<uint32_t> vertices;   // their indices, by slot
  std::vector<Corners> primitives;  // of slots
  uint32_t first_primitive = 0;
  uint32_t first_invocation = 0;
};

// Which lane a vertex gets is the hardware's to choose.
void rotate_slots(GroupInput& input) {
  std::rotate(input.vertices.begin(), input.vertices.end() - 1, input.vertices.end());
  for (Corners& corners : input.primitives) {
    for (uint32_t& slot : corners) slot = (slot + 1) % input.vertices.size();
  }
}

const Export& exported(const Group& group, uint32_t thread, unsigned target) {
  static constexpr Export kNothing;
  const Wave& wave = *group.waves[thread / group.waves[0]->size()];
  const auto found = wave.exports.find(target);
  return found == wave.exports.end() ? kNothing : found->second[thread % wave.size()];
}

// The vectors that PA_CL_VS_OUT_CNTL enables follow the position without gaps.
std::shared_ptr<const Vertex> read_vertex(const Group& group, uint32_t thread, const VertexState& state) {
  const OutputControl control = state.output_control;
  auto vertex = std::make_shared<Vertex>();
  unsigned target = kFirstPositionTarget;
  std::ranges::transform(exported(group, thread, target++).words, vertex->position.begin(),
                         [](uint32_t word) { return kF32.decode(word); });
  if (state.point_size != 0) vertex->point_size = state.point_size;
  if (control.has_misc_vector()) {
    const std::array misc = exported(group, thread, target++).words;
    if (control.has_point_size()) vertex->point_size = kF32.decode(misc[0]);
    if (control.has_layer()) vertex->layer = uint32_t(field(misc[2], 0, 11));
    if (control.has_viewport()) vertex->viewport = uint32_t(field(misc[2], 16, 4));
    vertex->killed = control.has_kill_flag() && (misc[2] & control.kill_bits()) != 0;
  }
  for (unsigned i = 0; i < 8; ++i) {
    if (!control.has_distance_vector(i / 4)) continue;
    const Real distance = kF32.decode(exported(group, thread, target).words[i % 4]);
    if (bit(control.clip_enables(), i)) vertex->clip_distances.push_back(distance);
    if (bit(control.cull_enables(), i)) vertex->cull_distances.push_back(distance);
    target += i % 4 == 3;
  }
  const Wave& wave = *group.waves[thread / group.waves[0]->size()];
  for (auto entry = wave.exports.lower_bound(kFirstParameterTarget); entry != wave.exports.end(); ++entry)
    vertex->parameters[entry->first - kFirstParameterTarget] = entry->second[thread % wave.size()].words;
  return vertex;
}

class GeometryEngine {
 public:
  GeometryEngine(Machine& machine, Program& program, const v1::Draw& draw)
      : machine_(machine),
        program_(program),
        draw_(draw),
        state_(program.shader.geometry.value_or(assumed_state(program.shader))) {
    const bool fits = state_.invocations * state_.amplification <= GeometryState::kMaxGroupSize;
    invocations_ = fits ? state_.invocations : 1;
    form_groups(fits);
  }

  void run(const std::function<void(const Primitive&)>& emit) {
    const uint64_t total = inputs_.size() * uint64_t{draw_.instance_count()};
    if (total > kMostGroupsInDraw)
      fail(ErrorCode::LimitExceeded, "the draw has more than {} groups", kMostGroupsInDraw);
    for (uint64_t first = 0; first < total; first += kGroupsInBatch) {
      std::vector<std::vector<Primitive>> outputs(std::min(kGroupsInBatch, total - first));
      run_groups(
          machine_, outputs.size(), [&](uint64_t i) { return launch(first + i); },
          [&](uint64_t i, const Group& group) { outputs[i] = collect(first + i, group); });
      for (const std::vector<Primitive>& primitives : outputs) std::ranges::for_each(primitives, emit);
    }
  }

 private:
  // A request without geometry state is a plain vertex shader, whose groups are single waves.
  static GeometryState assumed_state(const ShaderInfo& shader) {
    return {.vertices_per_group = shader.wave_size,
            .primitives_per_group = shader.wave_size,
            .lds_bytes = 24 << 10};
  }

  // A fast launch reads no indices, and its topology only says how many vertices make a group.
  v1::Draw input_draw() const {
    v1::Draw draw = draw_;
    if (state_.launch != Launch::Fast) return draw;
    const std::string& name =
        v1::GeometryState::Topology_Name(static_cast<v1::GeometryState::Topology>(state_.topology));
    v1::Draw::Topology topology{};
    v1::Draw::Topology_Parse(name.substr(name.find('_') + 1), &topology);
    draw.set_topology(topology == v1::Draw::TRIANGLE_FAN ? v1::Draw::TRIANGLE_STRIP : topology);
    draw.clear_indices();
    return draw;
  }

  // A group ends where it would outgrow the state's limits. Whether it shares vertices is left to the
  // hardware.
  void form_groups(bool invocations_fit) {
    // A vertex shader passes the primitive id on through a vertex, which then has to be that primitive's
    // alone.
    const bool passes_id =
        program_.shader.geometry && !state_.ignores_primitive_id && state_.launch != Launch::Geometry;
    const bool shares =
        state_.launch == Launch::Fast || (!passes_id && machine_.choices().order != Choices::Order::Reverse);
    const bool with_adjacency = state_.launch == Launch::Geometry || state_.launch == Launch::Fast;
    const uint32_t most = invocations_fit
                              ? std::min(state_.primitives_per_group,
                                         GeometryState::kMaxGroupSize / (invocations_ * state_.amplification))
                              : 1;
    uint32_t id = 0;
    for (Corners& corners : assemble(input_draw(), machine_.memory, with_adjacency)) {
      if (state_.launch == Launch::Fast &&
          state_.topology == GeometryState::Topology::TriangleStripWithAdjacency)
        std::iota(corners.begin(), corners.end(), 2 * id);
      const auto is_new = [&](uint32_t index) {
        return !shares || std::ranges::count(inputs_.back().vertices, index) == 0;
      };
      if (inputs_.empty() || inputs_.back().primitives.size() == most ||
          inputs_.back().vertices.size() + std::ranges::count_if(corners, is_new) > state_.vertices_per_group)
        inputs_.push_back({.first_primitive = id});
      GroupInput& input = inputs_.back();
      Corners& slots = input.primitives.emplace_back();
      for (const uint32_t index : corners) {
        slots.push_back(is_new(index) ? input.vertices.size()
                                      : std::ranges::find(input.vertices, index) - input.vertices.begin());
        if (slots.back() == input.vertices.size()) input.vertices.push_back(index);
      }
      for (uint32_t invocation = 1; !invocations_fit && invocation < state_.invocations; ++invocation) {
        inputs_.push_back(inputs_.back());
        inputs_.back().first_invocation = invocation;
      }
      ++id;
    }
    if (state_.launch != Launch::Fast && machine_.choices().order == Choices::Order::Shuffled)
      std::ranges::for_each(inputs_, rotate_slots);
  }

  const GroupInput& input_of(uint64_t number) const { return inputs_[number % inputs_.size()]; }

  // The vertices and primitives that s2 reports, laid out as in GS_ALLOC_REQ. With a geometry half they are
  // all that the group could put out.
  uint32_t counts_of(const GroupInput& input) const {
    const uint32_t primitives = input.primitives.size() * invocations_;
    if (state_.launch != Launch::Geometry) return input.vertices.size() | primitives << 12;
    return primitives * state_.amplification * 0x1001;
  }

  std::unique_ptr<Group> launch(uint64_t number) const {
    const GroupInput& input = input_of(number);
    const uint32_t size = program_.shader.wave_size;
    const uint32_t vertices = input.vertices.size(), primitives = input.primitives.size() * invocations_;
    uint32_t lanes = std::max(vertices, primitives * state_.amplification);
    if (state_.launch == Launch::Fast)
      lanes = std::max({lanes, state_.max_output_vertices, state_.max_output_primitives});
    const uint32_t waves = (lanes + size - 1) / size, counts = counts_of(input);

    auto group = std::make_unique<Group>(machine_, state_.lds_bytes);
    for (uint32_t index = 0; index < waves; ++index) {
      Wave& wave = Wave::launch(machine_, program_, *group);
      const auto in_wave = [&](uint32_t count) {
        return std::min(count - std::min(count, index * size), size);
      };
      wave.set_exec(uint64_t(ones(program_.shader.geometry ? size : in_wave(vertices))));
      wave.write(Operand{0, OperandType::B64}, program_.inputs.user_data_address);
      wave.sgprs[2] = number % 0x1000 | counts % 0x1000 << 12 | counts >> 12 << 22;
      wave.sgprs[3] = in_wave(vertices) | in_wave(primitives) << 8 | index << 24 | waves << 28;
      wave.sgprs[4] = wave.sgprs[5] = 0;
      wave.write(Operand{6, OperandType::B64}, program_.inputs.back_address);
      for (unsigned lane = 0; lane < size; ++lane) pass_vgprs(wave, lane, number);
    }
    return group;
  }

  // Lanes past the group's last vertex or primitive repeat it.
  void pass_vgprs(Wave& wave, unsigned lane, uint64_t number) const {
    const GroupInput& input = input_of(number);
    const uint32_t thread = wave.index_in_group * wave.size() + lane;
    Corners slots = input.primitives[std::min<size_t>(thread / invocations_, input.primitives.size() - 1)];
    slots.resize(6);
    const auto offsets = [&](unsigned first) {
      return uint32_t(pair(slots[first] * state_.item_size, slots[first + 1] * state_.item_size));
    };
    wave.vgpr(0, lane) =
        state_.launch == Launch::Passthrough ? slots[0] | slots[1] << 10 | slots[2] << 20 : offsets(0);
    wave.vgpr(1, lane) = offsets(2);
    wave.vgpr(2, lane) = input.first_primitive + thread / invocations_;
    wave.vgpr(3, lane) = input.first_invocation + thread % invocations_;
    wave.vgpr(4, lane) = offsets(4);

    const DrawRange& range = program_.inputs.range;
    const bool fast = state_.launch == Launch::Fast;
    Thread& own = wave.threads[lane];
    own.vertex =
        input.vertices[fast ? 0 : std::min<size_t>(thread, input.vertices.size() - 1)] + range.base_vertex;
    own.instance = uint32_t(number / inputs_.size()) + range.base_instance;
    wave.vgpr(5, lane) = own.vertex;
    wave.vgpr(8, lane) = own.instance;
    if (fast) wave.vgpr(6, lane) = own.instance;
  }

  std::vector<Primitive> collect(uint64_t number, const Group& group) const {
    const GroupInput& input = input_of(number);
    const uint32_t lanes = group.waves.size() * group.waves[0]->size();
    const uint32_t allocation = group.allocation.value_or(counts_of(input));
    // Without geometry state, nothing says what v0 should have held for the primitive export.
    const bool exports_primitives = group.waves[0]->exports.contains(kPrimitiveTarget);
    const bool passes_through = !exports_primitives || (!program_.shader.geometry && !group.uses_lds &&
                                                        allocation == counts_of(input));

    std::vector<std::shared_ptr<const Vertex>> vertices(std::min(uint32_t(field(allocation, 0, 11)), lanes));
    for (uint32_t slot = 0; slot < vertices.size(); ++slot)
      vertices[slot] = read_vertex(group, slot, program_.shader.vertex);
    const size_t count = passes_through ? input.primitives.size() : size_t(field(allocation, 12, 11));
    const size_t corners = state_.output != MeshOutput::Unspecified ? static_cast<size_t>(state_.output)
                           : input.primitives[0].size() > 3         ? input.primitives[0].size() / 2
                                                                    : input.primitives[0].size();
    std::vector<Primitive> primitives;
    for (uint32_t thread = 0; thread < std::min<size_t>(count, lanes); ++thread) {
      const Export& sent = exported(group, thread, kPrimitiveTarget);
      if (bit(sent.words[0], 31) || (!passes_through && !bit(sent.channels, 0))) continue;
      Primitive primitive{.is_rectangle = draw_.topology() == v1::Draw::RECTANGLE_LIST,
                          .origin = group.waves[0]->threads[0]};
      for (size_t corner = 0; corner < corners; ++corner) {
        const Corners& given = input.primitives[passes_through ? thread : 0];
        const auto slot =
            passes_through ? given[corner % given.size()] : size_t(field(sent.words[0], 10 * corner, 9));
        if (slot < vertices.size()) primitive.corners.push_back(vertices[slot]);
      }
      if (primitive.corners.size() != corners) continue;
      primitive.provoking = draw_.last_vertex_provokes() && !primitive.is_rectangle ? primitive.corners.back()
                                                                                    : primitive.corners[0];
      const bool routed = bit(sent.channels, 1);
      primitive.layer = routed ? uint32_t(field(sent.words[1], 17, 3)) : primitive.provoking->layer;
      primitive.viewport = routed ? uint32_t(field(sent.words[1], 20, 4)) : primitive.provoking->viewport;
      primitives.push_back(std::move(primitive));
    }
    return primitives;
  }

  Machine& machine_;
  Program& program_;
  const v1::Draw& draw_;
  const GeometryState state_;
  uint32_t invocations_;            // of each primitive within one group
  std::vector<GroupInput> inputs_;  // of one instance
};

}  // namespace

void run_geometry(Machine& machine, Program& program, const v1::Draw& draw,
                  const std::function<void(const Primitive&)>& emit) {
  GeometryEngine(machine, program, draw).run(emit);
}

}  // namespace shaderd::interpreter
