// libFuzzer's entry points for one target. `fuzz-NAME --seeds DIRECTORY` writes a starting corpus.

#include <filesystem>
#include <fstream>

#include "tests/fuzz/targets.h"

// For tools that read this file outside a fuzzing build.
#ifndef FUZZ_TARGET
#define FUZZ_TARGET request
#endif

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  if (*argc != 3 || std::string_view((*argv)[1]) != "--seeds") return 0;
  const std::filesystem::path directory = (*argv)[2];
  std::filesystem::create_directories(directory);
  int number = 0;
  for (const std::string& seed : shaderd::fuzz::FUZZ_TARGET.seeds()) {
    std::ofstream(directory / ("seed-" + std::to_string(number++)), std::ios::binary) << seed;
  }
  std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  shaderd::fuzz::FUZZ_TARGET.run({data, size});
  return 0;
}
