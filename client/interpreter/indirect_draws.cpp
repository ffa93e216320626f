#include "interpreter/indirect_draws.h"

#include <vector>

#include "interpreter/machine.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::interpreter {
namespace {

constexpr uint32_t kMostDraws = 1 << 16;

uint32_t argument_at(const Memory& memory, uint64_t address) {
  uint32_t word = 0;
  if (memory.view(address, sizeof word).copy(reinterpret_cast<char*>(&word), sizeof word) != sizeof word)
    fail(ErrorCode::InvalidRequest, "the draw's argument at {:#x} is not in the case's memory", address);
  return word;
}

}  // namespace

void for_each_draw(const Memory& memory, const v1::Draw& draw, Program& program,
                   const std::function<void(const v1::Draw&, Program&)>& visit) {
  if (!draw.has_indirect()) return visit(draw, program);
  const v1::IndirectDraws& draws = draw.indirect();
  const uint32_t count = draws.count_address() == 0
                             ? draws.count()
                             : std::min(draws.count(), argument_at(memory, draws.count_address()));
  if (count > kMostDraws) fail(ErrorCode::LimitExceeded, "there are more than {} indirect draws", kMostDraws);

  const ShaderInfo& shader = program.shader;
  for (uint32_t number = 0; number < count; ++number) {
    uint64_t address = draws.address() + uint64_t{draws.stride()} * number;
    const auto next = [&] { return argument_at(memory, std::exchange(address, address + 4)); };
    v1::Draw one = draw;
    one.set_vertex_count(next());
    one.set_instance_count(next());
    if (draw.has_indices())
      one.mutable_indices()->set_address(draw.indices().address() +
                                         uint64_t{draw.indices().bytes()} * next());

    std::vector user_data(program.inputs.user_data.begin(), program.inputs.user_data.end());
    const auto write_base = [&](uint32_t sgpr, uint32_t base) {
      if (names_sgpr(sgpr)) user_data[sgpr - shader.user_data_base] = base;
      if (sgpr == 0 && base != 0 && !user_data.empty())
        fail(ErrorCode::Unsupported,
             "the request does not name the SGPR of a base that an indirect draw has");
    };
    write_base(shader.vertex.base_vertex_sgpr, next());
    write_base(shader.vertex.base_instance_sgpr, next());
    if (shader.vertex.draw_index_sgpr != 0) write_base(shader.vertex.draw_index_sgpr, number);
    DrawInputs inputs = program.inputs;
    inputs.user_data = user_data;
    Program own(shader, inputs);
    visit(one, own);
  }
}

}  // namespace shaderd::interpreter
