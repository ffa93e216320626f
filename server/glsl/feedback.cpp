#include "glsl/feedback.h"

#include <charconv>

#include "glsl/layout.h"
#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

constexpr std::string_view kSkip = "gl_SkipComponents";
// A qualifier holds no larger offset.
constexpr uint32_t kMostStride = glslang::TQualifier::layoutXfbOffsetEnd;

// The part of `base` that a path such as "[2].colour" names, or null.
ast::Expression* follow(ast::Expression* base, std::string_view path) {
  if (path.empty()) return base;
  const ast::Type& type = base->getType();
  if (type.isArray()) {
    unsigned index = 0;
    const auto [end, fault] = std::from_chars(path.data() + 1, path.data() + path.size(), index);
    const std::string_view rest = path.substr(end - path.data());
    if (path[0] != '[' || fault != std::errc() || !rest.starts_with(']') ||
        index >= static_cast<unsigned>(type.getOuterArraySize())) {
      return nullptr;
    }
    return follow(ast::element(base, ast::constant(static_cast<int>(index))), rest.substr(1));
  }
  if (!type.isStruct() || path[0] != '.') return nullptr;
  const std::string_view name = path.substr(1, path.find_first_of(".[", 1) - 1);
  for (int n = 0; n < static_cast<int>(type.getStruct()->size()); ++n) {
    const ast::Type& member = *(*type.getStruct())[n].type;
    if (!member.hiddenMember() && ast::text(member.getFieldName()) == name)
      return follow(ast::member(base, n), path.substr(1 + name.size()));
  }
  return nullptr;
}

struct Output {
  Global* global = nullptr;
  ast::Expression* part = nullptr;
};

Output find_output(Stage& stage, std::string_view name) {
  for (Global& global : stage.globals()) {
    if (!global.qualifier().isPipeOutput()) continue;
    ast::Expression* part = nullptr;
    if (name.starts_with(global.name)) part = follow(global.symbol, name.substr(global.name.size()));
    if (part == nullptr && glslang::IsAnonymous(global.symbol->getName()))
      part = follow(global.symbol, '.' + std::string(name));
    if (part != nullptr) return {&global, part};
  }
  return {};
}

void add_captured(v1::GlslReflection& reflection, const Stage& stage, v1::GlslVariable variable,
                  uint32_t buffer, uint32_t offset) {
  variable.set_stages(stage.bit());
  variable.set_binding(static_cast<int>(buffer));
  variable.set_offset(offset);
  *reflection.add_feedback() = std::move(variable);
}

uint32_t captured_bytes(const ast::Type& type) {
  return std::min<uint64_t>(ast::count_components(type) * scalar_bytes(type), kMostStride);
}

// A source with xfb qualifiers overrides the caller's list.
void reflect_declared(Stage& stage, v1::GlslReflection& reflection) {
  auto& strides = *reflection.mutable_feedback_strides();
  for (Global& global : stage.globals()) {
    if (!global.qualifier().isPipeOutput()) continue;
    const uint32_t buffer = global.qualifier().hasXfbBuffer() ? global.qualifier().layoutXfbBuffer : 0;
    const auto capture = [&](const ast::Type& type, const std::string& name) {
      if (type.hiddenMember() || !type.getQualifier().hasXfbOffset()) return;
      global.kept = true;
      int offset = type.getQualifier().layoutXfbOffset;
      Layout().walk({&type, name}, [&](const Leaf& leaf) {
        glslang::RoundToPow2(offset, static_cast<int>(scalar_bytes(*leaf.type)));
        add_captured(reflection, stage, describe(leaf.name, *leaf.type), buffer, offset);
        offset += static_cast<int>(captured_bytes(*leaf.type));
      });
      strides.Resize(std::max(strides.size(), static_cast<int>(buffer) + 1), 0);
      strides[static_cast<int>(buffer)] = stage.tree().getXfbStride(static_cast<int>(buffer));
    };
    if (!global.is_block()) {
      capture(global.type(), global.name);
      continue;
    }
    const std::string prefix = glslang::IsAnonymous(global.symbol->getName()) ? "" : global.name + '.';
    for (const glslang::TTypeLoc& field : *global.type().getStruct())
      capture(*field.type, prefix + ast::text(field.type->getFieldName()));
  }
  std::stable_sort(reflection.mutable_feedback()->begin(), reflection.mutable_feedback()->end(),
                   [](const v1::GlslVariable& a, const v1::GlslVariable& b) {
                     return std::pair(a.binding(), a.offset()) < std::pair(b.binding(), b.offset());
                   });
}

// SPIR-V captures whole variables, so anything less is copied into one of its own.
Global& whole_variable(Stage& stage, const Output& output, int ordinal) {
  if (output.part == output.global->symbol && !output.global->is_system_value()) return *output.global;
  ast::Type& type = ast::value_type(output.part->getType());
  type.getQualifier().storage = glslang::EvqVaryingOut;
  type.getQualifier().layoutStream = output.global->qualifier().layoutStream;
  Global& copy = stage.use(fmt::format("gl_Captured{}", ordinal), type);
  stage.epilogue->getSequence().push_back(ast::binary(glslang::EOpAssign, copy.symbol, output.part));
  return copy;
}

void check_distinct(std::string_view name, const v1::GlslReflection& reflection) {
  const auto holds = [](std::string_view whole, std::string_view part) {
    return part.starts_with(whole) && (part.size() == whole.size() || part[whole.size()] == '[');
  };
  for (const v1::GlslVariable& earlier : reflection.feedback())
    require(!holds(earlier.name(), name) && !holds(name, earlier.name()), "'{}' is captured twice", name);
}

}  // namespace

void link_feedback(Stage& stage, const v1::GlslProgram& program, const Limits& limits,
                   v1::GlslReflection& reflection) {
  if (stage.tree().getXfbMode()) return reflect_declared(stage, reflection);
  if (program.feedback_varyings().empty()) return;

  const bool separate = program.separate_feedback();
  std::vector<uint32_t> strides(separate ? 0 : 1);
  std::map<uint32_t, uint32_t> streams;
  for (const std::string& name : program.feedback_varyings()) {
    const bool skips = name.size() == kSkip.size() + 1 && name.starts_with(kSkip) && name.back() >= '1' &&
                       name.back() <= '4';
    const bool next = name == "gl_NextBuffer";
    require(!separate || !(skips || next), "'{}' needs interleaved transform feedback", name);
    if (separate || next) strides.push_back(0);
    const uint32_t buffer = strides.size() - 1;
    limits.check("gl_MaxTransformFeedbackBuffers", strides.size(), "transform feedback");
    require(buffer < glslang::TQualifier::layoutXfbBufferEnd, "transform feedback has too many buffers");
    if (skips) strides.back() += 4 * (name.back() - '0');
    if (skips || next) continue;

    const Output output = find_output(stage, name);
    require(output.part != nullptr, "the {} shader has no output '{}' to capture", stage.name(), name);
    const ast::Type& type = output.part->getType();
    require(!type.isStruct() && !type.isArrayOfArrays(),
            "'{}' has parts, and each must be captured by its own name", name);
    require(strides.back() % scalar_bytes(type) == 0, "'{}' would be captured at a misaligned offset", name);
    check_distinct(name, reflection);
    const uint32_t stream =
        output.global->qualifier().hasStream() ? output.global->qualifier().layoutStream : 0;
    require(streams.try_emplace(buffer, stream).first->second == stream,
            "'{}' is not of the same stream as the rest of its buffer", name);

    Global& captured = whole_variable(stage, output, reflection.feedback_size());
    captured.kept = true;
    captured.symbol->getQualifier().layoutXfbBuffer = buffer;
    captured.symbol->getQualifier().layoutXfbOffset = strides.back();
    add_captured(reflection, stage, describe(name, type), buffer, strides.back());
    strides.back() += captured_bytes(type);
  }

  stage.tree().setXfbMode();
  for (uint32_t buffer = 0; buffer < strides.size(); ++buffer) {
    limits.check(separate ? "gl_MaxTransformFeedbackSeparateComponents"
                          : "gl_MaxTransformFeedbackInterleavedComponents",
                 strides[buffer] / 4, "transform feedback");
    require(strides[buffer] < kMostStride, "transform feedback captures more than {} bytes a vertex",
            kMostStride);
    ast::set_feedback_stride(stage.tree(), buffer, strides[buffer]);
    reflection.add_feedback_strides(strides[buffer]);
  }
}

}  // namespace shaderd::glsl
