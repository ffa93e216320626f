/* The fields of a V#, T# and S#. The conventions of shaderd.h hold, and proto/shaderd/v1/result.proto says
 * what each field means. Set struct_size before each call. None of them allocates or takes a lock. */

#ifndef SHADERD_DESCRIPTORS_H
#define SHADERD_DESCRIPTORS_H

#include "shaderd/shaderd.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shaderd_buffer_info {
  uint32_t struct_size;
  uint32_t stride;
  uint32_t records;
  uint32_t format;
  uint32_t selectors[4];
  uint32_t swizzled;
  uint32_t index_stride;
  uint32_t adds_lane;
  uint32_t oob_select;
} shaderd_buffer_info;

typedef struct shaderd_image_info {
  uint32_t struct_size;
  uint32_t shape;
  uint32_t format;
  uint32_t texel_bits;
  uint32_t vk_format;
  uint32_t vk_srgb_format;
  uint32_t vk_linear_format;
  uint32_t selectors[4];
  uint32_t width;
  uint32_t height;
  uint32_t depth;
  uint32_t samples;
  uint32_t resource_levels;
  uint32_t tiling;
  uint32_t compressed;
  uint32_t first_level;
  uint32_t levels;
  uint32_t first_layer;
  uint32_t layers;
  float min_lod;
} shaderd_image_info;

enum {
  SHADERD_BORDER_TRANSPARENT_BLACK = 0,
  SHADERD_BORDER_OPAQUE_BLACK = 1,
  SHADERD_BORDER_OPAQUE_WHITE = 2,
  SHADERD_BORDER_FROM_TABLE = 3
};

typedef struct shaderd_sampler_info {
  uint32_t struct_size;
  uint32_t mag_filter;
  uint32_t min_filter;
  uint32_t mipmap_mode;
  uint32_t address_modes[3];
  float mip_lod_bias;
  float max_anisotropy;
  uint32_t compare_op;
  float min_lod;
  float max_lod;
  uint32_t reduction_mode;
  uint32_t border;
  uint32_t border_index;
} shaderd_sampler_info;

/* Each fails with SHADERD_ERROR_INVALID_REQUEST if an argument is NULL or struct_size is not set. */
SHADERD_API shaderd_status shaderd_decode_buffer(const shaderd_descriptor* descriptor,
                                                 shaderd_buffer_info* info);
SHADERD_API shaderd_status shaderd_decode_image(const shaderd_descriptor* descriptor,
                                                shaderd_image_info* info);
SHADERD_API shaderd_status shaderd_decode_sampler(const shaderd_descriptor* descriptor,
                                                  shaderd_sampler_info* info);

#ifdef __cplusplus
}
#endif

#endif
