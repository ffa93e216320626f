/* What a game has used in earlier runs, so that its pipelines can all be built at boot. The conventions of
 * shaderd.h hold. The game is the one that the client's options name. */

#ifndef SHADERD_CATALOGUE_H
#define SHADERD_CATALOGUE_H

#include "shaderd/shaderd.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shaderd_pipeline {
  uint32_t struct_size;
  uint32_t variant_count; /* from 1 to 8 */
  const shaderd_variant* const* variants;
  /* Whatever else it takes to build it again, such as blend state and vertex formats: up to 64 KiB, in a form
   * of your own. Equal pipelines need equal bytes, so leave out pointers and padding. In a catalogue it is
   * aligned as malloc's memory is. */
  const void* state;
  size_t state_bytes;
} shaderd_pipeline;

/* Call it when you create a pipeline. It does not wait for the daemon, and noting one again changes nothing.
 * What shaderd_statistics.in_background still counts is lost when the client ends. */
SHADERD_API shaderd_status shaderd_client_note_pipeline(shaderd_client* client,
                                                        const shaderd_pipeline* pipeline,
                                                        shaderd_error** error);

typedef struct shaderd_catalogue {
  const shaderd_variant* const* variants;   /* one for each content_id */
  const shaderd_pipeline* const* pipelines; /* those whose variants are all among them */
  uint32_t variant_count;
  uint32_t pipeline_count;
} shaderd_catalogue;

/* Preloads every variant that the game has used with this target, whatever its layout, options and linkage,
 * and lists them with their pipelines. `target` may be NULL, as in shaderd_shader_info. A catalogue never
 * changes, and may outlive its client. */
SHADERD_API shaderd_status shaderd_catalogue_load(shaderd_client* client, const shaderd_target* target,
                                                  uint64_t timeout_us, shaderd_catalogue** catalogue,
                                                  shaderd_error** error);
SHADERD_API void shaderd_catalogue_free(shaderd_catalogue* catalogue);

#ifdef __cplusplus
}
#endif

#endif
