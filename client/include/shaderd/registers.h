/* Fills a shaderd_shader_info and a shaderd_draw from what an emulator already holds: the guest's registers,
 * and its shaders' headers. The conventions of shaderd.h hold. A register file serves one thread at a time.
 */

#ifndef SHADERD_REGISTERS_H
#define SHADERD_REGISTERS_H

#include "shaderd/graphics.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As in a header or an indirect packet. `offset` counts dwords from the start of the register's space. This
 * struct never grows. */
typedef struct shaderd_register {
  uint32_t offset;
  uint32_t value;
} shaderd_register;

/* ---- Shader headers ---- */

enum {
  SHADERD_HEADER_COMPUTE = 0,
  SHADERD_HEADER_PIXEL = 1,
  SHADERD_HEADER_GEOMETRY = 2, /* vertex and domain shaders too */
  SHADERD_HEADER_HULL = 3,
  SHADERD_HEADER_GEOMETRY_FRONT = 4,
  SHADERD_HEADER_HULL_FRONT = 5,
  SHADERD_HEADER_GEOMETRY_BACK = 6,
  SHADERD_HEADER_HULL_BACK = 7,
  SHADERD_HEADER_FETCH = 8
};

enum { SHADERD_SLOT_VERTEX_BUFFERS = 8, SHADERD_SLOT_VERTEX_ATTRIBUTES = 10, SHADERD_SLOT_UNUSED = 0xffff };

typedef struct shaderd_header {
  uint32_t type;
  uint32_t code_bytes;   /* of the whole blob, constants included */
  uint64_t code_address; /* zero until the guest has created the shader */
  uint32_t scratch_bytes;
  uint32_t dispatch_initiator; /* the bits that the shader adds to a dispatch's */
  uint32_t shader_stages;      /* its part of VGT_SHADER_STAGES_EN */
  uint32_t context_register_count;
  const shaderd_register* context_registers;
  const shaderd_register* shader_registers;
  uint32_t shader_register_count;
  uint32_t direct_slot_count;
  const uint16_t* direct_slots; /* indices into the user data */
  const uint32_t* input_semantics;
  const uint32_t* output_semantics;
  uint32_t input_semantic_count;
  uint32_t output_semantic_count;
} shaderd_header;

/* Copies what it needs from a header, all of whose tables must lie within `size` bytes. With an `address` of
 * zero, its pointers are offsets from themselves, as in a file. Otherwise the guest has created the shader,
 * which made them absolute, and the header lies at that address. */
SHADERD_API shaderd_status shaderd_header_parse(const void* bytes, size_t size, uint64_t address,
                                                shaderd_header** header, shaderd_error** error);
/* The same for a header that the guest has created or fused, whose tables may lie anywhere. */
SHADERD_API shaderd_status shaderd_header_read(shaderd_read_fn read, void* context, uint64_t address,
                                               shaderd_header** header, shaderd_error** error);
SHADERD_API void shaderd_header_free(shaderd_header* header);

/* For a caller that has no header. The code runs up to its trailer, which takes its constants in, or without
 * one to the end of its s_code_end padding. */
SHADERD_API shaderd_status shaderd_code_size(shaderd_read_fn read, void* context, uint64_t address,
                                             uint32_t* bytes, shaderd_error** error);

/* ---- Register files ---- */

typedef struct shaderd_registers shaderd_registers;

/* All registers start as zero. */
SHADERD_API shaderd_status shaderd_registers_create(shaderd_registers** registers, shaderd_error** error);
SHADERD_API void shaderd_registers_destroy(shaderd_registers* registers);

/* Those of SET_CONTEXT_REG, SET_SH_REG and SET_UCONFIG_REG. */
enum { SHADERD_SPACE_CONTEXT = 0, SHADERD_SPACE_SHADER = 1, SHADERD_SPACE_USER_CONFIG = 2 };

/* Write each dispatch's initiator to this register of the shader space. */
enum { SHADERD_COMPUTE_DISPATCH_INITIATOR = 0x200 };

/* Offsets are the packets' own words, selectors and all. Neither call allocates. A run that leaves its space
 * fails and writes nothing; a pair that names no register is dropped. */
SHADERD_API shaderd_status shaderd_registers_write(shaderd_registers* registers, uint32_t space,
                                                   uint32_t first_offset, const uint32_t* values,
                                                   size_t count, shaderd_error** error);
SHADERD_API shaderd_status shaderd_registers_write_pairs(shaderd_registers* registers, uint32_t space,
                                                         const shaderd_register* pairs, size_t count,
                                                         shaderd_error** error);

/* For a caller with no command stream: writes what the guest would to bind this shader. A geometry header
 * starts VGT_SHADER_STAGES_EN afresh, so load it before the other half's or the hull's. */
SHADERD_API shaderd_status shaderd_registers_load(shaderd_registers* registers, const shaderd_header* header,
                                                  shaderd_error** error);

/* Likewise writes SPI_PS_INPUT_CNTL_n, by matching semantics. Without `geometry`, input n reads parameter n.
 */
SHADERD_API shaderd_status shaderd_registers_link(shaderd_registers* registers,
                                                  const shaderd_header* geometry, const shaderd_header* pixel,
                                                  shaderd_error** error);

/* The hardware's places for a program. VGT_SHADER_STAGES_EN says whether the geometry one holds a vertex,
 * geometry, mesh or domain shader. */
enum {
  SHADERD_PROGRAM_COMPUTE = 0,
  SHADERD_PROGRAM_PIXEL = 1,
  SHADERD_PROGRAM_GEOMETRY = 2,
  SHADERD_PROGRAM_HULL = 3
};

/* Sets all of `info` but its code, chip, options, target, layout and next_stage_reads. The stage's state lies
 * in the register file, and stays until that program is next described.
 *
 * `header` may be NULL; it adds the vertex fetch and the exact scratch size. For a linked program, pass the
 * front's. `previous` may be NULL too; for a pixel shader it is the variant of the stage before. */
SHADERD_API shaderd_status shaderd_registers_describe(shaderd_registers* registers, uint32_t program,
                                                      const shaderd_header* header,
                                                      const shaderd_variant* previous,
                                                      shaderd_shader_info* info, shaderd_error** error);

/* Sets the draw's user_data, which points into the register file, its three addresses and its restart_index.
 * It allocates nothing. */
SHADERD_API shaderd_status shaderd_registers_fill_draw(const shaderd_registers* registers, uint32_t program,
                                                       shaderd_draw* draw, shaderd_error** error);

/* ---- Shader tables ---- */

/* Keeps a registered shader for each binary and each state that registers have given it. Thread-safe, but
 * give each thread that draws its own, since a find ends the life of the handle from the one before. */
typedef struct shaderd_shader_table shaderd_shader_table;

/* The formats of your colour attachments put the channels in order, so the pixel shader must not. */
enum { SHADERD_TABLE_ATTACHMENTS_SWAP = 1 << 0 };

typedef struct shaderd_shader_table_options {
  uint32_t struct_size;
  uint32_t flags;
  /* As in shaderd_shader_info, with a layout for each SHADERD_PROGRAM_*. */
  uint32_t chip;
  uint32_t options;
  const shaderd_target* target;
  const shaderd_binding_layout* layouts[4];
  /* For code. The table keeps these two, and calls `read` inside its add and find. */
  shaderd_read_fn read;
  void* read_context;
} shaderd_shader_table_options;

SHADERD_API shaderd_status shaderd_shader_table_create(shaderd_client* client,
                                                       const shaderd_shader_table_options* options,
                                                       shaderd_shader_table** table, shaderd_error** error);
SHADERD_API void shaderd_shader_table_destroy(shaderd_shader_table* table);

/* Call it when the guest creates a shader. It copies the code, which then stands for that address until it is
 * added again or forgotten. Code that was never added is found too, but without what its header adds, and
 * each find compares it with guest memory. */
SHADERD_API shaderd_status shaderd_shader_table_add(shaderd_shader_table* table, const shaderd_header* header,
                                                    shaderd_error** error);

/* Drops the binaries that overlap a range which the guest has freed or written. */
SHADERD_API void shaderd_shader_table_forget(shaderd_shader_table* table, uint64_t address, uint64_t size);

enum { SHADERD_FIND_INDIRECT = 1 << 0 /* the draw is indirect */ };
/* More flags for an indirect draw: the SGPRs that its packet has the GPU write. Each may be
 * SHADERD_NO_SGPR, or zero if it is unknown. */
#define SHADERD_FIND_SGPRS(base_vertex, base_instance, draw_index) \
  ((uint32_t)(base_vertex) << 8 | (uint32_t)(base_instance) << 16 | (uint32_t)(draw_index) << 24)

/* For when the guest has just created a shader: finds it for these registers, and prepares it as
 * shaderd_shader_prepare does. No handle's life ends, so any thread may call it. */
SHADERD_API shaderd_status shaderd_shader_table_prepare(shaderd_shader_table* table,
                                                        const shaderd_registers* registers, uint32_t program,
                                                        shaderd_error** error);

/* Gives the shader that the registers select, and allocates only for one that is new. The handle is the
 * table's: do not release it, or use it after the next find for the same program. If
 * shaderd_client_next_compiled gives one, only compare it.
 *
 * `previous` is as in shaderd_registers_describe. `next` is NULL, unless shaderd_variants_link has refused
 * this stage's variant: then it is the pixel shader's. For a hull program it is the domain shader's. */
SHADERD_API shaderd_status shaderd_shader_table_find(shaderd_shader_table* table,
                                                     const shaderd_registers* registers, uint32_t program,
                                                     uint32_t flags, const shaderd_variant* previous,
                                                     const shaderd_variant* next, shaderd_shader** shader,
                                                     shaderd_error** error);

#ifdef __cplusplus
}
#endif

#endif
