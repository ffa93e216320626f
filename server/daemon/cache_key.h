#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shaderd::daemon {

// The step whose result a key names. The values are stored on disk.
enum class Step : char {
  Analyse = 'a',
  Specialise = 's',
  Compile = 'c',
  Link = 'l',
  Essl = 'e',
  Pipeline = 'p'
};

// The build id, a zero byte, the step, and that step's own key.
struct CacheKey {
  CacheKey(std::string_view build_id, Step step, std::string_view key);

  static std::string prefix(std::string_view build_id, Step step);

  std::string bytes;
  uint64_t hash;  // only picks the bucket
};

uint64_t hash_of(std::string_view bytes);

// The labels under which an entry can be found without its key.
struct Labels {
  uint64_t family = 0;  // shared by a shader's entries
  std::string_view game;
};

}  // namespace shaderd::daemon
