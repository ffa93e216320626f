#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/error.h"
#include "shaderd/v1/glsl_service.pb.h"

// GLSL as GL programs write it, through glslang and SPIRV-Cross. Sources are parsed under GL's rules, and
// the trees that come of that are then rewritten into what Vulkan allows. Requests are valid and canonical.
namespace shaderd::glsl {

using Settings = google::protobuf::RepeatedPtrField<v1::GlslSetting>;
using Modules = google::protobuf::RepeatedPtrField<v1::GlslModule>;

struct Verdict {
  std::optional<Error> error;
  std::string log;
};

Verdict compile(const v1::GlslSource& source, const Settings& limits);

// glslang allocates from whichever pool was used last on its thread, so nothing else in this namespace may
// run between link() and lower().
class Program {
 public:
  Program();
  ~Program();

  // Settles all that a GL program can ask about.
  Verdict link(const v1::GlslProgram& program, const Settings& limits, v1::GlslReflection& reflection);
  // After a link that succeeded. The modules have yet to be validated.
  Result<std::vector<v1::GlslModule>> lower();

 private:
  struct Linked;
  std::unique_ptr<Linked> linked_;
};

// `modules` are one program's, from lower().
Result<std::vector<v1::EsslSource>> to_essl(const Modules& modules, const v1::EsslTarget& target);

}  // namespace shaderd::glsl
