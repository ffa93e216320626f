#include "worker/validator/validator.h"

#include "worker/validator/passes.h"

namespace shaderd::validator {

std::optional<Doubt> check_subset(std::span<const uint32_t> words) {
  Module module(words);
  try {
    module.read_header();
    check_preamble(module);
    check_declarations(module);
    check_interface(module);
    check_functions(module);
    require(module.undefined_decorated == 0, "a definition of each decorated id");
  } catch (const Unmet& unmet) {
    return Doubt{unmet.expected, module.reader.position()};
  }
  return std::nullopt;
}

}  // namespace shaderd::validator
