/* libshaderd: recompiled shaders for an emulator, with no call to the daemon once a draw is known.
 *
 * Create a client, register each shader once, give each drawing thread a resolver, and call
 * shaderd_resolve for every draw. A resolver serves one thread at a time; all else is thread-safe.
 *
 * The interface only grows:
 *  - A struct that the caller fills starts with struct_size. Zero it, set struct_size to its sizeof, and
 *    fill what you need: zero is every field's default. The library keeps no pointer into it.
 *  - A struct that the library fills is reached only through a pointer and may gain fields at its end, so
 *    arrays of them are arrays of pointers, or have a stride.
 *  - Enumerations gain values. Treat an unknown status as a failure.
 *
 * Fields without a comment mean what they do in proto/shaderd/v1/request.proto and result.proto. */

#ifndef SHADERD_SHADERD_H
#define SHADERD_SHADERD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef _WIN32
#define SHADERD_API /* the DLL has a list of its exports */
#else
#define SHADERD_API __attribute__((visibility("default")))
#endif

/* Such as "0.1.0". */
SHADERD_API const char* shaderd_version(void);

/* ---- Errors ---- */

typedef int32_t shaderd_status;
enum {
  /* Not a failure: the draw needs memory that the GPU has yet to write. Flush shaderd_result.stale, and ask
   * again. Only a draw with try_read gets this. */
  SHADERD_NOT_CURRENT = -2,
  /* Not a failure: a draw that would not wait is being compiled. Ask again later. */
  SHADERD_PENDING = -1,
  SHADERD_OK = 0,
  SHADERD_ERROR_INVALID_REQUEST = 1,
  SHADERD_ERROR_LIMIT_EXCEEDED = 2,
  SHADERD_ERROR_EMPTY_CODE = 3,
  SHADERD_ERROR_TRUNCATED_CODE = 4,
  SHADERD_ERROR_UNKNOWN_OPCODE = 5,
  SHADERD_ERROR_INVALID_OPERAND = 6,
  SHADERD_ERROR_BRANCH_OUT_OF_RANGE = 7,
  SHADERD_ERROR_UNSUPPORTED = 8,
  SHADERD_ERROR_UNSUPPORTED_TARGET = 9,
  SHADERD_ERROR_MISSING_MEMORY = 10,
  SHADERD_ERROR_UNMAPPED_MEMORY = 11,
  SHADERD_ERROR_INVALID_SPIRV = 12,
  SHADERD_ERROR_INTERNAL = 13,
  SHADERD_ERROR_WORKER_FAILED = 14,
  SHADERD_ERROR_QUARANTINED = 15,
  SHADERD_ERROR_DEADLINE_EXCEEDED = 16,
  SHADERD_ERROR_CANCELLED = 17,
  SHADERD_ERROR_QUEUE_FULL = 18,
  SHADERD_ERROR_UNAVAILABLE = 19,
  SHADERD_ERROR_VERSION_MISMATCH = 20,
  SHADERD_ERROR_COMPILE_FAILED = 30,
  SHADERD_ERROR_LINK_FAILED = 31
};

/* A stable word, such as "ok" or "unknown_opcode". */
SHADERD_API const char* shaderd_status_name(shaderd_status status);

typedef struct shaderd_error {
  shaderd_status status;
  const char* message;
  const char* pass; /* may be empty */
  bool has_offset;
  bool has_address;
  uint32_t offset; /* in bytes, of the instruction at fault */
  const uint32_t* words;
  uint32_t word_count;
  uint64_t address;
} shaderd_error;

/* Frees what a call stored through its `error` argument. That argument may always be NULL. */
SHADERD_API void shaderd_error_free(shaderd_error* error);

/* For a library on top of this one, such as the binder. NULL if memory has run out. */
SHADERD_API shaderd_error* shaderd_error_create(shaderd_status status, const char* message);

/* ---- Clients ---- */

typedef struct shaderd_client shaderd_client;

enum {
  /* Fail with SHADERD_ERROR_UNAVAILABLE where no daemon answers, rather than start one. */
  SHADERD_CLIENT_NO_START = 1 << 0,
  /* Bypass the caches at every level. */
  SHADERD_CLIENT_NO_CACHE = 1 << 1
};

typedef struct shaderd_client_options {
  uint32_t struct_size;
  uint32_t flags;
  const char* socket_path; /* NULL: the user's daemon */
  const char* daemon_path; /* the program to start; NULL: the shaderd installed with this library */
  const char* const* daemon_arguments; /* more arguments for it, ending with NULL */
  const char* record_directory;        /* if set, each draw that reaches the daemon is saved as a case */
  const char* game; /* the name, such as a title id, under which the daemon remembers shaders to preload */
  uint64_t cache_bytes; /* zero: 256 MiB */
  uint64_t timeout_us;  /* for calls that name none; zero: 30 s */
} shaderd_client_options;

/* Does not wait for a daemon: the client connects, and reconnects, in the background. `options` may be
 * NULL. A child process must not use a client that it inherited through fork. */
SHADERD_API shaderd_status shaderd_client_create(const shaderd_client_options* options,
                                                 shaderd_client** client, shaderd_error** error);

/* Shaders and resolvers keep their client alive, so handles may be destroyed in any order. */
SHADERD_API void shaderd_client_destroy(shaderd_client* client);

/* Waits until a daemon of a matching version answers. Calling it is optional. */
SHADERD_API shaderd_status shaderd_client_connect(shaderd_client* client, uint64_t timeout_us,
                                                  shaderd_error** error);

typedef struct shaderd_statistics {
  uint32_t struct_size;
  uint32_t connected;
  /* How often a changed recompiler has emptied the cache. */
  uint64_t turnovers;
  uint64_t hits;
  uint64_t misses;
  uint64_t inserts;
  uint64_t evictions;
  uint64_t oversize;
  uint64_t bytes;
  uint64_t recorded_cases;
  uint64_t recording_failures;
  /* Compiles for draws that do not wait or for shaderd_shader_prepare, and pipelines being noted. */
  uint64_t in_background;
} shaderd_statistics;

/* Set struct_size first. */
SHADERD_API shaderd_status shaderd_client_statistics(shaderd_client* client, shaderd_statistics* statistics);

/* ---- Shaders ---- */

typedef struct shaderd_shader shaderd_shader;

/* Bit numbers in a mask of features. */
enum {
  SHADERD_FEATURE_FLOAT16 = 1,
  SHADERD_FEATURE_FLOAT64 = 2,
  SHADERD_FEATURE_INT64 = 3,
  SHADERD_FEATURE_BUFFER_INT64_ATOMICS = 4,
  SHADERD_FEATURE_SHARED_INT64_ATOMICS = 5,
  SHADERD_FEATURE_ROBUST_BUFFER_ACCESS2 = 6,
  SHADERD_FEATURE_SUBGROUP_OPERATIONS = 7,
  SHADERD_FEATURE_SUBGROUP_SIZE_CONTROL = 8,
  SHADERD_FEATURE_BUFFER_DEVICE_ADDRESS = 9,
  SHADERD_FEATURE_DESCRIPTOR_INDEXING = 10,
  SHADERD_FEATURE_PRESERVE_SPECIALS32 = 11,
  SHADERD_FEATURE_PRESERVE_SPECIALS64 = 12,
  SHADERD_FEATURE_DENORM_FLUSH32 = 13,
  SHADERD_FEATURE_DENORM_PRESERVE32 = 14,
  SHADERD_FEATURE_DENORM_FLUSH64 = 15,
  SHADERD_FEATURE_DENORM_PRESERVE64 = 16,
  SHADERD_FEATURE_STORAGE_IMAGE_WITHOUT_FORMAT = 17,
  SHADERD_FEATURE_IMAGE_GATHER_EXTENDED = 18,
  SHADERD_FEATURE_SHADER_CLOCK = 19,
  SHADERD_FEATURE_ROBUST_IMAGE_ACCESS2 = 20,
  SHADERD_FEATURE_IMAGE_CUBE_ARRAY = 21,
  SHADERD_FEATURE_STORAGE_IMAGE_MULTISAMPLE = 22,
  SHADERD_FEATURE_IMAGE_INT64_ATOMICS = 23,
  SHADERD_FEATURE_RESOURCE_MIN_LOD = 24,
  SHADERD_FEATURE_FUSED_MULTIPLY_ADD = 25,
  SHADERD_FEATURE_IMPLICIT_FLUSH32 = 26,
  SHADERD_FEATURE_LOCKSTEP_SUBGROUPS = 27,
  SHADERD_FEATURE_CLIP_DISTANCE = 28,
  SHADERD_FEATURE_CULL_DISTANCE = 29,
  SHADERD_FEATURE_OUTPUT_LAYER = 30,
  SHADERD_FEATURE_OUTPUT_VIEWPORT = 31,
  SHADERD_FEATURE_DRAW_PARAMETERS = 32,
  SHADERD_FEATURE_VERTEX_STORES = 33,
  SHADERD_FEATURE_TESSELLATION_SHADER = 34,
  SHADERD_FEATURE_TESSELLATION_POINT_SIZE = 35,
  SHADERD_FEATURE_DEMOTE = 36,
  SHADERD_FEATURE_FRAGMENT_BARYCENTRIC = 37,
  SHADERD_FEATURE_SAMPLE_RATE_SHADING = 38,
  SHADERD_FEATURE_STENCIL_EXPORT = 39,
  SHADERD_FEATURE_DUAL_SOURCE_BLEND = 40,
  SHADERD_FEATURE_FRAGMENT_STORES = 41,
  SHADERD_FEATURE_FRAGMENT_SUBGROUP_OPERATIONS = 42,
  SHADERD_FEATURE_VERTEX_SUBGROUP_OPERATIONS = 43,
  SHADERD_FEATURE_GEOMETRY_SHADER = 44,
  SHADERD_FEATURE_FRAGMENT_INTERLOCK = 45,
  SHADERD_FEATURE_POST_DEPTH_COVERAGE = 46,
  SHADERD_FEATURE_BARRIER_AFTER_EXIT = 47,
  SHADERD_FEATURE_MESH_SHADER = 48,
  SHADERD_FEATURE_MESH_SUBGROUP_OPERATIONS = 49,
  SHADERD_FEATURE_MESH_SUBGROUP_SIZE_CONTROL = 50,
  SHADERD_FEATURE_MAXIMAL_RECONVERGENCE = 51,
  SHADERD_FEATURE_SUBGROUP_UNIFORM_CONTROL_FLOW = 52,
  SHADERD_FEATURE_DEVICE_CLOCK = 53,
  SHADERD_FEATURE_EXACT_FLOAT16 = 54,
  SHADERD_FEATURE_IMPLICIT_PRESERVE64 = 55,
  SHADERD_FEATURE_FMA_INSTRUCTION = 56,
  SHADERD_FEATURE_RADEON_INSTRUCTIONS = 57,
  SHADERD_FEATURE_SMALL_STORAGE = 58,
  SHADERD_FEATURE_SUBGROUP_ARITHMETIC = 59,
  SHADERD_FEATURE_NAN_POSITION_CULLS = 60,
  SHADERD_FEATURE_NATIVE_FLOAT_EDGES = 61,
  SHADERD_FEATURE_SHARED_MEMORY_LAYOUT = 62,
  SHADERD_FEATURE_NULL_DESCRIPTOR = 63
};
#define SHADERD_FEATURE_BIT(feature) (UINT64_C(1) << (feature))

typedef struct shaderd_target {
  uint32_t struct_size;
  uint32_t subgroup_size;
  uint64_t features;
  uint32_t min_subgroup_size;
  uint32_t max_subgroup_size;
  uint32_t storage_buffer_alignment;
  uint32_t max_shared_bytes;
  uint32_t max_group_invocations;
  uint32_t reserved;
  uint32_t max_vertex_attributes;
  /* TessellationLimits. */
  uint32_t max_tessellation_level;
  uint32_t max_tessellation_patch_size;
  uint32_t max_tessellation_output_components;
  /* MeshLimits. */
  uint32_t max_mesh_invocations;
  uint32_t max_mesh_shared_bytes;
  uint32_t max_mesh_output_vertices;
  uint32_t max_mesh_output_primitives;
  uint32_t max_mesh_output_components;
  uint32_t max_mesh_output_bytes;
  uint32_t mesh_vertex_granularity;
  uint32_t mesh_primitive_granularity;
  uint64_t absent_quirks; /* zero works round every driver's quirks */
  uint32_t max_group_size_x;
  uint32_t max_group_size_y;
  uint32_t max_group_size_z;
  uint32_t max_stage_storage_buffers;
  uint32_t max_stage_sampled_images;
  uint32_t max_stage_storage_images;
  uint32_t max_stage_samplers;
  uint32_t device_clock_mhz;
  uint32_t max_stage_uniform_buffers; /* zero keeps constants in storage buffers */
  uint32_t uniform_buffer_alignment;
} shaderd_target;

typedef struct shaderd_binding_layout {
  uint32_t struct_size;
  uint32_t set;
  uint32_t first_binding;
  uint32_t push_offset;
  uint32_t push_size; /* zero puts all data in a buffer */
} shaderd_binding_layout;

enum {
  SHADERD_COMPUTE_GROUP_ID_X = 1 << 0,
  SHADERD_COMPUTE_GROUP_ID_Y = 1 << 1,
  SHADERD_COMPUTE_GROUP_ID_Z = 1 << 2,
  SHADERD_COMPUTE_GROUP_SIZE = 1 << 3,
  SHADERD_COMPUTE_PARTIAL_GROUPS = 1 << 4
};

typedef struct shaderd_compute_state {
  uint32_t struct_size;
  uint32_t flags;
  uint32_t group_size[3]; /* zero counts as 1 */
  uint32_t lds_bytes;
} shaderd_compute_state;

/* graphics.h defines these. */
typedef struct shaderd_vertex_state shaderd_vertex_state;
typedef struct shaderd_geometry_state shaderd_geometry_state;
typedef struct shaderd_hull_state shaderd_hull_state;
typedef struct shaderd_tessellator shaderd_tessellator;
typedef struct shaderd_pixel_state shaderd_pixel_state;
typedef struct shaderd_linkage shaderd_linkage;
typedef struct shaderd_module shaderd_module;
typedef struct shaderd_vertex_interface shaderd_vertex_interface;
typedef struct shaderd_pixel_effects shaderd_pixel_effects;
typedef struct shaderd_mesh_launch shaderd_mesh_launch;
typedef struct shaderd_patch_memory shaderd_patch_memory;

enum { SHADERD_CHIP_GFX1013 = 0, SHADERD_CHIP_GFX1030 = 1 };

/* The MODE register at entry. */
enum {
  SHADERD_MODE_FLOAT_MODE = 1 << 0, /* float_mode is set; otherwise it is 0xc0 */
  SHADERD_MODE_NO_DX10_CLAMP = 1 << 1,
  SHADERD_MODE_IEEE = 1 << 2,
  SHADERD_MODE_FP16_OVERFLOW = 1 << 3
};

enum {
  SHADERD_OPTION_KEEP_CONSTANT_LOADS = 1 << 0,
  SHADERD_OPTION_SKIP_VALIDATION = 1 << 1,
  SHADERD_OPTION_OPTIMISE = 1 << 2,
  SHADERD_OPTION_FAST_MATH = 1 << 3,
  SHADERD_OPTION_FORCE_FULL_WAVE = 1 << 4,
  SHADERD_OPTION_VARIABLE_TABLES = 1 << 5, /* has no effect: large tables are always runtime arrays */
  SHADERD_OPTION_DEBUG_INFO = 1 << 6
};

/* All that stays the same from draw to draw. */
typedef struct shaderd_shader_info {
  uint32_t struct_size;
  uint32_t chip;
  const uint32_t* code;
  size_t code_words;
  uint32_t wave_size;
  uint32_t mode;
  uint32_t float_mode;
  uint32_t scratch_bytes;
  uint32_t user_data_base;
  uint32_t user_data_count;
  uint32_t options;
  uint32_t first_shared_vgpr;
  const shaderd_target* target;         /* NULL: any desktop GPU with Vulkan 1.3 */
  const shaderd_binding_layout* layout; /* NULL: set 0 from binding 0, and 128 bytes of push constants */
  /* Those of these that are set say what the program is:
   *   compute shader   compute
   *   pixel shader     pixel
   *   vertex shader    vertex, and geometry too for a geometry or mesh program
   *   local and hull   tessellator and hull, and vertex if the local shader has state
   *   domain shader    tessellator and vertex */
  const shaderd_compute_state* compute;
  const shaderd_pixel_state* pixel;
  const shaderd_vertex_state* vertex;
  const shaderd_geometry_state* geometry;
  const shaderd_tessellator* tessellator;
  const shaderd_hull_state* hull;
  /* A linked program's second binary. */
  const uint32_t* back_code;
  size_t back_code_words;
  const shaderd_linkage* next_stage_reads; /* see shaderd_variants_link */
  uint32_t loop_limit;                     /* for hunting a hang; zero is none */
  uint32_t reserved;
} shaderd_shader_info;

/* Copies the code and state, and does not call the daemon. Equal shaders share their cache entries. */
SHADERD_API shaderd_status shaderd_shader_register(shaderd_client* client, const shaderd_shader_info* info,
                                                   shaderd_shader** shader, shaderd_error** error);

/* No call with this handle may be in progress. */
SHADERD_API void shaderd_shader_release(shaderd_shader* shader);

/* Fills the client's cache with every variant that the game has used, in this run or an earlier one, for the
 * target, layout and options of `like`. It needs no registered shader and no guest memory, and compiles
 * nothing. `like` and `variant_count` may be NULL. */
SHADERD_API shaderd_status shaderd_client_preload(shaderd_client* client, const shaderd_shader_info* like,
                                                  uint64_t timeout_us, uint32_t* variant_count,
                                                  shaderd_error** error);

/* The same for one shader. */
SHADERD_API shaderd_status shaderd_shader_preload(shaderd_shader* shader, uint64_t timeout_us,
                                                  uint32_t* variant_count, shaderd_error** error);

/* For when the game creates the shader, and there is no draw yet. Analyses it in the background, at the
 * priority of a warm-up, and compiles the variant that its draws are likeliest to need. A wrong guess costs
 * only that work, and a refusal is left for the first draw to give. */
SHADERD_API shaderd_status shaderd_shader_prepare(shaderd_shader* shader, shaderd_error** error);

/* Gives a shader for which a compile in the background has ended, in whatever way, so that its pending draws
 * are worth resolving again. If there is none it waits for `wait_us`, which may be zero, and gives NULL.
 * A shader is in line at most once, and leaves when it is released. */
SHADERD_API shaderd_shader* shaderd_client_next_compiled(shaderd_client* client, uint64_t wait_us);

/* Gives up the compiles in progress for this handle. Draws that wait for one fail with
 * SHADERD_ERROR_CANCELLED. */
SHADERD_API void shaderd_shader_cancel(shaderd_shader* shader);

/* ---- Variants ---- */

enum {
  SHADERD_BINDING_BUFFER = 1,
  SHADERD_BINDING_SAMPLED_IMAGE = 2,
  SHADERD_BINDING_STORAGE_IMAGE = 3,
  SHADERD_BINDING_SAMPLER = 4,
  SHADERD_BINDING_DATA = 5,
  SHADERD_BINDING_GDS = 6,
  SHADERD_BINDING_PAGE_TABLE = 7,
  SHADERD_BINDING_FAULT_BUFFER = 8,
  SHADERD_BINDING_WORKSPACE = 9,
  SHADERD_BINDING_PATCH_MEMORY = 40,
  SHADERD_BINDING_PASS_MEMORY = 41
};

/* A good size for SHADERD_BINDING_WORKSPACE. */
#define SHADERD_WORKSPACE_BYTES (8u << 20)

/* Whether a record of the fault buffer belongs in shaderd_draw.table_misses. Any other is an address. */
#define SHADERD_IS_TABLE_MISS(record) (((record) >> 63) != 0)

enum {
  SHADERD_SHAPE_1D = 1,
  SHADERD_SHAPE_2D = 2,
  SHADERD_SHAPE_3D = 3,
  SHADERD_SHAPE_CUBE_ARRAY = 4,
  SHADERD_SHAPE_1D_ARRAY = 5,
  SHADERD_SHAPE_2D_ARRAY = 6,
  SHADERD_SHAPE_2D_MULTISAMPLED = 7,
  SHADERD_SHAPE_2D_MULTISAMPLED_ARRAY = 8
};

enum { SHADERD_CLASS_FLOAT = 1, SHADERD_CLASS_UINT = 2, SHADERD_CLASS_SINT = 3 };

enum {
  SHADERD_VIEW_NATIVE = 0,
  SHADERD_VIEW_SRGB = 1,
  SHADERD_VIEW_LINEAR = 2,
  SHADERD_VIEW_R8_UINT = 3,
  SHADERD_VIEW_R16_UINT = 4,
  SHADERD_VIEW_R32_UINT = 5,
  SHADERD_VIEW_R32G32_UINT = 6,
  SHADERD_VIEW_R32G32B32A32_UINT = 7,
  SHADERD_VIEW_R64_UINT = 8
};

typedef struct shaderd_binding {
  uint32_t kind;
  uint32_t set;
  uint32_t number;
  uint32_t count;
  /* For buffers, images and samplers: element n is shaderd_result_descriptor(first_descriptor + n). */
  uint32_t first_descriptor;
  bool read;
  bool written;
  bool atomic;
  bool formatted;
  /* Images. A storage image's element n is level n % mip_views of descriptor n / mip_views. */
  uint32_t shape;
  uint32_t number_class;
  uint32_t view_format;
  uint32_t mip_views;
  const uint32_t* samplers; /* indices into the variant's bindings */
  uint32_t sampler_count;
  bool comparison; /* samplers too */
  /* Samplers. */
  bool nearest;
  bool ignores_lod;
  bool integer_border;
  /* If not zero, a runtime array of the descriptors in shaderd_result.tables[table - 1]. `count` is then only
   * the most that any draw can have. */
  uint32_t table;
  /* If not zero, the buffer is a uniform buffer, and this takes the place of the variant's buffer_alignment.
   */
  uint32_t uniform_alignment;
} shaderd_binding;

enum {
  SHADERD_WAVE_MODEL_ONE_LANE = 1,
  SHADERD_WAVE_MODEL_FULL_WAVE = 2,
  SHADERD_WAVE_MODEL_PARTIAL = 3,
  SHADERD_WAVE_MODEL_PATCH = 4
};

enum {
  SHADERD_HOST_STAGE_COMPUTE = 0,
  SHADERD_HOST_STAGE_VERTEX = 1,
  SHADERD_HOST_STAGE_TESSELLATION_CONTROL = 2,
  SHADERD_HOST_STAGE_TESSELLATION_EVALUATION = 3,
  SHADERD_HOST_STAGE_GEOMETRY = 4,
  SHADERD_HOST_STAGE_FRAGMENT = 5,
  SHADERD_HOST_STAGE_MESH = 6
};

typedef struct shaderd_approximation {
  const char* name;
  const char* detail;
} shaderd_approximation;

enum {
  SHADERD_VALUE_LITERAL = 1, /* `value` itself */
  SHADERD_VALUE_DATA = 2,    /* shaderd_result.data[value] */
  SHADERD_VALUE_BUFFER = 3   /* the word at byte `value` of a descriptor, or zero past its size */
};

/* A word that the caller can find for itself before a draw. This struct never grows. */
typedef struct shaderd_draw_value {
  uint32_t source;
  uint32_t value;
  uint32_t descriptor;
} shaderd_draw_value;

/* All that the shader does: thread n along x stores `words` at byte n * element_bytes of a buffer, if n is
 * below every limit and the element is within the descriptor's size. A clear can replace the dispatch. */
typedef struct shaderd_constant_fill {
  uint32_t descriptor;
  uint32_t element_bytes;
  /* The words are components, which the V#'s selectors and format turn into an element. */
  bool formatted;
  uint32_t word_count;
  const shaderd_draw_value* words;
  const shaderd_draw_value* limits;
  uint32_t limit_count;
} shaderd_constant_fill;

/* One module and its layout. Keep pipelines by content_id, not by this struct's address. */
typedef struct shaderd_variant {
  uint64_t content_id;
  const uint32_t* spirv;
  size_t spirv_words;
  const shaderd_binding* const* bindings;
  uint32_t binding_count;
  /* The first push_words of shaderd_result.data are push constants, at this byte offset. */
  uint32_t push_offset;
  uint32_t push_words;
  /* A buffer is bound from its address rounded down to this. The module adds the remainder. */
  uint32_t buffer_alignment;
  uint32_t wave_model;
  /* If not zero, the pipeline must have full subgroups of this size. */
  uint32_t subgroup_size;
  const char* wave_model_reason;
  uint64_t required_features;
  uint64_t user_data_read;
  const shaderd_approximation* const* approximations;
  uint32_t approximation_count;
  /* Null unless the shader only fills a buffer with a constant. */
  const shaderd_constant_fill* constant_fill;
  uint32_t host_stage; /* of `spirv` */
  /* Other stages that the pipeline must have as well, and the passes of `mesh`. They share the bindings and
   * push constants. */
  uint32_t further_module_count;
  const shaderd_module* const* further_modules;
  /* Each of the rest is NULL where it does not apply. */
  const shaderd_linkage* reads;  /* a pixel shader's */
  const shaderd_linkage* writes; /* of the stage before it */
  const shaderd_vertex_interface* vertex;
  const shaderd_pixel_effects* pixel;
  const shaderd_mesh_launch* mesh;
  const shaderd_patch_memory* patch_memory; /* a hull program's */
} shaderd_variant;

/* ---- Draws ---- */

typedef struct shaderd_resolver shaderd_resolver;

SHADERD_API shaderd_status shaderd_resolver_create(shaderd_client* client, shaderd_resolver** resolver,
                                                   shaderd_error** error);
SHADERD_API void shaderd_resolver_destroy(shaderd_resolver* resolver);

/* Copies `size` bytes of guest memory to `out`, or returns false if any of them is unmapped. The address
 * comes from guest data and may be anything. It is called only inside the call that it is given to, on
 * that thread. */
typedef bool (*shaderd_read_fn)(void* context, uint64_t address, void* out, size_t size);

/* The same, for an emulator that knows which memory the GPU has yet to write. */
typedef enum shaderd_read_status {
  SHADERD_READ_UNMAPPED = 0,
  SHADERD_READ_OK = 1,
  SHADERD_READ_NOT_CURRENT = 2 /* all is mapped, but some of the CPU's copy is stale */
} shaderd_read_status;
typedef shaderd_read_status (*shaderd_try_read_fn)(void* context, uint64_t address, void* out, size_t size);

enum {
  /* On a miss, compile in the background and give SHADERD_PENDING. */
  SHADERD_DRAW_NO_WAIT = 1 << 0,
  /* No frame needs this draw yet, so others go first. With NO_WAIT, one call is enough. */
  SHADERD_DRAW_WARM_UP = 1 << 1
};

/* The draw from which a mesh shader assembles its primitives. This struct never grows. */
typedef struct shaderd_draw_range {
  uint32_t count;
  uint32_t instance_count;
  uint64_t index_address;
  uint32_t index_bytes;
  uint32_t restart_index;
  int32_t base_vertex;
  uint32_t base_instance;
} shaderd_draw_range;

/* Draws whose arguments only the GPU reads, as IndirectDraws in geometry.proto. This struct never grows. */
typedef struct shaderd_indirect_draws {
  uint64_t address;
  uint64_t count_address; /* if not zero, `count` is only the most */
  uint32_t count;
  uint32_t stride;
} shaderd_indirect_draws;

typedef struct shaderd_draw {
  uint32_t struct_size;
  uint32_t flags;
  const uint32_t* user_data; /* as many words as the shader's user_data_count */
  uint64_t code_address;
  shaderd_read_fn read; /* NULL: nothing is mapped */
  void* read_context;
  uint64_t timeout_us; /* zero: the client's */
  uint32_t dispatch_threads[3];
  uint32_t reserved;
  /* Any vertex shader may turn out to be a mesh shader, so fill this for all. */
  shaderd_draw_range range;
  /* Linked programs. What lies at user_data_address may be left to `read`. */
  uint64_t back_code_address;
  uint64_t user_data_address;
  const uint32_t* back_user_data;
  size_t back_user_data_count;
  /* If set, it is called in place of `read`. A draw whose constants are not current gets a variant that loads
   * them through SHADERD_BINDING_PAGE_TABLE; one whose descriptors are not gets SHADERD_NOT_CURRENT. */
  shaderd_try_read_fn try_read;
  /* What this draw's shaders have reported through the fault buffer so far, in its order. */
  const uint64_t* table_misses;
  size_t table_miss_count;
  /* With SHADERD_VERTEX_INDIRECT. `range` then describes the whole index buffer. */
  shaderd_indirect_draws indirect;
} shaderd_draw;

enum {
  SHADERD_POISON_NONE = 0,
  SHADERD_POISON_NULL = 1,
  SHADERD_POISON_UNMAPPED = 2,
  SHADERD_POISON_BAD_TYPE = 3,
  SHADERD_POISON_BAD_FORMAT = 4
};

typedef struct shaderd_descriptor {
  uint32_t words[8]; /* the V#, T# or S# */
  /* The guest memory that a buffer can reach, which the caller cuts to what is mapped; an image's base. */
  uint64_t address;
  uint64_t size;
  uint32_t word_count;
  uint32_t poison; /* unless SHADERD_POISON_NONE, bind a dummy */
} shaderd_descriptor;

/* This struct never grows. */
typedef struct shaderd_range {
  uint64_t address;
  uint64_t size;
} shaderd_range;

/* A run of a result's descriptors, with at least one in it. This struct never grows. */
typedef struct shaderd_descriptor_range {
  uint32_t first;
  uint32_t count;
} shaderd_descriptor_range;

/* Where a result came from. */
enum {
  SHADERD_SOURCE_COMPILED = 0,
  SHADERD_SOURCE_DAEMON_MEMORY = 1,
  SHADERD_SOURCE_DAEMON_DISK = 2,
  SHADERD_SOURCE_CLIENT = 3
};

typedef struct shaderd_result {
  shaderd_status status;
  uint32_t source;
  const shaderd_error* error; /* NULL with SHADERD_OK, SHADERD_PENDING and SHADERD_NOT_CURRENT */
  /* From here to table_count, set only with SHADERD_OK. */
  const shaderd_variant* variant;
  const void* descriptors; /* see shaderd_result_descriptor */
  uint32_t descriptor_count;
  uint32_t descriptor_stride;
  /* User data, constants and buffer bounds, as the module reads them. */
  const uint32_t* data;
  /* The guest memory that was read. While it and the user data stay the same, so does this result. */
  const shaderd_range* reads;
  uint32_t data_words;
  uint32_t read_count;
  /* See shaderd_binding.table. */
  const shaderd_descriptor_range* tables;
  uint32_t table_count;
  /* With SHADERD_NOT_CURRENT, what to flush. Where that holds pointers, the next resolve may name more. */
  uint32_t stale_count;
  const shaderd_range* stale;
} shaderd_result;

static inline const shaderd_descriptor* shaderd_result_descriptor(const shaderd_result* result,
                                                                  uint32_t index) {
  return (const shaderd_descriptor*)((const char*)result->descriptors +
                                     (size_t)index * result->descriptor_stride);
}

/* Finds the variant and the resources for one draw. The result is never NULL. It and all that it points
 * to stay valid until the resolver is next used or destroyed.
 *
 * A draw whose variant is in the client's cache makes no system call and takes no lock. It allocates only
 * if its plan is larger than any that the resolver has run. */
SHADERD_API const shaderd_result* shaderd_resolve(shaderd_resolver* resolver, shaderd_shader* shader,
                                                  const shaderd_draw* draw);

#ifdef __cplusplus
}
#endif

#endif
