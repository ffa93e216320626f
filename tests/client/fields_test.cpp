// Every field gets from the C structs to the recompiler's and back. Both tests find the fields for
// themselves, so one that is added and not carried fails here.

#include <google/protobuf/text_format.h>

#include <catch2/catch.hpp>
#include <map>
#include <set>
#include <utility>

#include "common/request.h"
#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "library/draw_memory.h"
#include "library/inputs.h"
#include "shaderd/shaderd.hpp"
#include "shaderd/v1/result.pb.h"

namespace shaderd::client::test {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

// Visits each value that is not itself a message. `index` is -1 unless the field is repeated.
void for_each_leaf(pb::Message& message,
                   const std::function<void(pb::Message&, const Field*, int index)>& visit) {
  const pb::Reflection& access = *message.GetReflection();
  std::vector<const Field*> fields;
  access.ListFields(message, &fields);
  for (const Field* field : fields) {
    const int end = field->is_repeated() ? access.FieldSize(message, field) : 0;
    for (int index = field->is_repeated() ? 0 : -1; index < end; ++index) {
      if (field->message_type() == nullptr) {
        visit(message, field, index);
      } else {
        for_each_leaf(index < 0 ? *access.MutableMessage(&message, field)
                                : *access.MutableRepeatedMessage(&message, field, index),
                      visit);
      }
    }
  }
}

void add_leaf_names(const pb::Descriptor& message, std::set<std::string>& names) {
  for (int index = 0; index < message.field_count(); ++index) {
    const Field& field = *message.field(index);
    field.message_type() != nullptr ? add_leaf_names(*field.message_type(), names)
                                    : void(names.emplace(field.full_name()));
  }
}

// All the structs that a caller fills. Each stage points to some of them.
struct Caller {
  Caller() {
    info.code = code.data();
    info.code_words = code.size();
    info.wave_size = 64;
    info.mode = SHADERD_MODE_FLOAT_MODE;
    info.user_data_base = 8;
    info.user_data_count = user_data.size();
    info.target = &target;
    info.layout = &layout;
    info.next_stage_reads = &linkage;
    linkage.locations = ~0U;
    vertex.flags = SHADERD_VERTEX_BUFFER_TABLE | SHADERD_VERTEX_ATTRIBUTE_TABLE;
    tessellator.max_level = 16;
    hull.input_control_points = hull.output_control_points = 3;
    pixel.flags = SHADERD_PIXEL_SHADER_CONTROL;
    pixel.input_count = std::size(pixel.inputs);
    pixel.color_format = 0x90000009;
    draw.user_data = user_data.data();
    draw.back_user_data = back_user_data.data();
    draw.back_user_data_count = back_user_data.size();
    draw.table_misses = table_misses.data();
    draw.table_miss_count = table_misses.size();
  }

  // The request as the worker's conversions see it.
  v1::RecompileRequest as_recompiled() const {
    v1::RecompileRequest sent = library::read_shader(&info);
    wire::to_proto(library::inputs_of(draw, std::min<uint32_t>(info.user_data_count, user_data.size())),
                   sent);
    v1::RecompileRequest seen;
    seen.ParseFromString(wire::plan_key(sent) + wire::host_key(sent));
    wire::to_proto(wire::draw_inputs(sent), seen);
    return seen;
  }

  // Flips each bit of some input, halves each word, and notes which fields follow. No word may go unread.
  void vary(void* input, size_t begin, size_t end) {
    const auto before = values_of(as_recompiled());
    for (size_t offset = begin; offset < end; offset += sizeof(uint32_t)) {
      bool is_read = false;
      char* const word = static_cast<char*>(input) + offset;
      uint32_t original = 0;
      std::memcpy(&original, word, sizeof original);
      for (unsigned bit = 0; bit <= 32; ++bit) {
        const uint32_t changed = bit < 32 ? original ^ 1U << bit : original / 2;
        std::memcpy(word, &changed, sizeof changed);
        try {
          is_read |= note_changes(before, values_of(as_recompiled()));
        } catch (const shaderd::Error&) {
          is_read = true;
        }
      }
      std::memcpy(word, &original, sizeof original);
      CAPTURE(offset);
      CHECK(is_read);
    }
  }
  template <typename Struct>
  void vary(Struct& input) {
    INFO(typeid(Struct).name());
    vary(
        &input, requires { input.struct_size; } ? sizeof(uint32_t) : 0, sizeof input);
  }

  using Values = std::map<std::string, std::string>;

  static Values values_of(v1::RecompileRequest request) {
    Values values;
    for_each_leaf(request, [&, printer = std::make_shared<pb::TextFormat::Printer>()](
                               pb::Message& message, const Field* field, int index) {
      std::string text;
      printer->PrintFieldValueToString(message, field, index, &text);
      values[std::string(field->full_name())] += text + ' ';
    });
    return values;
  }

  bool note_changes(const Values& before, const Values& after) {
    std::vector<Values::value_type> changes;
    std::set_symmetric_difference(before.begin(), before.end(), after.begin(), after.end(),
                                  std::back_inserter(changes));
    for (const auto& [name, value] : changes) carried.insert(name);
    return !changes.empty();
  }

  std::array<uint32_t, 1> code{}, back_code{}, back_user_data{};
  std::array<uint32_t, 4> user_data{};
  std::array<uint64_t, 1> table_misses{};
  shaderd_target target = make<shaderd_target>();
  shaderd_binding_layout layout = make<shaderd_binding_layout>();
  shaderd_linkage linkage = make<shaderd_linkage>();
  shaderd_compute_state compute = make<shaderd_compute_state>();
  shaderd_vertex_state vertex = make<shaderd_vertex_state>();
  shaderd_geometry_state geometry = make<shaderd_geometry_state>();
  shaderd_tessellator tessellator = make<shaderd_tessellator>();
  shaderd_hull_state hull = make<shaderd_hull_state>();
  shaderd_pixel_state pixel = make<shaderd_pixel_state>();
  shaderd_shader_info info = make<shaderd_shader_info>();
  shaderd_draw draw = make<shaderd_draw>();
  std::set<std::string> carried;
};

TEST_CASE_METHOD(Caller, "every field of a request gets from the C structs to the recompiler") {
  info.compute = &compute;
  vary(compute);
  vary(layout);
  vary(&target, offsetof(shaderd_target, subgroup_size), offsetof(shaderd_target, reserved));
  vary(&target, offsetof(shaderd_target, max_vertex_attributes), sizeof target);
  vary(&info, offsetof(shaderd_shader_info, chip), offsetof(shaderd_shader_info, code));
  vary(&info, offsetof(shaderd_shader_info, wave_size), offsetof(shaderd_shader_info, target));
  vary(&info, offsetof(shaderd_shader_info, loop_limit), offsetof(shaderd_shader_info, reserved));
  vary(linkage);
  info.next_stage_reads = nullptr;
  vary(code);
  vary(user_data);

  info.compute = nullptr;
  info.pixel = &pixel;
  vary(pixel);

  info.pixel = nullptr;
  info.vertex = &vertex;
  info.geometry = &geometry;
  info.back_code = back_code.data();
  info.back_code_words = back_code.size();
  vary(vertex);
  vary(geometry);
  vary(back_code);
  vary(back_user_data);
  vary(table_misses);
  vary(draw.code_address);
  vary(draw.dispatch_threads);
  vary(&draw, offsetof(shaderd_draw, range), offsetof(shaderd_draw, back_user_data));
  vary(&draw, offsetof(shaderd_draw, table_miss_count) + sizeof draw.table_miss_count, sizeof draw);

  vertex.flags |= SHADERD_VERTEX_INDIRECT;
  vertex.base_vertex_sgpr = vertex.base_instance_sgpr = vertex.draw_index_sgpr = info.user_data_base;
  vary(vertex);

  info.geometry = nullptr;
  info.tessellator = &tessellator;
  info.hull = &hull;
  vary(hull);
  vary(tessellator);

  // The library gathers memory and fills the call's options itself, and takes a pixel input as its register.
  std::set<std::string> wanted;
  add_leaf_names(*v1::RecompileRequest::descriptor(), wanted);
  for (const pb::Descriptor* message :
       {v1::MemoryRegion::descriptor(), v1::AddressRange::descriptor(), v1::CallOptions::descriptor()})
    add_leaf_names(*message, carried);
  carried.insert({"shaderd.v1.RecompileRequest.memory_is_complete", "shaderd.v1.PixelInput.parameter",
                  "shaderd.v1.PixelInput.flat", "shaderd.v1.AnalysisOptions.variable_tables"});
  for (const std::string& name : wanted) {
    CAPTURE(name);
    CHECK(carried.count(name) == 1);
  }
}

TEST_CASE_METHOD(Caller, "limits whose names differ in C reach their own members") {
  info.compute = &compute;
  target.max_tessellation_level = 1;
  target.max_tessellation_patch_size = 2;
  target.max_tessellation_output_components = 3;
  target.max_mesh_invocations = 4;
  target.max_mesh_shared_bytes = 5;
  target.max_mesh_output_vertices = 6;
  target.max_mesh_output_primitives = 7;
  target.max_mesh_output_components = 8;
  target.max_mesh_output_bytes = 9;
  target.mesh_vertex_granularity = 10;
  target.mesh_primitive_granularity = 11;
  const Target seen = wire::host_info(library::read_shader(&info)).target;
  const auto& [patches, mesh] = std::tie(seen.tessellation, seen.mesh);
  CHECK(std::vector{patches.max_level, patches.max_patch_size, patches.max_output_components,
                    mesh.max_invocations, mesh.max_shared_bytes, mesh.max_output_vertices,
                    mesh.max_output_primitives, mesh.max_output_components, mesh.max_output_bytes,
                    mesh.vertex_granularity,
                    mesh.primitive_granularity} == std::vector<uint32_t>{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
}

void set_leaf(pb::Message& message, const Field* field, int number) {
  const std::string value = field->type() == Field::TYPE_BOOL     ? (number == 1 ? "true" : "false")
                            : field->type() == Field::TYPE_STRING ? '"' + std::to_string(number) + '"'
                                                                  : std::to_string(number);
  message.GetReflection()->ClearField(&message, field);
  REQUIRE(pb::TextFormat::ParseFieldValueFromString(value, field, &message));
}

// One of everything, and every value 1.
void fill(pb::Message& message) {
  const pb::Reflection& access = *message.GetReflection();
  for (int index = 0; index < message.GetDescriptor()->field_count(); ++index) {
    const Field* field = message.GetDescriptor()->field(index);
    if (field->message_type() == nullptr) {
      set_leaf(message, field, 1);
    } else {
      fill(field->is_repeated() ? *access.AddMessage(&message, field)
                                : *access.MutableMessage(&message, field));
    }
  }
}

// All that a C caller can reach from a variant, less the pointers themselves.
class Reachable {
 public:
  explicit Reachable(shaderd_variant variant) {
    take(variant.spirv);
    take(variant.wave_model_reason);
    shaderd_binding binding = first(variant.bindings);
    take(binding.samplers);
    add(binding);
    shaderd_approximation approximation = first(variant.approximations);
    take(approximation.name);
    take(approximation.detail);
    shaderd_constant_fill fill = *std::exchange(variant.constant_fill, nullptr);
    take(fill.words);
    take(fill.limits);
    add(fill);
    shaderd_module module = first(variant.further_modules);
    take(module.spirv);
    add(module);
    shaderd_vertex_interface vertex = *std::exchange(variant.vertex, nullptr);
    add(first(vertex.attributes));
    take(vertex.base_vertex);
    take(vertex.base_instance);
    add(vertex);
    shaderd_mesh_launch mesh = *std::exchange(variant.mesh, nullptr);
    take(mesh.reason);
    take(mesh.passes);
    add(mesh);
    take(variant.reads);
    take(variant.writes);
    take(variant.pixel);
    take(variant.patch_memory);
    add(variant);
  }

  std::string bytes;

 private:
  template <typename T>
  static T first(const T* const*& items) {
    return **std::exchange(items, nullptr);
  }
  void take(auto& pointer) { add(*std::exchange(pointer, nullptr)); }
  void add(auto value) {
#if __has_builtin(__builtin_clear_padding)
    __builtin_clear_padding(&value);
#endif
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
};

TEST_CASE("every field of a variant gets from the recompiler to the C structs") {
  v1::Variant full;
  fill(full);
  full.clear_content_id();
  v1::Binding& binding = *full.mutable_bindings(0);
  const bool is_sampler = GENERATE(false, true);
  binding.set_kind(is_sampler ? v1::BINDING_KIND_SAMPLER : v1::BINDING_KIND_STORAGE_IMAGE);
  is_sampler ? binding.clear_image() : binding.clear_sampler();

  const auto as_received = [](const v1::Variant& message) {
    v1::Variant sent;
    wire::to_proto(wire::from_proto(message), sent);
    sent.clear_content_id();
    CHECK(sent.DebugString() == message.DebugString());
    Variant received = wire::from_proto(sent);
    received.bindings[0].samplers.resize(1);
    return Reachable(*library::VariantView(std::move(received), 0).get()).bytes;
  };
  const std::string before = as_received(full);
  REQUIRE(as_received(full) == before);
  for_each_leaf(full, [&](pb::Message& message, const Field* field, int) {
    if (is_sampler && &message == &binding) return;
    CAPTURE(field->full_name());
    const std::unique_ptr<pb::Message> saved(message.New());
    saved->CopyFrom(message);
    set_leaf(message, field, 2);
    CHECK(as_received(full) != before);
    message.GetReflection()->SwapFields(&message, saved.get(), {field});
  });
}

}  // namespace
}  // namespace shaderd::client::test
