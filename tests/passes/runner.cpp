// Runs the passes of a text test, and puts what they leave into words.

#include <fmt/core.h>
#include <google/protobuf/text_format.h>

#include <set>
#include <spirv-tools/libspirv.hpp>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "common/evaluator.h"
#include "common/wire/convert.h"
#include "common/wire/snapshot_memory.h"
#include "recompiler/ir/parser.h"
#include "recompiler/ir/printer.h"
#include "recompiler/ir/verifier.h"
#include "recompiler/pipeline.h"
#include "shaderd/v1/request.pb.h"
#include "tests/passes/text_test.h"

namespace shaderd::test {
namespace {

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream in(text);
  return {std::istream_iterator<std::string>(in), {}};
}

v1::RecompileRequest request_of(const TextTest& test) {
  v1::RecompileRequest request;
  google::protobuf::TextFormat::Parser parser;
  for (const auto& [name, text] : test.directives) {
    if (name == "request" && !parser.MergeFromString(text, &request))
      throw std::runtime_error("bad request: " + text);
    // What follows the words is their disassembly.
    for (const std::string& word : words_of(name == "code" ? text.substr(0, text.find("  ")) : ""))
      request.mutable_shader()->add_code(std::stoul(word, nullptr, 16));
  }
  return request;
}

// Notes the passes that ran, and has the IR verified after each.
struct Watcher final : Observer {
  void begin_pass(std::string_view name) override { ran.emplace(name); }
  bool wants_verification() const override { return true; }
  bool wants_dumps() const override { return true; }
  void dump(std::string_view name, std::string_view text) override {
    if (name == "code.s") listing = text;
  }

  std::set<std::string> ran;
  std::string listing;
};

template <typename Job>
std::vector<Pass<Job>> named_among(std::vector<Pass<Job>> passes, const std::vector<std::string>& names) {
  std::erase_if(passes, [&](const Pass<Job>& pass) { return std::ranges::count(names, pass.name) == 0; });
  return passes;
}

// The faults that no text can express.
void damage(ir::ParsedFunction& parsed, const std::string& how) {
  ir::Function& function = parsed.function;
  if (how == "dominator ") {
    const_cast<Graph::Block&>(parsed.graph[parsed.graph.size() - 1]).dominator = 1;
  } else if (how == "list ") {
    function.block(1).first = parsed.names.at("%victim");
  } else if (how == "block ") {
    ++function[parsed.names.at("%victim")].block;
  } else if (how == "flags ") {
    function[parsed.names.at("%victim")].flags ^= ir::kDivergent;
  } else if (how == "structure ") {
    // The structure that a pass would give which took no notice of convergent operations.
    ir::Function unmarked = function;
    for (ir::Value value{1}; value.id < unmarked.size(); ++value.id)
      unmarked[value].flags &= ~ir::kConvergent;
    Structure structure;
    structure.build(unmarked);
    verify(structure, function);
  } else if (!how.empty()) {
    throw std::runtime_error("unknown damage: " + how);
  }
}

ir::Phase phase_of(const TextTest& test) {
  const std::vector<std::string> names{"lifted ", "simplified ", "planned ", "specialised ", "host "};
  const auto found = std::ranges::find(names, test.all("phase"));
  return static_cast<ir::Phase>(found == names.end() ? 0 : found - names.begin());
}

std::string describe(const AnalysedShader& shader) {
  constexpr std::array kStages{"compute", "vertex", "control", "evaluation", "geometry", "fragment", "mesh"};
  constexpr std::array kFlows{"converged", "early exits", "exits after stores", "divergent"};
  const Plan& plan = shader.plan;
  return fmt::format(
      "stage: {} ({})\nobserver: {}\nbarriers: {}\npatch: {} lanes, {} invocations, {} in a slot\n"
      "plan: {} resources, {} table sources, {} constants, {} guards\n",
      kStages.at(static_cast<size_t>(shader.stage.host_stage)), shader.stage.group_reason,
      shader.lane_observer.empty() ? "none" : shader.lane_observer,
      kFlows.at(static_cast<size_t>(shader.barrier_flow)), shader.stage.patch_lanes, shader.patch_invocations,
      shader.patch_memory.patches_per_slot, plan.resources.size(), plan.sources.size(), plan.constants.size(),
      plan.guards.size());
}

std::string describe(const Variant& variant) {
  constexpr std::array kModels{"", "one lane", "full wave", "partial", "patch"};
  return fmt::format("model: {} ({}), subgroups of {}\nbindings: {}\n",
                     kModels.at(static_cast<size_t>(variant.wave_model)), variant.wave_model_reason,
                     variant.subgroup_size, variant.bindings.size());
}

// Each block with the constructs around it, such as "b3 in: loop b1, if b2".
std::string outline(const Structure& structure) {
  std::vector<std::pair<Structure::NodeId, std::string>> open;
  std::string text;
  for (const Structure::NodeId id : structure.order()) {
    if (!open.empty() && open.back().first == id) open.pop_back();
    const Structure::Node& node = structure.node(id);
    const std::string around = open.empty() ? "" : open.back().second;
    if (node.body != kNoBlock) text += fmt::format("b{} in: [{}]\n", node.body, around);
    if (node.merge == Structure::kNoNode) continue;
    const std::string construct = node.loop != kNoBlock                  ? fmt::format("loop b{}", node.loop)
                                  : node.exit == Structure::Exit::Branch ? fmt::format("if b{}", node.body)
                                                                         : "test";
    open.emplace_back(node.merge, around + (around.empty() ? "" : ", ") + construct);
  }
  return text;
}

std::string disassemble(const std::vector<uint32_t>& module) {
  std::string text;
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_2);
  tools.SetMessageConsumer([&](auto, auto, const auto&, const char* message) { text = message; });
  if (!tools.Validate(module)) throw std::runtime_error("invalid SPIR-V: " + text);
  tools.Disassemble(module, &text);
  return text;
}

// A pass is a plain function, so it has nowhere else to put this.
std::string modules_text;

void load_function(ModuleJob& job) {
  if (!job.lowering.is_companion) job.function = job.shader.function;
}

void describe_module(ModuleJob& job) {
  if (!job.spirv.empty()) {
    modules_text += disassemble(job.spirv);
  } else if (job.structure.node_count() != 0) {
    modules_text += outline(job.structure);
  } else if (job.function.size() != 0) {
    modules_text += print(job.function);
  }
}

std::string run(const TextTest& test, uint64_t absent_quirks) {
  v1::RecompileRequest request = request_of(test);
  std::optional<ir::ParsedFunction> parsed;
  if (test.has_function) {
    request.mutable_shader()->set_wave_size(parsed.emplace(test.source).function.wave_size());
    damage(*parsed, test.all("damage"));
    verify(parsed->function, phase_of(test));
  }
  const std::vector<std::string> names = words_of(test.all("run"));
  if (names.empty()) return print(parsed.value().function);

  wire::SnapshotMemory memory(request);
  const DrawInputs draw = wire::draw_inputs(request);
  AnalysedShader shader(wire::shader_info(request));
  AnalysisJob job{shader, draw, memory};
  if (parsed) {
    shader.function = parsed->function;
    shader.stage.waves_meet = shader.info.waves_in_group() > 1;
    shader.stage.patch_lanes = shader.info.hull.threads_per_patch();
    for (const std::string& name : words_of(test.all("scalar-tests")))
      job.lifted.scalar_tests.push_back(parsed->names.at(name));
  }
  Watcher watcher;
  run_passes(named_among(pipeline().analysis, names), job, watcher);

  std::string output = watcher.listing;
  std::vector<Pass<ModuleJob>> passes = named_among(pipeline().module, names);
  if (passes.empty()) {
    output += shader.function.size() != 0 ? print(shader.function) : "";
  } else {
    Evaluator evaluator;
    if (watcher.ran.contains("resources") && evaluator.run(shader.plan, draw, memory) != Evaluation::Ok)
      throw Refusal{evaluator.error()};
    HostInfo host = wire::host_info(request);
    host.target.absent_quirks.bits |= absent_quirks;
    const auto always = [](const ModuleJob& /*job*/) { return true; };
    passes.insert(passes.begin(), {"load", always, {}, load_function});
    passes.push_back({"describe", always, {}, describe_module});
    const Variant variant = run_passes(passes, shader, evaluator.specialisation(), host, watcher);
    output += std::exchange(modules_text, {}) + describe(variant);
  }
  for (const std::string& name : names) {
    if (!watcher.ran.contains(name)) throw std::runtime_error(name + " is no pass, or does not apply");
  }
  return output + describe(shader);
}

}  // namespace

std::string run_passes_of(const TextTest& test, uint64_t absent_quirks) try {
  modules_text.clear();
  return run(test, absent_quirks);
} catch (const Refusal& refusal) {
  return "error: " + refusal.error.message;
}

}  // namespace shaderd::test
