#include "interpreter/input_assembly.h"

#include "interpreter/machine.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::interpreter {
namespace {

constexpr uint32_t kMostVertices = 1 << 24;

// Where the corners of primitive `i` lie in a run of `length` indices. They may lie past its end.
Corners places_of(const v1::Draw& draw, uint32_t i, uint32_t length) {
  using v1::Draw;
  const bool odd = i % 2 != 0, last = draw.last_vertex_provokes();
  switch (draw.topology()) {
  case Draw::POINT_LIST: return {i};
  case Draw::LINE_LIST: return {2 * i, 2 * i + 1};
  case Draw::LINE_STRIP: return {i, i + 1};
  case Draw::TRIANGLE_LIST:
  case Draw::RECTANGLE_LIST: return {3 * i, 3 * i + 1, 3 * i + 2};
  case Draw::TRIANGLE_STRIP:
    return !odd ? Corners{i, i + 1, i + 2} : last ? Corners{i + 1, i, i + 2} : Corners{i, i + 2, i + 1};
  case Draw::TRIANGLE_FAN: return last ? Corners{0, i + 1, i + 2} : Corners{i + 1, i + 2, 0};
  case Draw::LINE_LIST_WITH_ADJACENCY: return {4 * i, 4 * i + 1, 4 * i + 2, 4 * i + 3};
  case Draw::LINE_STRIP_WITH_ADJACENCY: return {i, i + 1, i + 2, i + 3};
  case Draw::TRIANGLE_LIST_WITH_ADJACENCY:
    return {6 * i, 6 * i + 1, 6 * i + 2, 6 * i + 3, 6 * i + 4, 6 * i + 5};
  case Draw::TRIANGLE_STRIP_WITH_ADJACENCY: {
    const uint32_t n = 2 * i, behind = i == 0 ? 1 : n - 2, ahead = n + 8 <= length ? n + 6 : n + 5;
    if (!odd) return {n, behind, n + 2, ahead, n + 4, n + 3};
    return last ? Corners{n + 2, behind, n, n + 3, n + 4, ahead}
                : Corners{n, n + 3, n + 4, ahead, n + 2, behind};
  }
  default: fail(ErrorCode::Unsupported, "the interpreter does not draw topology {}", int{draw.topology()});
  }
}

void assemble_run(const v1::Draw& draw, const Corners& run, bool with_adjacency,
                  std::vector<Corners>& primitives) {
  for (uint32_t i = 0;; ++i) {
    Corners corners = places_of(draw, i, run.size());
    if (std::ranges::max(corners) >= run.size()) return;
    for (uint32_t& corner : corners) corner = run[corner];
    if (!with_adjacency && corners.size() == 4) corners = {corners[1], corners[2]};
    if (!with_adjacency && corners.size() == 6) corners = {corners[0], corners[2], corners[4]};
    primitives.push_back(std::move(corners));
  }
}

}  // namespace

std::vector<Corners> assemble(const v1::Draw& draw, const Memory& memory, bool with_adjacency) {
  if (draw.vertex_count() > kMostVertices)
    fail(ErrorCode::LimitExceeded, "the draw has more than {} vertices", kMostVertices);
  const uint64_t bytes = draw.indices().bytes();
  if (draw.has_indices() && bytes != 2 && bytes != 4)
    fail(ErrorCode::InvalidRequest, "draw.indices.bytes is {}, not 2 or 4", bytes);
  const std::string_view indices = memory.view(draw.indices().address(), bytes * draw.vertex_count());
  if (indices.size() != bytes * draw.vertex_count())
    fail(ErrorCode::InvalidRequest, "the indices at {:#x} are not all in the case's memory",
         draw.indices().address());

  std::vector<Corners> primitives;
  Corners run;
  for (uint32_t place = 0; place < draw.vertex_count(); ++place) {
    uint32_t index = draw.has_indices() ? 0 : place;
    indices.copy(reinterpret_cast<char*>(&index), bytes, bytes * place);
    if (draw.indices().restart() && index == ones(8 * bytes)) {
      assemble_run(draw, std::exchange(run, {}), with_adjacency, primitives);
    } else {
      run.push_back(index);
    }
  }
  assemble_run(draw, run, with_adjacency, primitives);
  return primitives;
}

}  // namespace shaderd::interpreter
