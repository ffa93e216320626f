/* libshaderd-vulkan, the binder: takes results to dispatches and draws on the emulator's own Vulkan 1.3
 * device. The conventions of shaderd.h hold. It links no Vulkan loader, and never submits or waits on a
 * queue.
 *
 * Find a device's abilities and enable them, create one binder for the device, and give each frame in flight
 * a recorder. A recorder serves one thread at a time; a binder is thread-safe. Destroy recorders before their
 * binder, and the binder before its device and client, once the GPU has finished with them. */

#ifndef SHADERD_VULKAN_H
#define SHADERD_VULKAN_H

#include <vulkan/vulkan_core.h>

#include "shaderd/descriptors.h"
#include "shaderd/registers.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SHADERD_VK_API SHADERD_API

/* ---- What a device can do ---- */

typedef struct shaderd_vk_abilities_options {
  uint32_t struct_size;
  uint32_t reserved;
  PFN_vkGetInstanceProcAddr get_instance_proc_addr;
  VkInstance instance; /* created for Vulkan 1.3 or later */
  VkPhysicalDevice physical_device;
  uint64_t without; /* a mask of features to leave off */
} shaderd_vk_abilities_options;

typedef struct shaderd_vk_abilities {
  /* With the driver's habits and quirks. It holds once the extensions and features below are enabled. */
  const shaderd_target* target;
  /* For each SHADERD_PROGRAM_*, a set and a share of the push constants that no other stage of a draw has. */
  const shaderd_binding_layout* layouts[4];
  const VkPhysicalDeviceFeatures2* features; /* the head of a chain */
  const char* const* extensions;
  uint32_t extension_count;
} shaderd_vk_abilities;

SHADERD_VK_API shaderd_status shaderd_vk_abilities_create(const shaderd_vk_abilities_options* options,
                                                          shaderd_vk_abilities** abilities,
                                                          shaderd_error** error);
SHADERD_VK_API void shaderd_vk_abilities_destroy(shaderd_vk_abilities* abilities);

/* Adds the extensions and features to those that `info` has. A structure that is already in its chain is
 * written to, and the others are linked in, so `info` then points into `abilities` until the next such call.
 * Ask for core features by VkPhysicalDeviceVulkan1NFeatures, not by the structures that those replace. */
SHADERD_VK_API shaderd_status shaderd_vk_abilities_enable(shaderd_vk_abilities* abilities,
                                                          VkDeviceCreateInfo* info, shaderd_error** error);

/* ---- Fixed-function state ---- */

enum {
  SHADERD_VK_PRIMITIVE_RESTART = 1 << 0,
  SHADERD_VK_LAST_VERTEX_PROVOKES = 1 << 1,
  SHADERD_VK_DEPTH_CLAMP = 1 << 2,
  SHADERD_VK_RASTERIZER_DISCARD = 1 << 3,
  SHADERD_VK_DEPTH_BIAS = 1 << 4,
  SHADERD_VK_ALPHA_TO_COVERAGE = 1 << 5,
  SHADERD_VK_DEPTH_TEST = 1 << 6,
  SHADERD_VK_DEPTH_WRITE = 1 << 7,
  SHADERD_VK_DEPTH_BOUNDS_TEST = 1 << 8,
  SHADERD_VK_STENCIL_TEST = 1 << 9,
  SHADERD_VK_LOGIC_OP = 1 << 10
};

/* What a graphics pipeline takes from the guest's registers, for dynamic rendering. Other bytes make another
 * pipeline, so leave zero whatever is unused or dynamic.
 *
 * Viewports and scissors are always dynamic: use vkCmdSetViewportWithCount and vkCmdSetScissorWithCount. What
 * has no field here, such as blend constants and the depth bias's factors, has to be dynamic to be set. */
typedef struct shaderd_vk_state {
  uint32_t struct_size;
  uint32_t flags;
  VkPrimitiveTopology topology; /* a patch list for rectangles too */
  VkPolygonMode polygon_mode;
  VkCullModeFlags cull_mode;
  VkFrontFace front_face;
  uint32_t samples;          /* zero counts as 1 */
  uint32_t disabled_samples; /* the inverse of the sample mask */
  VkFormat depth_format;
  VkFormat stencil_format;
  VkCompareOp depth_compare_op;
  VkStencilOpState front;
  VkStencilOpState back;
  VkLogicOp logic_op;
  uint32_t color_count;
  VkFormat color_formats[8];
  VkPipelineColorBlendAttachmentState blends[8]; /* masks are cut to what the pixel shader exports */
  uint32_t dynamic_state_count;
  VkDynamicState dynamic_states[32];
  uint32_t own[16]; /* for create_graphics_pipeline; it must mean the same in the next run */
} shaderd_vk_state;

/* ---- Binders ---- */

typedef struct shaderd_vk_binder shaderd_vk_binder;

/* This struct never grows. */
typedef struct shaderd_vk_memory {
  VkDeviceMemory memory;
  VkDeviceSize offset;
  void* mapped; /* the byte at `offset`, if the memory has to be visible to the host */
  void* handle; /* yours, such as a VmaAllocation */
} shaderd_vk_memory;

typedef struct shaderd_vk_binder_options {
  uint32_t struct_size;
  uint32_t threads; /* that build pipelines; zero: half of the processors */
  const shaderd_vk_abilities* abilities;
  VkDevice device;        /* created with those abilities enabled */
  shaderd_client* client; /* NULL: no catalogue, and no shaderd_vk_resolve */
  /* A file, named in UTF-8, that keeps the driver's pipeline cache between runs. If it is absent or damaged,
   * the cache starts empty. */
  const char* cache_path;
  const VkAllocationCallbacks* host_allocator;
  /* The callbacks below are optional, and are called with this from any thread. */
  void* context;
  /* For the binder's own few buffers and images, in place of vkAllocateMemory. Where the target has
   * BUFFER_DEVICE_ADDRESS, allocate with VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT. */
  VkResult (*allocate)(void* context, const VkMemoryRequirements* requirements,
                       VkMemoryPropertyFlags required, VkMemoryPropertyFlags preferred,
                       shaderd_vk_memory* memory);
  void (*release)(void* context, const shaderd_vk_memory* memory);
  /* In place of vkCreateGraphicsPipelines, to add a render pass or an extension's state. */
  VkResult (*create_graphics_pipeline)(void* context, const shaderd_vk_state* state, VkPipelineCache cache,
                                       const VkGraphicsPipelineCreateInfo* info, VkPipeline* pipeline);
  /* 64 KiB of a storage buffer, if your commands reach GDS too. Otherwise the binder has its own. */
  VkDescriptorBufferInfo gds;
  VkPipelineCreateFlags pipeline_flags; /* for every pipeline */
  uint32_t reserved;
} shaderd_vk_binder_options;

SHADERD_VK_API shaderd_status shaderd_vk_binder_create(const shaderd_vk_binder_options* options,
                                                       shaderd_vk_binder** binder, shaderd_error** error);
/* Drops the builds that have not begun, and saves the pipeline cache if it can. */
SHADERD_VK_API void shaderd_vk_binder_destroy(shaderd_vk_binder* binder);

/* The boot step. Loads the game's variants into the client's cache, and starts to build, in the background,
 * every pipeline that a binder has built for the game before. `pipeline_count` may be NULL. */
SHADERD_VK_API shaderd_status shaderd_vk_binder_preload(shaderd_vk_binder* binder, uint64_t timeout_us,
                                                        uint32_t* pipeline_count, shaderd_error** error);

/* Gives the number of pipelines that have yet to be built, once it is zero or `wait_us` have passed. */
SHADERD_VK_API uint32_t shaderd_vk_binder_wait(shaderd_vk_binder* binder, uint64_t wait_us);

/* Replaces the file at cache_path, if a pipeline has been built since it was last written. */
SHADERD_VK_API shaderd_status shaderd_vk_binder_save(shaderd_vk_binder* binder, shaderd_error** error);

typedef struct shaderd_vk_statistics {
  uint32_t struct_size;
  /* Pipelines. */
  uint32_t ready;
  uint32_t building;
  uint32_t failed;
  uint32_t preloaded;
  uint32_t missed; /* those that some work was the first to ask for */
} shaderd_vk_statistics;

/* Set struct_size first. */
SHADERD_VK_API shaderd_status shaderd_vk_binder_statistics(shaderd_vk_binder* binder,
                                                           shaderd_vk_statistics* statistics);

/* Tells shaders that use pointers where guest memory lies. It maps each 4 KiB page that the range touches,
 * and the buffer must hold those pages whole. A `device_address` of zero unmaps them. Work that was bound
 * before the call may or may not see the change. */
SHADERD_VK_API shaderd_status shaderd_vk_binder_map(shaderd_vk_binder* binder, uint64_t address,
                                                    uint64_t size, VkDeviceAddress device_address,
                                                    shaderd_error** error);

/* Destroys the binder's views of an image. Call it when you destroy the image. */
SHADERD_VK_API void shaderd_vk_binder_forget_image(shaderd_vk_binder* binder, VkImage image);

/* ---- Work ---- */

enum {
  /* If the pipeline is not built, build it in the background and give SHADERD_PENDING. */
  SHADERD_VK_NO_WAIT = 1 << 0,
  /* For shaderd_vk_resolve: the draw has a hull program; it has no pixel shader. */
  SHADERD_VK_TESSELLATED = 1 << 1,
  SHADERD_VK_NO_PIXEL_SHADER = 1 << 2
};

/* A dispatch or a draw. */
typedef struct shaderd_vk_work {
  uint32_t struct_size;
  uint32_t flags;
  VkCommandBuffer commands;
  /* One that is outside any render pass, and runs before `commands` do. It may be the same. */
  VkCommandBuffer setup_commands;
  const shaderd_vk_state* state; /* NULL for a dispatch */
  /* One for each guest program, in the pipeline's order. */
  const shaderd_result* const* results;
  uint32_t result_count;
  uint32_t groups[3]; /* of a dispatch */
  /* Of a draw. */
  uint32_t count; /* of vertices, or of indices; for an indirect draw, all that the index buffer holds */
  uint32_t instance_count;
  /* The words of user data that the first variant names as its base_vertex and base_instance. */
  int32_t first_vertex;
  uint32_t first_instance;
  uint64_t index_address;
  uint32_t index_bytes;            /* 2 or 4, or zero for a draw without indices */
  uint32_t indirect_sgprs;         /* for shaderd_vk_resolve: SHADERD_FIND_SGPRS */
  shaderd_indirect_draws indirect; /* if it has an address */
  /* Of patch memory or pass memory. Zero: all that the draw can need, if the CPU can tell. Otherwise it gets
   * some megabytes, and more once the recorder has been reset after a report that they were too few. */
  uint64_t memory_bytes;
  uint64_t label; /* yours; reports carry it */
} shaderd_vk_work;

/* Finds or builds the work's pipeline, ahead of its first draw. It reads only `flags`, `state` and the
 * results. The pipeline is the binder's, and `pipeline` may be NULL. */
SHADERD_VK_API shaderd_status shaderd_vk_binder_build(shaderd_vk_binder* binder, const shaderd_vk_work* work,
                                                      VkPipeline* pipeline, shaderd_error** error);

/* The same for the compute pipeline of one of the work's passes, for a tool that inspects it. Past the last
 * pass it gives VK_NULL_HANDLE. */
SHADERD_VK_API shaderd_status shaderd_vk_binder_build_pass(shaderd_vk_binder* binder,
                                                           const shaderd_vk_work* work, uint32_t pass,
                                                           VkPipeline* pipeline, shaderd_error** error);

/* ---- The emulator's resources ---- */

typedef struct shaderd_vk_buffer_request {
  uint64_t address;
  uint64_t size; /* all that the shader could reach, which may be far more than is mapped */
  VkBufferUsageFlags usage;
  bool written;
} shaderd_vk_buffer_request;

typedef struct shaderd_vk_image_request {
  const shaderd_binding* binding;
  const shaderd_descriptor* descriptor; /* its `address` is the image's base */
  const shaderd_image_info* info;
  /* What the image has to allow. For a binding of cubes it must be CUBE_COMPATIBLE too. */
  VkImageType type;
  VkFormat view_format;
  VkImageUsageFlags usage;
  bool written;
} shaderd_vk_image_request;

/* The binder zeroes it, and the callback fills it. */
typedef struct shaderd_vk_image {
  VkImage image;        /* the T#'s whole resource; null binds a dummy */
  VkImageLayout layout; /* zero: VK_IMAGE_LAYOUT_GENERAL */
  /* Those that the image has. Zero: all that the T# selects. */
  uint32_t levels;
  uint32_t layers;
} shaderd_vk_image;

/* ---- Recorders ---- */

typedef struct shaderd_vk_recorder shaderd_vk_recorder;

typedef struct shaderd_vk_recorder_options {
  uint32_t struct_size;
  uint32_t fault_bytes; /* of the fault buffer of each work that has one; zero: 4 KiB */
  /* The callbacks run inside shaderd_vk_bind, before it records anything to `commands`. They are the place
   * for uploads and barriers. What they give must outlive the commands. */
  void* context;
  /* Gives the buffer that holds the request's address, the offset of that address, and how many bytes follow
   * it, in whole dwords where the buffer has them. The offset and the address must be equal modulo 256. A
   * null buffer means that the address is unmapped. */
  void (*find_buffer)(void* context, const shaderd_vk_buffer_request* request, VkDescriptorBufferInfo* found);
  void (*find_image)(void* context, const shaderd_vk_image_request* request, shaderd_vk_image* found);
  /* Optional, and asked only for an S# whose border is SHADERD_BORDER_FROM_TABLE. `info` is complete but for
   * that colour. If it gives no sampler, the border is transparent black. */
  VkSampler (*find_sampler)(void* context, uint32_t border_index, const VkSamplerCreateInfo* info);
  /* A draw with compute passes calls these from shaderd_vk_launch, around them. The first ends rendering, and
   * the second begins it again with what the attachments hold. Neither may bind anything. */
  void (*suspend_rendering)(void* context, VkCommandBuffer commands);
  void (*resume_rendering)(void* context, VkCommandBuffer commands);
} shaderd_vk_recorder_options;

SHADERD_VK_API shaderd_status shaderd_vk_recorder_create(shaderd_vk_binder* binder,
                                                         const shaderd_vk_recorder_options* options,
                                                         shaderd_vk_recorder** recorder,
                                                         shaderd_error** error);
SHADERD_VK_API void shaderd_vk_recorder_destroy(shaderd_vk_recorder* recorder);

/* Call it when all that was recorded has run or been dropped. Its descriptor sets and memory are then used
 * again, so a frame that is like an earlier one allocates nothing. */
SHADERD_VK_API void shaderd_vk_recorder_reset(shaderd_vk_recorder* recorder);

/* Resolves and links the programs that the registers select, and sets the work's results, first_vertex and
 * first_instance. `draw` needs only its way to read memory. The results last until the next such call. With
 * SHADERD_NOT_CURRENT, or the failure of a resolve, that is the only result. */
SHADERD_VK_API shaderd_status shaderd_vk_resolve(shaderd_vk_recorder* recorder, shaderd_shader_table* table,
                                                 const shaderd_registers* registers, const shaderd_draw* draw,
                                                 shaderd_vk_work* work, shaderd_error** error);

/* Binds the work's pipeline, descriptors, constants, vertex buffers and indices, in or out of a render pass.
 * Unless it gives SHADERD_OK, it records nothing to `commands`. */
SHADERD_VK_API shaderd_status shaderd_vk_bind(shaderd_vk_recorder* recorder, const shaderd_vk_work* work,
                                              shaderd_error** error);

/* Records the dispatch or draw of the last bind, or nothing if that did not succeed. Put your barriers
 * between the two calls, and begin rendering there if you have not. A draw's passes replace the compute
 * pipeline that is bound. */
SHADERD_VK_API void shaderd_vk_launch(shaderd_vk_recorder* recorder);

/* What went wrong on the GPU in one work. */
typedef struct shaderd_vk_report {
  uint64_t label;
  /* Unmapped addresses that it reached, and its table misses: see SHADERD_IS_TABLE_MISS. */
  const uint64_t* records;
  uint32_t record_count;
  uint32_t lost_records; /* for which its fault buffer had no room */
  bool overran;          /* its patch memory or pass memory was too small, so geometry is wrong or missing */
  uint64_t needed_bytes; /* then, a size to try next */
} shaderd_vk_report;

/* Gives each report since the last reset in turn, and then NULL. The work must have run, and its writes must
 * be visible to the host. A report lasts until the next call. */
SHADERD_VK_API const shaderd_vk_report* shaderd_vk_next_report(shaderd_vk_recorder* recorder);

#ifdef __cplusplus
}
#endif

#endif
