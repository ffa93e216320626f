#include "shaderd/descriptors.h"
#include "shaderd/shaderd.h"

uint64_t buffer_address_from_c(const shaderd_client_options* options, const uint32_t* code, size_t code_words,
                               const shaderd_draw* draw) {
  const shaderd_compute_state compute = {.struct_size = sizeof compute, .group_size = {64}};
  const shaderd_shader_info info = {.struct_size = sizeof info,
                                    .code = code,
                                    .code_words = code_words,
                                    .wave_size = 64,
                                    .user_data_count = 2,
                                    .compute = &compute};
  shaderd_client* client = NULL;
  shaderd_shader* shader = NULL;
  shaderd_resolver* resolver = NULL;
  shaderd_client_create(options, &client, NULL);
  shaderd_shader_register(client, &info, &shader, NULL);
  shaderd_resolver_create(client, &resolver, NULL);

  /* Handles may go in any order, and a result belongs to its resolver. */
  shaderd_client_destroy(client);
  const shaderd_result* result = shaderd_resolve(resolver, shader, draw);
  shaderd_shader_release(shader);
  const bool usable = result->status == SHADERD_OK && result->variant->spirv[0] == 0x07230203;
  const uint64_t address = usable ? shaderd_result_descriptor(result, 0)->address : 0;
  shaderd_resolver_destroy(resolver);
  return address;
}
