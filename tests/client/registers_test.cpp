// Requests filled from registers and headers, and graphics shaders through the public interface.

#include "shaderd/registers.hpp"

#include <bit>
#include <catch2/catch.hpp>
#include <cstring>

#include "tests/client/game.h"

namespace shaderd::client::test {
namespace {

using Catch::Contains;
using Pairs = std::vector<shaderd_register>;
using Words = std::vector<uint32_t>;

constexpr uint32_t kStagesEnable = 0x2d5;
constexpr uint32_t kPrimitiveType = 0x242;
constexpr uint32_t kPassthrough = 0x02002000;
constexpr uint32_t kEndProgram = 0xbf810000;
constexpr uint32_t kCodeEnd = 0xbf9f0000;

Words padded(Words code) {
  code.insert(code.end(), 4, kCodeEnd);
  return code;
}

// The bytes of a header. With an address its pointers are absolute.
class HeaderBytes {
 public:
  explicit HeaderBytes(uint8_t type, uint64_t address = 0) : address_(address) {
    put(0, std::array{'1', '2', '3', '4'});
    put(4, uint32_t{0x18});
    put(0x5a, type);
  }

  template <typename T>
  void put(size_t offset, const T& value) {
    std::memcpy(&bytes[offset], &value, sizeof value);
  }

  // Appends a table, and returns its offset.
  template <typename Count, typename T>
  size_t table(size_t pointer, size_t count, const std::vector<T>& items) {
    const size_t offset = bytes.size();
    bytes.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T));
    put<uint64_t>(pointer, address_ != 0 ? address_ + offset : offset - pointer);
    put(count, static_cast<Count>(items.size()));
    return offset;
  }

  void context_registers(const Pairs& pairs) { table<uint8_t>(0x18, 0x5b, pairs); }
  void shader_registers(const Pairs& pairs) { table<uint8_t>(0x20, 0x5c, pairs); }
  void inputs(const Words& words) { table<uint32_t>(0x30, 0x50, words); }
  void outputs(const Words& words) { table<uint16_t>(0x38, 0x56, words); }
  void specials(uint32_t stages, uint32_t initiator) {
    table<uint16_t>(0x28, 0x58, Words{0x25b, 0, kStagesEnable, stages, initiator});
    put(0x58, uint16_t{20});
  }
  void direct_slots(const std::vector<uint16_t>& slots) {
    const size_t block = table<uint8_t>(0x08, 0x5f, std::vector<uint8_t>(0x38));
    table<uint16_t>(block, block + 0x2c, slots);
  }

  void store(Pages& memory) const {
    Words words((bytes.size() + 3) / 4);
    std::memcpy(words.data(), bytes.data(), bytes.size());
    memory.put(address_, words);
  }

  Header parse() const { return {bytes.data(), bytes.size(), address_}; }

  std::string bytes = std::string(0x60, '\0');

 private:
  uint64_t address_;
};

Registers registers_with(const Pairs& context, const Pairs& shader = {}, const Pairs& user_config = {}) {
  Registers registers;
  registers.write_pairs(SHADERD_SPACE_CONTEXT, context.data(), context.size());
  registers.write_pairs(SHADERD_SPACE_SHADER, shader.data(), shader.size());
  registers.write_pairs(SHADERD_SPACE_USER_CONFIG, user_config.data(), user_config.size());
  return registers;
}

TEST_CASE("a compute shader's header gives its state, with either kind of pointer") {
  HeaderBytes bytes(SHADERD_HEADER_COMPUTE, GENERATE(uint64_t{0}, uint64_t{0x7f00'0000'1000}));
  bytes.shader_registers({{0x207, 8},
                          {0x208, 4},
                          {0x209, 2},
                          {0x212, 0xf0 << 12 | 1 << 23 | 1 << 26},
                          {0x213, 5 << 1 | 1 << 7 | 1 << 9 | 1 << 10 | 3 << 15},
                          {0x800002ff, 1}});
  bytes.specials(0, 1 << 15);
  bytes.put(0x54, uint16_t{12});
  const Header header = bytes.parse();
  Registers registers;
  registers.load(header);

  const shaderd_shader_info info = registers.describe(SHADERD_PROGRAM_COMPUTE, header.get());
  CHECK(info.wave_size == 32);
  CHECK(info.float_mode == 0xf0);
  CHECK(info.mode == (SHADERD_MODE_FLOAT_MODE | SHADERD_MODE_NO_DX10_CLAMP | SHADERD_MODE_IEEE |
                      SHADERD_MODE_FP16_OVERFLOW));
  CHECK(info.scratch_bytes == 48);
  CHECK(info.user_data_count == 5);
  CHECK(info.compute->flags ==
        (SHADERD_COMPUTE_GROUP_ID_X | SHADERD_COMPUTE_GROUP_ID_Z | SHADERD_COMPUTE_GROUP_SIZE));
  CHECK(Words(info.compute->group_size, info.compute->group_size + 3) == Words{8, 4, 2});
  CHECK(info.compute->lds_bytes == 1536);
  CHECK_THROWS_WITH(registers.describe(SHADERD_PROGRAM_PIXEL, header.get()), Contains("no pixel program's"));
}

TEST_CASE("a bad header is refused with its cause") {
  HeaderBytes bytes(SHADERD_HEADER_PIXEL, 0x10000);
  bytes.context_registers({{0x1b3, 2}});
  bytes.direct_slots({1, 2});
  CHECK(bytes.parse()->direct_slot_count == 2);
  for (size_t size = 0; size < bytes.bytes.size(); ++size)
    CHECK_THROWS_AS(Header(bytes.bytes.data(), size, 0x10000), Error);
  CHECK_THROWS_WITH(Header(bytes.bytes.data(), bytes.bytes.size()), Contains("give its address"));
  CHECK_THROWS_WITH(Header(bytes.bytes.data(), bytes.bytes.size(), 0x20000), Contains("context registers"));
  CHECK_THROWS_WITH(Header(nullptr, 96), Contains("bytes is NULL"));

  const auto spoilt = [&](size_t offset, auto value) {
    HeaderBytes copy = bytes;
    copy.put(offset, value);
    return copy.parse();
  };
  CHECK_THROWS_WITH(spoilt(0, 'x'), Contains("no shader header"));
  CHECK_THROWS_WITH(spoilt(4, 0x19), Contains("version is 0x19"));
  CHECK_THROWS_WITH(spoilt(0x5a, uint8_t{9}), Contains("type 9"));
  CHECK_THROWS_WITH(spoilt(0x50, ~0U), Contains("input semantics"));
}

TEST_CASE("offsets are taken as games write them") {
  Registers registers = registers_with({{0x10000001, 0x403},  // an interpolant
                                        {0x28000, 1},         // stale slots
                                        {0xdeadbeef, 1},
                                        {0x3f800000, 1},
                                        {0x10000020, 1},
                                        {0x200001b4, 2},  // with a selector
                                        {0x1b6, 32}});
  registers.write(SHADERD_SPACE_CONTEXT, 0x1000001e, Words{5, 6}.data(), 2);
  registers.write(SHADERD_SPACE_USER_CONFIG, 0x10000000 | kPrimitiveType, 1);
  registers.write(SHADERD_SPACE_USER_CONFIG, 0x20000243, 0x400);
  registers.write(SHADERD_SPACE_CONTEXT, 0x800001b4, 7);
  const shaderd_pixel_state& pixel = *registers.describe(SHADERD_PROGRAM_PIXEL).pixel;
  Words expected(32);
  expected[1] = 0x403, expected[30] = 5, expected[31] = 6;
  CHECK(Words(pixel.inputs, pixel.inputs + pixel.input_count) == expected);
  CHECK(Words{pixel.input_addr, pixel.primitive} == Words{2, SHADERD_PRIMITIVE_POINTS});
}

TEST_CASE("a run of registers that leaves its space changes nothing") {
  Registers registers;
  CHECK_THROWS_WITH(registers.write(SHADERD_SPACE_CONTEXT, 0x1b4, Words(0x400, 2).data(), 0x400),
                    Contains("no context register 0x5b3"));
  CHECK(registers.describe(SHADERD_PROGRAM_PIXEL).pixel->input_addr == 0);
  CHECK_THROWS_WITH(registers.write(SHADERD_SPACE_SHADER, 0x3ff, Words{1, 2}.data(), 2), Contains("0x400"));
  CHECK_THROWS_WITH(registers.write(3, 0, 0), Contains("space 3"));
  CHECK_THROWS_WITH(registers.describe(4), Contains("program 4"));
  registers.write(SHADERD_SPACE_SHADER, 0x213, 17 << 1);
  CHECK_THROWS_WITH(registers.describe(SHADERD_PROGRAM_COMPUTE), Contains("17 user SGPRs"));
}

TEST_CASE("colour targets follow the colour buffers, past gaps in the shader mask") {
  Registers registers =
      registers_with({{0x8f, 0x0f0f0},
                      {0x31c + 15, 10 << 2 | 1 << 11},           // BGRA
                      {0x31c + 45, 4 << 2 | 5 << 8 | 3 << 11}},  // one signed channel: alpha
                     {{0xb, 1 << 27}}, {{kPrimitiveType, 3}});
  const shaderd_shader_info info = registers.describe(SHADERD_PROGRAM_PIXEL);
  const shaderd_color_target* targets = info.pixel->targets;
  CHECK(info.user_data_count == 32);
  CHECK(info.pixel->primitive == SHADERD_PRIMITIVE_LINES);
  CHECK(Words(targets[0].channels, targets[0].channels + 4) == Words{2, 1, 0, 3});
  CHECK(Words{targets[0].skipped_locations, targets[1].skipped_locations} == Words{1, 2});
  CHECK(Words{targets[0].number_class, targets[1].number_class} ==
        Words{SHADERD_CLASS_FLOAT, SHADERD_CLASS_SINT});
  CHECK(targets[1].channels[0] == 3);

  CHECK(!(info.pixel->flags & SHADERD_PIXEL_DUAL_SOURCE));
  registers.write(SHADERD_SPACE_CONTEXT, 0x1e0, 1 << 30 | 16 << 8);
  CHECK(registers.describe(SHADERD_PROGRAM_PIXEL).pixel->flags & SHADERD_PIXEL_DUAL_SOURCE);
}

TEST_CASE("semantics link a pixel shader's inputs") {
  HeaderBytes vertex(SHADERD_HEADER_GEOMETRY);
  vertex.outputs({7 | 0 << 8, 9 | 1 << 8, 4 | 2 << 8 | 1 << 20});
  HeaderBytes pixel(SHADERD_HEADER_PIXEL);
  pixel.inputs({9, 7 | 1 << 22, 5 | 2 << 28, 9 | 1 << 24, 4 | 3 << 20 | 1U << 30});
  pixel.context_registers({{0x1b6, 5}});
  Registers registers;
  registers.load(pixel.parse());
  registers.link(vertex.parse().get(), pixel.parse());
  const shaderd_pixel_state& state = *registers.describe(SHADERD_PROGRAM_PIXEL).pixel;
  CHECK(Words(state.inputs, state.inputs + state.input_count) ==
        Words{0x001, 0x400, 0x220, 0x421, 0x3380002});
}

TEST_CASE("the enabled stages say what the geometry program is") {
  Registers registers =
      registers_with({{0x291, 100 | 50 << 11},
                      {0x29b, 1},
                      {0x2ce, 4},
                      {0x2e4, 1 | 3 << 2},
                      {0x2db, 2 | 3 << 2 | 2 << 5},
                      {0x286, std::bit_cast<uint32_t>(16.0F)},
                      {0x2d6, 8 | 3 << 8 | 4 << 14}},
                     {{0x8b, 2 << 19}, {0x10b, 5 << 18}}, {{kPrimitiveType, 6}, {0x24b, 1}});
  const auto with_stages = [&](uint32_t stages, uint32_t program = SHADERD_PROGRAM_GEOMETRY) {
    registers.write(SHADERD_SPACE_CONTEXT, kStagesEnable, stages);
    return registers.describe(program);
  };
  CHECK(with_stages(kPassthrough).geometry == nullptr);
  CHECK(with_stages(0x2000).geometry->launch == SHADERD_LAUNCH_VERTEX);
  CHECK(with_stages(0x2020 | 1 << 19).geometry->launch == SHADERD_LAUNCH_FAST);

  const shaderd_geometry_state geometry = *with_stages(0x2030).geometry;
  CHECK(Words{geometry.launch, geometry.topology, geometry.output, geometry.flags} ==
        Words{SHADERD_LAUNCH_GEOMETRY, 6, SHADERD_OUTPUT_LINES, SHADERD_GEOMETRY_PRIMITIVE_RESTART});
  CHECK(Words{geometry.vertices_per_group, geometry.primitives_per_group, geometry.invocations,
              geometry.amplification, geometry.lds_bytes} == Words{100, 50, 3, 4, 1024});

  const shaderd_shader_info domain = with_stages(0x200d);
  CHECK(Words{domain.tessellator->domain, domain.tessellator->partitioning, domain.tessellator->topology} ==
        Words{2, 3, 2});
  CHECK(domain.tessellator->max_level == 16);
  const shaderd_shader_info hull = with_stages(0x200d | 1 << 21, SHADERD_PROGRAM_HULL);
  CHECK(Words{hull.wave_size, hull.hull->patches_per_group, hull.hull->input_control_points,
              hull.hull->output_control_points, hull.hull->lds_bytes} == Words{32, 8, 3, 4, 2560});

  registers.write(SHADERD_SPACE_USER_CONFIG, kPrimitiveType, 7);
  CHECK(with_stages(kPassthrough).vertex->flags == SHADERD_VERTEX_RECTANGLES);
}

TEST_CASE("a vertex and a pixel shader go from their headers to a linked, warm draw") {
  const Words vertex_code{
      0xf4080104, 0xfa000000,  // s_load_dwordx4 s[4:7], s[8:9], 0
      0x4a0a0a0a,              // v_add_nc_u32 v5, s10, v5
      0xe00c2008, 0x80010005,  // buffer_load_format_xyzw v[0:3], v5, s[4:7], 0 idxen offset:8
      0xf80008cf, 0x03020100,  // exp pos0 v0, v1, v2, v3 done
      0xf800020f, 0x03020100,  // exp param0 v0, v1, v2, v3
      0xbf810000,              // s_endpgm
  };
  const Words pixel_code{
      0xc8020002,              // v_interp_mov_f32 v0, p0, attr0.x
      0xf800180f, 0x00000000,  // exp mrt0 v0, v0, v0, v0 done vm
      0xbf810000,              // s_endpgm
  };
  HeaderBytes vertex_bytes(SHADERD_HEADER_GEOMETRY);
  vertex_bytes.shader_registers({{0x8b, 3 << 1}, {0xc8, 0x4000}, {0xc9, 1}});
  vertex_bytes.specials(kPassthrough, 0);
  vertex_bytes.direct_slots({0xffff, 0xffff, 0xffff, 0xffff, 0xffff, 0xffff, 0xffff, 0xffff, 0});
  const Header header = vertex_bytes.parse();
  // The pixel shader reads a parameter that is never exported.
  Registers registers = registers_with({{0x1b6, 1}, {0x191, 0x403}, {0x1c5, 9}, {0x1b3, 2}, {0x1b4, 2}},
                                       {{0x8c, Guest::kPage}, {0x8e, 5}});
  registers.load(header);

  const Site site;
  const Client client(site.options());
  Resolver vertex_resolver(client);
  Resolver pixel_resolver(client);
  Guest guest;
  guest.words[1] = 24 << 16;
  guest.words[3] = 0x1104dfac;  // four floats, with the range checked by index
  const auto resolve = [&](Resolver& resolver, const Shader& shader, uint32_t program) {
    registers.fill(program, guest.draw);
    return resolver.resolve(shader, guest.draw);
  };
  const auto with_code = [](shaderd_shader_info info, const Words& code) {
    info.code = code.data();
    info.code_words = code.size();
    return info;
  };

  shaderd_shader_info info =
      with_code(registers.describe(SHADERD_PROGRAM_GEOMETRY, header.get()), vertex_code);
  const Shader apart(client, info);
  const Result first = resolve(vertex_resolver, apart, SHADERD_PROGRAM_GEOMETRY);
  REQUIRE(first.message() == "");
  CHECK(guest.draw.code_address == 0x100'0040'0000);
  const Shader pixel_shader(
      client, with_code(registers.describe(SHADERD_PROGRAM_PIXEL, nullptr, &first.variant()), pixel_code));
  const Result pixel = resolve(pixel_resolver, pixel_shader, SHADERD_PROGRAM_PIXEL);
  REQUIRE(pixel.message() == "");
  CHECK(pixel.variant().host_stage == SHADERD_HOST_STAGE_FRAGMENT);
  CHECK(pixel.variant().pixel->color_mask == 0xf);
  CHECK(!shaderd_variants_link(&first.variant(), &pixel.variant()));

  info.next_stage_reads = pixel.variant().reads;
  const Shader linked(client, info);
  REQUIRE(resolve(vertex_resolver, linked, SHADERD_PROGRAM_GEOMETRY).message() == "");
  const size_t before = allocations();
  guest.draw.range = {.count = 300, .instance_count = 2};
  const Result warm = resolve(vertex_resolver, linked, SHADERD_PROGRAM_GEOMETRY);
  const shaderd_vertex_input input = warm.vertex_input(0);
  const bool links = shaderd_variants_link(&warm.variant(), &pixel.variant());
  const size_t allocated = allocations() - before;
  CHECK(allocated == 0);
  CHECK(warm->source == SHADERD_SOURCE_CLIENT);
  CHECK(links);
  REQUIRE(warm.vertex_input_count() == 1);
  CHECK(input.address == 0x200008);
  CHECK(Words{input.stride, input.components, input.per_instance} == Words{24, 4, 0});
  REQUIRE(warm.variant().vertex->base_vertex != nullptr);
  CHECK(warm.variant().vertex->base_vertex->user_data_index == 2);
}

TEST_CASE("a linked program's halves and their user data may move without a new variant") {
  const Words front{0xbe802006};  // s_setpc_b64 s[6:7]
  const Words back{
      0xf4080200, 0xfa000000,  // s_load_dwordx4 s[8:11], s[0:1], 0
      0xe0382000, 0x80020005,  // buffer_load_dwordx4 v[0:3], v5, s[8:11], 0 idxen
      0xf80008cf, 0x03020100,  // exp pos0 v0, v1, v2, v3 done
      0xbf810000,              // s_endpgm
  };
  Registers registers = registers_with({{kStagesEnable, kPassthrough}});
  shaderd_shader_info info = registers.describe(SHADERD_PROGRAM_GEOMETRY);
  info.code = front.data();
  info.code_words = front.size();
  info.back_code = back.data();
  info.back_code_words = back.size();
  const Site site;
  const Client client(site.options());
  const Shader shader(client, info);
  Resolver resolver(client);

  for (const uint32_t shift : {0, 0x100}) {
    const Pairs addresses{{0xc8, 0x4000 + shift}, {0x88, 0x5000 + 2 * shift}, {0x82, 0x9000 + shift}};
    registers.write_pairs(SHADERD_SPACE_SHADER, addresses.data(), addresses.size());
    const Words descriptor{0x200000 + shift, 16 << 16, 3, 0x1104dfac};
    auto draw = make<shaderd_draw>();
    draw.back_user_data = descriptor.data();
    draw.back_user_data_count = descriptor.size();
    registers.fill(SHADERD_PROGRAM_GEOMETRY, draw);
    const Result result = resolver.resolve(shader, draw);
    REQUIRE(result.message() == "");
    CHECK(result.descriptor(0).address == 0x200000 + shift);
    CHECK((result->source == SHADERD_SOURCE_CLIENT) == (shift != 0));
  }
}

TEST_CASE("a fused shader's header is read where its tables lie") {
  constexpr uint64_t kBack = 0x20000, kFused = 0x50000, kScratch = 0x8000;
  HeaderBytes back(SHADERD_HEADER_GEOMETRY_BACK, kBack);
  back.shader_registers({{0x8b, 1 << 1}});
  back.outputs({7});
  back.specials(kPassthrough, 0);
  Pages memory;
  back.store(memory);
  HeaderBytes fused(SHADERD_HEADER_GEOMETRY, kFused);
  fused.bytes = back.bytes.substr(0, 0x60);
  fused.put(0x5a, uint8_t{SHADERD_HEADER_GEOMETRY});
  fused.put(0x20, kScratch);
  fused.store(memory);
  CHECK_THROWS_WITH(fused.parse(), Contains("shaderd_header_read"));
  CHECK_THROWS_WITH(Header::read(memory, kFused), Contains("shader registers at 0x8000"));
  CHECK_THROWS_WITH(Header::read(memory, 0x90000), Contains("0x90000 is not mapped"));

  memory.put(kScratch, {0x8b, 5 << 1});
  const Header header = Header::read(memory, kFused);
  CHECK(Words{header->shader_stages, header->output_semantics[0]} == Words{kPassthrough, 7});
  Registers registers;
  registers.load(header);
  CHECK(registers.describe(SHADERD_PROGRAM_GEOMETRY, header.get()).user_data_count == 5);
}

TEST_CASE("a shader's length is found from its address") {
  constexpr uint64_t kCode = 0x40000;
  const Words code = padded({0x7e0002ff, kCodeEnd, kEndProgram});  // the first s_code_end is a literal
  const Words trailer{0x65726162, 0x746f6f66, 0, 0, 0, static_cast<uint32_t>(4 * code.size())};
  Pages memory;
  memory.put(kCode, code);
  memory.put(kCode + 28, {1, 2, 3});
  CHECK(code_size(memory, kCode) == 28);
  // The next shader's trailer is not this one's.
  memory.put(kCode + 256, code);
  memory.put(kCode + 256 + 28, trailer);
  CHECK(code_size(memory, kCode) == 28);
  memory.put(kCode + 40, trailer);
  CHECK(code_size(memory, kCode) == 40);

  memory.put(0x80ff8, {kEndProgram, kCodeEnd});
  CHECK(code_size(memory, 0x80ff8) == 8);
  memory.at(0x90000) = kEndProgram;
  CHECK_THROWS_WITH(code_size(memory, 0x90000), Contains("4096 bytes that are mapped"));
}

TEST_CASE("a table keeps the shader for each state of the registers") {
  constexpr uint32_t kCode = 0x400000;
  const Site site;
  const Client client(site.options());
  Resolver resolver(client);
  Pages memory;
  memory.put(Guest::kPage, {0x200000, 0, 256, 0x31016fac});
  memory.put(kCode, padded(adding_code(1)));
  Registers registers =
      registers_with({}, {{0x20c, kCode >> 8}, {0x213, 2 << 1}, {0x207, 64}, {0x240, Guest::kPage}});
  ShaderTable table(client, memory);
  const auto find = [&] { return table.find(registers, SHADERD_PROGRAM_COMPUTE); };
  auto draw = make<shaderd_draw>();
  read_from(memory, draw);
  const auto resolve = [&] {
    registers.fill(SHADERD_PROGRAM_COMPUTE, draw);
    return resolver.resolve(find(), draw);
  };

  const uint64_t first = id_of(resolve());
  const shaderd_shader* const handle = find();
  registers.write(SHADERD_SPACE_SHADER, 0x207, 32);
  CHECK(id_of(resolve()) != first);
  const size_t before = allocations();
  registers.write(SHADERD_SPACE_SHADER, 0x207, 64);
  registers.write(SHADERD_SPACE_SHADER, 0x242, 99);
  const Result warm = resolve();
  const size_t allocated = allocations() - before;
  CHECK(allocated == 0);
  CHECK(id_of(warm) == first);
  CHECK(find() == handle);

  // Nobody has said that the code is replaced.
  memory.put(kCode, adding_code(2));
  const uint64_t second = id_of(resolve());
  CHECK(second != first);

  HeaderBytes header(SHADERD_HEADER_COMPUTE, 0x30000);
  CHECK_THROWS_WITH(table.add(header.parse()), Contains("no code"));
  header.put(0x10, uint64_t{kCode});
  header.put(0x44, uint32_t{56});
  table.add(header.parse());
  memory.put(kCode, adding_code(1));
  table.forget(kCode + 56, 100);
  table.forget(0, kCode);
  CHECK(id_of(resolve()) == second);
  table.forget(kCode + 52, 1);
  CHECK(id_of(resolve()) == first);

  memory.put(kCode, adding_code(3));
  table.add(header.parse());
  table.prepare(registers, SHADERD_PROGRAM_COMPUTE);
  CHECK(client.next_compiled(std::chrono::minutes(1)) == find());
  memory.at(Guest::kPage + 12) = 0x3104dfac;  // four floats
  CHECK(resolve()->source == SHADERD_SOURCE_CLIENT);

  registers.write(SHADERD_SPACE_SHADER, 0x20c, 0x9000);
  CHECK_THROWS_WITH(find(), Contains("0x900000"));
}

TEST_CASE("a table joins a program's halves, and links it to a pixel shader") {
  const Words exports{0xf80008cf, 0x03020100, kEndProgram};  // exp pos0 v0, v1, v2, v3 done
  Pages memory;
  memory.put(0x400000, padded({0xbe802006}));  // s_setpc_b64 s[6:7]
  memory.put(0x500000, padded(exports));
  // v_interp_mov_f32 v0, p0, attr0.x; exp mrt0 v0, v0, v0, v0 done vm
  memory.put(0x600000, padded({0xc8020002, 0xf800180f, 0x00000000, kEndProgram}));
  Registers registers = registers_with(
      {{kStagesEnable, kPassthrough}, {0x1b6, 1}, {0x191, 0x403}, {0x1c5, 9}, {0x1b3, 2}, {0x1b4, 2}},
      {{0xc8, 0x4000}, {0x88, 0x5000}, {0x8, 0x6000}});
  const Site site;
  const Client client(site.options());
  const shaderd_binding_layout second_set{
      .struct_size = sizeof second_set, .set = 1, .push_offset = 64, .push_size = 64};
  auto options = make<shaderd_shader_table_options>();
  options.layouts[SHADERD_PROGRAM_PIXEL] = &second_set;
  ShaderTable table(client, memory, options);
  std::array resolvers{Resolver(client), Resolver(client)};
  const auto resolve = [&](uint32_t program, const shaderd_variant* previous, const shaderd_variant* next) {
    auto draw = make<shaderd_draw>();
    registers.fill(program, draw);
    const Result result = resolvers[program == SHADERD_PROGRAM_PIXEL].resolve(
        table.find(registers, program, 0, previous, next), draw);
    id_of(result);
    return &result.variant();
  };

  const shaderd_variant* vertex = resolve(SHADERD_PROGRAM_GEOMETRY, nullptr, nullptr);
  const shaderd_variant* pixel = resolve(SHADERD_PROGRAM_PIXEL, vertex, nullptr);
  CHECK(pixel->push_offset == 64);
  CHECK(!shaderd_variants_link(vertex, pixel));
  CHECK(shaderd_variants_link(resolve(SHADERD_PROGRAM_GEOMETRY, nullptr, pixel), pixel));

  // A whole program takes no notice of the back half's register.
  registers.write_pairs(SHADERD_SPACE_SHADER, Pairs{{0xc8, 0x5000}, {0x88, 0x9000}}.data(), 2);
  resolve(SHADERD_PROGRAM_GEOMETRY, nullptr, nullptr);
}

}  // namespace
}  // namespace shaderd::client::test
