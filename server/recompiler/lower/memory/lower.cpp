#include "recompiler/lower/memory/lower.h"

#include "common/buffer_descriptor.h"
#include "common/image_descriptor.h"
#include "common/workspace.h"
#include "recompiler/lower/memory/format_codec.h"

namespace shaderd {
namespace {

using ir::Direction;
using ir::MemorySpace;
using ir::Op;
using ir::Value;
using V = BufferDescriptor;

constexpr size_t kShapeWords = std::tuple_size_v<Shape>;

Vector<ResourceShare> share_out(const Resources& resources, std::span<const uint32_t> specialisation) {
  std::span<const uint32_t> rest = specialisation;
  const auto expect = [](bool holds) {
    if (!holds)
      refuse(ErrorCode::InvalidRequest, "the specialisation is not one that the shader's plan gives");
  };
  const auto take = [&](size_t words) {
    expect(words <= rest.size());
    return std::exchange(rest, rest.subspan(words)).first(words);
  };
  Vector<ResourceShare> shares;
  uint32_t descriptors = 0;
  uint32_t tables = 0;
  for (const Resources::Entry& entry : resources.entries) {
    const auto misses = static_cast<Misses>(entry.is_table ? take(1)[0] : 0);
    const uint32_t shapes = entry.is_table ? take(1)[0] : 1;
    const bool is_variable = (entry.use.flags & kVariableTable) != 0;
    expect(misses <= (is_variable ? Misses::Indexed : Misses::Impossible) && shapes != 0);
    const uint32_t capacity = is_variable ? Plan::kMaxTableKeys : std::max(entry.keys, 1U);
    ResourceShare& share = shares.emplace_back(
        ResourceShare{.shapes = take(shapes * kShapeWords), .capacity = capacity, .misses = misses});
    if (is_variable) {
      share.first_table = std::exchange(tables, tables + shapes) + 1;
    } else {
      share.first_descriptor = std::exchange(descriptors, descriptors + shapes * capacity);
    }
  }
  expect(rest.empty());
  return shares;
}

}  // namespace

bool adds_lane_to_addresses(const Resources& resources, std::span<const uint32_t> specialisation) {
  const Vector<ResourceShare> shares = share_out(resources, specialisation);
  for (size_t i = 0; i < shares.size(); ++i) {
    const auto shape = shares[i].shapes;
    const bool adds_lane = (shape[0] & kShapeIsScratch) != 0 || (shape[1] >> V::kAddsLane.offset & 1) != 0;
    const ResourceUse& use = resources.entries[i].use;
    if (adds_lane && use.kind == ResourceKind::Buffer && (use.flags & kBufferTakenAsScratch) == 0)
      return true;
  }
  return false;
}

bool needs_level_from_quad(const Resources& resources, std::span<const uint32_t> specialisation) {
  const Vector<ResourceShare> shares = share_out(resources, specialisation);
  for (size_t i = 0; i < shares.size(); ++i) {
    const ResourceUse& use = resources.entries[i].use;
    if (is_buffer(use.kind) || (use.flags & kImageLevelByQuad) == 0) continue;
    for (size_t at = 0; at < shares[i].shapes.size(); at += kShapeWords) {
      const uint32_t kind = shares[i].shapes[at];
      if (use.kind == ResourceKind::Image ? ImageKind::from(kind).last_level != 0
                                          : SamplerKind::from(kind).filters_by_level != 0)
        return true;
    }
  }
  return false;
}

ResourceLowering::ResourceLowering(Lowering& lowering, const Resources& resources)
    : lowering_(lowering),
      b_(lowering.b),
      resources_(resources),
      shares_(share_out(resources, lowering.specialisation)),
      location_(lowering),
      addressing_(lowering, location_, resources.has_wide_lds_atomics) {
  lowering.overlaps = resources.overlaps;
  for (const ResourceShare& share : shares_) any_table_misses_ |= share.misses != Misses::Impossible;
  // 64-bit atomics index a binding by pairs of dwords.
  lowering.variant.buffer_alignment = std::max(lowering.host.target.storage_buffer_alignment, 8U);
}

void ResourceLowering::finish() {
  Variant& variant = lowering_.variant;
  variant.push_offset = lowering_.host.layout.push_offset;
  variant.push_words = push_words_;
  variant.user_data_read = resources_.user_data_read;
  if (resources_.fill) report_fill(*resources_.fill);
  if (needs_data_buffer_) {
    const uint32_t index = find_or_add_binding(lowering_, BindingKind::Data);
    variant.bindings[index].read = true;
  }
  fit_descriptor_limits(lowering_);
}

void ResourceLowering::report_fill(const FillPattern& pattern) {
  ConstantFill fill = pattern.fill;
  const ResourceShare& share = shares_[fill.descriptor];
  const std::array words{0U, share.shapes[0], 0U, share.shapes[1]};
  const BufferDescriptor v{words};
  if (v.swizzled() || v.adds_lane() || (share.shapes[0] & kShapeIsScratch) != 0) return;
  if (pattern.store.indexed) fill.element_bytes = v.stride();
  const uint32_t stored = fill.formatted ? image_format(v.format()).bits / 8 : pattern.store.bytes;
  if (stored == 0 || stored != fill.element_bytes) return;

  fill.descriptor = share.first_descriptor;
  for (auto* values : {&fill.words, &fill.limits}) {
    for (DrawValue& value : *values) {
      if (value.source == DrawValue::Source::Buffer)
        value.descriptor = shares_[value.descriptor].first_descriptor;
    }
  }
  lowering_.variant.constant_fill = std::move(fill);
}

Value ResourceLowering::data_word(Value index) {
  const auto known = b_.constant_of(index);
  if (known && *known < std::min(lowering_.host.layout.push_size / 4, resources_.fixed_words)) {
    push_words_ = std::max(push_words_, *known + 1);
    return b_.data_word(index);
  }
  if (known && table_record::aligned(*known + 1) <= resources_.fixed_words)
    return word_in_vectors(ir::kZero, *known);
  needs_data_buffer_ = true;
  return b_.data_word(index);
}

// Neighbouring words share a load. `first` is a multiple of four, and the data holds all of the word's
// vector.
Value ResourceLowering::word_in_vectors(Value first, uint32_t word) {
  needs_data_buffer_ = true;
  const ir::HostAccess data{.space = ir::HostSpace::Data, .unit = ir::Unit::Vector};
  const Value index = b_.add(b_.shr(first, 2), word / 4);
  return b_.extract({word % 4}, b_.read_constant({data.imm(), ir::Type::Vector4}, 0, index));
}

uint32_t ResourceLowering::index_in_data(Value word) const {
  const ir::Inst& inst = b_[word];
  const ir::Inst& source = b_[inst.args[0]];
  return inst.op == Op::DataWord ? source.imm : 4 * b_[source.args[1]].imm + inst.imm;
}

Value ResourceLowering::data_of(Value handle, uint32_t word) {
  const ir::Inst inst = b_[handle];
  const Resources::Entry& entry = resources_.entries[inst.imm];
  return entry.is_table ? record_word(inst, table_record::kData + word)
                        : data_word(b_.constant(entry.data + word));
}

Vector<ResourceLowering::Alternative> ResourceLowering::alternatives(Value handle) {
  const ir::Inst inst = b_[handle];
  const ResourceShare& share = shares_[inst.imm];
  const bool variable = share.first_table != 0;
  Vector<Alternative> all;
  for (uint32_t shape = 0; shape * kShapeWords < share.shapes.size(); ++shape) {
    Alternative& one = all.emplace_back(
        Alternative{{share.shapes[shape * kShapeWords], share.shapes[shape * kShapeWords + 1]},
                    variable ? 0 : share.first_descriptor + shape * share.capacity,
                    variable ? share.first_table + shape : 0,
                    share.capacity,
                    ir::kTrue,
                    ir::kZero});
    if (!resources_.entries[inst.imm].is_table) continue;
    one.chosen = b_.equal(record_word(inst, table_record::kShapeNumber), shape + 1);
    if (share.capacity > 1) one.element = record_word(inst, table_record::kElement);
  }
  return all;
}

bool ResourceLowering::is_scratch(const ir::Inst& handle) const {
  if (handle.op == Op::Space) return handle.imm == static_cast<uint32_t>(MemorySpace::Scratch);
  return handle.op == Op::Resource && (shares_[handle.imm].shapes[0] & kShapeIsScratch) != 0;
}

// What common/descriptor.cpp does for a V# that a plan can find.
BufferView ResourceLowering::decode_on_gpu(const ir::Inst& descriptor) {
  const auto [word0, word1, records, word3] = components_of(descriptor.args[0]);
  const Value has_address = b_.not_equal(b_.bit_or(word0, b_.bit_and(word1, 0xffff)), 0);
  if (ir::DescriptorUse::from(descriptor.imm).kind == ResourceKind::ScalarBuffer) {
    const Value stride = b_.umax(b_.ufield(word1, V::kStride.offset, V::kStride.width), 1);
    const Value size =
        b_.select(b_.equal(b_.umul_high(records, stride), 0), b_.mul(records, stride), kMaxBufferBytes);
    return {.address = b_.bit_and(word0, ~3U),
            .limit = b_.select(has_address, b_.bit_and(size, ~3U), 0),
            .word1 = b_.bit_and(word1, 0xffff),
            .word3 = b_.constant(V::kRawWord3)};
  }
  const Value has_format = b_.not_equal(b_.ufield(word3, V::kFormat.offset, V::kFormat.width), 0);
  const Value valid =
      b_.logical_and(b_.logical_and(has_address, has_format), b_.uless(word3, 1 << V::kType.offset));
  return {.address = word0, .limit = b_.select(valid, records, 0), .word1 = word1, .word3 = word3};
}

// Zero for a buffer that cannot be a uniform one, or that finds none left.
uint32_t ResourceLowering::uniform_alignment(const Resources::Entry& entry, uint32_t shape) {
  const Target& target = lowering_.host.target;
  const uint32_t needed = kShapeIsSmall | kShapeIsAligned;
  // A uniform buffer holds only vectors, and a Radeon's scalar cache serves storage buffers as well.
  if (entry.use.scalar_reach != 0 && lowering_.has(Feature::RadeonInstructions)) return 0;
  // A store through another V# has to show in a load that does not go through the scalar cache.
  if (entry.is_table || entry.use.kind != ResourceKind::ScalarBuffer || (shape & needed) != needed ||
      entry.is_accessed_by_lanes || resources_.overlaps.constants ||
      uniform_buffers_ == target.max_stage_uniform_buffers || !lowering_.use(Feature::RobustBufferAccess2))
    return 0;
  ++uniform_buffers_;
  return std::max(target.uniform_buffer_alignment, 4U);
}

BufferView ResourceLowering::view_of(Value handle) {
  const ir::Inst inst = b_[handle];
  if (inst.op == Op::Descriptor) return decode_on_gpu(inst);

  const Resources::Entry& entry = resources_.entries[inst.imm];
  ResourceShare& share = shares_[inst.imm];
  if (!share.binding)
    share.binding = add_binding(lowering_, {.count = share.capacity,
                                            .first_descriptor = share.first_descriptor,
                                            .table = share.first_table,
                                            .uniform_alignment = uniform_alignment(entry, share.shapes[0])});
  BufferView view{share.binding,      ir::kZero,
                  data_of(handle, 0), data_of(handle, 1),
                  ir::kZero,          b_.constant(V::kRawWord3),
                  entry.is_table,     share.shapes[0] & kShapeFacts};
  view.is_stored_to = entry.is_stored_to;
  if (entry.use.kind == ResourceKind::ScalarBuffer && entry.is_accessed_by_lanes) view.facts = 0;
  if (share.capacity > 1) view.element = record_word(inst, table_record::kElement);
  if (entry.use.kind == ResourceKind::ScalarBuffer) return view;
  const bool is_mixed = (share.shapes[0] & kShapeIsMixed) != 0;
  view.word1 = is_mixed ? record_word(inst, table_record::kShape) : b_.constant(share.shapes[0]);
  view.word3 = is_mixed ? record_word(inst, table_record::kShape + 1) : b_.constant(share.shapes[1]);
  return view;
}

Words ResourceLowering::components_of(Value vector) {
  Words words{};
  for (uint32_t i = 0; i < ir::components_of(b_[vector].type); ++i) words[i] = b_.extract({i}, vector);
  return words;
}

// A dword that has no place reads zero.
Value ResourceLowering::gather(ir::Type type, Words words) {
  for (uint32_t i = 0; i < words.size(); ++i)
    words[i] = i >= ir::components_of(type) ? Value{} : words[i] ? words[i] : ir::kZero;
  return b_.emit(Op::Vector, {.type = type}, words);
}

void ResourceLowering::locate(const ir::Inst& inst, Value lanes, uint32_t dwords, Value element_bits,
                              uint32_t skipped) {
  addressing_.begin(lanes, ir::direction_of(inst.op), ir::Access::from(inst.imm));
  const ir::Inst handle = b_[inst.args[1]];
  const auto [x, y, z, unused] = components_of(inst.args[2]);
  if (is_scratch(handle)) {
    // Through a V#, the scalar offset counts the bytes of a whole wave.
    return addressing_.scratch(y ? b_.add(b_.add(y, 4 * skipped), b_.udiv(z, lowering_.shader.wave_size)) : x,
                               dwords);
  }
  if (handle.op == Op::PatchSpace)
    return addressing_.patch_memory(handle.args[0], handle.imm, b_.add(x, 4 * skipped), dwords);
  if (handle.op != Op::Space) {
    const Value last_byte = element_bits ? b_.sub(b_.shr(element_bits, 3), 4 * skipped + 1) : Value{};
    return addressing_.buffer(view_of(inst.args[1]), {x, b_.add(y, 4 * skipped), z, last_byte}, dwords);
  }
  switch (static_cast<MemorySpace>(handle.imm)) {
  case MemorySpace::Lds:
    return inst.is(ir::kShared) ? addressing_.lds(x, dwords) : addressing_.own_slot(x, dwords);
  case MemorySpace::Gds: return addressing_.gds(x, dwords);
  default: return inst.is(ir::kShared) ? addressing_.flat(x, y, dwords) : addressing_.pointer({x, y}, dwords);
  }
}

Value ResourceLowering::lower_scalar_buffer_load(const ir::Inst& inst) {
  const BufferView view = view_of(inst.args[0]);
  const Value offset = inst.args[1];
  const auto field = ir::ScalarField::from(inst.imm);
  addressing_.begin(ir::kTrue, Direction::Load, {});
  if (!view.binding) {
    addressing_.buffer(view, {ir::kZero, b_.add(offset, 4 * field.dword), ir::kZero}, 1);
    return location_.read()[0];
  }
  return addressing_.read_constant(view, offset, field);
}

Value ResourceLowering::lower_scalar_load(const ir::Inst& inst) {
  addressing_.begin(ir::kTrue, Direction::Load, {});
  addressing_.scalar_pointer({inst.args[0], inst.args[1]}, inst.args[2],
                             ir::Displacement::from(inst.imm).bytes);
  return location_.read()[0];
}

Value ResourceLowering::lower_access(const ir::Inst& inst) {
  const ir::Access access = ir::Access::from(inst.imm);
  if (access.conversion != ir::Conversion::None) return lower_conversion(inst);
  locate(inst, inst.args[0], access.dwords());
  const Value bits = b_.constant(8 * access.bytes);
  switch (ir::direction_of(inst.op)) {
  case Direction::Load:
    if (access.bytes >= 4) return gather(inst.type, location_.read());
    return b_.emit(access.number == ir::Number::Signed ? Op::SField : Op::UField, {},
                   location_.read_part(bits), 0, bits);
  case Direction::Store:
    access.bytes < 4 ? location_.write_part(inst.args[3], bits)
                     : location_.write(components_of(inst.args[3]));
    return {};
  default: return location_.update(access.as_atomic(), inst.args[3], access.returns);
  }
}

// A component that the table's common format makes a constant has not come through a range check.
Value ResourceLowering::zero_for_bad_record(Value handle, Value component) {
  if (b_.constant_of(component).value_or(0) == 0 || !view_of(handle).is_in_table) return component;
  return b_.select(b_.equal(record_word(b_[handle], table_record::kShape + 1), 0), 0, component);
}

Value ResourceLowering::lower_conversion(const ir::Inst& inst) {
  const ir::Access access = ir::Access::from(inst.imm);
  const uint32_t count = access.dwords();
  Value format = b_.constant(access.format);
  Value selectors = b_.constant(V::selectors_in_order(image_format(access.format).channels()));
  if (access.conversion == ir::Conversion::ByDescriptor) {
    if (is_scratch(b_[inst.args[1]]))
      refuse(ErrorCode::Unsupported, "a format access reaches scratch memory");
    selectors = view_of(inst.args[1]).word3;
    format = b_.ufield(selectors, V::kFormat.offset, V::kFormat.width);
  }
  const ElementLayout layout = ElementLayout::of_buffer(b_, format);
  const Value bits = layout.bits(b_);
  const Value first_bits = b_.umin(bits, 32);
  const auto known_bits = b_.constant_of(bits);
  const uint32_t dwords = std::max((known_bits.value_or(128) + 31) / 32, 1U);
  const Value lanes = inst.args[0];

  if (ir::direction_of(inst.op) == Direction::Load) {
    locate(inst, lanes, dwords, bits);
    const bool is_part = known_bits.value_or(32) < 32;
    Words element = is_part ? Words{location_.read_part(bits)} : location_.read();
    if (!is_part) element[0] = location_.extract(element[0], first_bits);
    const Words channels = decode_element(b_, layout, element);
    Words components{};
    for (uint32_t i = 0; i < count; ++i) {
      components[i] = select_component(b_, layout, channels, selectors, i);
      if (access.conversion == ir::Conversion::ByDescriptor)
        components[i] = zero_for_bad_record(inst.args[1], components[i]);
      if (access.halves) components[i] = narrow_component(b_, layout, components[i]);
    }
    return gather(inst.type, components);
  }

  Words components = components_of(inst.args[3]);
  for (uint32_t i = 0; access.halves && i < count; ++i)
    components[i] = widen_component(b_, layout, components[i]);
  const Words element = encode_element(b_, layout, place_components(b_, components, count, selectors));
  locate(inst, b_.logical_and(lanes, b_.uless(b_.sub(bits, 1), 31)), 1, bits);
  location_.write_part(element[0], first_bits);
  for (uint32_t dword = 0; dword < (known_bits ? 1 : dwords); ++dword) {
    locate(inst, b_.logical_and(lanes, b_.uless(32 * dword + 31, bits)), known_bits ? dwords : 1, bits,
           dword);
    location_.write(known_bits ? element : Words{element[dword]});
  }
  return {};
}

Value ResourceLowering::is_inert(ir::Inst handle) {
  if (handle.op == Op::Descriptor) return b_.shr(b_.extract({3}, handle.args[0]), kInertBit);
  return b_.shr(record_word(handle, table_record::kShapeNumber), kInertBit);
}

Value ResourceLowering::lower_turn(const ir::Inst& inst) {
  if (inst.args[0] == ir::kFalse) return {};
  use_workspace(lowering_);
  if (inst.op == Op::AwaitTurn) return b_.emit(inst);
  b_.memory_fence();
  const ir::HostAccess turn{.space = ir::HostSpace::Workspace};
  const Value once = b_.logical_and(inst.args[0], b_.equal(b_.lane_id(), 0));
  b_.update_words({turn.imm()}, once, 0, workspace::kTurns + inst.imm, inst.args[1]);
  return {};
}

Value ResourceLowering::lower(const ir::Inst& inst) {
  if (ir::is_access(inst.op)) return lower_access(inst);
  switch (inst.op) {
  case Op::DataWord: return data_word(inst.args[0]);
  case Op::IsInert: return is_inert(b_[inst.args[0]]);
  case Op::LaunchOrder: return use_workspace(lowering_), b_.emit(inst);
  case Op::AwaitTurn:
  case Op::PassTurn: return lower_turn(inst);
  case Op::ScalarBufferLoad: return lower_scalar_buffer_load(inst);
  case Op::ScalarLoad: return lower_scalar_load(inst);
  default: refuse(ErrorCode::Internal, "nothing lowers {}", info(inst.op).name);
  }
}

}  // namespace shaderd
