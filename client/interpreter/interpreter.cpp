#include "interpreter/interpreter.h"

#include <list>

#include "cases/case_file.h"
#include "cases/work.h"
#include "common/wire/convert.h"
#include "common/wire/validate.h"
#include "interpreter/compute.h"
#include "interpreter/geometry_engine.h"
#include "interpreter/indirect_draws.h"
#include "interpreter/pixel.h"

namespace shaderd::interpreter {
namespace {

void draw(Machine& machine, const v1::Draw& state, std::list<Program>& programs) {
  for (const Program& program : programs) {
    if (program.shader.stage == Stage::Hull || program.shader.stage == Stage::Domain)
      fail(ErrorCode::Unsupported, "the interpreter has no tessellator");
  }
  Program* pixel = programs.size() == 2 ? &programs.back() : nullptr;
  if (programs.size() > 2 || programs.front().shader.stage != Stage::Vertex ||
      (pixel && pixel->shader.stage != Stage::Pixel))
    fail(ErrorCode::InvalidRequest, "a draw needs a vertex request, and may have a pixel request after it");
  Framebuffer framebuffer(machine, state);
  for_each_draw(machine.memory, state, programs.front(), [&](const v1::Draw& one, Program& program) {
    run_geometry(machine, program, one, [&](const Primitive& primitive) {
      draw_primitive(machine, pixel, state, primitive, framebuffer);
    });
  });
  framebuffer.resolve();
}

}  // namespace

Memory initial_memory(const v1::Case& test) {
  Memory memory;
  for (const cases::Region& region : cases::regions_of(test)) memory.map(region.address, region.bytes);
  return memory;
}

Result<Run> interpret(const v1::Case& test, const Options& options) try {
  if (test.work_case() == v1::Case::WORK_NOT_SET)
    fail(ErrorCode::InvalidRequest, "the case has no dispatch or draw to run");
  if (test.requests().empty()) fail(ErrorCode::InvalidRequest, "the case has no requests");
  // The programs point into the requests.
  std::list<v1::RecompileRequest> requests;
  std::list<Program> programs;
  for (int index = 0; index < test.requests_size(); ++index) {
    const v1::RecompileRequest& request = requests.emplace_back(cases::complete_request(test, index));
    if (const std::optional<Error> fault = wire::validate(request)) return *fault;
    programs.emplace_back(wire::shader_info(request), wire::draw_inputs(request));
  }

  Machine machine(options);
  machine.memory = initial_memory(test);
  for (const v1::Image& image : test.images()) {
    machine.surfaces[image.address()] = {std::max(image.width(), 1U), std::max(image.height(), 1U),
                                         std::max(image.depth(), 1U), std::max(image.levels(), 1U)};
  }
  if (test.has_draw()) {
    draw(machine, test.draw(), programs);
  } else if (programs.size() == 1 && programs.front().shader.stage == Stage::Compute) {
    dispatch(machine, programs.front(), cases::groups_of(test));
  } else {
    fail(ErrorCode::InvalidRequest, "a dispatch needs exactly one request, of a compute shader");
  }
  return Run{std::move(machine.memory), machine.longest_wait + 1, machine.faults};
} catch (const Error& error) {
  return error;
}

}  // namespace shaderd::interpreter
