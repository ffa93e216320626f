/* The state of graphics shaders, and what their variants tell a pipeline. The conventions of shaderd.h hold.
 * The messages of the same names in proto/shaderd/v1 say what each field means. */

#ifndef SHADERD_GRAPHICS_H
#define SHADERD_GRAPHICS_H

#include "shaderd/shaderd.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Vertex and geometry programs ---- */

enum {
  SHADERD_VERTEX_RECTANGLES = 1 << 0,
  SHADERD_VERTEX_INDIRECT = 1 << 1,
  /* The field of that name is set. */
  SHADERD_VERTEX_BUFFER_TABLE = 1 << 2,
  SHADERD_VERTEX_ATTRIBUTE_TABLE = 1 << 3
};

/* For one of the SGPRs below that an indirect draw's packet does not have the GPU write. */
enum { SHADERD_NO_SGPR = 255 };

struct shaderd_vertex_state {
  uint32_t struct_size;
  uint32_t flags;
  uint32_t output_control;
  /* Where the user data holds the pointers of the embedded fetch. */
  uint32_t buffer_table;
  uint32_t attribute_table;
  float point_size;
  uint32_t base_vertex_sgpr;
  uint32_t base_instance_sgpr;
  uint32_t draw_index_sgpr;
};

enum {
  SHADERD_LAUNCH_VERTEX = 0,
  SHADERD_LAUNCH_PASSTHROUGH = 1,
  SHADERD_LAUNCH_GEOMETRY = 2,
  SHADERD_LAUNCH_FAST = 3
};

enum { SHADERD_OUTPUT_POINTS = 1, SHADERD_OUTPUT_LINES = 2, SHADERD_OUTPUT_TRIANGLES = 3 };

enum {
  SHADERD_GEOMETRY_PRIMITIVE_RESTART = 1 << 0,
  SHADERD_GEOMETRY_LAST_VERTEX_PROVOKES = 1 << 1,
  SHADERD_GEOMETRY_IGNORES_PRIMITIVE_ID = 1 << 2,
  SHADERD_GEOMETRY_FORCE_MESH_SHADER = 1 << 3
};

struct shaderd_geometry_state {
  uint32_t struct_size;
  uint32_t flags;
  uint32_t launch;
  uint32_t topology; /* VGT_PRIMITIVE_TYPE */
  uint32_t output;
  uint32_t vertices_per_group;
  uint32_t primitives_per_group;
  uint32_t invocations;
  uint32_t amplification;
  uint32_t max_output_vertices;
  uint32_t max_output_primitives;
  uint32_t item_size;
  uint32_t lds_bytes;
};

/* ---- Tessellation ---- */

struct shaderd_tessellator {
  uint32_t struct_size;
  /* The three fields of VGT_TF_PARAM. */
  uint32_t domain;
  uint32_t partitioning;
  uint32_t topology;
  float min_level;
  float max_level;
};

struct shaderd_hull_state {
  uint32_t struct_size;
  uint32_t input_control_points;
  uint32_t output_control_points;
  uint32_t patches_per_group;
  uint32_t lds_bytes;
  uint32_t off_chip_bytes;
};

/* ---- Pixel shaders ---- */

/* This struct never grows. */
typedef struct shaderd_color_target {
  uint32_t number_class; /* zero follows the export format */
  uint32_t skipped_locations;
  /* For red, green, blue and alpha, the exported channel. All zeros means in order. */
  uint8_t channels[4];
} shaderd_color_target;

enum { SHADERD_PRIMITIVE_TRIANGLES = 0, SHADERD_PRIMITIVE_LINES = 1, SHADERD_PRIMITIVE_POINTS = 2 };

enum {
  SHADERD_PIXEL_SHADER_CONTROL = 1 << 0, /* shader_control is set */
  SHADERD_PIXEL_FRONT_FACE_ALL_BITS = 1 << 1,
  SHADERD_PIXEL_DUAL_SOURCE = 1 << 2,
  SHADERD_PIXEL_PER_SAMPLE = 1 << 3,
  SHADERD_PIXEL_POSITION_AT_SAMPLE = 1 << 4
};

struct shaderd_pixel_state {
  uint32_t struct_size;
  uint32_t flags;
  uint32_t input_addr;
  uint32_t input_ena;
  uint32_t input_count;
  uint32_t inputs[32]; /* SPI_PS_INPUT_CNTL_n */
  uint32_t color_format;
  uint32_t shader_control;
  shaderd_color_target targets[8];
  uint32_t primitive;
  uint32_t vertex_clip_distances;
  uint32_t vertex_cull_distances;
};

/* ---- Linking stages ---- */

enum {
  SHADERD_PART_WHOLE = 0,
  SHADERD_PART_LOW_HALF = 1,
  SHADERD_PART_HIGH_HALF = 2,
  SHADERD_PART_ROUTE = 3
};

/* This struct never grows. */
typedef struct shaderd_parameter_slot {
  uint8_t parameter;
  uint8_t part;
  uint8_t flat;
  uint8_t reserved;
} shaderd_parameter_slot;

enum {
  SHADERD_LINKAGE_FLAT_MATTERS = 1 << 0,
  SHADERD_LINKAGE_POINT_SIZE = 1 << 1,
  SHADERD_LINKAGE_LAYER = 1 << 2,
  SHADERD_LINKAGE_VIEWPORT = 1 << 3
};

/* The library fills these, and takes them back as shaderd_shader_info.next_stage_reads. */
struct shaderd_linkage {
  uint32_t struct_size;
  uint32_t flags;
  uint32_t locations; /* bit n is set if slots[n] is in use */
  shaderd_parameter_slot slots[32];
  uint32_t clip_distances;
  uint32_t cull_distances;
};

/* Whether a variant can feed a pixel shader's. If it cannot, register its shader again with next_stage_reads
 * set to pixel->reads. */
SHADERD_API bool shaderd_variants_link(const shaderd_variant* producer, const shaderd_variant* pixel);

/* ---- What a variant needs of its pipeline ---- */

struct shaderd_module {
  uint32_t host_stage;
  const uint32_t* spirv;
  size_t spirv_words;
};

/* A word of user data that the shader adds to its vertex or instance index. */
typedef struct shaderd_draw_base {
  uint32_t sgpr;
  uint32_t user_data_index;
} shaderd_draw_base;

/* What stays the same from draw to draw. shaderd_vertex_input_of gives the rest. */
typedef struct shaderd_vertex_attribute {
  uint32_t location;
  uint32_t number_class;
  uint32_t components;
  uint32_t descriptor;
  uint32_t format;
  uint32_t offset;
  shaderd_draw_value scalar_offset;
  shaderd_draw_value per_instance;
  bool has_semantic;
  uint32_t semantic;
} shaderd_vertex_attribute;

struct shaderd_vertex_interface {
  const shaderd_vertex_attribute* const* attributes;
  uint32_t attribute_count;
  uint32_t patch_control_points;
  const shaderd_draw_base* base_vertex;   /* may be NULL */
  const shaderd_draw_base* base_instance; /* may be NULL */
};

typedef struct shaderd_vertex_input {
  uint32_t struct_size;
  uint32_t location;
  uint32_t vk_format;
  uint32_t components;
  uint64_t address;
  uint64_t size;
  uint32_t stride;
  uint32_t per_instance;
  uint32_t descriptor;
  uint32_t reserved;
} shaderd_vertex_input;

/* Says where this draw's data for one of the variant's attributes lies. Set struct_size first. It allocates
 * nothing, and fails with SHADERD_ERROR_INVALID_REQUEST if there is no such attribute. */
SHADERD_API shaderd_status shaderd_vertex_input_of(const shaderd_result* result, uint32_t attribute,
                                                   shaderd_vertex_input* input);

struct shaderd_pixel_effects {
  uint32_t color_mask;
  bool dual_source;
  bool kills;
  bool writes_depth;
  bool writes_stencil;
  bool writes_sample_mask;
  bool early_tests;
  bool per_sample;
};

/* This struct never grows. */
typedef struct shaderd_draw_pass {
  uint32_t module_index;    /* zero: the variant's own; n: further_modules[n - 1] */
  uint32_t dispatch_offset; /* in pass memory; zero: one group */
} shaderd_draw_pass;

struct shaderd_mesh_launch {
  uint32_t first_vertices;
  uint32_t further_vertices;
  uint32_t repeats;
  uint32_t output;
  const char* reason;
  const shaderd_draw_pass* passes;
  uint32_t pass_count;
  uint32_t group_bytes;
};

/* The groups of a draw of `count` vertices or indices. */
static inline uint64_t shaderd_group_count(const shaderd_mesh_launch* launch, uint32_t count,
                                           uint32_t instance_count) {
  if (count < launch->first_vertices) return 0;
  const uint64_t parts = (count - launch->first_vertices) / launch->further_vertices + 1;
  return parts * launch->repeats * instance_count;
}

/* Its arguments for vkCmdDrawMeshTasksEXT, if it has no passes. */
static inline void shaderd_mesh_groups(const shaderd_mesh_launch* launch, uint32_t count,
                                       uint32_t instance_count, uint32_t groups[3]) {
  const uint64_t row = 32768;
  const uint64_t total = shaderd_group_count(launch, count, instance_count);
  groups[0] = (uint32_t)(total < row ? total : row);
  groups[1] = (uint32_t)((total + row - 1) / row);
  groups[2] = 1;
}

/* Where in SHADERD_BINDING_PASS_MEMORY the passes leave these. */
enum { SHADERD_PASS_NEEDED_KIB = 0, SHADERD_PASS_OVERRAN = 4, SHADERD_PASS_DRAW_COMMAND = 16 };

/* What one variant takes of that memory, for so many groups from so many draws or patches. */
static inline uint64_t shaderd_pass_memory_bytes(const shaderd_mesh_launch* launch, uint64_t groups,
                                                 uint64_t draws) {
  return 256 + 32 * draws + launch->group_bytes * groups;
}

struct shaderd_patch_memory {
  uint32_t patches_per_slot;
  uint32_t slot_bytes;
};

/* The size of SHADERD_BINDING_PATCH_MEMORY for a draw of `count` vertices or indices with a hull program. */
static inline uint64_t shaderd_patch_memory_bytes(const shaderd_variant* hull, uint32_t count,
                                                  uint32_t instance_count) {
  const shaderd_patch_memory* memory = hull->patch_memory;
  const uint64_t patches = (uint64_t)(count / hull->vertex->patch_control_points) * instance_count;
  const uint64_t slots = (patches + memory->patches_per_slot - 1) / memory->patches_per_slot;
  return 16 + (slots != 0 ? slots : 1) * memory->slot_bytes;
}

#ifdef __cplusplus
}
#endif

#endif
