// The built-in inputs and outputs that a target may lack.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "glsl/essl/interface_writer.h"

namespace shaderd::glsl::essl {

bool InterfaceWriter::has_natively(spv::BuiltIn index) const {
  const bool has_geometry =
      options.version > 310 || (options.version == 310 && offers(target_, "GL_EXT_geometry_shader"));
  return has_geometry && (index == spv::BuiltInLayer || offers(target_, "GL_OES_viewport_array"));
}

// A target that cannot choose a layer or a viewport has only one, and the index is then just a varying.
void InterfaceWriter::lower_index(spv::BuiltIn index, bool written, const char* name) {
  const bool is_fragment = stage == v1::GLSL_STAGE_FRAGMENT;
  if (!has_active_builtin(index, is_fragment ? spv::StorageClassInput : spv::StorageClassOutput)) return;
  if (has_natively(index) && (is_fragment || stage == v1::GLSL_STAGE_GEOMETRY)) {
    if (index == spv::BuiltInViewportIndex) require_extension("GL_OES_viewport_array");
    if (options.version == 310) require_extension("GL_EXT_geometry_shader");
  } else if (is_fragment ? written : is_last_) {
    substitutes_[index] = declare_leaf({.name = name, .type = "int", .qualifiers = "flat "}, is_fragment);
  } else {
    declare(fmt::format("int {} = 0;", substitutes_[index] = name));
  }
}

// gl_FragColor goes to as many draw buffers as the driver has, even if the link counted on more.
void InterfaceWriter::lower_colour_copies(const Resources& copies) {
  if (copies.empty()) return;
  declare(fmt::format("layout(location = 1) out vec4 shaderd_colours[min({}, gl_MaxDrawBuffers - 1)];",
                      copies.size()));
  for (size_t n = 0; n < copies.size(); ++n) {
    make_private(copies[n]);
    copy(false, [this, n, id = copies[n].id] {
      return fmt::format("shaderd_colours[min({}, gl_MaxDrawBuffers - 2)] = {};", n, to_expression(id));
    });
  }
}

// Without an extension, points from a later stage than the vertex shader have size 1.
void InterfaceWriter::lower_point_size() {
  if (!rasterising_.sizes_points || stage == v1::GLSL_STAGE_VERTEX || stage == v1::GLSL_STAGE_FRAGMENT)
    return;
  const bool reads = has_active_builtin(spv::BuiltInPointSize, spv::StorageClassInput);
  const bool writes = has_active_builtin(spv::BuiltInPointSize, spv::StorageClassOutput);
  const char* extension =
      stage == v1::GLSL_STAGE_GEOMETRY ? "GL_EXT_geometry_point_size" : "GL_EXT_tessellation_point_size";
  if (reads || (writes && stage == v1::GLSL_STAGE_TESS_CONTROL) || offers(target_, extension))
    return require_extension(extension);
  if (writes) declare(fmt::format("float {};", substitutes_[spv::BuiltInPointSize] = "shaderd_point_size"));
}

// Without the extension the distances are varyings, and the fragment shader discards. A primitive is culled
// if all its vertices are, which is when an interpolated "is inside" is still zero.
void InterfaceWriter::lower_distances(spv::BuiltIn kind, uint32_t written, uint32_t own_count) {
  constexpr const char* kExtension = "GL_EXT_clip_cull_distance";
  const bool reads = has_active_builtin(kind, spv::StorageClassInput);
  const bool is_used = reads || has_active_builtin(kind, spv::StorageClassOutput);
  const bool is_fragment = stage == v1::GLSL_STAGE_FRAGMENT;
  const bool clips = kind == spv::BuiltInClipDistance;
  const bool is_lowered = !offers(target_, kExtension) || (rasterising_.relayed && (is_last_ || is_fragment));
  const bool can_lower = rasterising_.has_fragment_shader && (!reads || (is_fragment && clips));
  if (is_used && stage == v1::GLSL_STAGE_TESS_CONTROL) cannot(": it passes clip or cull distances on");
  if (is_used && (!is_lowered || !can_lower)) return require_extension(kExtension);
  if (!is_lowered) {
    if (written != 0 && !is_fragment) require_extension(kExtension);
    return;
  }

  const std::string distances = clips ? "shaderd_clip" : "shaderd_cull";
  if (is_used) declare(fmt::format("float {}[{}];", substitutes_[kind] = distances, std::max(own_count, 1U)));
  if (!is_fragment && !is_last_) return;
  // Discarding last leaves the neighbours their derivatives, but must not let a store through.
  const bool discards_first = !resources.storage_buffers.empty() || !resources.storage_images.empty();
  std::string varying;
  for (uint32_t n = 0; n < written; ++n) {
    if (n % 4 == 0)
      varying = declare_leaf({.name = fmt::format("{}{}", distances, n / 4), .type = "vec4"}, is_fragment);
    const std::string passed = fmt::format("{}.{}", varying, "xyzw"[n % 4]);
    const std::string own = fmt::format("{}[{}]", distances, n);
    const auto add = [&](bool at_start, std::string text) {
      copy(at_start, [text = std::move(text)] { return text; });
    };
    if (!is_fragment) {
      add(false,
          clips ? fmt::format("{} = {};", passed, own) : fmt::format("{} = step(0.0, {});", passed, own));
      continue;
    }
    if (reads && n < own_count) add(true, fmt::format("{} = {};", own, passed));
    add(discards_first, fmt::format("if ({} {} 0.0) discard;", passed, clips ? "<" : "<="));
  }
}

void InterfaceWriter::emit_header() {
  // SPIRV-Cross redeclares the arrays that it has counted.
  if (substitutes_.contains(spv::BuiltInClipDistance)) clip_distance_count = 0;
  if (substitutes_.contains(spv::BuiltInCullDistance)) cull_distance_count = 0;
  ImageWriter::emit_header();
}

std::string InterfaceWriter::builtin_to_glsl(spv::BuiltIn built_in, spv::StorageClass storage) {
  if (const auto found = substitutes_.find(built_in); found != substitutes_.end()) return found->second;
  if (built_in == spv::BuiltInPatchVertices) return "gl_PatchVerticesIn";
  // GLES's gl_InstanceID is GL's, so there is nothing to subtract from it.
  const auto& system = resources.builtin_inputs;
  const bool added = std::any_of(system.begin(), system.end(), [&](const spirv_cross::BuiltInResource& each) {
    return each.builtin == built_in && each.resource.name == "legacy_FirstInstance";
  });
  return added ? "0" : ImageWriter::builtin_to_glsl(built_in, storage);
}

std::string InterfaceWriter::relay_source() {
  constexpr std::array kInputs{"points", "lines", "triangles"};
  constexpr std::array kOutputs{"points", "line_strip", "triangle_strip"};
  const spirv_cross::Bitset& modes = get_execution_mode_bitset();
  const uint32_t vertices = stage == v1::GLSL_STAGE_VERTEX           ? target_.primitive_vertices()
                            : modes.get(spv::ExecutionModePointMode) ? 1
                            : modes.get(spv::ExecutionModeIsolines)  ? 2
                                                                     : 3;
  std::string head = fmt::format("#version {} es\n", options.version);
  std::string body =
      "        gl_Position = gl_in[n].gl_Position;\n        gl_PrimitiveID = gl_PrimitiveIDIn;\n";
  const auto use = [&](const char* extension) {
    if (!offers(target_, extension)) cannot(fmt::format(" without {}", extension));
    head += fmt::format("#extension {} : require\n", extension);
  };
  const auto assign = [&](std::string_view output, std::string_view input) {
    body += fmt::format("        {} = {};\n", output, input);
  };
  if (options.version == 310) use("GL_EXT_geometry_shader");
  if (vertices == 1 && has_active_builtin(spv::BuiltInPointSize, spv::StorageClassOutput)) {
    use("GL_EXT_geometry_point_size");
    assign("gl_PointSize", "gl_in[n].gl_PointSize");
  }
  if (rasterising_.layer) assign("gl_Layer", substitutes_.at(spv::BuiltInLayer) + "[n]");
  if (rasterising_.viewport && has_natively(spv::BuiltInViewportIndex)) {
    use("GL_OES_viewport_array");
    assign("gl_ViewportIndex", substitutes_.at(spv::BuiltInViewportIndex) + "[n]");
  }
  if (has_extension(kLinearExtension)) use(kLinearExtension);
  head += fmt::format("layout({}) in;\nlayout({}, max_vertices = {}) out;\n\n", kInputs.at(vertices - 1),
                      kOutputs.at(vertices - 1), vertices);
  for (const Leaf& leaf : relayed_) {
    head += declaration(leaf, true, kRelayed, true) + '\n' + declaration(leaf, false, "", false) + '\n';
    assign(leaf.name, fmt::format("{}{}[n]", kRelayed, leaf.name));
  }
  return fmt::format(
      "{}\nvoid main()\n{{\n    for (int n = 0; n < {}; ++n)\n    {{\n{}        EmitVertex();\n    }}\n}}\n",
      head, vertices, body);
}

}  // namespace shaderd::glsl::essl
