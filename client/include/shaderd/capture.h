/* Saves one dispatch or draw as a case that `shaderctl check` takes. The conventions of shaderd.h hold. */

#ifndef SHADERD_CAPTURE_H
#define SHADERD_CAPTURE_H

#include "shaderd/shaderd.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fills `texels` with the image that a T# describes, untiled and tightly packed: level by level from the
 * resource's first, then layer or slice by slice from its first, then row by row. It may return false to
 * leave the image out. */
typedef bool (*shaderd_read_image_fn)(void* context, const shaderd_descriptor* descriptor, void* texels,
                                      size_t size);

/* What shaderd_resolve was given. This struct never grows. */
typedef struct shaderd_capture_stage {
  shaderd_shader* shader;
  const shaderd_draw* draw;
} shaderd_capture_stage;

enum {
  SHADERD_CAPTURE_PRIMITIVE_RESTART = 1 << 0,
  SHADERD_CAPTURE_LAST_VERTEX_PROVOKES = 1 << 1,
  SHADERD_CAPTURE_CLOCKWISE_IS_FRONT = 1 << 2,
  SHADERD_CAPTURE_CULL_FRONT = 1 << 3,
  SHADERD_CAPTURE_CULL_BACK = 1 << 4
};

typedef struct shaderd_capture_info {
  uint32_t struct_size;
  uint32_t stage_count;
  const shaderd_capture_stage* stages; /* a compute shader, or a draw's stages in the pipeline's order */
  const char* label;                   /* the emulator's name for the work, in UTF-8; it becomes the case's */
  shaderd_read_image_fn read_image;    /* NULL: texels are taken from guest memory as they lie */
  void* read_image_context;
  const shaderd_range* ranges; /* more memory to hold, such as what a shader reaches through pointers */
  uint32_t range_count;
  /* A dispatch. */
  uint32_t groups[3];
  /* A draw. Its vertices and instances are the first stage's shaderd_draw.range. */
  uint32_t topology; /* VGT_PRIMITIVE_TYPE */
  uint32_t flags;
  uint32_t width; /* of its targets */
  uint32_t height;
  float viewport[4]; /* x, y, width and height, as in Vulkan; all zero: the whole target */
} shaderd_capture_info;

/* Call it just before the work runs, once guest memory holds all that earlier work wrote. It resolves each
 * stage and waits for any compile. `path` ends in .binpb, and only its user can read the file. */
SHADERD_API shaderd_status shaderd_capture(shaderd_resolver* resolver, const shaderd_capture_info* info,
                                           const char* path, shaderd_error** error);

#ifdef __cplusplus
}
#endif

#endif
