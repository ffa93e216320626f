/* libshaderd: GLSL as GL programs write it, to SPIR-V, reflection and ESSL.
 *
 * Each step is a job that starts at once and runs in the background: compile each stage, link the stages,
 * and ask the link for ESSL. A step may be started before those that it depends on have finished.
 *
 * Every function here is thread-safe, and the structs grow as shaderd.h says. Fields without a comment mean
 * what they do in proto/shaderd/v1/glsl.proto and glsl_service.proto. */

#ifndef SHADERD_GLSL_H
#define SHADERD_GLSL_H

#include "shaderd/shaderd.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Starting jobs ---- */

typedef struct shaderd_glsl_job shaderd_glsl_job;

enum {
  SHADERD_GLSL_VERTEX = 1,
  SHADERD_GLSL_TESS_CONTROL = 2,
  SHADERD_GLSL_TESS_EVALUATION = 3,
  SHADERD_GLSL_GEOMETRY = 4,
  SHADERD_GLSL_FRAGMENT = 5,
  SHADERD_GLSL_COMPUTE = 6
};

/* Waiting jobs start in the order DRAW, NORMAL, WARM_UP. */
enum { SHADERD_GLSL_PRIORITY_NORMAL = 0, SHADERD_GLSL_PRIORITY_DRAW = 1, SHADERD_GLSL_PRIORITY_WARM_UP = 2 };

/* These three structs never grow. */
typedef struct shaderd_glsl_setting {
  const char* name;
  int32_t value;
} shaderd_glsl_setting;

typedef struct shaderd_glsl_settings {
  const shaderd_glsl_setting* items;
  size_t count;
} shaderd_glsl_settings;

typedef struct shaderd_glsl_names {
  const char* const* items;
  size_t count;
} shaderd_glsl_names;

typedef struct shaderd_glsl_source {
  uint32_t struct_size;
  uint32_t stage;
  const char* text;
  size_t length; /* zero: up to the NUL */
  shaderd_glsl_settings limits;
  uint32_t priority;
  uint32_t reserved;
} shaderd_glsl_source;

enum {
  SHADERD_GLSL_SEPARATE_FEEDBACK = 1 << 0,
  SHADERD_GLSL_SEPARABLE = 1 << 1,
  SHADERD_GLSL_REMAP_DEPTH = 1 << 2,
  SHADERD_GLSL_OPTIMISE = 1 << 3
};

typedef struct shaderd_glsl_program {
  uint32_t struct_size;
  uint32_t flags;
  /* Jobs from shaderd_glsl_compile, all with the same client and limits. */
  shaderd_glsl_job* const* stages;
  size_t stage_count;
  shaderd_glsl_settings attribute_locations;
  shaderd_glsl_settings output_locations;
  shaderd_glsl_settings output_indices;
  shaderd_glsl_settings uniform_locations;
  shaderd_glsl_names feedback_varyings;
  uint32_t set;
  uint32_t first_binding;
  uint32_t priority;
  uint32_t reserved;
} shaderd_glsl_program;

typedef struct shaderd_essl_target {
  uint32_t struct_size;
  uint32_t version;
  shaderd_glsl_names extensions;
  uint32_t priority;
  uint32_t reserved;
  shaderd_glsl_settings image_formats;
  uint32_t primitive_vertices;
  uint32_t reserved2;
} shaderd_essl_target;

/* These never wait. They fail only for arguments that make no request; GL's verdict is in the job's result.
 */
SHADERD_API shaderd_status shaderd_glsl_compile(shaderd_client* client, const shaderd_glsl_source* source,
                                                shaderd_glsl_job** job, shaderd_error** error);
SHADERD_API shaderd_status shaderd_glsl_link(shaderd_client* client, const shaderd_glsl_program* program,
                                             shaderd_glsl_job** job, shaderd_error** error);
SHADERD_API shaderd_status shaderd_glsl_essl(shaderd_glsl_job* link, const shaderd_essl_target* target,
                                             shaderd_glsl_job** job, shaderd_error** error);

/* The job, and every job that depends on it, ends with SHADERD_ERROR_CANCELLED unless it has ended already. A
 * job that is started from a cancelled one is cancelled too. */
SHADERD_API void shaderd_glsl_cancel(shaderd_glsl_job* job);

/* Gives up this job alone, so a stage may be released as soon as its link has started. No call with this
 * handle may be in progress. */
SHADERD_API void shaderd_glsl_release(shaderd_glsl_job* job);

/* ---- Results ---- */

typedef struct shaderd_glsl_variable {
  const char* name;
  uint32_t gl_type;
  uint32_t columns;
  uint32_t rows;
  uint32_t array_size;
  uint32_t stages;
  int32_t location;
  uint32_t component;
  uint32_t index;
  int32_t binding;
  uint32_t offset;
  uint32_t array_stride;
  uint32_t matrix_stride;
  bool row_major;
  uint32_t unit;
  uint32_t top_level_array_size;
  uint32_t top_level_array_stride;
} shaderd_glsl_variable;

enum {
  SHADERD_GLSL_DEFAULT_BLOCK = 1,
  SHADERD_GLSL_UNIFORM_BLOCK = 2,
  SHADERD_GLSL_STORAGE_BLOCK = 3,
  SHADERD_GLSL_ATOMIC_COUNTERS = 4,
  SHADERD_GLSL_SAMPLER = 5,
  SHADERD_GLSL_IMAGE = 6,
  SHADERD_GLSL_SAMPLER_BUFFER = 7,
  SHADERD_GLSL_IMAGE_BUFFER = 8
};

typedef struct shaderd_glsl_binding {
  const char* name;
  uint32_t kind;
  uint32_t number;
  uint32_t count;
  uint32_t stages;
  uint32_t bytes;
  uint32_t point;
} shaderd_glsl_binding;

/* This struct never grows. */
typedef struct shaderd_glsl_location {
  int32_t uniform;
  uint32_t element;
  uint32_t offset;
} shaderd_glsl_location;

typedef struct shaderd_glsl_reflection {
  const shaderd_glsl_variable* const* attributes;
  const shaderd_glsl_variable* const* outputs;
  const shaderd_glsl_variable* const* uniforms;
  const shaderd_glsl_variable* const* feedback;
  const shaderd_glsl_binding* const* bindings;
  const shaderd_glsl_location* locations;
  const void* initial_values;
  const uint32_t* feedback_strides;
  uint32_t attribute_count;
  uint32_t output_count;
  uint32_t uniform_count;
  uint32_t feedback_count;
  uint32_t binding_count;
  uint32_t location_count;
  uint32_t default_block_bytes;
  uint32_t feedback_buffer_count;
  uint32_t group_size[3]; /* zeros for graphics */
} shaderd_glsl_reflection;

typedef struct shaderd_glsl_module {
  uint32_t stage;
  const uint32_t* spirv;
  size_t spirv_words;
} shaderd_glsl_module;

typedef struct shaderd_essl_source {
  uint32_t stage;
  const char* text;
  shaderd_glsl_settings names;
  shaderd_glsl_names feedback_varyings;
} shaderd_essl_source;

typedef struct shaderd_glsl_result {
  shaderd_status status;
  uint32_t source;            /* as in shaderd_result */
  const shaderd_error* error; /* NULL with SHADERD_OK and SHADERD_PENDING */
  const char* log;
  const shaderd_glsl_reflection* reflection; /* NULL unless the program has linked */
  const shaderd_glsl_module* const* modules; /* from a link */
  const shaderd_essl_source* const* essl;
  uint32_t module_count;
  uint32_t essl_count;
  shaderd_glsl_names warnings;
} shaderd_glsl_result;

enum {
  /* Give SHADERD_PENDING rather than wait. */
  SHADERD_GLSL_NO_WAIT = 1 << 0,
  /* The link's status, log and reflection will do, so the result may lack its modules or ESSL. */
  SHADERD_GLSL_REFLECTION_ONLY = 1 << 1
};

/* The result is never NULL, and stays valid until the job is released. After `timeout_us`, which if zero is
 * the client's, its status is SHADERD_ERROR_DEADLINE_EXCEEDED and the job goes on. */
SHADERD_API const shaderd_glsl_result* shaderd_glsl_wait(shaderd_glsl_job* job, uint32_t flags,
                                                         uint64_t timeout_us);

#ifdef __cplusplus
}
#endif

#endif
