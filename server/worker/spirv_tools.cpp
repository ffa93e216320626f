#include "worker/spirv_tools.h"

#include <fmt/core.h>

#include <spirv-tools/libspirv.hpp>
#include <spirv-tools/optimizer.hpp>

#include "common/spirv_extensions.h"
#include "worker/validator/validator.h"

namespace shaderd::worker {
namespace {

constexpr spv_target_env kEnvironment = SPV_ENV_VULKAN_1_2;
constexpr size_t kComplaintBytes = 2000;
// The optimiser's time grows faster than a module, and at twice this it can outlast a worker's time limit.
constexpr size_t kOptimisedWords = 100'000;

spvtools::MessageConsumer keep_first_error(std::string& complaint) {
  return [&complaint](spv_message_level_t level, const char*, const spv_position_t&, const char* message) {
    if (level <= SPV_MSG_ERROR && complaint.empty())
      complaint = std::string(message).substr(0, kComplaintBytes);
  };
}

}  // namespace

SpirvTools::SpirvTools() : validator_(std::make_unique<spvtools::SpirvTools>(kEnvironment)) {}
SpirvTools::~SpirvTools() = default;

SpirvTools::Outcome SpirvTools::finish(std::vector<uint32_t>& module, bool optimised, Progress& progress) {
  progress.begin_pass("validate");
  // SPIRV-Tools takes longer than the compile, and its time grows with the square of the blocks.
  if (validator::check_subset(module)) {
    const auto plain = without_new_extensions(module);
    if (const auto complaint = validate(plain ? *plain : module))
      return {Error{ErrorCode::InvalidSpirv, "the module is invalid: " + *complaint, "validate"}};
  }
  if (!optimised) return {};
  if (without_new_extensions(module))
    return {.warning = "the module is unoptimised: the optimiser does not know its extensions"};
  if (module.size() > kOptimisedWords) {
    return {.warning =
                fmt::format("the module is unoptimised: it has {} words, and the optimiser's limit is {}",
                            module.size(), kOptimisedWords)};
  }
  progress.begin_pass("optimise");
  const auto complaint = optimise(module);
  if (!complaint) return {};
  return {.warning = "the optimiser failed, so the module is unoptimised: " + *complaint, .reusable = false};
}

std::optional<std::string> SpirvTools::validate(std::span<const uint32_t> module) {
  spvtools::ValidatorOptions options;
  options.SetFriendlyNames(false);  // naming every id takes a third of the time
  std::string complaint;
  validator_->SetMessageConsumer(keep_first_error(complaint));
  if (validator_->Validate(module.data(), module.size(), options)) return std::nullopt;
  return complaint;
}

std::optional<std::string> SpirvTools::optimise(std::vector<uint32_t>& module) {
  std::string complaint;
  spvtools::Optimizer optimiser(kEnvironment);
  optimiser.SetMessageConsumer(keep_first_error(complaint));
  optimiser.RegisterPerformancePasses();
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  options.set_preserve_bindings(true);

  std::vector<uint32_t> optimised;
  if (!optimiser.Run(module.data(), module.size(), &optimised, options)) return complaint;
  if (auto invalid = validate(optimised)) return invalid;
  module = std::move(optimised);
  return std::nullopt;
}

}  // namespace shaderd::worker
