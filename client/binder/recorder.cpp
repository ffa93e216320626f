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
  resources_.begin(work);
  Launch launch = launch_of(work);
  launch.pipeline = pipeline;
  write_sets(pipeline->layout, {work.results, work.result_count});
  find_vertices();
  if (launch.command == Launch::Command::DrawIndexed) {
    const bool is_from_passes = !dispatch_offsets_.empty();
    const VkDescriptorBufferInfo indices = is_from_passes ? resources_.pass_memory() : resources_.indices();
    device_.vkCmdBindIndexBuffer(
        work.commands, indices.buffer, indices.offset,
        work.index_bytes == 2 && !is_from_passes ? VK_INDEX_TYPE_UINT16 : VK_INDEX_TYPE_UINT32);
  }
  record_bindings(*pipeline, work);
  launch_ = launch;
  return true;
}

Recorder::Launch Recorder::launch_of(const shaderd_vk_work& work) {
  Launch launch{.commands = work.commands};
  dispatch_offsets_.clear();
  if (work.state) {
    work.results[0]->variant->mesh ? launch_groups(work, launch) : launch_vertices(work, launch);
    return launch;
  }
  for (int axis = 0; axis < 3; ++axis) {
    const uint32_t most = device_.limits.maxComputeWorkGroupCount[axis];
    if ((launch.groups[axis] = work.groups[axis]) <= most) continue;
    fail(ErrorCode::LimitExceeded, "the dispatch has {} groups in {}; the device allows {}",
         work.groups[axis], "xyz"[axis], most);
  }
  launch.command = Launch::Command::Dispatch;
  return launch;
}

void Recorder::launch_vertices(const shaderd_vk_work& work, Launch& launch) const {
  const shaderd_indirect_draws& indirect = work.indirect;
  const bool is_indexed = work.index_bytes != 0;
  if ((indirect.address != 0 ? indirect.count : work.count) == 0) return;
  launch.command = is_indexed ? Launch::Command::DrawIndexed : Launch::Command::Draw;
  if (indirect.address == 0) {
    // A module that names no base either adds its own or has none.
    const shaderd_vertex_interface& vertex = *work.results[0]->variant->vertex;
    launch.draw = {.indexCount = work.count,
                   .instanceCount = work.instance_count,
                   .vertexOffset = vertex.base_vertex ? work.first_vertex : 0,
                   .firstInstance = vertex.base_instance ? work.first_instance : 0};
    return;
  }
  const uint32_t bytes = is_indexed ? sizeof(VkDrawIndexedIndirectCommand) : sizeof(VkDrawIndirectCommand);
  launch.draws = indirect.count;
  launch.stride = indirect.count == 1 ? bytes : indirect.stride;
  if (launch.stride < bytes || (launch.stride | indirect.address | indirect.count_address) % 4 != 0)
    fail(ErrorCode::InvalidRequest, "work.indirect has arguments that overlap or are not aligned");
  launch.arguments =
      resources_.arguments(indirect.address, uint64_t{launch.stride} * (launch.draws - 1) + bytes);
  if (indirect.count_address != 0)
    launch.draw_count = resources_.arguments(indirect.count_address, sizeof(uint32_t));
}

void Recorder::launch_groups(const shaderd_vk_work& work, Launch& launch) {
  launch.command = Launch::Command::DrawIndexed;
  for (const shaderd_variant* variant : key_.variants()) {
    if (variant->host_stage == SHADERD_HOST_STAGE_MESH) launch.command = Launch::Command::DrawMesh;
    for (const shaderd_draw_pass& pass : passes_of(*variant))
      dispatch_offsets_.push_back(pass.dispatch_offset);
  }
  if (dispatch_offsets_.empty()) {
    if (work.indirect.address != 0)
      fail(ErrorCode::InvalidRequest, "the shader was not registered as indirect");
    return shaderd_mesh_groups(work.results[0]->variant->mesh, work.count, work.instance_count,
                               launch.groups.data());
  }
  if (!resources_.options().suspend_rendering || !resources_.options().resume_rendering)
    fail(ErrorCode::InvalidRequest,
         "the draw has passes, so the recorder needs suspend_rendering and resume_rendering");
  launch.arguments = {resources_.pass_memory().buffer, SHADERD_PASS_DRAW_COMMAND};
  launch.pass_report = resources_.pass_report();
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

void Recorder::bind_sets(VkCommandBuffer commands, VkPipelineBindPoint point, const Layout& layout) const {
  for (uint32_t first = 0, end = 0; first < written_.size(); first = ++end) {
    while (end < written_.size() && written_[end]) ++end;
    if (end == first) continue;
    device_.vkCmdBindDescriptorSets(commands, point, *layout.handle, first, end - first, &written_[first], 0,
                                    nullptr);
  }
}

// The emulator may have bound anything since the last work, so nothing is left out as redundant.
void Recorder::record_bindings(const Pipeline& pipeline, const shaderd_vk_work& work) const {
  const VkPipelineBindPoint point =
      work.state ? VK_PIPELINE_BIND_POINT_GRAPHICS : VK_PIPELINE_BIND_POINT_COMPUTE;
  const Layout& layout = pipeline.layout;
  device_.vkCmdBindPipeline(work.commands, point, *pipeline.handles.back());
  bind_sets(work.commands, point, layout);
  if (!dispatch_offsets_.empty()) bind_sets(work.commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout);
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

void Recorder::record_passes() const {
  const VkCommandBuffer commands = launch_.commands;
  const VkBuffer memory = launch_.arguments.buffer;
  const auto barrier = [&] {
    const VkMemoryBarrier all{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                              .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                              .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    device_.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                 VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &all, 0, nullptr, 0, nullptr);
  };
  const shaderd_vk_recorder_options& options = resources_.options();
  options.suspend_rendering(options.context, commands);
  barrier();
  for (size_t n = 0; n < dispatch_offsets_.size(); ++n) {
    device_.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *launch_.pipeline->handles[n]);
    dispatch_offsets_[n] == 0 ? device_.vkCmdDispatch(commands, 1, 1, 1)
                              : device_.vkCmdDispatchIndirect(commands, memory, dispatch_offsets_[n]);
    barrier();
  }
  const VkBufferCopy report{0, launch_.pass_report.offset, launch_.pass_report.range};
  device_.vkCmdCopyBuffer(commands, memory, launch_.pass_report.buffer, 1, &report);
  options.resume_rendering(options.context, commands);
}

void Recorder::record_indirect_draw() const {
  const auto [buffer, offset, size] = launch_.arguments;
  const bool is_indexed = launch_.command == Launch::Command::DrawIndexed;
  if (launch_.draw_count.buffer) {
    const auto draw = is_indexed ? device_.vkCmdDrawIndexedIndirectCount : device_.vkCmdDrawIndirectCount;
    return draw(launch_.commands, buffer, offset, launch_.draw_count.buffer, launch_.draw_count.offset,
                launch_.draws, launch_.stride);
  }
  const auto draw = launch_.command == Launch::Command::DrawMesh ? device_.vkCmdDrawMeshTasksIndirectEXT
                    : is_indexed                                 ? device_.vkCmdDrawIndexedIndirect
                                                                 : device_.vkCmdDrawIndirect;
  draw(launch_.commands, buffer, offset, launch_.draws, launch_.stride);
}

void Recorder::launch() const {
  if (launch_.pass_report.buffer) record_passes();
  if (launch_.arguments.buffer) return record_indirect_draw();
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
