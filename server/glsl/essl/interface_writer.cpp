#include "glsl/essl/interface_writer.h"

#include <fmt/core.h>

#include <algorithm>

namespace shaderd::glsl::essl {
namespace {

constexpr spv::Decoration kCaptureDecorations[] = {spv::DecorationOffset, spv::DecorationXfbBuffer,
                                                   spv::DecorationXfbStride};
constexpr spv::Decoration kInterfaceDecorations[] = {spv::DecorationLocation,  spv::DecorationComponent,
                                                     spv::DecorationIndex,     spv::DecorationFlat,
                                                     spv::DecorationCentroid,  spv::DecorationSample,
                                                     spv::DecorationInvariant, spv::DecorationNoPerspective};

}  // namespace

// Where the next leaf of one variable goes.
struct InterfaceWriter::Walk {
  uint32_t variable;
  uint32_t type;  // for one vertex
  bool input;
  bool per_vertex;
  uint32_t location;
  std::optional<Capture> capture;
};

void InterfaceWriter::survey(Rasterising& rasterising, bool is_last) {
  update_active_builtins();
  for (const bool input : {true, false}) {
    for (const Resource& variable : input ? resources.stage_inputs : resources.stage_outputs)
      rasterising.by_location &= !is_varying(input) || !has_decoration(variable.id, spv::DecorationComponent);
  }
  rasterising.has_fragment_shader |= stage == v1::GLSL_STAGE_FRAGMENT;
  rasterising.sizes_points |=
      stage != v1::GLSL_STAGE_VERTEX &&
      (active_input_builtins.get(spv::BuiltInPointSize) || active_output_builtins.get(spv::BuiltInPointSize));
  if (!is_last) return;
  const auto writes = [&](spv::BuiltIn built_in) { return active_output_builtins.get(built_in); };
  rasterising.clip_distances = writes(spv::BuiltInClipDistance) ? clip_distance_count : 0;
  rasterising.cull_distances = writes(spv::BuiltInCullDistance) ? cull_distance_count : 0;
  rasterising.layer = writes(spv::BuiltInLayer);
  rasterising.viewport = writes(spv::BuiltInViewportIndex);
  rasterising.relayed =
      stage != v1::GLSL_STAGE_GEOMETRY && ((rasterising.layer && has_natively(spv::BuiltInLayer)) ||
                                           (rasterising.viewport && has_natively(spv::BuiltInViewportIndex)));
}

void InterfaceWriter::lower_interface(const Rasterising& rasterising, int position, bool is_last) {
  rasterising_ = rasterising;
  position_ = position;
  is_last_ = is_last;
  Resources colour_copies;
  for (const bool input : {true, false}) {
    for (const Resource& variable : input ? resources.stage_inputs : resources.stage_outputs) {
      if (stage == v1::GLSL_STAGE_FRAGMENT && !input && variable.name.starts_with("legacy_ColourCopy")) {
        colour_copies.push_back(variable);
      } else {
        needs_leaves(variable, input) ? split_variable(variable, input) : keep_variable(variable, input);
      }
    }
  }
  lower_colour_copies(colour_copies);
  for (const spirv_cross::BuiltInResource& output : resources.builtin_outputs)
    note_captures(output.resource.id);
  lower_index(spv::BuiltInLayer, rasterising.layer, "shaderd_layer");
  lower_index(spv::BuiltInViewportIndex, rasterising.viewport, "shaderd_viewport");
  lower_point_size();
  lower_distances(spv::BuiltInClipDistance, rasterising.clip_distances, clip_distance_count);
  lower_distances(spv::BuiltInCullDistance, rasterising.cull_distances, cull_distance_count);
}

bool InterfaceWriter::is_per_vertex(uint32_t variable, bool input) const {
  const bool arrayed =
      stage == v1::GLSL_STAGE_TESS_CONTROL ||
      (input && (stage == v1::GLSL_STAGE_TESS_EVALUATION || stage == v1::GLSL_STAGE_GEOMETRY));
  return arrayed && !has_decoration(variable, spv::DecorationPatch);
}

// A varying may be an array or a struct of basic types, or one block of those.
bool InterfaceWriter::is_too_nested(const SPIRType& type) const {
  const bool is_block = has_decoration(type.self, spv::DecorationBlock);
  if (type.array.size() > (type.member_types.empty() ? 1 : 0)) return true;
  return std::any_of(type.member_types.begin(), type.member_types.end(), [&](uint32_t id) {
    const SPIRType& member = get_type(id);
    return is_block ? is_too_nested(member) : !member.array.empty() || !member.member_types.empty();
  });
}

bool InterfaceWriter::is_linear(const Resource& variable) const {
  bool linear = has_decoration(variable.id, spv::DecorationNoPerspective);
  for (uint32_t n = 0; n < get_type(variable.base_type_id).member_types.size(); ++n)
    linear |= has_member_decoration(variable.base_type_id, n, spv::DecorationNoPerspective);
  return linear;
}

// Both ends of a varying come to the same answer.
bool InterfaceWriter::needs_leaves(const Resource& variable, bool input) const {
  const SPIRType& whole = get_pointee_type(variable.type_id);
  if (stage == v1::GLSL_STAGE_VERTEX && input) return !whole.array.empty();
  if (!is_varying(input)) {
    return any_instruction([&](spv::Op op, std::span<const uint32_t> operands) {
      return op == spv::OpAccessChain && operands[2] == variable.id &&
             std::ranges::any_of(operands.subspan(3), [&](uint32_t index) {
               return maybe_get<spirv_cross::SPIRConstant>(index) == nullptr;
             });
    });
  }
  const bool too_nested =
      is_too_nested(is_per_vertex(variable.id, input) ? get_type(whole.parent_type) : whole);
  // The invocations of a tessellation control shader share its outputs, so those cannot be private.
  if (stage == (input ? v1::GLSL_STAGE_TESS_EVALUATION : v1::GLSL_STAGE_TESS_CONTROL)) {
    if (too_nested && !has_decoration(variable.base_type_id, spv::DecorationBlock))
      cannot(fmt::format(": '{}' nests arrays or structs between the tessellation stages", variable.name));
    return false;
  }
  if (meets_rasteriser(input) &&
      (rasterising_.relayed || (is_linear(variable) && !offers(target_, kLinearExtension)))) {
    return true;
  }
  const bool has_blocks =
      options.version > 310 || (options.version == 310 && offers(target_, "GL_EXT_shader_io_blocks"));
  return too_nested || (!has_blocks && has_decoration(variable.base_type_id, spv::DecorationBlock));
}

// ESSL 3.00 matches varyings by name, and the two ends of one need not have had the same.
std::string InterfaceWriter::varying_name(bool input, uint32_t location, uint32_t component) const {
  return fmt::format("v{}_{}{}", position_ + (input ? 0 : 1), location, "xyzw"[component % 4]);
}

void InterfaceWriter::keep_variable(const Resource& variable, bool input) {
  if (get_decoration(variable.id, spv::DecorationIndex) != 0) {
    require_extension("GL_EXT_blend_func_extended");
  } else {
    unset_decoration(variable.id, spv::DecorationIndex);
  }
  if (!is_varying(input)) return;
  set_name(variable.id,
           has_decoration(variable.base_type_id, spv::DecorationBlock)
               ? fmt::format("v{}_{}", position_ + (input ? 0 : 1), get_name(variable.base_type_id))
               : varying_name(input, get_decoration(variable.id, spv::DecorationLocation),
                              get_decoration(variable.id, spv::DecorationComponent)));
  if (!input) note_captures(variable.id);
  if (!rasterising_.by_location) {
    unset_decoration(variable.id, spv::DecorationLocation);
    unset_decoration(variable.id, spv::DecorationComponent);
  }
  if (meets_rasteriser(input)) return;
  // Nothing is interpolated here.
  unset_decoration(variable.id, spv::DecorationNoPerspective);
  for (uint32_t n = 0; n < get_type(variable.base_type_id).member_types.size(); ++n)
    unset_member_decoration(variable.base_type_id, n, spv::DecorationNoPerspective);
}

void InterfaceWriter::note_captures(uint32_t variable) {
  const SPIRType& type = get_type_from_variable(variable);
  const uint32_t buffer = get_decoration(variable, spv::DecorationXfbBuffer);
  const auto capture = [&](uint32_t offset, const std::string& name, const SPIRType& part) {
    if (any_part(part, [&](const SPIRType& each) { return was_double(each); }))
      cannot(": it captures doubles");
    captures_[{buffer, offset}] = name;
  };
  if (has_decoration(variable, spv::DecorationOffset))
    capture(get_decoration(variable, spv::DecorationOffset), get_name(variable), type);
  for (uint32_t member = 0; member < type.member_types.size(); ++member) {
    if (!has_member_decoration(type.self, member, spv::DecorationOffset)) continue;
    const std::string& name = get_member_name(type.self, member);
    capture(get_member_decoration(type.self, member, spv::DecorationOffset),
            name.starts_with("gl_") ? name : get_name(type.self) + '.' + name,
            get_type(type.member_types[member]));
    unset_member_decoration(type.self, member, spv::DecorationOffset);
  }
  for (const spv::Decoration decoration : kCaptureDecorations) unset_decoration(variable, decoration);
}

std::vector<std::string> InterfaceWriter::feedback_names() const {
  std::vector<std::string> names;
  for (const auto& [place, name] : captures_) names.push_back(name);
  return names;
}

void InterfaceWriter::split_variable(const Resource& variable, bool input) {
  const uint32_t id = variable.id;
  Walk walk{id, get_pointee_type_id(variable.type_id), input, is_per_vertex(id, input),
            get_decoration(id, spv::DecorationLocation)};
  if (walk.per_vertex) walk.type = get_type(walk.type).parent_type;
  if (has_decoration(id, spv::DecorationOffset))
    walk.capture = {get_decoration(id, spv::DecorationXfbBuffer), get_decoration(id, spv::DecorationOffset)};
  split_part(walk, {walk.type, {}, get_decoration_bitset(id), get_decoration(id, spv::DecorationComponent)});
  make_private(variable);
}

void InterfaceWriter::make_private(const Resource& variable) {
  const uint32_t id = variable.id;
  if (std::exchange(get<SPIRVariable>(id).storage, spv::StorageClassPrivate) == spv::StorageClassInput)
    global_variables.push_back(id);
  unset_decoration(variable.base_type_id, spv::DecorationBlock);
  for (const spv::Decoration decoration : kInterfaceDecorations) unset_decoration(id, decoration);
  for (const spv::Decoration decoration : kCaptureDecorations) unset_decoration(id, decoration);
}

void InterfaceWriter::split_part(Walk& walk, const Part& part) {
  const SPIRType& type = get_type(part.type);
  const size_t leaf_dimensions = stage == v1::GLSL_STAGE_VERTEX && walk.input ? 0 : 1;
  if (type.member_types.empty() && type.array.size() <= leaf_dimensions) return add_leaf(walk, part);
  const size_t count = type.array.empty() ? type.member_types.size() : to_array_size_literal(type);
  for (uint32_t n = 0; n < count; ++n) {
    Part inner = part;
    inner.type = type.array.empty() ? type.member_types[n] : type.parent_type;
    inner.path.push_back(n);
    if (type.array.empty() && has_decoration(type.self, spv::DecorationBlock)) {
      const auto given = [&](spv::Decoration decoration) {
        return get_member_decoration(type.self, n, decoration);
      };
      inner.decorations.merge_or(get_member_decoration_bitset(type.self, n));
      inner.component = given(spv::DecorationComponent);
      if (has_member_decoration(type.self, n, spv::DecorationLocation))
        walk.location = given(spv::DecorationLocation);
      walk.capture.reset();
      if (has_member_decoration(type.self, n, spv::DecorationOffset))
        walk.capture = {get_decoration(walk.variable, spv::DecorationXfbBuffer),
                        given(spv::DecorationOffset)};
    }
    split_part(walk, inner);
  }
}

void InterfaceWriter::add_leaf(Walk& walk, const Part& part) {
  const SPIRType& type = get_type(part.type);
  const bool input = walk.input;
  const bool varying = is_varying(input);
  spirv_cross::Bitset decorations = part.decorations;
  if (varying && type.basetype != SPIRType::Float) decorations.set(spv::DecorationFlat);
  // Interpolating v * w with perspective, and multiplying by 1 / w, interpolates v without it.
  const bool scaled = decorations.get(spv::DecorationNoPerspective) && meets_rasteriser(input) &&
                      !offers(target_, kLinearExtension);
  if (scaled || !meets_rasteriser(input)) decorations.clear(spv::DecorationNoPerspective);
  if (decorations.get(spv::DecorationNoPerspective)) require_extension(kLinearExtension);
  if (!varying && part.component != 0) cannot(": an attribute or an output shares its location");

  Leaf leaf{.name = varying ? varying_name(input, walk.location, part.component)
                            : fmt::format("shaderd_{}{}", input ? "attribute" : "colours", walk.location),
            .type = type_to_glsl(type),
            .elements = type.array.empty() ? 0 : to_array_size_literal(type),
            .qualifiers = to_interpolation_qualifiers(decorations)};
  if (!varying || (options.version > 300 && rasterising_.by_location))
    leaf.layout = fmt::format("layout(location = {}) ", walk.location);
  const uint32_t count = std::max(leaf.elements, 1U);
  walk.location += count * type.columns * (was_double(type) && type.vecsize > 2 ? 2 : 1);

  const auto connect = [&](const Leaf& each, const std::string& factor) {
    const std::string vertex = walk.per_vertex ? "[shaderd_vertex]" : "";
    const std::string name = declare_leaf(each, input, walk.per_vertex) + vertex;
    const std::string loop =
        !walk.per_vertex
            ? ""
            : fmt::format("for (int shaderd_vertex = 0; shaderd_vertex < {}; ++shaderd_vertex) ",
                          stage == v1::GLSL_STAGE_GEOMETRY ? "gl_in.length()" : "gl_PatchVerticesIn");
    for (uint32_t n = 0; n < count; ++n) {
      const std::string element = each.elements != 0 ? fmt::format("[{}]", n) : "";
      // The variable's and its members' names are not settled yet.
      copy(input, [=, this, path = part.path] {
        const std::string own = to_expression(walk.variable) + vertex + spell_path(walk.type, path);
        return fmt::format("{0}{1}{3} = {2}{3}{4};", loop, input ? own : name, input ? name : own, element,
                           factor);
      });
    }
  };
  connect(leaf, !scaled ? "" : input ? " * gl_FragCoord.w" : " * gl_Position.w");
  if (!walk.capture) return;
  if (was_double(type)) cannot(": it captures doubles");
  if (scaled) {
    leaf.name += "_captured";
    leaf.layout.clear();
    connect(leaf, "");
  }
  captures_[*walk.capture] = leaf.name;
  walk.capture->second += 4 * count * type.columns * type.vecsize;
}

std::string InterfaceWriter::spell_path(uint32_t type, std::span<const uint32_t> path) {
  if (path.empty()) return "";
  const SPIRType& whole = get_type(type);
  return whole.array.empty()
             ? '.' + to_member_name(whole, path[0]) + spell_path(whole.member_types[path[0]], path.subspan(1))
             : fmt::format("[{}]", path[0]) + spell_path(whole.parent_type, path.subspan(1));
}

std::string InterfaceWriter::declaration(const Leaf& leaf, bool input, std::string_view prefix,
                                         bool per_vertex) {
  std::string_view qualifiers = leaf.qualifiers;
  const bool invariant = qualifiers.ends_with("invariant ");
  if (invariant) qualifiers.remove_suffix(std::string_view("invariant ").size());
  return fmt::format("{}{}{}{} highp {} {}{}{}{};", leaf.layout, invariant && !input ? "invariant " : "",
                     qualifiers, input ? "in" : "out", leaf.type, prefix, leaf.name, per_vertex ? "[]" : "",
                     leaf.elements != 0 ? fmt::format("[{}]", leaf.elements) : "");
}

// Returns its name in this stage.
std::string InterfaceWriter::declare_leaf(const Leaf& leaf, bool input, bool per_vertex) {
  const bool relayed = !input && is_last_ && rasterising_.relayed;
  if (relayed) relayed_.push_back(leaf);
  const std::string prefix = relayed ? kRelayed : "";
  declare(declaration(leaf, input, prefix, per_vertex));
  return prefix + leaf.name;
}

// Adds a statement where the stage starts, or wherever it completes its outputs.
void InterfaceWriter::copy(bool input, std::function<std::string()> text) {
  auto& main = get<spirv_cross::SPIRFunction>(ir.default_entry_point);
  auto& hooks = input                              ? main.fixup_hooks_in
                : stage == v1::GLSL_STAGE_GEOMETRY ? before_emit_
                                                   : main.fixup_hooks_out;
  hooks.push_back([this, text = std::move(text)] { statement(text()); });
}

void InterfaceWriter::emit_instruction(const Instruction& instruction) {
  if (instruction.op == spv::OpEmitVertex) {
    for (const auto& hook : before_emit_) hook();
  }
  const std::span<const uint32_t> operands = operands_of(instruction);
  if (instruction.op == spv::OpExtInst && operands[3] >= GLSLstd450InterpolateAtCentroid &&
      operands[3] <= GLSLstd450InterpolateAtOffset) {
    const SPIRVariable* input = maybe_get_backing_variable(operands[4]);
    if (input != nullptr && !get_type(input->basetype).member_types.empty())
      cannot(": it interpolates a member of a block or a struct");
  }
  ImageWriter::emit_instruction(instruction);
}

}  // namespace shaderd::glsl::essl
