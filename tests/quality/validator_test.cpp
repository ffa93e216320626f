#include "worker/validator/validator.h"

#include <catch2/catch.hpp>
#include <spirv-tools/libspirv.hpp>

#include "common/named_targets.h"
#include "common/spirv_extensions.h"
#include "tests/quality/corpus.h"
#include "tests/quality/mutator.h"
#include "worker/spirv_tools.h"

namespace shaderd::test {
namespace {

// The corpus's modules for each named target, and a name for each.
const std::map<Words, std::string>& corpus_modules() {
  static const auto modules = [] {
    std::map<Words, std::string> found;
    Observer nobody;
    for (const auto& [target, unused] : named_targets()) {
      for (const CompiledRequest& request : compile_corpus(nobody, false, target)) {
        const std::string name = request.name + " for " + target;
        found.emplace(request.variant.spirv, name);
        for (const StageModule& module : request.variant.further_modules) found.emplace(module.spirv, name);
      }
    }
    return found;
  }();
  return modules;
}

std::string doubt_about(const Words& module) {
  const auto doubt = validator::check_subset(module);
  return doubt ? "expected " + std::string(doubt->expected) + " at word " + std::to_string(doubt->word) : "";
}

std::string complaint_about(const Words& module) {
  static worker::SpirvTools tools;
  const std::string complaint = tools.validate(without_new_extensions(module).value_or(module)).value_or("");
  return is_mistaken_complaint(complaint) ? "" : complaint;
}

// Each walk starts from a module of the corpus, and goes on from every mutant that is accepted.
void check_mutants(uint32_t seed, int walks) {
  constexpr size_t kLargestWords = 2500;
  constexpr int kSteps = 100;
  std::vector<Words> modules;
  for (const auto& [module, name] : corpus_modules()) {
    if (module.size() <= kLargestWords) modules.push_back(module);
  }
  Mutator mutator(modules, seed);
  std::mt19937 random(seed);
  int accepted = 0;
  for (int walk = 0; walk < walks; ++walk) {
    mutator.set_module(modules[random() % modules.size()]);
    for (int step = 0; step < kSteps; ++step) {
      Words mutant = mutator.mutant();
      if (validator::check_subset(mutant)) continue;
      const std::string complaint = complaint_about(mutant);
      CAPTURE(seed, walk, step, complaint);
      CHECK(complaint.empty());
      if (!complaint.empty()) continue;
      mutator.set_module(std::move(mutant));
      ++accepted;
    }
  }
  CHECK(accepted > walks * kSteps / 20);
  CHECK(accepted < walks * kSteps / 2);
}

TEST_CASE("Every module of the corpus is in the validator's subset") {
  for (const auto& [module, name] : corpus_modules()) {
    INFO(name);
    CHECK(doubt_about(module) == "");
  }
}

TEST_CASE("The validator accepts no mutant that SPIRV-Tools rejects") { check_mutants(1, 600); }

TEST_CASE("Nor any of a hundred times as many", "[.mutants]") {
  check_mutants(std::random_device()(), 60'000);
}

Words compute_module(const std::string& body) {
  const std::string text = R"(
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    %void = OpTypeVoid
    %bool = OpTypeBool
    %true = OpConstantTrue %bool
    %signature = OpTypeFunction %void
    %main = OpFunction %void None %signature
    %entry = OpLabel
  )" + body + " OpFunctionEnd";
  Words module;
  REQUIRE(spvtools::SpirvTools(SPV_ENV_VULKAN_1_2).Assemble(text, &module));
  return module;
}

TEST_CASE("A worker refuses what is invalid, and passes what is only outside the subset") {
  struct : worker::Progress {
    void begin_pass(std::string_view) override {}
    void send(const v1::Report&) override {}
  } nobody;
  const auto branch_then = [](const std::string& use) {
    return compute_module(R"(
      OpSelectionMerge %merge None
      OpBranchConditional %true %taken %merge
      %taken = OpLabel
      %inner = OpLogicalNot %bool %true
      OpBranch %merge
      %merge = OpLabel
    )" + use + " OpReturn");
  };
  worker::SpirvTools tools;

  Words in_subset = branch_then("%joined = OpPhi %bool %inner %taken %true %entry");
  CHECK(doubt_about(in_subset) == "");
  CHECK(!tools.finish(in_subset, false, nobody).error);

  Words outside = branch_then("OpNop");
  CHECK_THAT(doubt_about(outside), Catch::Contains("an instruction of the subset"));
  CHECK(!tools.finish(outside, false, nobody).error);

  Words invalid = branch_then("%outer = OpLogicalNot %bool %inner");
  const auto error = tools.finish(invalid, false, nobody).error;
  REQUIRE(error);
  CHECK(error->code == ErrorCode::InvalidSpirv);
  CHECK_THAT(error->message, Catch::Contains("does not dominate"));
}

}  // namespace
}  // namespace shaderd::test
