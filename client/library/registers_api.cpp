// The C interface of registers.h.

#include "library/code_size.h"
#include "library/guard.h"
#include "library/header.h"
#include "library/inputs.h"
#include "library/shader_table.h"

namespace {

using namespace shaderd::library;

// Leaves the caller's struct as it was if `change` throws.
template <typename Struct, typename Change>
void update(Struct* given, const char* name, const Change& change) {
  Struct copy = read_struct(given, name);
  change(copy);
  std::memcpy(given, &copy, std::min<size_t>(copy.struct_size, sizeof copy));
}

}  // namespace

shaderd_status shaderd_header_parse(const void* bytes, size_t size, uint64_t address, shaderd_header** header,
                                    shaderd_error** error) {
  return guarded(error, [&] {
    required(header, "header") = nullptr;
    *header = new Header(span_of(static_cast<const std::byte*>(bytes), size, "bytes"), address);
  });
}

shaderd_status shaderd_header_read(shaderd_read_fn read, void* context, uint64_t address,
                                   shaderd_header** header, shaderd_error** error) {
  return guarded(error, [&] {
    required(header, "header") = nullptr;
    *header = new Header(CallbackMemory{&required(read, "read"), context}, address);
  });
}

shaderd_status shaderd_code_size(shaderd_read_fn read, void* context, uint64_t address, uint32_t* bytes,
                                 shaderd_error** error) {
  return guarded(error, [&] {
    required(bytes, "bytes") = code_size({&required(read, "read"), context}, address);
  });
}

void shaderd_header_free(shaderd_header* header) { delete static_cast<Header*>(header); }

shaderd_status shaderd_registers_create(shaderd_registers** registers, shaderd_error** error) {
  return guarded(error, [&] {
    required(registers, "registers") = nullptr;
    *registers = new shaderd_registers;
  });
}

void shaderd_registers_destroy(shaderd_registers* registers) { delete registers; }

shaderd_status shaderd_registers_write(shaderd_registers* registers, uint32_t space, uint32_t first_offset,
                                       const uint32_t* values, size_t count, shaderd_error** error) {
  return guarded(error, [&] {
    required(registers, "registers").file.write(space, first_offset, span_of(values, count, "values"));
  });
}

shaderd_status shaderd_registers_write_pairs(shaderd_registers* registers, uint32_t space,
                                             const shaderd_register* pairs, size_t count,
                                             shaderd_error** error) {
  return guarded(error,
                 [&] { required(registers, "registers").file.write(space, span_of(pairs, count, "pairs")); });
}

shaderd_status shaderd_registers_load(shaderd_registers* registers, const shaderd_header* header,
                                      shaderd_error** error) {
  return guarded(error, [&] { required(registers, "registers").file.load(required(header, "header")); });
}

shaderd_status shaderd_registers_link(shaderd_registers* registers, const shaderd_header* geometry,
                                      const shaderd_header* pixel, shaderd_error** error) {
  return guarded(error,
                 [&] { required(registers, "registers").file.link(geometry, required(pixel, "pixel")); });
}

shaderd_status shaderd_registers_describe(shaderd_registers* registers, uint32_t program,
                                          const shaderd_header* header, const shaderd_variant* previous,
                                          shaderd_shader_info* info, shaderd_error** error) {
  return guarded(error, [&] {
    shaderd_registers& all = required(registers, "registers");
    program_numbered(program);
    update(info, "info", [&](shaderd_shader_info& copy) {
      describe(all.file, program, header, previous, all.states[program], copy);
    });
  });
}

shaderd_status shaderd_registers_fill_draw(const shaderd_registers* registers, uint32_t program,
                                           shaderd_draw* draw, shaderd_error** error) {
  return guarded(error, [&] {
    update(draw, "draw",
           [&](shaderd_draw& copy) { required(registers, "registers").file.fill(program, copy); });
  });
}

shaderd_status shaderd_shader_table_create(shaderd_client* client,
                                           const shaderd_shader_table_options* options,
                                           shaderd_shader_table** table, shaderd_error** error) {
  return guarded(error, [&] {
    required(table, "table") = nullptr;
    *table = new shaderd_shader_table(required(client, "client").shared, read_struct(options, "options"));
  });
}

void shaderd_shader_table_destroy(shaderd_shader_table* table) { delete table; }

shaderd_status shaderd_shader_table_add(shaderd_shader_table* table, const shaderd_header* header,
                                        shaderd_error** error) {
  return guarded(error, [&] { required(table, "table").add(required(header, "header")); });
}

void shaderd_shader_table_forget(shaderd_shader_table* table, uint64_t address, uint64_t size) {
  if (table != nullptr) table->forget(address, size);
}

shaderd_status shaderd_shader_table_find(shaderd_shader_table* table, const shaderd_registers* registers,
                                         uint32_t program, uint32_t flags, const shaderd_variant* previous,
                                         const shaderd_variant* next, shaderd_shader** shader,
                                         shaderd_error** error) {
  return guarded(error, [&] {
    required(shader, "shader") = nullptr;
    *shader =
        required(table, "table").find(required(registers, "registers").file, program, flags, previous, next);
  });
}

shaderd_status shaderd_shader_table_prepare(shaderd_shader_table* table, const shaderd_registers* registers,
                                            uint32_t program, shaderd_error** error) {
  return guarded(error,
                 [&] { required(table, "table").prepare(required(registers, "registers").file, program); });
}
