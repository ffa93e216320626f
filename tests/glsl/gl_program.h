#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "shaderd/glsl.h"
#include "vulkan/device.h"

namespace shaderd::client::test {

using Colour = std::array<float, 4>;

// As much of a GL on Vulkan as the tests need. It knows a program only by its reflection.
class GlProgram {
 public:
  // `linked` must outlive it.
  GlProgram(vulkan::Device& device, const shaderd_glsl_result& linked);

  // As glGetUniformLocation.
  int location(const std::string& name) const;
  // As glUniform: whole elements from that location on, with matrices by columns.
  void set(int first, const std::vector<float>& values) { store(first, values.data(), values.size()); }
  void set_int(int first, const std::vector<int>& values) { store(first, values.data(), values.size()); }
  void set(const std::string& name, const std::vector<float>& values) { set(location(name), values); }
  void set_int(const std::string& name, const std::vector<int>& values) { set_int(location(name), values); }
  // One row of texels. Other samplers get a black one.
  void set_texture(const std::string& name, std::vector<Colour> texels);
  // A block's member, or an atomic counter.
  void set_member(const std::string& name, const std::vector<float>& values);
  uint32_t word(const std::string& name, uint32_t element = 0);

  // Draws a triangle over the whole target, which every attribute gives the corners of, and returns its rows.
  // Those of each draw buffer follow the last's.
  std::vector<Colour> draw(uint32_t width, uint32_t height, uint32_t first_instance = 0);
  void set_draw_buffers(uint32_t count) { draw_buffers_ = count; }
  // What the last draw wrote to a transform feedback buffer, which has room for three vertices.
  const std::vector<float>& captured(uint32_t buffer) const { return captured_.at(buffer); }
  void dispatch(uint32_t groups);

 private:
  class Submission;

  const shaderd_glsl_variable& uniform(const std::string& name) const;
  void store(int first, const void* scalars, size_t count);

  vulkan::Device& device_;
  const shaderd_glsl_result& linked_;
  const shaderd_glsl_reflection& reflection_;
  // By the place of the binding, and then its element.
  std::map<int, std::vector<std::byte>> buffers_;
  std::map<std::pair<int, uint32_t>, std::vector<Colour>> textures_;
  uint32_t draw_buffers_ = 1;
  std::vector<std::vector<float>> captured_;
};

}  // namespace shaderd::client::test
