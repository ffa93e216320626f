// Times the evaluator alone: the plans of cases, and tables of V#s both changed and unchanged.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <ctime>

#include "cases/case_file.h"
#include "common/evaluator.h"
#include "common/wire/convert.h"
#include "common/wire/snapshot_memory.h"
#include "recompiler/recompiler.h"

namespace shaderd {
namespace {

double cpu_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

// The least CPU time of one call, over short batches, so that a busy machine matters little.
template <typename Body>
double least_nanoseconds(int calls, Body body) {
  double least = HUGE_VAL;
  for (int batch = 0; batch < 15; ++batch) {
    const double start = cpu_nanoseconds();
    for (int call = 0; call < calls; ++call) body();
    least = std::min(least, (cpu_nanoseconds() - start) / calls);
  }
  return least;
}

// `change` runs before each evaluation.
template <typename Change>
void measure(std::string_view name, const v1::RecompileRequest& request, int calls, Change change) {
  wire::SnapshotMemory memory(request);
  const DrawInputs draw = wire::draw_inputs(request);
  Observer quiet;
  const Result<SharedAnalysis> shader = analyse(wire::shader_info(request), draw, memory, quiet);
  const Plan* plan = shader ? &plan_of(**shader) : nullptr;
  Evaluator evaluator;
  if (!plan || evaluator.run(*plan, draw, memory) != Evaluation::Ok)
    return fmt::print("{}\tunresolved\n", name);
  const double time = least_nanoseconds(calls, [&] {
    change();
    evaluator.run(*plan, draw, memory);
  });
  fmt::print("{}\t{}\t{}\t{:.0f}\n", name, plan->nodes.size(), evaluator.descriptors().size(), time);
}

void measure_table(uint32_t keys, uint32_t distinct) {
  constexpr uint32_t kTable = 0x100000;
  v1::RecompileRequest request;
  request.set_memory_is_complete(true);
  request.mutable_shader()->set_wave_size(32);
  // s_lshl_b32 s2, s2, 4; s_load_dwordx4 s[4:7], s[0:1], s2; buffer_store_dword v0, off, s[4:7], 0; s_endpgm
  for (const uint32_t word : {0x8f028402U, 0xf4080100U, 0x04000000U, 0xe0700000U, 0x80010000U, 0xbf810000U})
    request.mutable_shader()->add_code(word);
  request.mutable_compute()->add_group_id_enabled(true);
  for (const uint32_t word : {kTable, 0U}) request.add_user_data(word);
  std::vector<uint32_t> table;
  for (uint32_t key = 0; key < keys; ++key)
    table.insert(table.end(), {0x10000 + 16 * (key % distinct), 1, 16, 0x31016fac});
  v1::MemoryRegion& region = *request.add_memory();
  region.set_address(kTable);
  region.set_data(table.data(), 4 * table.size());

  const std::string name = fmt::format("table.{}_keys.{}_distinct", keys, distinct);
  char& first_address = region.mutable_data()->front();
  measure(name + ".changed", request, 1, [&] { first_address ^= 4; });
  measure(name + ".unchanged", request, 1, [] {});
}

// Four tables, each over a heap of its own with so many different T#s.
void measure_heaps(uint32_t textures) {
  v1::RecompileRequest request;
  request.set_memory_is_complete(true);
  v1::Shader& shader = *request.mutable_shader();
  shader.set_wave_size(32);
  shader.add_code(0x8f028502U);  // s_lshl_b32 s2, s2, 5
  request.mutable_compute()->add_group_id_enabled(true);
  for (const uint32_t word : {0U, 0U}) request.add_user_data(word);
  for (uint64_t heap = 1; heap <= 4; ++heap) {
    // s_add_u32 s1, s1, 1; s_load_dwordx8 s[4:11], s[0:1], s2; image_store v0, v[0:1], s[4:11]
    for (const uint32_t word : {0x80018101U, 0xf40c0100U, 0x04000000U, 0xf0200108U, 0x00010000U})
      shader.add_code(word);
    std::vector<uint32_t> words;
    for (uint32_t n = 0; n < textures; ++n)
      words.insert(words.end(), {0x1000 + n, 20 << 20, 0, 0x90000fac, 0, 0, 0, 0});
    v1::MemoryRegion& region = *request.add_memory();
    region.set_address(heap << 32);
    region.set_data(words.data(), 4 * words.size());
  }
  shader.add_code(0xbf810000U);  // s_endpgm
  measure(fmt::format("heaps.{}_textures.unchanged", textures), request, 10, [] {});
}

}  // namespace
}  // namespace shaderd

int main(int argc, char** argv) {
  using namespace shaderd;
  std::vector<std::filesystem::path> paths;
  std::vector<uint32_t> key_counts;
  CLI::App app("Times the evaluation of resource plans");
  app.add_option("paths", paths, "Cases, or directories of them");
  app.add_option("--keys", key_counts, "Also times tables with these many keys")->check(CLI::Range(1, 65536));
  CLI11_PARSE(app, argc, argv);

  const auto files = cases::find_cases(paths);
  if (!files) return fmt::print(stderr, "{}\n", files.error().message), 2;
  fmt::print("case\tnodes\tdescriptors\tns\n");
  for (const auto& file : *files) {
    const auto test = cases::load_case(file);
    if (!test) return fmt::print(stderr, "{}\n", test.error().message), 2;
    for (int index = 0; index < test->requests_size(); ++index)
      measure(test->name(), cases::complete_request(*test, index), 200, [] {});
  }
  for (const uint32_t keys : key_counts) {
    for (const uint32_t distinct : {std::min(keys, 200U), keys}) measure_table(keys, distinct);
    measure_heaps(keys);
  }
}
