// Times the pattern of the GL conformance suite, in which many programs are made of a few sources.

#include <fmt/core.h>

#include <chrono>
#include <string>

#include "shaderd/glsl.hpp"

namespace {

namespace sd = shaderd::client;

constexpr int kPrograms = 2592;
constexpr int kVertexSources = 2;
constexpr int kFragmentSources = 4;

// `run` keeps one run's sources apart from those that the daemon has seen.
std::string vertex_source(int variant, long run) {
  return fmt::format(R"(#version 330 core
      // {}
      uniform mat4 transform;
      in vec4 corner;
      out vec2 place;
      void main() {{ gl_Position = transform * corner; place = corner.xy * {}.5; }})",
                     run, variant);
}

std::string fragment_source(int variant, long run) {
  return fmt::format(R"(#version 330 core
      // {}
      uniform sampler2D image;
      uniform vec4 tints[4];
      in vec2 place;
      out vec4 colour;
      void main() {{ colour = tints[{}] * texture(image, place).{}; }})",
                     run, variant, "rgba"[variant]);
}

// Each program is compiled, linked and waited for in turn, as a test does.
double time_programs(const char* name, const shaderd_client_options& options) {
  const sd::Client client(options);
  client.connect();
  const auto start = std::chrono::steady_clock::now();
  const long run = start.time_since_epoch().count();
  int worked = 0;
  const auto finish = [&](const sd::GlslJob& job) {
    const shaderd_glsl_result& result = job.wait();
    if (result.error != nullptr) throw sd::Error(result.status, result.error->message);
    worked += result.source == SHADERD_SOURCE_COMPILED ? 1 : 0;
  };
  for (int n = 0; n < kPrograms; ++n) {
    const auto vertex =
        sd::GlslJob::compile(client, SHADERD_GLSL_VERTEX, vertex_source(n % kVertexSources, run));
    const auto fragment = sd::GlslJob::compile(client, SHADERD_GLSL_FRAGMENT,
                                               fragment_source(n / kVertexSources % kFragmentSources, run));
    finish(vertex);
    finish(fragment);
    finish(sd::GlslJob::link(client, {&vertex, &fragment}));
  }
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  fmt::print("{:<22}{:8.3f} s, {} of {} steps by a worker\n", name, seconds, worked, 3 * kPrograms);
  return seconds;
}

}  // namespace

int main(int argc, char** argv) try {
  auto all = sd::make<shaderd_client_options>();
  all.socket_path = argc > 1 ? argv[1] : nullptr;
  auto daemon_only = all;
  daemon_only.cache_bytes = 1;
  auto none = all;
  none.flags = SHADERD_CLIENT_NO_CACHE;

  const double uncached = time_programs("no caches", none);
  const double with_daemon = time_programs("the daemon's caches", daemon_only);
  const double with_all = time_programs("all caches", all);
  fmt::print("{:.1f} times faster with the daemon's caches, {:.1f} with all\n", uncached / with_daemon,
             uncached / with_all);
} catch (const sd::Error& error) {
  fmt::print(stderr, "glsl_bench: {}\n", error.what());
  return 1;
}
