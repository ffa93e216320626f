#pragma once

#include <array>
#include <span>

#include "library/register_map.h"

namespace shaderd::library {

// The guest's registers. Each function throws Error; registers.h says what they do.
class RegisterFile {
 public:
  void write(uint32_t space, uint32_t first_offset, std::span<const uint32_t> values);
  void write(uint32_t space, std::span<const shaderd_register> pairs);
  void load(const shaderd_header& header);
  void link(const shaderd_header* geometry, const shaderd_header& pixel);
  void fill(uint32_t program, shaderd_draw& draw) const;

  uint64_t code_address(hardware::Field low) const;
  uint32_t operator[](hardware::Field field) const {
    return whole(field) << (31 - field.high) >> (31 - field.high + field.low);
  }

 private:
  // Of each space. User-config registers beyond these are accepted and forgotten.
  static constexpr uint32_t kKept = 0x400;

  static void check(uint32_t space, uint64_t offset);
  void set(uint32_t space, uint32_t offset, uint32_t value);
  const uint32_t& whole(hardware::Field field) const { return values_[field.space][field.offset]; }

  std::array<std::array<uint32_t, kKept>, 3> values_{};
};

const hardware::Program& program_numbered(uint32_t program);

// What a described shader's info points to.
struct StageStates {
  shaderd_compute_state compute;
  shaderd_pixel_state pixel;
  shaderd_vertex_state vertex;
  shaderd_geometry_state geometry;
  shaderd_tessellator tessellator;
  shaderd_hull_state hull;
};

void describe(const RegisterFile& registers, uint32_t program, const shaderd_header* header,
              const shaderd_variant* previous, StageStates& states, shaderd_shader_info& info);

// What makes a hull program a pass, for a domain program that runs in groups.
shaderd_geometry_state hull_pass_state(const RegisterFile& registers);

}  // namespace shaderd::library

struct shaderd_registers {
  shaderd::library::RegisterFile file;
  std::array<shaderd::library::StageStates, shaderd::library::hardware::kPrograms.size()> states{};
};
