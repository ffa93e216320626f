#include "glsl/uniforms.h"

#include <bit>
#include <cstring>

#include "glsl/layout.h"
#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

constexpr uint32_t kMostLocations = 1 << 16;
constexpr uint32_t kCounterBytes = 4;

// One name's declarations in every stage.
struct Uniform {
  const ast::Type& type() const { return leader->type(); }
  const std::string& name() const { return leader->name; }

  Global* leader;  // one that is used, if any is
  std::vector<Global*> declarations;
  uint32_t stages = 0;
  std::optional<int> location;
  std::optional<int> binding;
  const glslang::TConstUnionArray* initialiser = nullptr;
  int first_leaf = 0;
  int end_leaf = 0;
};

uint32_t elements_of(const ast::Type& type) { return type.isArray() ? type.getCumulativeArraySize() : 1; }
uint32_t elements_of(const v1::GlslVariable& variable) { return std::max(variable.array_size(), 1U); }

void agree(std::optional<int>& known, bool given, int value, const Uniform& uniform, const char* what) {
  if (!given) return;
  require(known.value_or(value) == value, "'{}' has different {}s in two stages", uniform.name(), what);
  known = value;
}

void merge(Uniform& uniform, Global& global, const Stage& stage) {
  const ast::Type& type = global.type();
  const glslang::TQualifier& qualifier = global.qualifier();
  const bool both_used = global.used && uniform.leader->used;
  // An array with no size is as long as its stage needs.
  const bool implicit = type.isArray() && uniform.type().isArray() &&
                        type.sameInnerArrayness(uniform.type()) &&
                        (type.isImplicitlySizedArray() || uniform.type().isImplicitlySizedArray());
  require(type == uniform.type() || (implicit && type.sameElementType(uniform.type())),
          "'{}' has different types in two stages", global.name);
  require(!stage.is_es() || !both_used || qualifier.precision == uniform.leader->qualifier().precision,
          "'{}' has different precisions in two stages", global.name);
  agree(uniform.location, qualifier.hasLocation(), qualifier.layoutLocation, uniform, "location");
  agree(uniform.binding, qualifier.hasBinding(), qualifier.layoutBinding, uniform, "binding");
  if (const glslang::TConstUnionArray& values = global.symbol->getConstArray(); !values.empty()) {
    require(uniform.initialiser == nullptr || *uniform.initialiser == values,
            "'{}' has different initialisers in two stages", global.name);
    uniform.initialiser = &values;
  }
  const uint64_t size = ast::count_components(type);
  const uint64_t known_size = ast::count_components(uniform.type());
  if (size > known_size || (size == known_size && global.used && !uniform.leader->used))
    uniform.leader = &global;
  if (global.used) uniform.stages |= stage.bit();
  uniform.declarations.push_back(&global);
}

std::vector<Uniform> gather_uniforms(Stages& stages) {
  std::vector<Uniform> uniforms;
  // Loose uniforms and the two kinds of block each have names of their own.
  std::map<std::tuple<bool, int, std::string>, size_t> places;
  for (Stage& stage : stages) {
    for (Global& global : stage.globals()) {
      if (!global.qualifier().isUniformOrBuffer()) continue;
      const int storage = global.qualifier().storage;
      const auto [place, added] =
          places.try_emplace({global.is_block(), storage, global.name}, uniforms.size());
      if (added) uniforms.push_back({&global});
      merge(uniforms[place->second], global, stage);
    }
  }
  return uniforms;
}

void store_scalar(const glslang::TConstUnion& value, glslang::TBasicType type, char* out) {
  const auto store = [&](auto scalar) { std::memcpy(out, &scalar, sizeof scalar); };
  switch (type) {
  case glslang::EbtFloat: return store(static_cast<float>(value.getDConst()));
  case glslang::EbtDouble: return store(value.getDConst());
  case glslang::EbtBool: return store(uint32_t{value.getBConst()});
  case glslang::EbtInt64:
  case glslang::EbtUint64: return store(value.getU64Const());
  default: return store(value.getUConst());
  }
}

v1::GlslBindingKind kind_of(const glslang::TSampler& sampler) {
  if (sampler.isBuffer()) {
    return sampler.isImage() ? v1::GLSL_BINDING_KIND_IMAGE_BUFFER : v1::GLSL_BINDING_KIND_SAMPLER_BUFFER;
  }
  return sampler.isImage() ? v1::GLSL_BINDING_KIND_IMAGE : v1::GLSL_BINDING_KIND_SAMPLER;
}

class UniformLinker {
 public:
  UniformLinker(const v1::GlslProgram& program, const Limits& limits, ast::Variables& ids,
                v1::GlslReflection& reflection)
      : program_(program), limits_(limits), ids_(ids), reflection_(reflection) {}

  std::list<OpaqueParts> link(Stages& stages) {
    std::vector<Uniform> loose = gather_uniforms(stages);
    std::vector<Uniform> blocks;
    std::vector<Uniform> counters;
    std::erase_if(loose, [&](const Uniform& uniform) {
      const bool block = uniform.leader->is_block();
      if (block || uniform.type().isAtomic()) (block ? blocks : counters).push_back(uniform);
      return block || uniform.type().isAtomic();
    });
    for (const Stage& stage : stages) check_components(stage, loose);
    link_loose(loose);
    assign_locations(loose);
    for (const Uniform& block : blocks) link_block(block);
    link_counters(counters);
    check_descriptors(stages);
    check_counters(stages, counters);
    return std::move(opaque_);
  }

 private:
  v1::GlslBinding& add_binding(v1::GlslBindingKind kind, const std::string& name, uint32_t stages) {
    v1::GlslBinding& binding = *reflection_.add_bindings();
    binding.set_kind(kind);
    binding.set_name(name);
    binding.set_number(program_.first_binding() + last_binding());
    binding.set_count(1);
    binding.set_stages(stages);
    if (binding.number() >= glslang::TQualifier::layoutBindingEnd) {
      refuse(ErrorCode::LimitExceeded, "'{}' would have binding {}", name, binding.number());
    }
    return binding;
  }

  int last_binding() const { return reflection_.bindings_size() - 1; }

  void bind(glslang::TQualifier& qualifier, const v1::GlslBinding& binding) const {
    qualifier.layoutSet = program_.set();
    qualifier.layoutBinding = binding.number();
    qualifier.layoutLocation = glslang::TQualifier::layoutLocationEnd;
  }

  ast::Symbol* make_block(glslang::TTypeList& members, glslang::TStorageQualifier storage,
                          const v1::GlslBinding& binding) {
    glslang::TQualifier qualifier;
    qualifier.clear();
    qualifier.storage = storage;
    qualifier.layoutPacking = storage == glslang::EvqBuffer ? glslang::ElpStd430 : glslang::ElpStd140;
    qualifier.layoutMatrix = glslang::ElmColumnMajor;
    bind(qualifier, binding);
    return ids_.make("the" + binding.name(), ast::Type(&members, binding.name().c_str(), qualifier));
  }

  void add_uniform(v1::GlslVariable variable, int binding, uint32_t stages) {
    variable.set_binding(binding);
    variable.set_stages(stages);
    *reflection_.add_uniforms() = std::move(variable);
  }

  void check_components(const Stage& stage, const std::vector<Uniform>& loose) {
    uint64_t components = 0;
    for (const Uniform& uniform : loose) {
      if ((uniform.stages & stage.bit()) != 0 && ast::holds_data(uniform.type()))
        components += ast::count_components(layout_.data_type(uniform.type()));
    }
    const std::string what = fmt::format("the {} shader's default block", stage.name());
    limits_.check(fmt::format("gl_Max{}UniformComponents", limit_infix(stage.kind)), components, what);
    if (stage.kind == v1::GLSL_STAGE_VERTEX || stage.kind == v1::GLSL_STAGE_FRAGMENT) {
      if (stage.is_es())
        limits_.check(fmt::format("gl_Max{}UniformVectors", limit_infix(stage.kind)), (components + 3) / 4,
                      what);
    }
  }

  void link_loose(std::vector<Uniform>& loose) {
    uint64_t locations = 0;
    uint32_t stages = 0;
    glslang::TTypeList& members = ast::new_members();
    for (const Uniform& uniform : loose) {
      // No location has more than a matrix.
      locations += ast::count_components(uniform.type()) / 16;
      if (locations > kMostLocations) too_many_locations();
      if (!ast::holds_data(uniform.type())) continue;
      ast::add_member(members, unreserved(uniform.name()),
                      ast::value_type(layout_.data_type(uniform.type())));
      stages |= uniform.stages;
    }
    v1::GlslBinding* binding =
        members.empty() ? nullptr : &add_binding(v1::GLSL_BINDING_KIND_DEFAULT_BLOCK, "DefaultBlock", stages);
    ast::Symbol* block = binding != nullptr ? make_block(members, glslang::EvqUniform, *binding) : nullptr;

    int end = 0;
    int member = 0;
    for (Uniform& uniform : loose) {
      const Layout::Extent extent = layout_.measure(uniform.type(), false);
      glslang::RoundToPow2(end, extent.alignment);
      reflection_.mutable_initial_values()->resize((end + extent.size + 15) / 16 * 16);
      const OpaqueParts* opaque = reflect_loose(uniform, end);
      ast::Expression* data = extent.size != 0 ? ast::member(block, member++) : nullptr;
      for (Global* global : uniform.declarations) {
        global->data = data;
        global->opaque = opaque;
      }
      end += extent.size;
    }
    if (binding != nullptr) binding->set_bytes(reflection_.initial_values().size());
  }

  // Returns its samplers and images, if it has any.
  const OpaqueParts* reflect_loose(Uniform& uniform, uint32_t offset) {
    struct Descriptors {
      const ast::Type* type;
      int binding;
      bool indexed;
    };
    std::map<std::string, Descriptors> by_path;
    size_t next_value = 0;
    uniform.first_leaf = reflection_.uniforms_size();
    layout_.walk({&uniform.type(), uniform.name(), offset}, [&](const Leaf& leaf) {
      if (leaf.type->isAtomic())
        refuse(ErrorCode::Unsupported, "'{}' is an atomic counter in a struct", leaf.name);
      if (!leaf.type->isOpaque()) {
        v1::GlslVariable variable = layout_.describe_in_buffer(leaf);
        if (uniform.initialiser != nullptr)
          initialise(variable, *leaf.type, *uniform.initialiser, next_value);
        return add_uniform(std::move(variable), 0, uniform.stages);
      }
      if (!by_path.contains(leaf.path)) {
        add_binding(kind_of(leaf.type->getSampler()), uniform.name() + leaf.path, uniform.stages);
        by_path[leaf.path] = {leaf.type, last_binding(),
                              leaf.type->isArray() || leaf.name.find('[') != std::string::npos};
      }
      const int binding = by_path[leaf.path].binding;
      v1::GlslVariable variable = describe(leaf.name, *leaf.type);
      variable.set_offset(leaf.ordinal * elements_of(variable));
      variable.set_array_stride(leaf.type->isArray() ? 1 : 0);
      if (uniform.binding) variable.set_unit(*uniform.binding + variable.offset());
      reflection_.mutable_bindings(binding)->set_count(variable.offset() + elements_of(variable));
      add_uniform(std::move(variable), binding, uniform.stages);
    });
    uniform.end_leaf = reflection_.uniforms_size();
    if (by_path.empty()) return nullptr;

    OpaqueParts& parts = opaque_.emplace_back();
    for (const auto& [path, descriptors] : by_path) {
      parts[path] = {make_descriptors(*descriptors.type, reflection_.bindings(descriptors.binding),
                                      descriptors.indexed)};
    }
    return &parts;
  }

  ast::Symbol* make_descriptors(const ast::Type& leaf, const v1::GlslBinding& binding, bool indexed) {
    ast::Type& type = ast::copy(leaf);
    type.clearArraySizes();
    type.getQualifier().storage = glslang::EvqUniform;
    bind(type.getQualifier(), binding);
    if (type.getSampler().isRect()) type.getSampler().dim = glslang::Esd2D;
    std::string name = binding.name();
    std::replace(name.begin(), name.end(), '.', '_');
    return ids_.make(name, indexed ? ast::array_of(type, static_cast<int>(binding.count())) : type);
  }

  // Constants come in the order of the leaves, and a matrix's by columns.
  void initialise(const v1::GlslVariable& variable, const ast::Type& type,
                  const glslang::TConstUnionArray& values, size_t& next) {
    char* const block = reflection_.mutable_initial_values()->data();
    for (uint32_t element = 0; element < elements_of(variable); ++element) {
      for (uint32_t n = 0; n < variable.columns() * variable.rows(); ++n) {
        const uint32_t offset = variable.offset() + element * variable.array_stride() +
                                n / variable.rows() * variable.matrix_stride() +
                                n % variable.rows() * scalar_bytes(type);
        store_scalar(values[next++], type.getBasicType(), block + offset);
      }
    }
  }

  [[noreturn]] static void too_many_locations() {
    refuse(ErrorCode::LimitExceeded, "the loose uniforms need more than {} locations", kMostLocations);
  }

  // Explicit locations go first. Each of the rest takes the first gap from where the last one ended.
  void assign_locations(std::vector<Uniform>& loose) {
    for (Uniform& uniform : loose) {
      if (!uniform.location) uniform.location = find_setting(program_.uniform_locations(), uniform.name());
      if (uniform.location) claim_locations(uniform, *uniform.location);
    }
    const auto& table = reflection_.locations();
    uint32_t first = 0;
    for (const Uniform& uniform : loose) {
      if (uniform.location) continue;
      const uint64_t count = count_locations(uniform);
      for (uint32_t at = first; at < std::min<uint64_t>(first + count, table.size()); ++at) {
        if (table[static_cast<int>(at)].uniform() >= 0) first = at + 1;
      }
      claim_locations(uniform, first);
      first += count;
    }
  }

  uint64_t count_locations(const Uniform& uniform) const {
    uint64_t count = 0;
    for (int n = uniform.first_leaf; n < uniform.end_leaf; ++n) count += elements_of(reflection_.uniforms(n));
    return count;
  }

  void claim_locations(const Uniform& uniform, uint32_t location) {
    const uint64_t end = location + count_locations(uniform);
    if (uniform.stages != 0 || uniform.location)
      limits_.check("gl_MaxUniformLocations", end, fmt::format("'{}'", uniform.name()));
    if (end > kMostLocations) too_many_locations();
    while (static_cast<uint64_t>(reflection_.locations_size()) < end)
      reflection_.add_locations()->set_uniform(-1);
    for (int n = uniform.first_leaf; n < uniform.end_leaf; ++n) {
      v1::GlslVariable& variable = *reflection_.mutable_uniforms(n);
      variable.set_location(static_cast<int>(location));
      for (uint32_t element = 0; element < elements_of(variable); ++element, ++location) {
        v1::GlslLocation& entry = *reflection_.mutable_locations(static_cast<int>(location));
        if (entry.uniform() >= 0) {
          refuse(ErrorCode::LinkFailed, "'{}' and '{}' both have uniform location {}",
                 reflection_.uniforms(entry.uniform()).name(), variable.name(), location);
        }
        entry.set_uniform(n);
        entry.set_element(element);
        entry.set_offset(variable.offset() + element * variable.array_stride());
      }
    }
  }

  // Returns the block's size.
  static uint32_t reflect_members(const Global& block, std::vector<v1::GlslVariable>& members) {
    const glslang::TQualifier& qualifier = block.qualifier();
    Layout layout(qualifier.layoutPacking);
    const Leaf whole{.type = block.type().isArray() ? &ast::element_type(block.type()) : &block.type(),
                     .name = glslang::IsAnonymous(block.symbol->getName()) ? "" : block.name,
                     .row_major = qualifier.layoutMatrix == glslang::ElmRowMajor};
    layout.measure(*whole.type, whole.row_major);
    return layout.walk(whole, [&](const Leaf& leaf) { members.push_back(layout.describe_in_buffer(leaf)); });
  }

  void link_block(const Uniform& block) {
    if (block.type().isArrayOfArrays() || block.type().containsOpaque()) {
      refuse(ErrorCode::Unsupported, "'{}' is an array of arrays of blocks, or has a bindless member",
             block.name());
    }
    const bool storage = block.type().getQualifier().storage == glslang::EvqBuffer;
    v1::GlslBinding& binding =
        add_binding(storage ? v1::GLSL_BINDING_KIND_STORAGE_BLOCK : v1::GLSL_BINDING_KIND_UNIFORM_BLOCK,
                    block.name(), block.stages);
    binding.set_count(elements_of(block.type()));
    binding.set_point(block.binding.value_or(0));

    std::vector<v1::GlslVariable> members;
    for (Global* global : block.declarations) {
      glslang::TQualifier& qualifier = global->symbol->getQualifier();
      // GL leaves these two layouts to the implementation.
      if (qualifier.layoutPacking == glslang::ElpShared || qualifier.layoutPacking == glslang::ElpPacked)
        qualifier.layoutPacking = glslang::ElpStd140;
      bind(qualifier, binding);
      std::vector<v1::GlslVariable> own;
      const uint32_t bytes = reflect_members(*global, own);
      binding.set_bytes(storage ? bytes : (bytes + 15) / 16 * 16);
      const auto alike = [](const v1::GlslVariable& a, const v1::GlslVariable& b) {
        return a.offset() == b.offset() && a.array_stride() == b.array_stride() &&
               a.row_major() == b.row_major();
      };
      require(members.empty() || std::equal(own.begin(), own.end(), members.begin(), members.end(), alike),
              "'{}' has different layouts in two stages", block.name());
      members = std::move(own);
    }
    if (!storage) limits_.check("gl_MaxUniformBlockSize", binding.bytes(), fmt::format("'{}'", block.name()));
    for (v1::GlslVariable& member : members) add_uniform(std::move(member), last_binding(), block.stages);
  }

  // Those of one binding point become one array of words in a storage buffer.
  void link_counters(const std::vector<Uniform>& counters) {
    std::map<int, std::vector<const Uniform*>> by_point;
    for (const Uniform& counter : counters) by_point[counter.binding.value_or(0)].push_back(&counter);
    for (const auto& [point, sharers] : by_point) {
      v1::GlslBinding& binding =
          add_binding(v1::GLSL_BINDING_KIND_ATOMIC_COUNTERS, fmt::format("Counters{}", point), 0);
      binding.set_point(point);
      const auto offset_of = [](const Uniform* counter) {
        return std::max(counter->type().getQualifier().layoutOffset, 0);
      };
      for (const Uniform* counter : sharers) {
        const uint64_t end = offset_of(counter) + kCounterBytes * ast::count_components(counter->type());
        limits_.check("gl_MaxAtomicCounterBufferSize", end, fmt::format("'{}'", counter->name()));
        binding.set_bytes(std::max<uint64_t>(binding.bytes(), end));
        binding.set_stages(binding.stages() | counter->stages);
      }
      glslang::TTypeList& members = ast::new_members();
      ast::add_member(members, "counters",
                      ast::array_of(ast::vector_type(glslang::EbtUint),
                                    static_cast<int>(binding.bytes() / kCounterBytes)));
      ast::Expression* words = ast::member(make_block(members, glslang::EvqBuffer, binding), 0);
      for (const Uniform* counter : sharers) {
        opaque_.emplace_back()[""] = {words, offset_of(counter) / static_cast<int>(kCounterBytes)};
        for (Global* global : counter->declarations) global->opaque = &opaque_.back();
        layout_.walk({&counter->type(), counter->name()}, [&](const Leaf& leaf) {
          v1::GlslVariable variable = describe(leaf.name, *leaf.type);
          variable.set_offset(offset_of(counter) + kCounterBytes * leaf.ordinal * elements_of(variable));
          variable.set_array_stride(leaf.type->isArray() ? kCounterBytes : 0);
          add_uniform(std::move(variable), last_binding(), counter->stages);
        });
      }
    }
  }

  void check_counters(const Stages& stages, const std::vector<Uniform>& counters) const {
    uint64_t combined = 0;
    for (const Stage& stage : stages) {
      uint64_t count = 0;
      for (const Uniform& counter : counters) {
        if ((counter.stages & stage.bit()) != 0) count += elements_of(counter.type());
      }
      limits_.check(fmt::format("gl_Max{}AtomicCounters", limit_infix(stage.kind)), count,
                    fmt::format("the {} shader", stage.name()));
      combined += count;
    }
    limits_.check("gl_MaxCombinedAtomicCounters", combined, "the program");
  }

  // A descriptor counts once for each stage that uses it.
  void check_descriptors(const Stages& stages) const {
    const auto count = [&](uint32_t mask, v1::GlslBindingKind kind, v1::GlslBindingKind other = {}) {
      uint64_t total = 0;
      for (const v1::GlslBinding& binding : reflection_.bindings()) {
        if (binding.kind() == kind || binding.kind() == other)
          total += uint64_t{binding.count()} * std::popcount(binding.stages() & mask);
      }
      return total;
    };
    const auto check = [&](uint32_t mask, std::string_view infix, const std::string& what) {
      limits_.check(fmt::format("gl_Max{}TextureImageUnits", infix == "Fragment" ? "" : infix),
                    count(mask, v1::GLSL_BINDING_KIND_SAMPLER, v1::GLSL_BINDING_KIND_SAMPLER_BUFFER), what);
      limits_.check(fmt::format("gl_Max{}ImageUniforms", infix),
                    count(mask, v1::GLSL_BINDING_KIND_IMAGE, v1::GLSL_BINDING_KIND_IMAGE_BUFFER), what);
      limits_.check(fmt::format("gl_Max{}AtomicCounterBuffers", infix),
                    count(mask, v1::GLSL_BINDING_KIND_ATOMIC_COUNTERS), what);
    };
    for (const Stage& stage : stages)
      check(stage.bit(), limit_infix(stage.kind), fmt::format("the {} shader", stage.name()));
    check(~0U, "Combined", "the program");
    limits_.check("gl_MaxCombinedUniformBlocks", count(~0U, v1::GLSL_BINDING_KIND_UNIFORM_BLOCK),
                  "the program");
    limits_.check("gl_MaxCombinedShaderStorageBlocks", count(~0U, v1::GLSL_BINDING_KIND_STORAGE_BLOCK),
                  "the program");
  }

  const v1::GlslProgram& program_;
  const Limits& limits_;
  ast::Variables& ids_;
  v1::GlslReflection& reflection_;
  Layout layout_;
  std::list<OpaqueParts> opaque_;
};

}  // namespace

std::list<OpaqueParts> link_uniforms(Stages& stages, const v1::GlslProgram& program, const Limits& limits,
                                     ast::Variables& ids, v1::GlslReflection& reflection) {
  return UniformLinker(program, limits, ids, reflection).link(stages);
}

}  // namespace shaderd::glsl
