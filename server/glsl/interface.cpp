#include "glsl/interface.h"

#include <array>

#include "glsl/layout.h"
#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

using Variables = google::protobuf::RepeatedPtrField<v1::GlslVariable>;

// All that a qualifier can hold.
constexpr uint32_t kLocations = glslang::TQualifier::layoutLocationEnd;
constexpr uint32_t kAllComponents = 0xf;

// As Vulkan counts them, which for a dvec4 attribute is not as GL does.
uint32_t count_slots(const ast::Type& type) {
  if (ast::count_components(type) > 4 * kLocations) return kLocations + 1;
  return glslang::TIntermediate::computeTypeLocationSize(type, EShLangFragment);
}

// The locations of one interface, each with four components.
class Slots {
 public:
  struct Place {
    uint32_t location = 0;
    uint32_t component = 0;
  };

  bool is_free(const ast::Type& type, Place place) const {
    if (footprint(type) << place.component > kAllComponents) return false;
    const auto last = slots_.lower_bound(place.location + count_slots(type));
    return std::all_of(slots_.lower_bound(place.location), last, [&](const auto& slot) {
      return (slot.second.components & footprint(type) << place.component) == 0 &&
             slot.second.kind == kind_of(type);
    });
  }

  void claim(const ast::Type& type, Place place) {
    const uint32_t stop = place.location + count_slots(type);
    require(stop <= kLocations, "an input or an output lies past location {}", kLocations);
    for (uint32_t location = place.location; location < stop; ++location) {
      slots_[location].components |= footprint(type) << place.component;
      slots_[location].kind = kind_of(type);
    }
  }

  Place find(const ast::Type& type, bool share) const {
    for (Place place;; ++place.location) {
      if (!share &&
          slots_.lower_bound(place.location) != slots_.lower_bound(place.location + count_slots(type)))
        continue;
      for (place.component = 0; place.component < 4; ++place.component) {
        if (is_free(type, place)) return place;
      }
    }
  }

  uint32_t end() const { return slots_.empty() ? 0 : slots_.rbegin()->first + 1; }

 private:
  // Variables may share a location only if they agree in these.
  using Kind = std::array<int, 6>;
  struct Slot {
    uint32_t components = 0;
    Kind kind{};
  };

  static Kind kind_of(const ast::Type& type) {
    const glslang::TQualifier& qualifier = type.getQualifier();
    return {type.getBasicType(), qualifier.flat,   qualifier.nopersp,
            qualifier.centroid,  qualifier.sample, qualifier.patch};
  }

  static uint32_t footprint(const ast::Type& type) {
    if (type.isStruct() || type.isMatrix()) return kAllComponents;
    return scalar_bytes(type) > 4 && type.isVector()
               ? kAllComponents
               : (1U << type.getVectorSize() * (scalar_bytes(type) > 4 ? 2 : 1)) - 1;
  }

  std::map<uint32_t, Slot> slots_;
};

std::optional<Slots::Place> declared_place(const glslang::TQualifier& qualifier) {
  if (!qualifier.hasLocation()) return std::nullopt;
  return Slots::Place{qualifier.layoutLocation, qualifier.hasComponent() ? qualifier.layoutComponent : 0U};
}

bool has_member_locations(const Global& global) {
  return global.is_block() && global.type().getStruct()->front().type->getQualifier().hasLocation();
}

void move_to(Global& global, Slots::Place place) {
  global.symbol->getQualifier().layoutLocation = place.location;
  if (place.component != 0) global.symbol->getQualifier().layoutComponent = place.component;
}

std::vector<Global*> variables_of(Stage& stage, glslang::TStorageQualifier storage) {
  std::vector<Global*> found;
  for (Global& global : stage.globals()) {
    if (global.qualifier().storage != storage || global.is_system_value()) continue;
    if (!global.is_block() || !global.name.starts_with("gl_")) found.push_back(&global);
  }
  return found;
}

void reflect(const Stage& stage, const Global& global, Variables& out) {
  const bool anonymous = glslang::IsAnonymous(global.symbol->getName());
  Slots::Place place = declared_place(global.qualifier()).value_or(Slots::Place());
  Layout().walk({&stage.vertex_type(global), anonymous ? "" : global.name}, [&](const Leaf& leaf) {
    if (global.is_block())
      place = declared_place(leaf.type->getQualifier()).value_or(Slots::Place{place.location});
    v1::GlslVariable& variable = *out.Add() = describe(leaf.name, *leaf.type);
    variable.set_stages(global.used ? stage.bit() : 0);
    variable.set_location(static_cast<int>(place.location));
    variable.set_component(place.component);
    if (global.qualifier().hasIndex()) variable.set_index(global.qualifier().layoutIndex);
    place.location += count_slots(*leaf.type);
  });
}

// A layout qualifier goes before the caller's binding, and that before a free choice. Returns the end of
// the locations in use.
uint32_t place_bound(const std::vector<Global*>& globals, const Settings& bindings) {
  Slots slots;
  std::vector<Global*> unbound;
  for (Global* global : globals) {
    std::optional<Slots::Place> place = declared_place(global->qualifier());
    if (const auto bound = find_setting(bindings, global->name); bound && !place)
      place = Slots::Place{static_cast<uint32_t>(*bound)};
    if (!place) {
      unbound.insert(global->name == "gl_Vertex" ? unbound.begin() : unbound.end(), global);
      continue;
    }
    require(slots.is_free(global->type(), *place), "'{}' overlaps another variable at location {}",
            global->name, place->location);
    slots.claim(global->type(), *place);
    move_to(*global, *place);
  }
  for (Global* global : unbound) {
    const Slots::Place place = slots.find(global->type(), false);
    slots.claim(global->type(), place);
    move_to(*global, place);
  }
  return slots.end();
}

// What one invocation of a geometry shader or one patch hands on.
void check_total_output(Stage& stage, const Limits& limits) {
  uint64_t per_vertex = 0;
  uint64_t per_patch = 0;
  for (const Global* output : variables_of(stage, glslang::EvqVaryingOut)) {
    if (!output->used) continue;
    const ast::Type& type = stage.vertex_type(*output);
    (output->qualifier().patch ? per_patch : per_vertex) +=
        ast::count_components(type) * (type.containsDouble() ? 2 : 1);
  }
  const uint64_t total =
      (per_vertex + stage.built_in_output_components()) * stage.tree().getVertices() + per_patch;
  const std::string what = fmt::format("the {} shader's output", stage.name());
  limits.check("gl_MaxTessPatchComponents", per_patch, what);
  limits.check(fmt::format("gl_Max{}TotalOutputComponents", limit_infix(stage.kind)), total, what);
}

void link_attributes(Stage& stage, const v1::GlslProgram& program, const Limits& limits, Variables& out) {
  std::vector<Global*> inputs = variables_of(stage, glslang::EvqVaryingIn);
  std::erase_if(inputs, [](const Global* input) { return !input->used; });
  limits.check("gl_MaxVertexAttribs", place_bound(inputs, program.attribute_locations()),
               "the vertex shader");
  for (const Global* input : inputs) reflect(stage, *input, out);
}

void link_colours(Stage& stage, const v1::GlslProgram& program, const Limits& limits, Variables& out) {
  std::vector<Global*> outputs = variables_of(stage, glslang::EvqVaryingOut);
  // A built-in output starts at location 0. glslang has checked that the code then uses no other kind.
  if (std::ranges::any_of(outputs,
                          [](const Global* each) { return each->used && each->name.starts_with("gl_"); }))
    std::erase_if(outputs, [](const Global* each) { return !each->used; });
  std::array<std::vector<Global*>, 2> by_index;
  for (Global* output : outputs) {
    glslang::TQualifier& qualifier = output->symbol->getQualifier();
    const bool bound_second =
        !qualifier.hasLocation() && find_setting(program.output_indices(), output->name) == 1;
    if (bound_second || output->name.starts_with("gl_Secondary")) qualifier.layoutIndex = 1;
    by_index.at(qualifier.hasIndex() ? qualifier.layoutIndex : 0).push_back(output);
  }
  const uint32_t first = place_bound(by_index[0], program.output_locations());
  const uint32_t second = place_bound(by_index[1], program.output_locations());
  limits.check("gl_MaxDrawBuffers", first, "the fragment shader");
  if (second != 0)
    limits.check("gl_MaxDualSourceDrawBuffers", std::max(first, second), "the fragment shader");
  for (const Global* output : outputs) reflect(stage, *output, out);
}

// What passes from one stage to the next. Either may be in another program.
class Boundary {
 public:
  Boundary(Stage* producer, Stage* consumer) : producer_(producer), consumer_(consumer) {
    if (producer != nullptr) outputs_ = variables_of(*producer, glslang::EvqVaryingOut);
    if (consumer != nullptr) {
      for (Global* input : variables_of(*consumer, glslang::EvqVaryingIn)) connect(*input);
    }
    for (Global* output : outputs_) keep_or_hide(*output);
    // So that two programs that declare the same varyings agree.
    if (producer == nullptr || consumer == nullptr) {
      std::stable_sort(varyings_.begin(), varyings_.end(),
                       [](const Varying& a, const Varying& b) { return a.any().name < b.any().name; });
    }
  }

  void assign_locations(const Limits& limits) {
    const std::vector<std::pair<std::string, uint32_t>> bounds = limit_names();
    uint64_t needed = 0;
    for (const Varying& varying : varyings_) needed += count_slots(*varying.type);
    const bool share = std::any_of(bounds.begin(), bounds.end(), [&](const auto& bound) {
      return needed * bound.second > limits.named(bound.first);
    });

    Slots slots;
    std::vector<const Varying*> unplaced;
    for (const Varying& varying : varyings_) {
      if (!claim_declared(varying, slots)) unplaced.push_back(&varying);
    }
    // The widest go first, and the narrow ones fill the gaps.
    if (share) {
      std::stable_sort(unplaced.begin(), unplaced.end(), [](const Varying* a, const Varying* b) {
        return a->type->getVectorSize() > b->type->getVectorSize();
      });
    }
    for (const Varying* varying : unplaced) put(*varying, slots.find(*varying->type, share), slots);
    const Stage& stage = producer_ != nullptr ? *producer_ : *consumer_;
    const std::string what = fmt::format("the {} shader's interface", stage.name());
    for (const auto& [name, per_location] : bounds)
      limits.check(name, uint64_t{slots.end()} * per_location, what);
  }

  // For a boundary with only one side.
  void reflect_to(Variables& out) const {
    for (const Varying& varying : varyings_) reflect(producer_ ? *producer_ : *consumer_, varying.any(), out);
  }

 private:
  struct Varying {
    Global& any() const { return output != nullptr ? *output : *input; }

    Global* output;
    Global* input;
    const ast::Type* type;
  };

  Global* source_of(const Global& input) const {
    std::string name = input.name;
    if (name == "gl_Color" || name == "gl_SecondaryColor") name.insert(3, "Front");
    const auto place = input.is_block() ? std::nullopt : declared_place(input.qualifier());
    Global* named = nullptr;
    for (Global* output : outputs_) {
      if (output->is_block() != input.is_block()) continue;
      const auto given = declared_place(output->qualifier());
      if (place && given) {
        if (place->location == given->location && place->component == given->component) return output;
      } else if (output->name == name) {
        named = output;
      }
    }
    return named;
  }

  void connect(Global& input) {
    input.symbol->getQualifier().invariant = false;
    if (producer_ == nullptr) return varyings_.push_back({nullptr, &input, &consumer_->vertex_type(input)});
    Global* output = source_of(input);
    if (output == nullptr) {
      require(!input.used || input.name.starts_with("gl_"),
              "the {} shader reads '{}', which the {} shader lacks", consumer_->name(), input.name,
              producer_->name());
      return input.make_private();
    }
    // A built-in array is as long as each stage needs.
    if (input.name.starts_with("gl_") && consumer_->vertex_type(input).isArray()) {
      const int size = std::max(consumer_->vertex_type(input).getOuterArraySize(),
                                producer_->vertex_type(*output).getOuterArraySize());
      resize(input, size);
      resize(*output, size);
    }
    check_match(*output, input);
    if (!input.used) return;
    copy_interpolation(input.type(), output->symbol->getWritableType());
    output->kept = true;
    varyings_.push_back({output, &input, &consumer_->vertex_type(input)});
  }

  // Vulkan goes by the input's interpolation, and ESSL wants both to agree.
  static void copy_interpolation(const ast::Type& input, ast::Type& output) {
    output.getQualifier().flat = input.getQualifier().flat;
    output.getQualifier().nopersp = input.getQualifier().nopersp;
    output.getQualifier().smooth = input.getQualifier().smooth;
    for (size_t n = 0; input.getBasicType() == glslang::EbtBlock && n < input.getStruct()->size(); ++n)
      copy_interpolation(*(*input.getStruct())[n].type, *(*output.getStruct())[n].type);
  }

  static void resize(Global& array, int size) {
    ast::Type& type = array.symbol->getWritableType();
    type.copyArraySizes(*type.getArraySizes());
    type.getArraySizes()->setDimSize(type.getArraySizes()->getNumDims() - 1, size);
  }

  void check_match(const Global& output, const Global& input) const {
    const auto agree_in = [&](bool same, const char* what) {
      require(same, "'{}' has different {} in the {} and {} shaders", input.name, what, producer_->name(),
              consumer_->name());
    };
    const ast::Type& given = producer_->vertex_type(output);
    const ast::Type& taken = consumer_->vertex_type(input);
    agree_in(given == taken && ast::count_components(given) == ast::count_components(taken), "types");
    const glslang::TQualifier& a = output.qualifier();
    const glslang::TQualifier& b = input.qualifier();
    agree_in(a.patch == b.patch, "patch qualifiers");
    const bool strict = consumer_->version() < (consumer_->is_es() ? 310 : 430);
    if (strict && !input.name.starts_with("gl_"))
      agree_in(a.flat == b.flat && a.nopersp == b.nopersp, "interpolation");
    if (!input.is_block()) return;
    agree_in(!a.hasLocation() || !b.hasLocation() || a.layoutLocation == b.layoutLocation, "locations");
    for (size_t n = 0; n < given.getStruct()->size(); ++n) {
      agree_in((*given.getStruct())[n].type->getQualifier().layoutLocation ==
                   (*taken.getStruct())[n].type->getQualifier().layoutLocation,
               "locations");
    }
  }

  void keep_or_hide(Global& output) {
    if (std::any_of(varyings_.begin(), varyings_.end(),
                    [&](const Varying& each) { return each.output == &output; }))
      return;
    // The invocations of a tessellation control shader see each other's outputs.
    const bool needed = output.used && (output.is_block() || producer_->kind == v1::GLSL_STAGE_TESS_CONTROL);
    output.kept |= consumer_ == nullptr;
    if (!needed && !output.kept) return output.make_private();
    if (!output.is_block() && (output.type().containsBasicType(glslang::EbtInt) ||
                               output.type().containsBasicType(glslang::EbtUint))) {
      output.symbol->getQualifier().clearInterpolation();
      output.symbol->getQualifier().flat = !output.qualifier().patch;
    }
    varyings_.push_back({&output, nullptr, &producer_->vertex_type(output)});
  }

  static bool claim_declared(const Varying& varying, Slots& slots) {
    if (has_member_locations(varying.any())) {
      for (const glslang::TTypeLoc& field : *varying.type->getStruct())
        slots.claim(*field.type, declared_place(field.type->getQualifier()).value());
      return true;
    }
    auto place = declared_place(varying.any().qualifier());
    if (!place) place = declared_place(varying.type->getQualifier());
    if (place) put(varying, *place, slots);
    return place.has_value();
  }

  static void put(const Varying& varying, Slots::Place place, Slots& slots) {
    slots.claim(*varying.type, place);
    for (Global* end : {varying.output, varying.input}) {
      if (end != nullptr) move_to(*end, place);
    }
  }

  // Each with how much of it a location takes.
  std::vector<std::pair<std::string, uint32_t>> limit_names() const {
    std::vector<std::pair<std::string, uint32_t>> names;
    const auto add = [&](const Stage& stage, const char* side, bool has_vectors) {
      names.emplace_back(fmt::format("gl_Max{}{}Components", limit_infix(stage.kind), side), 4);
      if (has_vectors && stage.is_es())
        names.emplace_back(fmt::format("gl_Max{}{}Vectors", limit_infix(stage.kind), side), 1);
    };
    if (producer_ != nullptr) add(*producer_, "Output", producer_->kind == v1::GLSL_STAGE_VERTEX);
    if (consumer_ == nullptr) return names;
    add(*consumer_, "Input", consumer_->kind == v1::GLSL_STAGE_FRAGMENT);
    if (consumer_->kind == v1::GLSL_STAGE_FRAGMENT)
      names.emplace_back(consumer_->is_es() ? "gl_MaxVaryingVectors" : "gl_MaxVaryingComponents",
                         consumer_->is_es() ? 1 : 4);
    return names;
  }

  Stage* const producer_;
  Stage* const consumer_;
  std::vector<Global*> outputs_;
  std::vector<Varying> varyings_;
};

}  // namespace

void link_interfaces(Stages& stages, const v1::GlslProgram& program, const Limits& limits,
                     v1::GlslReflection& reflection) {
  const auto link = [&](Stage* producer, Stage* consumer, Variables* open_end) {
    Boundary boundary(producer, consumer);
    boundary.assign_locations(limits);
    if (open_end != nullptr) boundary.reflect_to(*open_end);
  };
  if (stages.front().kind == v1::GLSL_STAGE_VERTEX) {
    link_attributes(stages.front(), program, limits, *reflection.mutable_attributes());
  } else {
    link(nullptr, &stages.front(), reflection.mutable_attributes());
  }
  for (size_t n = 1; n < stages.size(); ++n) link(&stages[n - 1], &stages[n], nullptr);
  if (stages.back().kind == v1::GLSL_STAGE_FRAGMENT) {
    link_colours(stages.back(), program, limits, *reflection.mutable_outputs());
  } else {
    link(&stages.back(), nullptr, reflection.mutable_outputs());
  }
  for (Stage& stage : stages) {
    if (stage.kind == v1::GLSL_STAGE_TESS_CONTROL || stage.kind == v1::GLSL_STAGE_GEOMETRY)
      check_total_output(stage, limits);
  }
}

}  // namespace shaderd::glsl
