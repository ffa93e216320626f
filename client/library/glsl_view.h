#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/wire/runtime.h"
#include "library/views.h"
#include "shaderd/glsl.h"
#include "shaderd/v1/glsl_service.pb.h"

namespace shaderd::library {

// A valid response as the C interface's result.
class GlslView : public shaderd_glsl_result {
 public:
  explicit GlslView(v1::GlslResponse response);
  GlslView(const GlslView&) = delete;

  size_t bytes() const { return response_.SpaceUsedLong() + array_bytes_; }

 private:
  // Both keep an array of what `view` makes of each item. The second gives pointers to its elements.
  template <typename Items, typename View>
  auto array_of(const Items& items, View view);
  template <typename Items, typename View>
  auto pointers_to(const Items& items, View view);
  shaderd_glsl_names view_names(const wire::Repeated<std::string>& names);
  void view_reflection(const v1::GlslReflection& given);

  const v1::GlslResponse response_;
  std::optional<ErrorView> error_;
  shaderd_glsl_reflection reflection_{};
  std::vector<std::shared_ptr<const void>> arrays_;
  size_t array_bytes_ = 0;
};

}  // namespace shaderd::library
