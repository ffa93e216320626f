#include "glsl/operations.h"

#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

using Arguments = std::vector<ast::Expression*>;

ast::Expression* call_with(glslang::TOperator op, const ast::Type& type, const Arguments& arguments) {
  ast::Aggregate* call = ast::aggregate(op, type, {});
  call->getSequence().assign(arguments.begin(), arguments.end());
  return call;
}

ast::Expression* make_vector(const Arguments& parts, int size) {
  const auto op = static_cast<glslang::TOperator>(glslang::EOpConstructVec2 + size - 2);
  return call_with(op, ast::vector_type(glslang::EbtFloat, size), parts);
}

// Row 0 of the image is GL's bottom row, so Vulkan's window coordinates are GL's usual ones.
ast::Expression* lower_frag_coord(Stage& stage, ast::Expression* coord) {
  if (const Global* height = stage.find("gl_FramebufferHeight")) {
    const auto part = [&](int n) { return ast::element(coord, ast::constant(n)); };
    coord = make_vector({part(0), ast::binary(glslang::EOpSub, height->data, part(1)), part(2), part(3)}, 4);
  }
  if (!stage.tree().getPixelCenterInteger()) return coord;
  ast::Expression* half = ast::constant(0.5);
  ast::Expression* zero = ast::constant(0.0);
  return ast::binary(glslang::EOpSub, coord, make_vector({half, half, zero, zero}, 4));
}

// A rectangle texture is bound as a 2D one with a single level.
ast::Expression* lower_rectangle(const glslang::TIntermOperator& call, const ast::Type& type,
                                 Arguments arguments) {
  using namespace glslang;
  TCrackedTextureOp kind;
  call.crackTexture(arguments[0]->getType().getSampler(), kind);
  if (kind.query || kind.fetch) {
    arguments.insert(arguments.begin() + (kind.query ? 1 : 2), ast::constant(0));
    return call_with(call.getOp(), type, arguments);
  }
  ast::Expression* size = ast::unary(
      ast::kIntToFloat, ast::vector_type(EbtFloat, 2),
      call_with(EOpTextureQuerySize, ast::vector_type(EbtInt, 2), {arguments[0], ast::constant(0)}));
  for (size_t n = 1; n <= (kind.grad ? 3U : 1U); ++n) {
    const int width = arguments[n]->getVectorSize();
    Arguments divisor(width - 1, ast::constant(1.0));
    divisor[0] = size;
    arguments[n] = ast::binary(EOpDiv, arguments[n], width == 2 ? size : make_vector(divisor, width));
  }
  return call_with(call.getOp(), type, arguments);
}

// shadow2D() and its kin give a luminance, as GL_DEPTH_TEXTURE_MODE does at first.
ast::Expression* lower_lookup(const glslang::TIntermOperator& call, const glslang::TSampler& sampler,
                              const Arguments& arguments) {
  glslang::TCrackedTextureOp kind;
  call.crackTexture(sampler, kind);
  const bool is_luminance = sampler.isShadow() && call.getVectorSize() == 4 && !kind.gather;
  const ast::Type& type = is_luminance ? ast::vector_type(glslang::EbtFloat) : call.getType();
  ast::Expression* value = sampler.isRect() ? lower_rectangle(call, type, arguments)
                           : is_luminance   ? call_with(call.getOp(), type, arguments)
                                            : nullptr;
  return is_luminance ? make_vector({make_vector({value}, 3), ast::constant(1.0)}, 4) : value;
}

ast::Expression* lower_counter(const glslang::TIntermOperator& call, const Arguments& arguments) {
  using namespace glslang;
  const auto atomic = [&](TOperator op) { return call_with(op, call.getType(), arguments); };
  const auto add = [&](ast::Expression* amount) {
    return call_with(EOpAtomicAdd, call.getType(), {arguments[0], amount});
  };
  switch (call.getOp()) {
  case EOpAtomicCounter: return add(ast::constant(0U));
  case EOpAtomicCounterIncrement: return add(ast::constant(1U));
  case EOpAtomicCounterDecrement: return ast::binary(EOpSub, add(ast::constant(~0U)), ast::constant(1U));
  case EOpAtomicCounterAdd: return add(arguments[1]);
  case EOpAtomicCounterSubtract:
    return add(ast::binary(EOpSub, call.getType(), ast::constant(0U), arguments[1]));
  case EOpAtomicCounterMin: return atomic(EOpAtomicMin);
  case EOpAtomicCounterMax: return atomic(EOpAtomicMax);
  case EOpAtomicCounterAnd: return atomic(EOpAtomicAnd);
  case EOpAtomicCounterOr: return atomic(EOpAtomicOr);
  case EOpAtomicCounterXor: return atomic(EOpAtomicXor);
  case EOpAtomicCounterExchange: return atomic(EOpAtomicExchange);
  case EOpAtomicCounterCompSwap: return atomic(EOpAtomicCompSwap);
  default: refuse(ErrorCode::Unsupported, "line {}: this use of an atomic counter", call.getLoc().line);
  }
}

// GLSL 4.40 defines the noise functions as zero.
ast::Expression* lower_noise(const ast::Type& type, ast::Expression* argument) {
  ast::Expression* zero = ast::constant(0.0);
  return call_with(glslang::EOpComma, type,
                   {argument, type.isVector() ? make_vector({zero}, type.getVectorSize()) : zero});
}

}  // namespace

ast::Expression* lower_system_value(Stage& stage, const Global& global) {
  switch (global.qualifier().builtIn) {
  case glslang::EbvVertexId: return stage.find("gl_VertexIndex")->symbol;
  case glslang::EbvInstanceId:
    return ast::binary(glslang::EOpSub, stage.find("gl_InstanceIndex")->symbol,
                       stage.find("gl_FirstInstance")->symbol);
  case glslang::EbvFragCoord: return lower_frag_coord(stage, global.symbol);
  default: return global.symbol;
  }
}

ast::Expression* lower_built_in_call(Stage& stage, const glslang::TIntermOperator& call,
                                     const ast::Type* first_type,
                                     const std::vector<ast::Expression*>& arguments) {
  if (first_type != nullptr && first_type->isAtomic()) return lower_counter(call, arguments);
  if (call.isTexture() && !first_type->isImage())
    return lower_lookup(call, first_type->getSampler(), arguments);
  switch (call.getOp()) {
  case glslang::EOpNoise: return lower_noise(call.getType(), arguments[0]);
  case glslang::EOpMemoryBarrierAtomicCounter:
    return call_with(glslang::EOpMemoryBarrierBuffer, call.getType(), {});
  case glslang::EOpFtransform:
    return ast::binary(glslang::EOpMatrixTimesVector, call.getType(),
                       stage.find("gl_ModelViewProjectionMatrix")->data, stage.find("gl_Vertex")->symbol);
  default: return nullptr;
  }
}

}  // namespace shaderd::glsl
