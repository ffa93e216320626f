#include "tests/client/lite_messages.h"

#include "common/wire/runtime.h"
#include "shaderd/v1/case.pb.h"
#include "shaderd/v1/glsl_service.pb.h"

namespace shaderd::client::test {

std::optional<Rewritten> through_lite_messages(std::string_view type, std::string_view bytes) {
  const auto rewrite = [&](auto message) -> std::optional<Rewritten> {
    if (!wire::parse(bytes, message)) return std::nullopt;
    return Rewritten{message.SerializeAsString(), wire::to_json(message)};
  };
  return type == "Case"           ? rewrite(v1::Case())
         : type == "KnownVariant" ? rewrite(v1::KnownVariant())
                                  : rewrite(v1::GlslResponse());
}

}  // namespace shaderd::client::test
