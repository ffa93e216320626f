#include "binder/recorder.h"

#include <algorithm>

namespace shaderd::binder {
namespace {

// Whatever no recording has used for this long is freed.
constexpr uint32_t kResetsPerTrim = 256;

}  // namespace

bool Recorder::bind(const shaderd_vk_work& work) {
  if (!work.commands || !work.setup_commands)
    fail(ErrorCode::InvalidRequest, "work needs commands and setup_commands");
  key_.assign(device_, work);
  const Pipeline* pipeline = binder_.pipelines.find(key_, !(work.flags & SHADERD_VK_NO_WAIT));
  if (!pipeline) return false;

  // All that can fail comes before the first command.
  const Launch launch = launch_of(work);
  resources_.begin(work);
  write_sets(pipeline->layout, {work.results, work.result_count});
  find_vertices();
  if (launch.command == Launch::Command::DrawIndexed) {
    const VkDescriptorBufferInfo indices = resources_.indices();
    device_.vkCmdBindIndexBuffer(work.commands, indices.buffer, indices.offset,
                                 work.index_bytes == 2 ? VK_INDEX_TYPE_UINT16 : VK_INDEX_TYPE_UINT32);
  }
  record_bindings(*pipeline, work);
  launch_ = launch;
  return true;
}

Recorder::Launch Recorder::launch_of(const shaderd_vk_work& work) const {
  using enum Launch::Command;
  Launch launch{.commands = work.commands};
  const shaderd_variant& first = *work.results[0]->variant;
  if (!work.state) {
    for (int axis = 0; axis < 3; ++axis) {
      const uint32_t most = device_.limits.maxComputeWorkGroupCount[axis];
      if ((launch.groups[axis] = work.groups[axis]) <= most) continue;
      fail(ErrorCode::LimitExceeded, "the dispatch has {} groups in {}; the device allows {}",
           work.groups[axis], "xyz"[axis], most);
    }
    launch.command = Dispatch;
  } else if (first.mesh) {
    shaderd_mesh_groups(first.mesh, work.count, work.instance_count, launch.groups.data());
    launch.command = DrawMesh;
  } else if (work.count != 0) {
    // A module that names no base either adds its own or has none.
    launch.draw = {.indexCount = work.count,
                   .instanceCount = work.instance_count,
                   .vertexOffset = first.vertex && first.vertex->base_vertex ? work.first_vertex : 0,
                   .firstInstance = first.vertex && first.vertex->base_instance ? work.first_instance : 0};
    launch.command = work.index_bytes != 0 ? DrawIndexed : Draw;
  }
  return launch;
}

void Recorder::write_sets(const Layout& layout, Results results) {
  for (const shaderd_result* result : results) {
    if (result->variant->push_words > result->data_words)
      fail(ErrorCode::InvalidRequest, "the result has less data than the variant pushes");
  }
  written_.assign(layout.sets.size(), VK_NULL_HANDLE);
  for (size_t number = 0; number < layout.sets.size(); ++number) {
    const auto& [set, sources] = layout.sets[number];
    if (sources.empty()) continue;
    if (elements_.size() < set->element_count) elements_.resize(set->element_count);
    Element* next = elements_.data();
    for (const Layout::Source& source : sources) {
      const shaderd_result& result = *results[source.variant];
      resources_.fill(*result.variant->bindings[source.binding], result, {next, source.count});
      next += source.count;
    }
    written_[number] = sets_.take(*set);
    device_.vkUpdateDescriptorSetWithTemplate(device_.handle, written_[number], *set->update,
                                              elements_.data());
  }
}

void Recorder::find_vertices() {
  vertex_buffers_.clear();
  vertex_offsets_.clear();
  vertex_sizes_.clear();
  for (const shaderd_vertex_input& input : key_.vertex_inputs()) {
    const VkDescriptorBufferInfo found = resources_.vertices(input);
    vertex_buffers_.push_back(found.buffer);
    vertex_offsets_.push_back(found.offset);
    vertex_sizes_.push_back(found.range);
  }
}

// The emulator may have bound anything since the last work, so nothing is left out as redundant.
void Recorder::record_bindings(const Pipeline& pipeline, const shaderd_vk_work& work) const {
  const VkPipelineBindPoint point =
      work.state ? VK_PIPELINE_BIND_POINT_GRAPHICS : VK_PIPELINE_BIND_POINT_COMPUTE;
  const Layout& layout = pipeline.layout;
  device_.vkCmdBindPipeline(work.commands, point, *pipeline.handle);
  for (uint32_t first = 0, end = 0; first < written_.size(); first = ++end) {
    while (end < written_.size() && written_[end]) ++end;
    if (end == first) continue;
    device_.vkCmdBindDescriptorSets(work.commands, point, *layout.handle, first, end - first,
                                    &written_[first], 0, nullptr);
  }
  for (size_t n = 0; n < layout.pushes.size(); ++n) {
    const auto [stages, offset, size] = layout.pushes[n];
    if (size != 0)
      device_.vkCmdPushConstants(work.commands, *layout.handle, stages, offset, size, work.results[n]->data);
  }
  if (vertex_buffers_.empty()) return;
  device_.vkCmdBindVertexBuffers2(work.commands, 0, static_cast<uint32_t>(vertex_buffers_.size()),
                                  vertex_buffers_.data(), vertex_offsets_.data(), vertex_sizes_.data(),
                                  nullptr);
}

void Recorder::launch() const {
  const auto [x, y, z] = launch_.groups;
  const auto [count, instances, first_index, first_vertex, first_instance] = launch_.draw;
  const VkCommandBuffer commands = launch_.commands;
  switch (launch_.command) {
  case Launch::Command::None: return;
  case Launch::Command::Dispatch: return device_.vkCmdDispatch(commands, x, y, z);
  case Launch::Command::DrawMesh: return device_.vkCmdDrawMeshTasksEXT(commands, x, y, z);
  case Launch::Command::Draw:
    return device_.vkCmdDraw(commands, count, instances, first_vertex, first_instance);
  case Launch::Command::DrawIndexed:
    return device_.vkCmdDrawIndexed(commands, count, instances, first_index, first_vertex, first_instance);
  }
}

void Recorder::reset() {
  unbind();
  resources_.reset();
  sets_.reset();
  if (++resets_ % kResetsPerTrim != 0) return;
  resources_.trim();
  sets_.trim();
}

}  // namespace shaderd::binder
