// The C interface of vulkan.h.

#include "binder/recorder.h"
#include "common/caller_struct.h"

struct shaderd_vk_binder : shaderd::binder::Binder {
  using Binder::Binder;
};

struct shaderd_vk_recorder : shaderd::binder::Recorder {
  using Recorder::Recorder;
};

namespace shaderd::binder {
namespace {

// `body` may return a status that is no failure.
template <typename Body>
shaderd_status answer(shaderd_error** out, const Body& body) noexcept {
  shaderd_status status = SHADERD_OK;
  const std::optional<Error> error = attempt([&] {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
    } else {
      status = body();
    }
  });
  if (error) status = static_cast<shaderd_status>(error->code);
  if (out) *out = error ? shaderd_error_create(status, error->message.c_str()) : nullptr;
  return status;
}

shaderd_vk_work read_work(const shaderd_vk_work* given) {
  const shaderd_vk_work work = read_struct(given, "work");
  if (work.flags >= 2 * SHADERD_VK_NO_PIXEL_SHADER)
    fail(ErrorCode::VersionMismatch, "work.flags {:#x} has bits unknown to this binder", work.flags);
  return work;
}

// A later field must not land in what is padding today, where old callers leave anything.
static_assert(std::has_unique_object_representations_v<shaderd_vk_abilities_options>);
static_assert(std::has_unique_object_representations_v<shaderd_vk_binder_options>);
static_assert(std::has_unique_object_representations_v<shaderd_vk_recorder_options>);
static_assert(std::has_unique_object_representations_v<shaderd_vk_state>);
static_assert(std::has_unique_object_representations_v<shaderd_vk_work>);

shaderd_status build(shaderd_vk_binder* binder, const shaderd_vk_work* work, std::optional<uint32_t> pass,
                     VkPipeline* pipeline) {
  if (pipeline) *pipeline = VK_NULL_HANDLE;
  const shaderd_vk_work own = read_work(work);
  PipelineKey key;
  key.assign(required(binder, "binder").device, own);
  const Pipeline* found = binder->pipelines.find(key, !(own.flags & SHADERD_VK_NO_WAIT));
  if (!found) return SHADERD_PENDING;
  const size_t passes = found->handles.size() - 1;
  if (pipeline && (!pass || *pass < passes)) *pipeline = *found->handles[pass.value_or(passes)];
  return SHADERD_OK;
}

}  // namespace
}  // namespace shaderd::binder

using namespace shaderd;
using namespace shaderd::binder;

shaderd_status shaderd_vk_abilities_create(const shaderd_vk_abilities_options* options,
                                           shaderd_vk_abilities** abilities, shaderd_error** error) {
  return answer(error, [&] {
    required(abilities, "abilities") = nullptr;
    *abilities = new Abilities(read_struct(options, "options"));
  });
}

void shaderd_vk_abilities_destroy(shaderd_vk_abilities* abilities) {
  delete static_cast<Abilities*>(abilities);
}

shaderd_status shaderd_vk_abilities_enable(shaderd_vk_abilities* abilities, VkDeviceCreateInfo* info,
                                           shaderd_error** error) {
  return answer(error, [&] {
    static_cast<Abilities&>(required(abilities, "abilities")).enable(required(info, "info"));
  });
}

shaderd_status shaderd_vk_binder_create(const shaderd_vk_binder_options* options, shaderd_vk_binder** binder,
                                        shaderd_error** error) {
  return answer(error, [&] {
    required(binder, "binder") = nullptr;
    *binder = new shaderd_vk_binder(read_struct(options, "options"));
  });
}

void shaderd_vk_binder_destroy(shaderd_vk_binder* binder) { delete binder; }

shaderd_status shaderd_vk_binder_preload(shaderd_vk_binder* binder, uint64_t timeout_us,
                                         uint32_t* pipeline_count, shaderd_error** error) {
  return answer(error, [&] {
    if (pipeline_count) *pipeline_count = 0;
    const uint32_t count = required(binder, "binder").pipelines.preload(timeout_us);
    if (pipeline_count) *pipeline_count = count;
  });
}

uint32_t shaderd_vk_binder_wait(shaderd_vk_binder* binder, uint64_t wait_us) {
  // A longer time would overflow the clock.
  constexpr uint64_t kYear = uint64_t{366} * 24 * 3600 * 1'000'000;
  return binder ? binder->pipelines.wait(std::chrono::microseconds(std::min(wait_us, kYear))) : 0;
}

shaderd_status shaderd_vk_binder_save(shaderd_vk_binder* binder, shaderd_error** error) {
  return answer(error, [&] { required(binder, "binder").pipelines.save(); });
}

shaderd_status shaderd_vk_binder_statistics(shaderd_vk_binder* binder, shaderd_vk_statistics* statistics) {
  if (!binder || !statistics || statistics->struct_size < sizeof statistics->struct_size)
    return SHADERD_ERROR_INVALID_REQUEST;
  shaderd_vk_statistics all = binder->pipelines.statistics();
  all.struct_size = statistics->struct_size;
  std::memcpy(statistics, &all, std::min<size_t>(all.struct_size, sizeof all));
  return SHADERD_OK;
}

shaderd_status shaderd_vk_binder_map(shaderd_vk_binder* binder, uint64_t address, uint64_t size,
                                     VkDeviceAddress device_address, shaderd_error** error) {
  return answer(error, [&] { required(binder, "binder").page_table.map(address, size, device_address); });
}

void shaderd_vk_binder_forget_image(shaderd_vk_binder* binder, VkImage image) {
  if (binder) binder->views.forget(image);
}

shaderd_status shaderd_vk_binder_build(shaderd_vk_binder* binder, const shaderd_vk_work* work,
                                       VkPipeline* pipeline, shaderd_error** error) {
  return answer(error, [&] { return build(binder, work, std::nullopt, pipeline); });
}

shaderd_status shaderd_vk_binder_build_pass(shaderd_vk_binder* binder, const shaderd_vk_work* work,
                                            uint32_t pass, VkPipeline* pipeline, shaderd_error** error) {
  return answer(error, [&] { return build(binder, work, pass, pipeline); });
}

shaderd_status shaderd_vk_recorder_create(shaderd_vk_binder* binder,
                                          const shaderd_vk_recorder_options* options,
                                          shaderd_vk_recorder** recorder, shaderd_error** error) {
  return answer(error, [&] {
    required(recorder, "recorder") = nullptr;
    *recorder = new shaderd_vk_recorder(required(binder, "binder"), read_struct(options, "options"));
  });
}

void shaderd_vk_recorder_destroy(shaderd_vk_recorder* recorder) { delete recorder; }

void shaderd_vk_recorder_reset(shaderd_vk_recorder* recorder) {
  if (recorder) recorder->reset();
}

shaderd_status shaderd_vk_resolve(shaderd_vk_recorder* recorder, shaderd_shader_table* table,
                                  const shaderd_registers* registers, const shaderd_draw* draw,
                                  shaderd_vk_work* work, shaderd_error** error) {
  return answer(error, [&] {
    // The linker writes only to fields that every release's struct has.
    read_work(work);
    if (work->struct_size < offsetof(shaderd_vk_work, memory_bytes))
      fail(ErrorCode::InvalidRequest, "work.struct_size is {}; set it to the struct's sizeof",
           work->struct_size);
    shaderd_draw own = read_struct(draw, "draw");
    own.struct_size = sizeof own;
    return required(recorder, "recorder").linker().resolve(table, registers, own, *work);
  });
}

shaderd_status shaderd_vk_bind(shaderd_vk_recorder* recorder, const shaderd_vk_work* work,
                               shaderd_error** error) {
  return answer(error, [&] {
    required(recorder, "recorder").unbind();
    return recorder->bind(read_work(work)) ? SHADERD_OK : SHADERD_PENDING;
  });
}

void shaderd_vk_launch(shaderd_vk_recorder* recorder) {
  if (recorder) recorder->launch();
}

const shaderd_vk_report* shaderd_vk_next_report(shaderd_vk_recorder* recorder) {
  return recorder ? recorder->next_report() : nullptr;
}
