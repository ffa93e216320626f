// Plans and variants, without a device: what makes a new variant, and what bad bytes do.

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <functional>
#include <map>
#include <random>
#include <set>

#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "common/wire/snapshot_memory.h"
#include "common/wire/validate.h"
#include "execution/resource_support.h"
#include "recompiler/recompiler.h"
#include "shaderd/v1/case.pb.h"
#include "shaderd/v1/result.pb.h"

namespace shaderd::test {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Where the words behind s[0:1] have each thing.
constexpr uint64_t kRoot = 0x4'0000'0000;
constexpr uint32_t kStructured = 0;
constexpr uint32_t kRaw = 4;
constexpr uint32_t kScalar = 8;
constexpr uint32_t kSampler = 12;
constexpr uint32_t kImage = 16;
constexpr uint32_t kConstant = 24;
constexpr uint32_t kTable = 28;

// A shader with one of each kind of resource.
Snippet material() {
  static const Words code = assemble(R"(
      s_load_dwordx16 s[8:23], s[0:1], 0
      s_load_dwordx8 s[24:31], s[0:1], 64
      s_load_dword s32, s[0:1], 96
      s_buffer_load_dword s33, s[16:19], 4
      s_and_b32 s3, s3, 3
      s_lshl_b32 s3, s3, 4
      s_load_dwordx4 s[36:39], s[0:1], s3 offset:112
      buffer_load_format_xy v[2:3], v0, s[8:11], 0 idxen
      buffer_load_dword v4, v0, s[36:39], 0 idxen
      image_sample_lz v2, v[2:3], s[24:31], s[20:23] dmask:1 dim:SQ_RSRC_IMG_2D
      v_fma_f32 v2, v2, s32, s33
      v_fma_f32 v2, v2, s2, v4
      ds_write_b32 v0, v2
      v_lshlrev_b32 v0, 2, v0
      buffer_store_dword v2, v0, s[12:15], 0 offen
      s_endpgm)",
                                     32);
  Snippet snippet("", 32);
  snippet.code = code;
  snippet.shader.compute.group_id_enabled[0] = true;
  snippet.shader.compute.lds_bytes = 512;
  snippet.push_pointer(kRoot);
  snippet.push(Words{0x3f800000});
  Words& root = snippet.memory[kRoot];
  append(root, Vsharp{.address = 0x10000, .records = 32, .stride = 8, .oob_select = 1, .format = 64}.words());
  // No size takes another buffer as far as the one that is written.
  append(root, raw_buffer(0x3'0002'0000, 128));
  append(root, raw_buffer(0x30000, 16));
  append(root, Words{0, 0xfff000, 0x500000, 0});
  append(root, Words{0x400, 56 << 20 | 3U << 30, 3 | 15 << 14, 0x90000fac, 0, 0, 0, 0});
  append(root, Words{7, 0, 0, 0});
  for (uint32_t n = 0; n < 4; ++n)
    append(root, Vsharp{.address = 0x50000 + 0x100 * n, .records = 128, .stride = 4}.words());
  return snippet;
}

v1::RecompileRequest request_of(const Snippet& snippet, bool complete = true) {
  v1::Case test;
  snippet.to_case(test);
  v1::RecompileRequest request = test.requests(0);
  *request.mutable_memory() = test.memory();
  request.set_memory_is_complete(complete);
  return request;
}

// Answers requests as the client and the daemon do, by their keys.
class Cache {
 public:
  // The variant and the draw's resources, or the error.
  std::string answer(const v1::RecompileRequest& request) {
    if (const auto error = wire::validate(request)) return error->message;
    wire::SnapshotMemory memory(request);
    const DrawInputs draw = wire::draw_inputs(request);
    const auto analyse_request = [&] { return analyse(wire::shader_info(request), draw, memory, quiet_); };

    const std::string plan_key = wire::plan_key(request);
    const auto evaluate = [&] { return evaluator.run(*parse_plan(plans_[plan_key]), draw, memory); };
    if (!plans_.contains(plan_key) || evaluate() == Evaluation::GuardFailed) {
      const Result<SharedAnalysis> made = analyse_request();
      if (!made) return made.error().message;
      plans_[plan_key] = serialise(plan_of(**made));
    }
    if (evaluate() != Evaluation::Ok) return evaluator.error().message;

    const std::string host_key = wire::host_key(request);
    const std::string key =
        wire::VariantKey{plan_key, plans_[plan_key], wire::bytes_of(evaluator.specialisation()), host_key}
            .encode();
    if (!variants.contains(key)) {
      const Result<SharedAnalysis> shader = analyse_request();
      REQUIRE(shader);
      const Result<Variant> made =
          specialise(**shader, evaluator.specialisation(), wire::host_info(request), quiet_);
      if (!made) return made.error().message;
      v1::Variant message;
      wire::to_proto(*made, message);
      variants[key] = message.SerializeAsString();
    }
    v1::DrawResources resources;
    wire::to_proto(evaluator, resources);
    return "ok" + variants[key] + resources.SerializeAsString();
  }

  Evaluator evaluator;
  std::map<std::string, std::string> variants;

 private:
  Observer quiet_;
  std::map<std::string, std::string> plans_;
};

TEST_CASE(
    "1,000 draws that differ in addresses, sizes, constants and tables share one variant, or a few if they "
    "are odd") {
  const bool is_odd = GENERATE(false, true);
  std::mt19937 random(1);
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  Cache cache;
  std::set<Words> data;
  for (int draw = 0; draw < 1000; ++draw) {
    Snippet snippet = material();
    Words root = snippet.memory.extract(kRoot).mapped();
    for (const uint32_t at : {kStructured, kRaw, kScalar, kTable, kTable + 4, kTable + 8}) {
      root[at] = random() & (is_odd ? ~0U : ~15U);
      root[at + 1] |= below(1 << 16);
      root[at + 2] = random() >> below(32);
    }
    if (is_odd) {
      root[kTable + 5] = random();
      root[kTable + 7] = random();
    } else {
      root[kScalar + 2] |= 16;
    }
    root[kImage] = 1 + below(1 << 30);
    root[kImage + 2] = below(1 << 12) | below(1 << 14) << 14;
    root[kSampler + 1] = below(1 << 24);
    root[kConstant] = random();
    const uint64_t address = kRoot + 4 * uint64_t{random()};
    snippet.memory[address] = root;
    snippet.user_data = pointer_words(address);
    snippet.user_data.push_back(random());
    snippet.code_address += 256 * draw;
    REQUIRE(cache.answer(request_of(snippet)).starts_with("ok"));
    data.emplace(cache.evaluator.data().begin(), cache.evaluator.data().end());
  }
  CHECK(data.size() == 1000);
  // Vector and scalar buffers are each aligned or not, and the table is aligned, misaligned or mixed.
  CHECK(cache.variants.size() <= (is_odd ? 2 * 2 * 3 : 1));
}

TEST_CASE("the length and place of a list of dwords do not cost a draw's constants their uniform buffer") {
  const auto variant_for = [](uint64_t list_address, uint32_t list_bytes) {
    Snippet snippet(R"(
        s_lshl_b32 s12, s12, 2
        s_buffer_load_dword s13, s[4:7], s12
        s_buffer_load_dword s14, s[8:11], 20
        s_add_u32 s13, s13, s14
        v_mov_b32 v1, s13
        buffer_store_dword v1, off, s[0:3], 0)");
    snippet.shader.compute.group_id_enabled[0] = true;
    append(snippet.user_data, Vsharp{.address = 0x7000'0000, .records = 4}.words());
    append(snippet.user_data, Vsharp{.address = list_address, .records = list_bytes}.words());
    append(snippet.user_data, Vsharp{.address = 0x7200'0000, .records = 64}.words());
    v1::RecompileRequest request = request_of(snippet);
    request.mutable_target()->add_features(v1::FEATURE_ROBUST_BUFFER_ACCESS2);
    request.mutable_target()->set_max_stage_uniform_buffers(8);
    Cache cache;
    REQUIRE(cache.answer(request).starts_with("ok"));
    v1::Variant variant;
    REQUIRE(variant.ParseFromString(cache.variants.begin()->second));
    CHECK(std::ranges::count_if(variant.bindings(), &v1::Binding::uniform_alignment) == 1);
    return cache.variants.begin()->second;
  };
  CHECK(variant_for(0x7100'0000, 400) == variant_for(0x7100'0000, 404));
  variant_for(0x7100'0004, 404);
}

TEST_CASE("the place of a counter does not cost another buffer its vectors") {
  const auto shape_of_records = [](uint64_t counter_address) {
    Snippet snippet(R"(
        buffer_store_dwordx4 v[0:3], v0, s[0:3], 0 idxen
        buffer_atomic_add v0, off, s[4:7], 0)");
    append(snippet.user_data, Vsharp{.address = 0x7000'0000, .records = 64, .stride = 16}.words());
    append(snippet.user_data, Vsharp{.address = counter_address, .records = 4}.words());
    Cache cache;
    REQUIRE(cache.answer(request_of(snippet)).starts_with("ok"));
    return cache.evaluator.specialisation()[0];
  };
  CHECK(shape_of_records(0x7100'0008) == shape_of_records(0x7100'0000));
}

TEST_CASE("A V# that is scratch memory in some draws alone gets a plan for each") {
  const auto request_with = [](bool is_scratch, bool has_memory) {
    Snippet snippet(R"(
        s_load_dwordx4 s[4:7], s[0:1], 0
        buffer_store_dword v0, off, s[4:7], 0)");
    snippet.shader.scratch_bytes = 16;
    snippet.push_pointer(kRoot);
    const Vsharp v{.address = 0x7000'0000, .records = 64, .swizzle = is_scratch, .add_lane = is_scratch};
    if (has_memory) append(snippet.memory[kRoot], v.words());
    return request_of(snippet, has_memory);
  };
  Cache cache;
  // As from a client that has yet to learn what the plan reads.
  REQUIRE_FALSE(cache.answer(request_with(true, false)).starts_with("ok"));
  for (const bool is_scratch : {true, false, true}) {
    const std::string answer = cache.answer(request_with(is_scratch, true));
    CHECK(answer.starts_with("ok"));
    CHECK(answer == Cache().answer(request_with(is_scratch, true)));
  }
  CHECK(cache.variants.size() == 2);
}

TEST_CASE("Whichever bit of a descriptor changes, the cached answer is a fresh compile's") {
  Cache cache;
  REQUIRE(cache.answer(request_of(material())).starts_with("ok"));
  for (uint32_t bit = 0; bit < 32 * (kTable + 4); ++bit) {
    CAPTURE(bit);
    Snippet snippet = material();
    snippet.memory[kRoot][bit / 32] ^= 1U << bit % 32;
    const v1::RecompileRequest request = request_of(snippet);
    const size_t known = cache.variants.size();
    REQUIRE((cache.answer(request) == Cache().answer(request)));
    // A module depends only on the S#, the T#, a vector V#'s words 1 and 3, and what is aligned.
    const uint32_t word = bit / 32;
    const bool is_vector = word < kScalar || word >= kTable;
    const bool misaligns = (word % 4 == 0 && bit % 32 < 4) || bit == 32 * (kScalar + 2) + 4;
    if (!misaligns && (is_vector ? word % 2 == 0 : word < kSampler || word >= kConstant))
      CHECK(cache.variants.size() == known);
  }
  CHECK(cache.variants.size() > 30);
}

// Calls `visit` with each field of `message` changed in turn, at any depth.
void change_each_field(Message& message, const std::function<void(const std::string&)>& visit) {
  const auto& reflection = *message.GetReflection();
  const std::string original = message.SerializeAsString();
  for (int index = 0; index < message.GetDescriptor()->field_count(); ++index) {
    const FieldDescriptor* field = message.GetDescriptor()->field(index);
    const bool list = field->is_repeated();
    const bool first = list && reflection.FieldSize(message, field) != 0;
    for (const uint32_t change : {1, 4, 96}) {
      switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        if (change != 1) continue;
        change_each_field(*(first  ? reflection.MutableRepeatedMessage(&message, field, 0)
                            : list ? reflection.AddMessage(&message, field)
                                   : reflection.MutableMessage(&message, field)),
                          visit);
        break;
      case FieldDescriptor::CPPTYPE_UINT32:
        first  ? reflection.SetRepeatedUInt32(&message, field, 0,
                                              reflection.GetRepeatedUInt32(message, field, 0) ^ change)
        : list ? reflection.AddUInt32(&message, field, change)
               : reflection.SetUInt32(&message, field, reflection.GetUInt32(message, field) ^ change);
        break;
      case FieldDescriptor::CPPTYPE_UINT64:
        list ? reflection.AddUInt64(&message, field, change)
             : reflection.SetUInt64(&message, field, reflection.GetUInt64(message, field) ^ change << 6);
        break;
      case FieldDescriptor::CPPTYPE_INT32:
        reflection.SetInt32(&message, field, static_cast<int32_t>(change));
        break;
      case FieldDescriptor::CPPTYPE_FLOAT:
        reflection.SetFloat(&message, field, static_cast<float>(change));
        break;
      case FieldDescriptor::CPPTYPE_BOOL:
        first ? reflection.SetRepeatedBool(&message, field, 0, !reflection.GetRepeatedBool(message, field, 0))
              : reflection.SetBool(&message, field, !reflection.GetBool(message, field));
        break;
      case FieldDescriptor::CPPTYPE_ENUM:
        list ? reflection.AddEnumValue(&message, field, static_cast<int>(change))
             : reflection.SetEnumValue(&message, field, static_cast<int>(change));
        break;
      case FieldDescriptor::CPPTYPE_STRING:
        reflection.SetString(&message, field, std::string(change, 'x'));
        break;
      default: FAIL("this test cannot change " << field->full_name());
      }
      visit(std::string(field->full_name()));
      REQUIRE(message.ParseFromString(original));
    }
  }
}

TEST_CASE("Whichever field of a request changes, the cached answer is a fresh compile's") {
  v1::RecompileRequest request = request_of(material());
  wire::to_proto(HostInfo{}, request);
  Cache cache;
  REQUIRE(cache.answer(request).starts_with("ok"));
  change_each_field(request, [&](const std::string& field) {
    CAPTURE(field);
    CHECK((cache.answer(request) == Cache().answer(request)));
  });
  CHECK(cache.variants.size() > 20);
}

TEST_CASE("Random bytes as descriptors and tables give a valid module or a typed error") {
  static const Words code = assemble(R"(
      s_load_dwordx16 s[8:23], s[0:1], 0
      s_load_dwordx8 s[24:31], s[0:1], 64
      s_lshl_b32 s3, s2, 4
      s_load_dwordx4 s[32:35], s[0:1], s3
      s_and_b32 s3, s2, 3
      s_lshl_b32 s3, s3, 5
      s_load_dwordx8 s[36:43], s[0:1], s3 offset:96
      s_buffer_load_dwordx4 s[44:47], s[16:19], 0
      buffer_load_format_xyz v[2:4], v[0:1], s[8:11], s2 idxen offen
      buffer_atomic_add v4, v0, s[32:35], 0 idxen glc
      image_sample_lz v[2:3], v[2:3], s[24:31], s[20:23] dmask:3 dim:SQ_RSRC_IMG_2D
      image_load v2, v[2:3], s[36:43] dmask:1 dim:SQ_RSRC_IMG_2D
      buffer_store_byte v4, v0, s[44:47], 0 offen
      buffer_store_format_xy v[2:3], v0, s[12:15], 0 idxen
      s_endpgm)",
                                     32);
  std::mt19937 random(2);
  int modules = 0;
  for (int round = 0; round < 150; ++round) {
    CAPTURE(round);
    Snippet snippet("", 32);
    snippet.code = code;
    snippet.shader.compute.group_id_enabled[0] = true;
    Words& root = snippet.memory[kRoot];
    root.resize(16 + random() % 200);
    std::generate(root.begin(), root.end(), std::ref(random));
    // Bytes that are wholly random rarely get past the first check.
    if (round % 4 != 0) {
      for (const uint32_t type : {3, 7}) root[type] &= 0x3fffffff;
      for (size_t image = 16; image + 3 < root.size(); image += 8) {
        root[image + 1] &= ~(1U << 28);
        root[image + 3] |= 1U << 31;
      }
      std::copy_n(pointer_words(kRoot).begin(), 2, root.begin() + 8);
    }
    snippet.push_pointer(kRoot);
    const Outcome outcome = snippet.run({.target = Target{}});
    modules += !outcome.error;
    if (outcome.error)
      CHECK_THAT(outcome.problem(), Catch::StartsWith("unmapped_memory") || Catch::StartsWith("unsupported"));
  }
  CHECK(modules > 75);
}

Plan plan_for(const v1::RecompileRequest& request) {
  wire::SnapshotMemory memory(request);
  Observer quiet;
  const auto shader = analyse(wire::shader_info(request), wire::draw_inputs(request), memory, quiet);
  REQUIRE(shader);
  return plan_of(**shader);
}

TEST_CASE("A damaged plan is refused, or runs to its end") {
  const v1::RecompileRequest request = request_of(material());
  const std::string bytes = serialise(plan_for(request));
  wire::SnapshotMemory memory(request);
  for (size_t size = 0; size < bytes.size(); ++size) REQUIRE_FALSE(parse_plan(bytes.substr(0, size)));
  REQUIRE_FALSE(parse_plan(bytes + '\0'));

  Evaluator evaluator;
  size_t refused = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    for (const char flipped : {'\x01', '\x10', '\xff'}) {
      std::string damaged = bytes;
      damaged[at] ^= flipped;
      const Result<Plan> plan = parse_plan(damaged);
      if (at / 4 == 1) REQUIRE(plan.error().code == ErrorCode::VersionMismatch);
      refused += !plan;
      if (plan && evaluator.run(*plan, wire::draw_inputs(request), memory) == Evaluation::Failed)
        REQUIRE_FALSE(evaluator.error().message.empty());
    }
  }
  CHECK(refused > bytes.size());
}

class CountingMemory final : public GuestMemory {
 public:
  explicit CountingMemory(const v1::RecompileRequest& request) : memory_(request) {}

  ReadStatus read(uint64_t address, std::span<std::byte> out) override {
    ++reads;
    return memory_.read(address, out);
  }

  size_t reads = 0;

 private:
  wire::SnapshotMemory memory_;
};

Snippet table_of(uint32_t keys) {
  Snippet snippet(R"(
      s_lshl_b32 s2, s2, 4
      s_load_dwordx4 s[4:7], s[0:1], s2
      buffer_store_dword v0, off, s[4:7], 0)");
  snippet.shader.compute.group_id_enabled[0] = true;
  for (uint32_t key = 0; key < keys; ++key) append(snippet.memory[kRoot], raw_buffer(0x10000 + 16 * key, 16));
  snippet.push_pointer(kRoot);
  return snippet;
}

TEST_CASE("A table of 65,536 keys is read in bulk, and a change to any record is noticed") {
  Snippet snippet = table_of(65536 + 10);
  const Plan plan = plan_for(request_of(snippet));
  Evaluator evaluator;
  const auto reads_of_a_run = [&] {
    const v1::RecompileRequest request = request_of(snippet);
    CountingMemory memory(request);
    REQUIRE(evaluator.run(plan, wire::draw_inputs(request), memory) == Evaluation::Ok);
    return memory.reads;
  };
  CHECK(reads_of_a_run() == 256);
  REQUIRE(evaluator.descriptors().size() == 65536);
  CHECK(evaluator.descriptors().back().address == 0x10000 + 16 * 65535);
  CHECK((evaluator.reads().size() == 1 && evaluator.reads()[0] == AddressRange{kRoot, 1 << 20}));
  CHECK(reads_of_a_run() <= 64);

  snippet.memory[kRoot][4 * 65535] = 0x7770;
  reads_of_a_run();
  CHECK(evaluator.descriptors().back().address == 0x7770);
}

TEST_CASE("Missing memory is asked for until the request is complete") {
  const Snippet snippet = GENERATE(material(), table_of(20000));
  const v1::RecompileRequest whole = request_of(snippet);
  const Plan plan = plan_for(whole);
  const std::string_view mapped = whole.memory(0).data();
  v1::RecompileRequest request = whole;
  request.clear_memory();
  request.set_memory_is_complete(false);

  Evaluator evaluator;
  for (int round = 0;; ++round) {
    REQUIRE(round < 8);
    wire::SnapshotMemory memory(request);
    if (evaluator.run(plan, wire::draw_inputs(request), memory) == Evaluation::Ok) break;
    const Error error = evaluator.error();
    REQUIRE(error.code == ErrorCode::MissingMemory);
    for (const auto& [address, size] : error.missing) {
      const std::string_view part = mapped.substr(std::min<size_t>(address - kRoot, mapped.size()), size);
      v1::MemoryRegion& region = *request.add_memory();
      region.set_address(address);
      region.set_data(std::string(part));
      v1::AddressRange& hole = *request.add_unmapped();
      hole.set_address(address + part.size());
      hole.set_size(size - part.size());
    }
  }
  Evaluator at_once;
  wire::SnapshotMemory memory(whole);
  REQUIRE(at_once.run(plan, wire::draw_inputs(whole), memory) == Evaluation::Ok);
  CHECK((wire::bytes_of(evaluator.data()) == wire::bytes_of(at_once.data())));
}

}  // namespace
}  // namespace shaderd::test
