#pragma once

#include <memory>

#include "library/resolver.h"
#include "library/shader.h"

// What the C interface's opaque handles are.

struct shaderd_client {
  std::shared_ptr<shaderd::library::Client> shared;
};

struct shaderd_shader : shaderd::library::Shader {
  using Shader::Shader;
};

struct shaderd_resolver : shaderd::library::Resolver {
  using Resolver::Resolver;
};
