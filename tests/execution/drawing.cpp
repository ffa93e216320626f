#include "execution/drawing.h"

#include <fmt/core.h>

#include <cstring>

#include "shaderd/v1/case.pb.h"
#include "vulkan/texel_format.h"

namespace shaderd::test {
namespace {

constexpr uint32_t kNggUserData = 8;
constexpr uint32_t kPerspectiveCentre = 1 << 1;

const std::string kExportCorner = R"(
    exp pos0 v20, v21, v22, v23 done
    exp param0 v24, v25, v22, v23
)";

const std::string kExportAttribute = R"(
    v_interp_p1_f32 v2, v0, attr0.x
    v_interp_p2_f32 v2, v1, attr0.x
    v_interp_p1_f32 v3, v0, attr0.y
    v_interp_p2_f32 v3, v1, attr0.y
    v_interp_p1_f32 v4, v0, attr0.z
    v_interp_p2_f32 v4, v1, attr0.z
    v_interp_p1_f32 v5, v0, attr0.w
    v_interp_p2_f32 v5, v1, attr0.w
    exp mrt0 v2, v3, v4, v5 done vm
)";

}  // namespace

Snippet domain_snippet(std::string source, uint32_t wave_size) {
  Snippet domain(std::move(source), wave_size, 2);
  domain.shader.stage = Stage::Domain;
  domain.shader.user_data_base = kNggUserData;
  return domain;
}

Drawing::Drawing(uint32_t wave_size, uint32_t width, uint32_t height, uint32_t layers)
    : vertex(kNggPrologue + kCoveringTriangle + kExportCorner, wave_size, 0),
      pixel(kExportAttribute, wave_size, 1),
      width_(width),
      height_(height),
      layers_(layers) {
  vertex.shader.stage = Stage::Vertex;
  vertex.shader.user_data_base = kNggUserData;
  pixel.shader.stage = Stage::Pixel;
  pixel.shader.pixel.input_addr = pixel.shader.pixel.input_ena = kPerspectiveCentre;
  pixel.shader.pixel.color_format = static_cast<uint32_t>(ExportFormat::RGBA32);
}

uint64_t Drawing::add_target(const std::string& field, const std::string& format) {
  const vulkan::TexelFormat* known = vulkan::find_format(format);
  if (!known) throw std::runtime_error(format + " is no target's format");
  const uint64_t address =
      vertex.place(Words((width_ * height_ * layers_ * known->bytes() + 3) / 4, kUnwritten));
  const std::string image =
      fmt::format(R"({{ address: {} type: "{}" format: "{}" width: {} height: {} depth: {} }})", address,
                  layers_ == 1 ? "2d" : "2d_array", format, width_, height_, layers_);
  parts_.push_back(field == "targets" ? field + image : fmt::format("{} {{ target {} }}", field, image));
  return address;
}

uint64_t Drawing::target(const std::string& format) {
  if (!format.empty()) return add_target("targets", format);
  parts_.emplace_back("targets {}");
  return 0;
}

uint64_t Drawing::depth() { return add_target("depth", "D32_SFLOAT"); }
uint64_t Drawing::stencil() { return add_target("stencil", "S8_UINT"); }

void Drawing::indices(std::span<const uint32_t> values, uint32_t bytes) {
  Words packed((values.size() * bytes + 3) / 4);
  for (size_t index = 0; index < values.size(); ++index)
    std::memcpy(reinterpret_cast<char*>(packed.data()) + index * bytes, &values[index], bytes);
  parts_.push_back(fmt::format("indices {{ address: {} bytes: {} }}", vertex.place(packed), bytes));
  vertex_count = static_cast<uint32_t>(values.size());
}

void Drawing::to_case(v1::Case& out) const {
  out.set_name("drawing");
  vertex.add_to(out);
  if (domain) domain->add_to(out);
  if (has_pixel_shader) pixel.add_to(out);
  v1::Draw& draw = *out.mutable_draw();
  draw.set_vertex_count(vertex_count);
  draw.set_instance_count(instance_count);
  for (const std::string& part : parts_) merge_text(part, draw);
  merge_text(state, draw);
  if (draw.viewports().empty())
    merge_text(fmt::format("viewports {{ width: {} height: {} }}", width_, height_), draw);
}

Outcome Drawing::run(const RunOptions& options) const {
  v1::Case test;
  to_case(test);
  return run_for_memory(test, options);
}

}  // namespace shaderd::test
