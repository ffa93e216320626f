// GLSL jobs through libshaderd and the daemon: caching, waiting, cancelling and failing.

#include <catch2/catch.hpp>
#include <deque>

#include "shaderd/glsl.hpp"
#include "tests/client/fixture.h"

namespace shaderd::client::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* kVertexSource = "uniform mat4 m; void main() { gl_Position = m * gl_Vertex; }";
constexpr const char* kFragmentSource = "void main() { gl_FragColor = vec4(1.0); }";

struct Steps {
  Steps(const Client& client, const std::string& vertex_text = kVertexSource,
        const shaderd_glsl_program& program = make<shaderd_glsl_program>())
      : vertex(GlslJob::compile(client, SHADERD_GLSL_VERTEX, vertex_text)),
        fragment(GlslJob::compile(client, SHADERD_GLSL_FRAGMENT, kFragmentSource)),
        link(GlslJob::link(client, {&vertex, &fragment}, program)) {}

  GlslJob vertex;
  GlslJob fragment;
  GlslJob link;
};

// Where the verdict, the link and the ESSL came from.
std::vector<uint32_t> origins(const Client& client, const std::string& vertex = kVertexSource,
                              uint32_t version = 300) {
  const Steps steps(client, vertex);
  std::vector<uint32_t> found{steps.vertex.wait().source, steps.link.wait().source};
  auto target = make<shaderd_essl_target>();
  target.version = version;
  const GlslJob essl = steps.link.essl(target);
  REQUIRE(essl.wait().essl_count == 2);
  found.push_back(essl.wait().source);
  return found;
}

// The worker then does as the first source of a link says.
void use_misbehaving_worker(const Site& site) {
  fs::copy_file(SHADERD_MISBEHAVING_WORKER, site.directory() / "worker",
                fs::copy_options::overwrite_existing);
}

TEST_CASE("each step is cached under a key of its own, at every level") {
  using Origins = std::vector<uint32_t>;
  constexpr uint32_t kMade = SHADERD_SOURCE_COMPILED;
  const Site site;
  const Client client(site.options());
  CHECK(origins(client) == Origins(3, kMade));
  CHECK(origins(client) == Origins(3, SHADERD_SOURCE_CLIENT));
  CHECK(origins(Client(site.options())) == Origins(3, SHADERD_SOURCE_DAEMON_MEMORY));
  CHECK(origins(Client(site.options(SHADERD_CLIENT_NO_CACHE))) == Origins(3, kMade));
  CHECK(origins(client, kVertexSource, 310) == Origins{SHADERD_SOURCE_CLIENT, SHADERD_SOURCE_CLIENT, kMade});
  // Another source with the same modules.
  CHECK(origins(client, kVertexSource + std::string("// a comment")) ==
        Origins{kMade, kMade, SHADERD_SOURCE_DAEMON_MEMORY});

  const shaderd_glsl_setting bound{"gl_Vertex", 3};
  auto program = make<shaderd_glsl_program>();
  program.attribute_locations = {&bound, 1};
  const Steps rebound(client, kVertexSource, program);
  CHECK(rebound.link.wait().source == kMade);
  CHECK(rebound.link.wait().reflection->attributes[0]->location == 3);

  site.rebuild_worker();
  REQUIRE(site.shaderctl({"workers", "restart"}) == 0);
  REQUIRE(eventually([&] { return client.statistics().turnovers == 1; }));
  CHECK(origins(client) == Origins(3, kMade));
}

TEST_CASE("a verdict has its log, and reaches the steps that depend on it") {
  const Site site;
  const Client client(site.options());
  const Steps steps(client, "void main() {\n\n  nonsense;\n}");
  CHECK(steps.vertex.wait().status == SHADERD_ERROR_COMPILE_FAILED);
  CHECK_THAT(steps.vertex.wait().log, Catch::Contains("0:3: 'nonsense'"));
  CHECK(steps.link.wait().status == SHADERD_ERROR_COMPILE_FAILED);
  CHECK(steps.link.wait().reflection == nullptr);
  CHECK(steps.link.essl().wait().status == SHADERD_ERROR_COMPILE_FAILED);
  CHECK_THROWS_AS(steps.vertex.essl(), Error);
  CHECK_THROWS_AS(GlslJob::link(client, {&steps.link}), Error);
  CHECK_THROWS_AS(GlslJob::compile(client, 0, kVertexSource), Error);
}

TEST_CASE("cancelling a step cancels those that depend on it, and releasing one does not") {
  const Site site;
  const Client client(site.options());
  client.connect();
  site.freeze_daemon();
  const Steps steps(client);
  const GlslJob essl = steps.link.essl();
  const GlslJob survivor = std::move(Steps(client).link);
  CHECK(essl.poll().status == SHADERD_PENDING);
  CHECK(essl.wait(0, 1ms).status == SHADERD_ERROR_DEADLINE_EXCEEDED);

  steps.vertex.cancel();
  for (const GlslJob* job : {&steps.vertex, &steps.link, &essl})
    CHECK(job->poll().status == SHADERD_ERROR_CANCELLED);
  CHECK(steps.link.essl().poll().status == SHADERD_ERROR_CANCELLED);
  CHECK(steps.fragment.poll().status == SHADERD_PENDING);

  // The rest are repeated on the next daemon.
  site.kill_daemon();
  CHECK(steps.fragment.wait().status == SHADERD_OK);
  CHECK(survivor.wait().module_count == 2);
}

TEST_CASE("more jobs than the daemon's queue holds all finish") {
  const Site site;
  const Client client(site.options());
  client.connect();
  site.freeze_daemon();
  std::deque<GlslJob> jobs;
  for (int n = 0; n < 2500; ++n)
    jobs.push_back(GlslJob::compile(client, SHADERD_GLSL_FRAGMENT, kFragmentSource));
  site.kill_daemon();
  CHECK(std::all_of(jobs.begin(), jobs.end(),
                    [](const GlslJob& job) { return job.wait().status == SHADERD_OK; }));
}

TEST_CASE("with no daemon a job fails, and with no client left nothing waits") {
  const Site site;
  CHECK(Steps(Client(site.options(SHADERD_CLIENT_NO_START))).link.wait().status == SHADERD_ERROR_UNAVAILABLE);
  const Client client(site.options());
  client.connect();
  site.freeze_daemon();
  CHECK(Steps(client).link.poll().status == SHADERD_PENDING);
}

TEST_CASE("a link's reflection comes before its modules") {
  const Site site;
  use_misbehaving_worker(site);
  const Client client(site.options());
  const Steps steps(client, "stalls after reflecting");
  const shaderd_glsl_result& early = steps.link.wait(SHADERD_GLSL_REFLECTION_ONLY);
  REQUIRE(early.status == SHADERD_OK);
  CHECK(early.reflection->attribute_count == 1);
  CHECK(early.module_count == 0);
  CHECK(steps.link.poll().status == SHADERD_PENDING);
  // This one joins the same job after its first report.
  CHECK(steps.link.essl().wait(SHADERD_GLSL_REFLECTION_ONLY).reflection != nullptr);
}

TEST_CASE("a failed optimiser run is reported and never cached") {
  const Site site;
  use_misbehaving_worker(site);
  const Client client(site.options());
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Steps steps(client, "fails to optimise");
    CHECK(steps.link.wait().status == SHADERD_OK);
    CHECK(steps.link.wait().warnings.count == 1);
    CHECK(steps.link.wait().source == SHADERD_SOURCE_COMPILED);
  }
}

TEST_CASE("a link that kills or deceives workers is quarantined as a case") {
  const std::string source = GENERATE("crashes", "puts a uniform outside its block");
  const Site site;
  use_misbehaving_worker(site);
  const Client client(site.options());
  for (int attempt = 0; attempt < 2; ++attempt)
    CHECK(Steps(client, source).link.wait().status == SHADERD_ERROR_QUARANTINED);
  CHECK(Steps(client, "behaves").link.wait().status == SHADERD_OK);
  const std::string saved = site.directory() / "cache/quarantine";
  CHECK(site.shaderctl({"replay", saved}) == 1);
}

TEST_CASE("recorded jobs replay") {
  const Site site;
  const std::string corpus = site.directory() / "corpus";
  shaderd_client_options options = site.options();
  options.record_directory = corpus.c_str();
  const Client client(options);
  const Steps steps(client);
  for (const GlslJob* job : {&steps.vertex, &steps.fragment, &steps.link}) job->wait();
  CHECK(client.statistics().recorded_cases == 3);
  CHECK(site.shaderctl({"replay", corpus}) == 0);
}

}  // namespace
}  // namespace shaderd::client::test
