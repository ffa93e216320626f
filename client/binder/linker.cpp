#include "binder/linker.h"

#include "binder/failure.h"

namespace shaderd::binder {

Linker::Linker(shaderd_client* client) {
  if (!client) fail(ErrorCode::InvalidRequest, "the binder has no client");
  for (auto& resolver : resolvers_)
    resolver.reset(client::detail::create<shaderd_resolver>(shaderd_resolver_create, client));
}

shaderd_status Linker::resolve(shaderd_shader_table* table, const shaderd_registers* registers,
                               shaderd_draw draw, shaderd_vk_work& work) {
  const bool indirect = work.indirect.address != 0;
  if (work.flags & SHADERD_VK_NO_WAIT) draw.flags |= SHADERD_DRAW_NO_WAIT;
  draw.range.count = work.count;
  draw.range.instance_count = work.instance_count;
  draw.range.index_address = work.index_address;
  draw.range.index_bytes = work.index_bytes;
  draw.indirect = work.indirect;
  work.results = results_.data();
  work.result_count = 0;

  // A pending stage does not stop the next, so that they compile side by side.
  bool pending = false;
  bool stopped = false;
  const auto resolve_at = [&](uint32_t place, uint32_t program, const shaderd_variant* previous = nullptr,
                              const shaderd_variant* next = nullptr) -> const shaderd_variant* {
    if (stopped) return nullptr;
    shaderd_shader* shader = client::detail::create<shaderd_shader>(
        shaderd_shader_table_find, table, registers, program,
        indirect ? SHADERD_FIND_INDIRECT | work.indirect_sgprs : 0, previous, next);
    client::detail::call(shaderd_registers_fill_draw, registers, program, &draw);
    const shaderd_result& result =
        *(results_[place] = shaderd_resolve(resolvers_[place].get(), shader, &draw));
    if (result.error || result.status == SHADERD_NOT_CURRENT) {
      results_[0] = &result;
      work.result_count = 1;
    }
    if (result.error) fail(static_cast<ErrorCode>(result.status), "{}", result.error->message);
    pending |= result.status == SHADERD_PENDING;
    stopped = result.status == SHADERD_NOT_CURRENT;
    if (place == 0 && result.variant && result.variant->vertex && !indirect) {
      const auto word = [&](const shaderd_draw_base* base) {
        return base ? draw.user_data[base->user_data_index] : 0;
      };
      work.first_vertex = static_cast<int32_t>(word(result.variant->vertex->base_vertex));
      work.first_instance = word(result.variant->vertex->base_instance);
    }
    return result.variant;
  };

  uint32_t count = 1;
  if (!work.state) {
    resolve_at(0, SHADERD_PROGRAM_COMPUTE);
  } else {
    const uint32_t place = work.flags & SHADERD_VK_TESSELLATED ? count++ : 0;
    const shaderd_variant* producer = resolve_at(place, SHADERD_PROGRAM_GEOMETRY);
    if (place != 0) resolve_at(0, SHADERD_PROGRAM_HULL, nullptr, producer);
    const shaderd_variant* pixel = work.flags & SHADERD_VK_NO_PIXEL_SHADER
                                       ? nullptr
                                       : resolve_at(count++, SHADERD_PROGRAM_PIXEL, producer);
    if (producer && pixel && !shaderd_variants_link(producer, pixel))
      resolve_at(place, SHADERD_PROGRAM_GEOMETRY, nullptr, pixel);
  }
  if (!stopped) work.result_count = count;
  return stopped ? SHADERD_NOT_CURRENT : pending ? SHADERD_PENDING : SHADERD_OK;
}

}  // namespace shaderd::binder
