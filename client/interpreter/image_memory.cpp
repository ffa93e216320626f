// MIMG: its address and data registers, and loads, stores, atomics and queries.

#include <cmath>

#include "interpreter/sampler.h"
#include "interpreter/transfer.h"

namespace shaderd::interpreter {
namespace {

template <size_t Count>
std::array<uint32_t, Count> descriptor_words(const Wave& wave, const Operand& source) {
  std::array<uint32_t, Count> words{};
  if (source.code != operand::kNull)
    std::copy_n(&wave.sgprs[source.code], wave.dwords(source), words.begin());
  return words;
}

// One lane's address registers. Without a sampler, the numbers are integers.
struct ImageAddress : SampleAddress {
  ImageAddress(const Wave& wave, const Instruction& inst, unsigned lane) {
    const OpcodeInfo& op = inst.info();
    const auto dim = static_cast<ImageShape>(static_cast<int>(inst.image.dim) + 1);
    unsigned next = 0;
    // A group of 16-bit values starts on a new register.
    const auto take = [&](unsigned count, bool halves) {
      std::array<Real, 5> values{};
      for (unsigned i = 0; i < count; ++i) {
        const uint32_t word = wave.vgpr(inst.image_address(next + (halves ? i / 2 : i)), lane);
        const uint32_t bits = halves ? uint16_t(word >> 16 * (i % 2)) : word;
        values[i] = op.has(OpFlag::Sampler) ? (halves ? kF16 : kF32).decode(bits) : bits;
      }
      next += halves ? (count + 1) / 2 : count;
      return values;
    };
    if (op.has(OpFlag::TexelOffset)) {
      const uint32_t word = wave.vgpr(inst.image_address(next++), lane);
      for (unsigned axis = 0; axis < 3; ++axis) offsets[axis] = int64_t(signed_field(word, 8 * axis, 6));
    }
    if (op.has(OpFlag::Bias)) lod = take(1, inst.image.a16)[0];
    if (op.has(OpFlag::DepthCompare)) reference = take(1, false)[0];
    if (op.has(OpFlag::Derivatives)) {
      for (Position& gradient : gradients.emplace(std::array<Position, 2>{}))
        std::copy_n(take(axes_of(dim), op.has(OpFlag::G16)).begin(), 3, gradient.begin());
    }
    coordinates = axes_of(dim) + is_arrayed(dim);
    ends_with_layer = is_arrayed(dim) || dim == ImageShape::D3;
    const unsigned count = coordinates + is_multisampled(dim) + op.has(OpFlag::Lod | OpFlag::LodClamp);
    const std::array body = take(count, inst.image.a16);
    std::copy_n(body.begin(), coordinates, position.begin());
    if (is_multisampled(dim) && !op.has(OpFlag::Sampler)) sample = uint32_t(body[coordinates]);
    if (op.has(OpFlag::Lod)) lod = body[count - 1];
    if (op.has(OpFlag::LodClamp)) least_lod = body[count - 1];
  }

  unsigned coordinates = 0;
  bool ends_with_layer = false;  // or with a face or a slice
  uint32_t sample = 0;
};

class ImageInstruction {
 public:
  ImageInstruction(Wave& wave, const Instruction& inst)
      : wave_(wave),
        inst_(inst),
        op_(inst.info()),
        view_(wave.machine, descriptor_words<8>(wave, inst.resource())),
        width_(inst.image.d16 ? 16 : 32) {}

  // Every lane reads its quad's addresses before any lane writes. All texels are resident, so TFE and LWE
  // leave the status register alone.
  void run() {
    const std::vector<unsigned> lanes = wave_.active_lanes();
    PerLane<Int> results{};
    for (const unsigned lane : lanes) results[lane] = result_of(lane);
    for (const unsigned lane : lanes) wave_.write(inst_.dst, results[lane], lane);
  }

 private:
  static constexpr Format kRawWords{{32, 32, 32, 32}, Format::Numbers::Uint};

  bool is_fmask() const { return view_.descriptor().format() >= 156 && view_.descriptor().format() <= 168; }
  unsigned texel_count() const { return op_.has(OpFlag::Atomic) ? 1 : std::max(op_.count(), 1U); }

  Int result_of(unsigned lane) {
    if (inst_.opcode == Opcode::image_get_resinfo) return to_registers(resource_info(lane), kRawWords);
    // Each sample has a place of its own, so FMASK is the identity.
    if (is_fmask())
      return to_registers(select_for_load({0x76543210, 0xfedcba98, 0, 1}, view_.selectors()), kRawWords);
    if (!view_.valid()) return 0;
    if (op_.has(OpFlag::Sampler)) return sample(lane);
    const ImageAddress address(wave_, inst_, lane);
    if (op_.has(OpFlag::Load)) return load(address);
    if (view_.format.block_compression != 0) return 0;
    if (op_.has(OpFlag::Atomic)) return atomic(address, lane);
    store(address, lane);
    return 0;
  }

  // DMASK picks among the components, except in a gather.
  Int to_registers(const Colour& components, const Format& format) const {
    Int registers = 0;
    for (unsigned i = 0, count = 0; i < 4; ++i) {
      if (!op_.has(OpFlag::Gather) && !bit(inst_.image.dmask, i)) continue;
      const Real value =
          wave_.machine.estimate(components[i], format.conversion_error(components[i], width_));
      registers |= Int{format.to_register(value, width_)} << width_ * count++;
    }
    return registers;
  }

  Colour from_registers(unsigned lane, const Format& format) const {
    const Int registers = wave_.read(inst_, inst_.data(), lane);
    Colour components{};
    for (unsigned i = 0, count = 0; i < 4; ++i) {
      if (bit(inst_.image.dmask, i))
        components[i] = format.from_register(registers >> width_ * count++, width_);
    }
    return components;
  }

  Colour resource_info(unsigned lane) const {
    const ImageDescriptor image = view_.descriptor();
    if (image.address() == 0 || ImageDescriptor::kType.of(image.words) < ImageDescriptor::kFirstType)
      return {};
    const auto level =
        uint32_t(field(wave_.vgpr(inst_.image_address(0), lane), 0, inst_.image.a16 ? 16 : 32));
    if (level >= image.levels()) return {0, 0, 0, Real(image.levels())};
    const auto shrunk = [&](uint32_t size) {
      return Real(std::max(size >> (level + image.first_level()), 1U));
    };
    const auto dim = static_cast<ImageShape>(static_cast<int>(inst_.image.dim) + 1);
    const Real layers = image.addressed_layers();
    const bool has_third = is_arrayed(dim) || dim == ImageShape::D3;
    const Real third = view_.axes() == 3   ? shrunk(image.depth())
                       : !has_third        ? 0
                       : view_.axes() == 1 ? 1
                                           : layers;
    return {shrunk(image.width()), view_.axes() == 1 ? layers : shrunk(image.height()), third,
            Real(image.levels())};
  }

  // Texel `index` of the access. The T#'s type decides which coordinates count, by position. But a plain 1D
  // or 2D image has no layer other than zero, and a row of texels has to fit before its start is aligned.
  Texel locate(const ImageAddress& address, unsigned index = 0) const {
    constexpr Texel kOutside{-1};
    const unsigned counted = view_.axes() + is_arrayed(view_.shape());
    if (address.ends_with_layer && address.coordinates > counted &&
        address.position[address.coordinates - 1] != 0)
      return kOutside;
    Texel at{};
    std::copy_n(address.position.begin(), counted, at.begin());
    if (!view_.contains(uint32_t(address.lod), {at[0] + texel_count() - 1, at[1], at[2]})) return kOutside;
    return {at[0] / texel_count() * texel_count() + index, at[1], at[2]};
  }

  uint32_t sample_of(const ImageAddress& address) const {
    return is_multisampled(view_.shape()) ? address.sample : 0;
  }
  Cell cell(const ImageAddress& address, unsigned index = 0) const {
    return view_.cell(uint32_t(address.lod), locate(address, index), sample_of(address));
  }

  // The bits of several texels, end to end.
  template <typename TexelBits>
  Int pack(unsigned count, TexelBits texel_bits) const {
    const unsigned bits = 8 * view_.format.bytes();
    Int stream = 0;
    for (unsigned i = 0; i < count && count * bits <= 128; ++i) stream |= texel_bits(i) << bits * i;
    if (mentions(inst_, "sgn") && bits < 32) stream = field(signed_field(stream, 0, bits), 0, 32);
    const auto word = [&](unsigned i) { return Real(field(stream, 32 * i, 32)); };
    return to_registers({word(0), word(1), word(2), word(3)}, kRawWords);
  }

  Int load(const ImageAddress& address) const {
    if (op_.has(OpFlag::Unconverted))
      return pack(texel_count(), [&](unsigned i) { return cell(address, i).load(); });
    const auto texel = [&](unsigned index, uint32_t sample) {
      return select_for_load(view_.read(uint32_t(address.lod), locate(address, index), sample),
                             view_.selectors());
    };
    const unsigned channels = texel_count() == 1 ? 4 : view_.format.channels();
    Colour components{};
    for (unsigned i = 0; i < 4; ++i) {
      if (inst_.opcode == Opcode::image_msaa_load) {
        components[i] = texel(0, (address.sample & ~3U) + i)[0];
      } else if (i / channels < texel_count()) {
        components[i] = texel(i / channels, sample_of(address))[i % channels];
      }
    }
    return to_registers(components, view_.format);
  }

  void store(const ImageAddress& address, unsigned lane) const {
    const Format& format = view_.format;
    const bool packed = op_.has(OpFlag::Unconverted);
    const Colour components = from_registers(lane, packed ? kRawWords : format);
    const unsigned channels = texel_count() == 1 ? 4 : format.channels();
    if (packed ? texel_count() * format.bytes() > 16 : texel_count() * channels > 4) return;
    for (unsigned i = 0; i < texel_count(); ++i) {
      if (packed) {
        wave_.store(cell(address, i), kRawWords.encode(components) >> 8 * format.bytes() * i, lane);
        continue;
      }
      Colour own{};
      std::copy_n(&components[size_t{i} * channels], channels, own.begin());
      own = select_for_store(own, view_.selectors(), format.channels());
      for (unsigned n = 0; n < 4; ++n)
        own[n] = wave_.machine.estimate(own[n], format.rounding_error(own[n], n));
      wave_.store(cell(address, i), format.encode(own), lane);
    }
  }

  Int atomic(const ImageAddress& address, unsigned lane) const {
    using enum OperandType;
    const unsigned bytes = 4 * wave_.dwords(inst_.data()) / (op_.atomic() == AtomicOp::CompareSwap ? 2 : 1);
    if (bytes != view_.format.bytes() || (bytes != 4 && bytes != 8)) return 0;
    const OperandType wide = op_.dst == F32 ? F64 : op_.dst == I32 ? I64 : U64;
    return apply_memory_atomic(wave_, lane, op_.atomic(), bytes == 8 ? wide : op_.dst, cell(address),
                               wave_.read(inst_, inst_.data(), lane));
  }

  Int sample(unsigned lane) const {
    const Sampler sampler(wave_.machine, view_, descriptor_words<4>(wave_, inst_.sampler()),
                          inst_.image.unorm);
    ImageAddress address(wave_, inst_, lane);
    const unsigned component = std::countr_zero(inst_.image.dmask | 8U);
    if (op_.has(OpFlag::Unconverted)) {
      const int count = inst_.opcode == Opcode::image_gather8h_pck ? 8 : 4;
      return pack(count, [&](int i) {
        return view_.cell(0, sampler.in_row(address, i, count).value_or(Texel{-1})).load();
      });
    }
    if (inst_.opcode == Opcode::image_gather4h) {
      Colour row;
      for (int i = 0; i < 4; ++i)
        row[i] = select_for_load(view_.read(0, sampler.in_row(address, i, 4).value_or(Texel{-1})),
                                 view_.selectors())[component];
      return to_registers(row, view_.format);
    }

    // Four lanes in a row are a quad, in a compute shader too, and disabled ones lend their registers.
    const auto in_quad = [&](unsigned place) { return ImageAddress(wave_, inst_, (lane & ~3U) + place); };
    if (mentions(inst_, "_cd")) address.gradients = in_quad(0).gradients;
    if (!op_.has(OpFlag::Lod | OpFlag::LodZero | OpFlag::Derivatives)) {
      const Position corner = in_quad(0).position;
      address.gradients = {
          {sampler.difference(corner, in_quad(1).position), sampler.difference(corner, in_quad(2).position)}};
    }
    if (inst_.opcode == Opcode::image_get_lod)
      return to_registers(sampler.lod(address), {{32}, Format::Numbers::Float});
    return to_registers(
        op_.has(OpFlag::Gather) ? sampler.gather(address, component) : sampler.sample(address),
        sampler.format());
  }

  Wave& wave_;
  const Instruction& inst_;
  const OpcodeInfo& op_;
  const ImageView view_;
  const unsigned width_;  // of a component in its register
};

}  // namespace

void execute_image(Wave& wave, const Instruction& inst) { ImageInstruction(wave, inst).run(); }

}  // namespace shaderd::interpreter
