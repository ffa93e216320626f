#pragma once

#include <cstdint>

namespace shaderd::wire {

enum class Method : uint8_t {
#define METHOD(number, service, name) name = (number),
#include "common/wire/methods.def"
#undef METHOD
};

// As gRPC names it, or null for a method of a later release.
constexpr const char* path_of(Method method) {
  switch (method) {
#define METHOD(number, service, name) \
  case Method::name:                  \
    return "/shaderd.v1." #service "/" #name;
#include "common/wire/methods.def"
#undef METHOD
  }
  return nullptr;
}

}  // namespace shaderd::wire
