#pragma once

#include <map>
#include <optional>

#include "glsl/essl/image_writer.h"

namespace shaderd::glsl::essl {

// What all of a program's stages must agree on about the way from its last vertex stage to the rasteriser.
// That includes the extensions that add to gl_PerVertex, or its declarations would not match.
struct Rasterising {
  uint32_t clip_distances = 0;
  uint32_t cull_distances = 0;
  bool sizes_points = false;  // after the vertex shader
  bool layer = false;
  bool viewport = false;
  // GLES has no component qualifier, so varyings that share locations match by name alone.
  bool by_location = true;
  bool has_fragment_shader = false;
  // A geometry shader is added, since no earlier stage of GLES can choose a layer or a viewport.
  bool relayed = false;
};

// An input or an output that GLES cannot declare becomes a private variable. main() then copies it from or
// to plain ones, its leaves. Built-ins that the target lacks become varyings in the same way.
class InterfaceWriter : public ImageWriter {
 public:
  // Adds what this stage knows. `is_last` is of the stages before the rasteriser.
  void survey(Rasterising& rasterising, bool is_last);
  // `position` is this stage's in the program.
  void lower_interface(const Rasterising& rasterising, int position, bool is_last);
  // The added geometry shader, for the last stage before it.
  std::string relay_source();
  // GLES has no qualifiers for transform feedback, so the caller has to name the varyings.
  std::vector<std::string> feedback_names() const;

 protected:
  using ImageWriter::ImageWriter;

  void emit_header() override;
  std::string builtin_to_glsl(spv::BuiltIn built_in, spv::StorageClass storage) override;

 private:
  static constexpr const char* kLinearExtension = "GL_NV_shader_noperspective_interpolation";
  // Starts the names of the added geometry shader's inputs.
  static constexpr const char* kRelayed = "relayed_";

  using Capture = std::pair<uint32_t, uint32_t>;  // a buffer and an offset

  // A basic type, or one array of such.
  struct Leaf {
    std::string name;
    std::string type;
    uint32_t elements = 0;
    std::string layout;
    std::string qualifiers;
  };

  // A part of a variable, on the way down to its leaves.
  struct Part {
    uint32_t type;
    std::vector<uint32_t> path;
    spirv_cross::Bitset decorations;
    uint32_t component = 0;
  };
  struct Walk;

  bool is_varying(bool input) const {
    return stage != (input ? v1::GLSL_STAGE_VERTEX : v1::GLSL_STAGE_FRAGMENT);
  }
  bool meets_rasteriser(bool input) const { return input ? stage == v1::GLSL_STAGE_FRAGMENT : is_last_; }
  bool is_per_vertex(uint32_t variable, bool input) const;
  bool is_too_nested(const SPIRType& type) const;
  bool is_linear(const Resource& variable) const;
  bool needs_leaves(const Resource& variable, bool input) const;
  std::string varying_name(bool input, uint32_t location, uint32_t component) const;

  void keep_variable(const Resource& variable, bool input);
  void note_captures(uint32_t variable);
  void split_variable(const Resource& variable, bool input);
  void make_private(const Resource& variable);
  void split_part(Walk& walk, const Part& part);
  void add_leaf(Walk& walk, const Part& part);
  std::string spell_path(uint32_t type, std::span<const uint32_t> path);
  std::string declare_leaf(const Leaf& leaf, bool input, bool per_vertex = false);
  static std::string declaration(const Leaf& leaf, bool input, std::string_view prefix, bool per_vertex);
  void copy(bool input, std::function<std::string()> text);

  bool has_natively(spv::BuiltIn index) const;
  void lower_index(spv::BuiltIn index, bool written, const char* name);
  void lower_colour_copies(const Resources& copies);
  void lower_point_size();
  void lower_distances(spv::BuiltIn kind, uint32_t written, uint32_t own_count);

  void emit_instruction(const Instruction& instruction) override;

  Rasterising rasterising_;
  int position_ = 0;
  bool is_last_ = false;
  std::vector<Leaf> relayed_;
  spirv_cross::Vector<std::function<void()>> before_emit_;
  std::map<spv::BuiltIn, std::string> substitutes_;
  std::map<Capture, std::string> captures_;
};

}  // namespace shaderd::glsl::essl
