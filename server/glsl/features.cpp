#include "glsl/features.h"

#include <algorithm>
#include <unordered_map>

namespace shaderd::glsl {
namespace {

// One with no version only adds names, which are among the features below.
constexpr Extension kDesktopExtensions[] = {
    {"GL_AMD_conservative_depth", 420},
    {"GL_AMD_shader_stencil_export", 140, "GL_ARB_shader_stencil_export"},
    {"GL_AMD_shader_trinary_minmax", 430},
    {"GL_AMD_texture_texture4"},
    {"GL_AMD_vertex_shader_layer", 450, "GL_ARB_shader_viewport_layer_array"},
    {"GL_AMD_vertex_shader_viewport_index", 450, "GL_ARB_shader_viewport_layer_array"},
    {"GL_ARB_ES3_1_compatibility", 450},
    {"GL_ARB_arrays_of_arrays", 430},
    {"GL_ARB_blend_func_extended"},
    {"GL_ARB_compatibility"},
    {"GL_ARB_compute_shader", 430},
    {"GL_ARB_conservative_depth", 420},
    {"GL_ARB_cull_distance"},
    {"GL_ARB_derivative_control"},
    {"GL_ARB_draw_buffers"},
    {"GL_ARB_draw_instanced"},
    {"GL_ARB_enhanced_layouts", 440},
    {"GL_ARB_explicit_attrib_location", 150},
    {"GL_ARB_explicit_uniform_location", 150},
    {"GL_ARB_fragment_coord_conventions", 150},
    {"GL_ARB_fragment_layer_viewport", 430},
    {"GL_ARB_gpu_shader5", 400},
    {"GL_ARB_gpu_shader_fp64", 400},
    {"GL_ARB_gpu_shader_int64", 450},
    {"GL_ARB_post_depth_coverage", 420},
    {"GL_ARB_sample_shading"},
    {"GL_ARB_separate_shader_objects", 150},
    {"GL_ARB_shader_atomic_counter_ops", 450},
    {"GL_ARB_shader_atomic_counters"},
    {"GL_ARB_shader_ballot", 450},
    {"GL_ARB_shader_bit_encoding"},
    {"GL_ARB_shader_clock", 450},
    {"GL_ARB_shader_draw_parameters", 440},
    {"GL_ARB_shader_group_vote", 430},
    {"GL_ARB_shader_image_load_store"},
    {"GL_ARB_shader_image_size"},
    {"GL_ARB_shader_precision"},
    {"GL_ARB_shader_stencil_export", 140},
    {"GL_ARB_shader_storage_buffer_object"},
    {"GL_ARB_shader_texture_image_samples"},
    {"GL_ARB_shader_texture_lod"},
    {"GL_ARB_shader_viewport_layer_array", 450},
    {"GL_ARB_shading_language_420pack"},
    {"GL_ARB_shading_language_packing"},
    {"GL_ARB_tessellation_shader", 400},
    {"GL_ARB_texture_cube_map_array"},
    {"GL_ARB_texture_gather"},
    {"GL_ARB_texture_multisample"},
    {"GL_ARB_texture_query_levels"},
    {"GL_ARB_texture_query_lod"},
    {"GL_ARB_texture_rectangle"},
    {"GL_ARB_uniform_buffer_object", 140},
    {"GL_ARB_vertex_attrib_64bit", 410},
    {"GL_ARB_viewport_array", 410},
    {"GL_EXT_draw_instanced"},
    {"GL_EXT_gpu_shader4", 140},
    {"GL_EXT_shader_integer_mix", 450},
    {"GL_EXT_texture_array", 130},
    {"GL_KHR_blend_equation_advanced", 150},
    {"GL_KHR_shader_subgroup_arithmetic", 140},
    {"GL_KHR_shader_subgroup_ballot", 140},
    {"GL_KHR_shader_subgroup_basic", 140},
    {"GL_KHR_shader_subgroup_clustered", 140},
    {"GL_KHR_shader_subgroup_quad", 140},
    {"GL_KHR_shader_subgroup_shuffle", 140},
    {"GL_KHR_shader_subgroup_shuffle_relative", 140},
    {"GL_KHR_shader_subgroup_vote", 140},
    {"GL_MESA_shader_integer_functions", 400},
    {"GL_NV_shader_atomic_float", 450, "GL_EXT_shader_atomic_float"},
};

constexpr Extension kEsExtensions[] = {
    {"GL_ANDROID_extension_pack_es31a", 310},
    {"GL_EXT_YUV_target"},
    {"GL_EXT_blend_func_extended"},
    {"GL_EXT_draw_buffers"},
    {"GL_EXT_frag_depth"},
    {"GL_EXT_geometry_point_size", 310},
    {"GL_EXT_geometry_shader", 310},
    {"GL_EXT_gpu_shader5", 310},
    {"GL_EXT_primitive_bounding_box", 310},
    {"GL_EXT_shader_implicit_conversions", 310},
    {"GL_EXT_shader_integer_mix", 300},
    {"GL_EXT_shader_io_blocks", 310},
    {"GL_EXT_shader_non_constant_global_initializers"},
    {"GL_EXT_shader_texture_lod"},
    {"GL_EXT_shadow_samplers"},
    {"GL_EXT_tessellation_point_size", 310},
    {"GL_EXT_tessellation_shader", 310},
    {"GL_EXT_texture_buffer", 310},
    {"GL_EXT_texture_cube_map_array", 310},
    {"GL_KHR_blend_equation_advanced", 300},
    {"GL_NV_shader_noperspective_interpolation", 300},
    {"GL_OES_EGL_image_external"},
    {"GL_OES_EGL_image_external_essl3"},
    {"GL_OES_geometry_point_size", 310},
    {"GL_OES_geometry_shader", 310},
    {"GL_OES_gpu_shader5", 310},
    {"GL_OES_primitive_bounding_box", 310},
    {"GL_OES_sample_variables", 300},
    {"GL_OES_shader_image_atomic", 310},
    {"GL_OES_shader_io_blocks", 310},
    {"GL_OES_shader_multisample_interpolation", 300},
    {"GL_OES_standard_derivatives"},
    {"GL_OES_tessellation_point_size", 310},
    {"GL_OES_tessellation_shader", 310},
    {"GL_OES_texture_3D"},
    {"GL_OES_texture_buffer", 310},
    {"GL_OES_texture_cube_map_array", 310},
    {"GL_OES_texture_storage_multisample_2d_array", 310},
};

constexpr Feature kFeatures[] = {
    {120, 120, "",
     "invariant transpose outerProduct gl_PointCoord mat2x2 mat2x3 mat2x4 mat3x2 mat3x3 mat3x4 mat4x2 mat4x3 "
     "mat4x4"},
    {120, 120, "GL_EXT_gpu_shader4", "centroid"},
    {130, 0, "", "active common filter partition"},
    {130, 130, "",
     "smooth superp precision lowp mediump highp trunc roundEven modf isnan isinf sinh cosh tanh asinh acosh "
     "atanh textureOffset textureProj textureProjOffset textureLodOffset textureProjLod textureProjLodOffset "
     "textureGradOffset textureProjGrad textureProjGradOffset texelFetchOffset gl_ClipDistance"},
    {130, 130, "GL_ARB_texture_cube_map_array GL_ARB_texture_multisample",
     "texture textureLod textureGrad textureSize texelFetch"},
    {130, 130, "GL_EXT_gpu_shader4",
     "flat noperspective round uint uvec2 uvec3 uvec4 samplerCubeShadow isampler1D isampler2D isampler3D "
     "isamplerCube isampler1DArray isampler2DArray usampler1D usampler2D usampler3D usamplerCube "
     "usampler1DArray usampler2DArray gl_VertexID"},
    {130, 130, "GL_EXT_gpu_shader4 GL_EXT_texture_array",
     "sampler1DArray sampler2DArray sampler1DArrayShadow sampler2DArrayShadow"},
    {140, 140, "GL_EXT_gpu_shader4",
     "samplerBuffer isamplerBuffer usamplerBuffer isampler2DRect usampler2DRect"},
    {140, 140, "GL_ARB_draw_instanced GL_EXT_draw_instanced GL_EXT_gpu_shader4", "gl_InstanceID"},
    {140, 140, "GL_ARB_compute_shader", "shared"},
    {140, 140,
     "GL_AMD_conservative_depth GL_ARB_compute_shader GL_ARB_conservative_depth "
     "GL_ARB_explicit_attrib_location GL_ARB_explicit_uniform_location GL_ARB_fragment_coord_conventions "
     "GL_ARB_post_depth_coverage GL_ARB_separate_shader_objects GL_ARB_shader_atomic_counters "
     "GL_ARB_shader_image_load_store GL_ARB_shader_storage_buffer_object GL_ARB_shading_language_420pack "
     "GL_ARB_uniform_buffer_object GL_KHR_blend_equation_advanced",
     "layout"},
    {140, 150, "", "inverse"},
    {120, 150, "", "determinant"},
    {150, 150, "GL_EXT_gpu_shader4", "gl_PrimitiveID"},
    {150, 150, "GL_ARB_texture_multisample",
     "sampler2DMS isampler2DMS usampler2DMS sampler2DMSArray isampler2DMSArray usampler2DMSArray"},
    {330, 330, "GL_ARB_gpu_shader5 GL_ARB_shader_bit_encoding",
     "floatBitsToInt floatBitsToUint intBitsToFloat uintBitsToFloat"},
    {400, 400, "", "subroutine textureQueryLod"},
    {400, 400, "GL_ARB_gpu_shader5",
     "precise sample interpolateAtCentroid interpolateAtOffset interpolateAtSample textureGatherOffsets "
     "EmitStreamVertex EndStreamPrimitive gl_SampleMaskIn"},
    {400, 400, "GL_ARB_gpu_shader5 GL_ARB_gpu_shader_fp64", "fma"},
    {400, 400, "GL_ARB_gpu_shader5 GL_ARB_gpu_shader_fp64 GL_MESA_shader_integer_functions", "frexp ldexp"},
    {400, 400, "GL_ARB_gpu_shader5 GL_MESA_shader_integer_functions",
     "bitCount bitfieldExtract bitfieldInsert bitfieldReverse findLSB findMSB uaddCarry usubBorrow "
     "imulExtended umulExtended"},
    {400, 130, "GL_ARB_gpu_shader5 GL_ARB_texture_gather", "textureGather textureGatherOffset"},
    {400, 400, "GL_ARB_gpu_shader5 GL_ARB_shading_language_packing",
     "packUnorm2x16 packUnorm4x8 packSnorm4x8 unpackUnorm2x16 unpackUnorm4x8 unpackSnorm4x8"},
    {400, 400, "GL_ARB_gpu_shader_fp64 GL_ARB_vertex_attrib_64bit",
     "double dvec2 dvec3 dvec4 dmat2 dmat3 dmat4 dmat2x2 dmat2x3 dmat2x4 dmat3x2 dmat3x3 dmat3x4 dmat4x2 "
     "dmat4x3 dmat4x4 packDouble2x32 unpackDouble2x32"},
    {400, 400, "GL_ARB_sample_shading", "gl_NumSamples gl_SampleID gl_SampleMask gl_SamplePosition"},
    {400, 400, "GL_ARB_tessellation_shader", "patch"},
    {400, 400, "GL_ARB_texture_cube_map_array",
     "samplerCubeArray isamplerCubeArray usamplerCubeArray samplerCubeArrayShadow"},
    {420, 420, "", "resource"},
    {420, 420, "GL_ARB_shading_language_packing",
     "packHalf2x16 packSnorm2x16 unpackHalf2x16 unpackSnorm2x16"},
    {420, 420, "GL_ARB_shader_atomic_counters",
     "atomic_uint atomicCounter atomicCounterDecrement atomicCounterIncrement gl_MaxAtomicCounterBindings "
     "gl_MaxCombinedAtomicCounters gl_MaxFragmentAtomicCounters gl_MaxVertexAtomicCounters"},
    {420, 420, "GL_ARB_shader_image_load_store GL_ARB_shader_storage_buffer_object",
     "coherent readonly restrict volatile writeonly memoryBarrier"},
    {420, 420, "GL_ARB_shader_image_load_store",
     "imageLoad imageStore imageAtomicAdd imageAtomicAnd imageAtomicCompSwap imageAtomicExchange "
     "imageAtomicMax imageAtomicMin imageAtomicOr imageAtomicXor image1D image1DArray image2D image2DArray "
     "image2DMS image2DMSArray image2DRect image3D imageBuffer imageCube imageCubeArray iimage1D "
     "iimage1DArray iimage2D iimage2DArray iimage2DMS iimage2DMSArray iimage2DRect iimage3D iimageBuffer "
     "iimageCube iimageCubeArray uimage1D uimage1DArray uimage2D uimage2DArray uimage2DMS uimage2DMSArray "
     "uimage2DRect uimage3D uimageBuffer uimageCube uimageCubeArray"},
    {430, 430, "GL_ARB_shader_image_size", "imageSize"},
    {430, 430, "GL_ARB_shader_storage_buffer_object", "buffer"},
    {430, 430, "GL_ARB_compute_shader GL_ARB_shader_storage_buffer_object",
     "atomicAdd atomicAnd atomicCompSwap atomicExchange atomicMax atomicMin atomicOr atomicXor "
     "memoryBarrierAtomicCounter memoryBarrierBuffer memoryBarrierImage"},
    {430, 430, "GL_ARB_texture_query_levels", "textureQueryLevels"},
    {450, 450, "GL_ARB_ES3_1_compatibility", "gl_HelperInvocation"},
    {450, 450, "GL_ARB_cull_distance",
     "gl_CullDistance gl_MaxCullDistances gl_MaxCombinedClipAndCullDistances"},
    {450, 450, "GL_ARB_derivative_control",
     "dFdxCoarse dFdxFine dFdyCoarse dFdyFine fwidthCoarse fwidthFine"},
    {450, 450, "GL_ARB_shader_texture_image_samples", "imageSamples textureSamples"},
    {kNoVersion, 140, "GL_ARB_draw_instanced GL_EXT_draw_instanced", "gl_InstanceIDARB gl_InstanceIDEXT"},
    {kNoVersion, 140, "GL_AMD_shader_stencil_export", "gl_FragStencilRefAMD"},
    {kNoVersion, 140, "GL_ARB_shader_stencil_export", "gl_FragStencilRefARB"},
    {kNoVersion, 130, "GL_EXT_gpu_shader4", "truncate"},
    {kNoVersion, 400, "GL_AMD_texture_texture4", "texture4"},
    {kNoVersion, 400, "GL_ARB_texture_query_lod", "textureQueryLOD"},
    {kNoVersion, 0, kCompatibility,
     "ftransform gl_Vertex gl_Normal gl_Color gl_SecondaryColor gl_FogCoord gl_MultiTexCoord0 "
     "gl_MultiTexCoord1 gl_MultiTexCoord2 gl_MultiTexCoord3 gl_MultiTexCoord4 gl_MultiTexCoord5 "
     "gl_MultiTexCoord6 gl_MultiTexCoord7 gl_ClipVertex gl_FrontColor gl_BackColor gl_FrontSecondaryColor "
     "gl_BackSecondaryColor gl_TexCoord gl_FogFragCoord gl_ModelViewMatrix gl_ProjectionMatrix "
     "gl_ModelViewProjectionMatrix gl_TextureMatrix gl_NormalMatrix gl_ClipPlane gl_LightSource gl_Fog"},
};

}  // namespace

std::span<const Extension> offered_extensions(bool es) {
  return es ? std::span<const Extension>(kEsExtensions) : kDesktopExtensions;
}

std::vector<std::string_view> words_of(std::string_view list) {
  std::vector<std::string_view> words;
  while (!list.empty()) {
    words.push_back(list.substr(0, list.find(' ')));
    list.remove_prefix(std::min(list.size(), words.back().size() + 1));
  }
  return words;
}

const Feature* feature_of(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const Feature*> by_name;
    for (const Feature& feature : kFeatures) {
      for (const std::string_view word : words_of(feature.names)) by_name[word] = &feature;
    }
    return by_name;
  }();
  const auto found = kByName.find(name);
  return found != kByName.end() ? found->second : nullptr;
}

std::string_view core_name(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
      {"gl_InstanceIDARB", "gl_InstanceID"},
      {"gl_InstanceIDEXT", "gl_InstanceID"},
      {"gl_FragStencilRefAMD", "gl_FragStencilRefARB"},
      {"truncate", "trunc"},
      {"texture4", "textureGather"},
      {"textureQueryLOD", "textureQueryLod"}};
  for (const auto& [alias, core] : kAliases) {
    if (alias == name) return core;
  }
  return name;
}

}  // namespace shaderd::glsl
