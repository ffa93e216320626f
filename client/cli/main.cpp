#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <map>
#include <thread>

#include "cli/commands.h"
#include "cli/report.h"
#include "common/named_targets.h"
#include "common/os/service.h"

namespace shaderd::cli {
namespace {

constexpr unsigned kMostJobs = 256;
constexpr unsigned kMostRepeats = 100000;

void add_daemon_flags(CLI::App& app, DaemonFlags& flags) {
  auto* socket = app.add_option("--socket", flags.socket,
                                "The daemon's socket; without it, the user's daemon, started if need be");
  auto* address =
      app.add_option("--address", flags.address, "A daemon's TCP listener, as HOST:PORT")->excludes(socket);
  for (auto* option :
       {app.add_option("--tls-ca", flags.tls_ca, "The authority that signed the daemon's certificate"),
        app.add_option("--tls-cert", flags.tls_cert, "This client's certificate"),
        app.add_option("--tls-key", flags.tls_key, "This client's private key")}) {
    option->needs(address);
    address->needs(option);
  }
  app.add_option("--timeout", flags.timeout_seconds, "Seconds to wait for each answer")
      ->check(CLI::Range(0.001, 1e6))
      ->capture_default_str();
}

void add_request_flags(CLI::App& command, RequestFlags& flags) {
  command.add_flag("--optimise", flags.optimise, "Run SPIRV-Tools' optimiser");
  command.add_flag("--skip-validation", flags.skip_validation, "Do not validate the SPIR-V");
  command.add_flag("--fast-math", flags.fast_math, "Leave floating-point edge cases to the host");
  command.add_flag("--force-full-wave", flags.force_full_wave, "Use the full-wave model throughout");
  command.add_flag("--keep-constant-loads", flags.keep_constant_loads, "Load constants on the GPU");
  command.add_flag("--debug-info", flags.debug_info, "Give modules names, and lines in the guest's code");
  command.add_option("--loop-limit", flags.loop_limit, "Leave any loop that an invocation has run so often")
      ->check(CLI::PositiveNumber);
  command.add_flag("--variable-tables")->group("");
  command.add_option("--target", flags.target, "Compile for this kind of GPU")
      ->transform(CLI::IsMember(named_targets(), CLI::ignore_case));
}

void add_corpus_flags(CLI::App& command, CorpusFlags& flags) {
  command.add_option("paths", flags.paths, "Case files, and directories to search for them")->required();
  command.add_flag("--json", flags.json, "Print a line of JSON for each case");
  command.add_flag("--progress,!--no-progress", flags.progress,
                   "Show a progress bar; the default on a terminal");
  command.add_option("--junit", flags.junit, "Write a JUnit report to this file");
  command.add_option("--shard", flags.shard, "Take every Nth case, starting with the Ith; I counts from 1")
      ->delimiter('/')
      ->allow_extra_args(false)
      ->type_name("I/N");
}

void add_device_flags(CLI::App& command, RunFlags& flags) {
  command.add_flag("--validate", flags.validate, "Run under the Khronos validation layer");
  command.add_option("--without", flags.without, "Features to leave off, such as fragment_barycentric")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_baseline_flags(CLI::App& command, BaselineFlags& flags) {
  const std::map<std::string, Change> changes{{"failure", Change::Failure},
                                              {"output", Change::Output},
                                              {"size", Change::Size},
                                              {"time", Change::Time}};
  command.add_option("--save-baseline", flags.save, "Save the results to compare with later");
  auto* compare =
      command.add_option("--baseline", flags.compare, "Compare with saved results; may be repeated")
          ->allow_extra_args(false);
  const auto set_changes = [&flags, changes](const std::vector<std::string>& names) {
    flags.fail_on.clear();
    for (const std::string& name : names) flags.fail_on.insert(changes.at(name));
  };
  command
      .add_option_function<std::vector<std::string>>("--fail-on", set_changes,
                                                     "Changes that give exit code 1; all but time by default")
      ->check(CLI::IsMember(changes))
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs(compare);
  command
      .add_flag("--allow-missing", flags.allow_missing,
                "Pass though the paths lack some of the baseline's cases")
      ->needs(compare);
  command.add_option("--size-tolerance", flags.size_tolerance, "Per cent by which a case's code may grow")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
}

void add_raw_shader_flags(CLI::App& command, RawShaderFlags& flags) {
  const std::string group = "Raw shaders";
  auto* stage = command.add_option("--stage", flags.stage, "The file is machine code for this stage")
                    ->check(CLI::IsMember({"compute", "vertex", "hull", "pixel"}))
                    ->group(group);
  const auto add = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->needs(stage)->group(group)->allow_extra_args(false);
  };
  add("--chip", flags.chip, "The instruction set")
      ->check(CLI::IsMember({"gfx1013", "gfx1030"}))
      ->capture_default_str();
  add("--code-address", flags.address, "The guest address of the first word");
  add("--user-data", flags.user_data, "Words, such as 0x1000,0,64")->delimiter(',');
  add("--memory", flags.memory, "Guest memory; may be repeated")->type_name("ADDRESS FILE");

  auto* header = add("--header", flags.header, "The shader's PS5 header, which gives its registers");
  add("--header-address", flags.header_address, "Where it lay, if its pointers are absolute")->needs(header);
  const std::array spaces{"--context-register", "--shader-register", "--config-register"};
  for (size_t space = 0; space < spaces.size(); ++space)
    add(spaces[space], flags.registers[space], "A register's value; may be repeated")
        ->type_name("OFFSET VALUE");
  auto* back = add("--back", flags.back, "The code of a linked program's back half");
  add("--back-address", flags.back_address, "Its guest address")->needs(back);

  const std::vector<CLI::Option*> compute_state{
      add("--wave-size", flags.wave_size, "32 or 64")->capture_default_str(),
      add("--float-mode", flags.float_mode, "PGM_RSRC1.FLOAT_MODE"),
      add("--scratch-bytes", flags.scratch_bytes, "Private memory of each lane"),
      add("--user-data-base", flags.user_data_base, "The SGPR of the first word of user data"),
      add("--group-size", flags.group_size, "Threads in x, y and z")->delimiter(',')->capture_default_str(),
      add("--group-ids", flags.group_ids, "The group ids that follow the user data")
          ->delimiter(',')
          ->check(CLI::IsMember({"x", "y", "z"})),
      add("--lds-bytes", flags.lds_bytes, "Shared memory of each group"),
      command
          .add_flag("--group-size-sgpr", flags.group_size_sgpr, "The group size word follows the group ids")
          ->needs(stage)};
  for (CLI::Option* option : compute_state) option->group("Raw compute shaders without registers");
  command.parse_complete_callback([compute_state, &flags] {
    for (const CLI::Option* option : compute_state) {
      if (*option && flags.from_registers())
        throw CLI::ValidationError(option->get_name(), "this shader's state comes from its registers");
    }
  });
}

void add_program_flags(CLI::App& command, ProgramFlags& flags) {
  command.add_option("files", flags.files, "Sources: .vert, .tesc, .tese, .geom, .frag or .comp")->required();
  CLI::App& goal = *command.add_option_group("Output")->require_option(1);
  goal.add_option("-o,--output", flags.output, "The directory to write to");
  goal.add_flag("--compile-only")->description("Only check each source, and print its log");
  const auto add_setting = [&](const char* name, ProgramFlags::Settings& settings, const char* help) {
    return command.add_option(name, settings, help)
        ->delimiter('=')
        ->allow_extra_args(false)
        ->type_name("NAME=N");
  };
  const auto add_list = [&](const char* name, std::vector<std::string>& names, const char* help) {
    return command.add_option(name, names, help)->delimiter(',')->allow_extra_args(false);
  };
  add_setting("--attribute", flags.attributes, "An attribute's location");
  add_setting("--frag-output", flags.outputs, "A fragment output's location");
  add_setting("--frag-index", flags.output_indices, "A fragment output's blend index");
  add_setting("--uniform", flags.uniforms, "A loose uniform's location");
  add_setting("--limit", flags.limits, "A resource limit, such as gl_MaxDrawBuffers=4");
  add_list("--feedback", flags.feedback, "The varyings that transform feedback captures");
  command.add_flag("--separate-feedback", flags.separate_feedback, "Capture each into a buffer of its own");
  command.add_option("--set", flags.set, "The descriptor set");
  command.add_option("--first-binding", flags.first_binding, "The first binding in it");
  command.add_flag("--optimise", flags.optimise, "Run SPIRV-Tools' optimiser");
  command.add_option("--save-case", flags.save_case,
                     "Also save the input as a case, in the format of this name");
  auto* essl = command.add_flag("--essl", flags.essl, "Also write each stage as ESSL");
  command.add_option("--essl-version", flags.essl_version, "The ESSL's version")
      ->check(CLI::IsMember({300, 310, 320}))
      ->needs(essl)
      ->capture_default_str();
  add_list("--essl-extensions", flags.essl_extensions, "The extensions that the ESSL may use, all or none")
      ->needs(essl)
      ->capture_default_str();
  add_setting("--essl-image-format", flags.essl_image_formats, "An image's format, as GL's enumerator")
      ->needs(essl);
  command
      .add_option("--essl-primitive-vertices", flags.essl_primitive_vertices,
                  "1, 2 or 3, to draw points, lines or triangles")
      ->needs(essl)
      ->capture_default_str();
  command.add_flag("--remap-depth", flags.remap_depth, "Map GL's clip depth onto Vulkan's")->excludes(essl);
}

// CLI11 would say only that a subcommand is required.
void refuse_unknown_command(const CLI::App& app) {
  const CLI::App* parent = &app;
  while (!parent->get_subcommands().empty()) parent = parent->get_subcommands()[0];
  const std::vector<std::string> words = app.remaining(true);
  if (parent->get_require_subcommand_min() == 0 || words.empty() || words[0].starts_with('-')) return;
  std::string known;
  for (const CLI::App* command : parent->get_subcommands({}))
    known += (known.empty() ? "" : ", ") + command->get_name();
  throw Fatal(Exit::BadInput, fmt::format("there is no command \"{}\"; there are {}", words[0], known));
}

Exit dispatch(int argc, char** argv) {
  DaemonFlags daemon;
  RequestFlags request;
  CorpusFlags corpus{.progress = os::is_terminal(stderr)};
  BaselineFlags baseline;
  CompileFlags compilation;
  ProgramFlags glsl;
  RunFlags execution;
  unsigned jobs = std::clamp(std::thread::hardware_concurrency(), 1U, kMostJobs);
  unsigned threads = 1;
  bool json = false;
  bool traces = true;
  std::optional<uint32_t> worker;
  std::string entry;

  CLI::App app("Compiles, replays and runs shaders through shaderd, and looks after it.", "shaderctl");
  app.set_version_flag("--version", "shaderctl " SHADERD_VERSION);
  app.footer("Exit codes: 0 all well, 1 some case failed, 2 bad usage or unreadable input, 3 no daemon.");
  app.require_subcommand(1)->fallthrough();
  add_daemon_flags(app, daemon);

  Exit exit = Exit::Ok;
  const auto add_command = [&](CLI::App& parent, const char* name, const char* help,
                               std::function<Exit()> body) -> CLI::App& {
    return *parent.add_subcommand(name, help)->callback([&exit, body] { exit = body(); });
  };

  CLI::App& compiling = add_command(app, "compile", "Write each request's SPIR-V and metadata",
                                    [&] { return compile(daemon, request, compilation); });
  compiling.add_option("file", compilation.file, "A case, or with --stage a shader binary")->required();
  compiling.add_option("-o,--output", compilation.output, "The directory to write to")->required();
  compiling
      .add_option("--dump", compilation.dumps,
                  "Also write the disassembly, the graph or the IR after each pass")
      ->check(CLI::IsMember({"asm", "cfg", "ir", "all"}))
      ->delimiter(',')
      ->allow_extra_args(false);
  compiling.add_option("--save-case", compilation.save_case,
                       "Also save the input as a case, in the format of this name");
  add_raw_shader_flags(compiling, compilation.raw);

  CLI::App& linking = add_command(app, "program", "Compile and link GLSL; write SPIR-V, reflection and ESSL",
                                  [&] { return program(daemon, glsl); });
  add_program_flags(linking, glsl);

  CLI::App& replaying = add_command(app, "replay", "Compile every case", [&] {
    corpus.jobs = jobs;
    return replay(daemon, request, corpus, baseline);
  });
  replaying
      .add_option("--time-tolerance", baseline.time_tolerance,
                  "Per cent by which the total compile time may grow")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();

  CLI::App& running = add_command(app, "run", "Execute every case on Vulkan and check its results",
                                  [&] { return run(daemon, request, corpus, execution); });
  running
      .add_option("--png", execution.pictures,
                  "On a mismatch, write the expected image, the actual one and their difference here")
      ->type_name("DIR");
  running
      .add_option("--repeat", execution.repeats,
                  "Time each case: do its work in batches of this many, and check no results")
      ->check(CLI::Range(1U, kMostRepeats))
      ->excludes("--png");
  running.add_option("--span", execution.span_ms, "Go on with a case's batches for this long")
      ->type_name("MS")
      ->capture_default_str()
      ->needs("--repeat");
  running.add_option("--record", daemon.record_directory,
                     "Save the requests that the library makes as cases");

  CLI::App& checking =
      add_command(app, "check", "Execute every case on Vulkan and in the interpreter, and compare",
                  [&] { return check_corpus(daemon, request, corpus, execution, traces); });
  checking.add_flag("!--no-trace", traces,
                    "On a difference, do not search for the first instruction that shows it");

  CLI::App& reducing =
      add_command(app, "reduce", "Shrink a case that differs, is refused or kills a worker",
                  [&] { return reduce(daemon, request, execution, compilation.file, compilation.output); });
  reducing.add_option("case", compilation.file, "The case")->required();
  reducing.add_option("-o,--output", compilation.output, "The case file to write")->required();

  CLI::App& counting =
      add_command(app, "stats", "Build each case's pipeline, and give the driver's statistics", [&] {
        corpus.jobs = jobs;
        return stats(daemon, request, corpus, execution, baseline);
      });
  counting
      .add_option("--amd", execution.amd_chip,
                  "Have RADV compile for a chip, such as navi21; it needs no GPU")
      ->type_name("CHIP");
  counting
      .add_option("--dump", execution.listings, "Write the driver's disassembly and intermediate forms here")
      ->type_name("DIR");

  for (CLI::App* command : {&replaying, &counting}) {
    command->add_option("-j,--jobs", jobs, "Cases in progress at once")->check(CLI::Range(1U, kMostJobs));
    add_baseline_flags(*command, baseline);
  }
  for (CLI::App* command : {&running, &checking, &reducing, &counting}) add_device_flags(*command, execution);
  for (CLI::App* command : {&running, &checking, &reducing}) {
    command
        ->add_option("--step-limit", execution.step_limit,
                     "Instructions that the interpreter runs while no wave ends")
        ->check(CLI::PositiveNumber);
  }
  running
      .add_flag("--interpret", execution.interpret, "Use the reference interpreter: no daemon and no Vulkan")
      ->excludes("--validate", "--without", "--repeat", "--record");

  CLI::App& disassembling = add_command(app, "disassemble", "List each request's guest code",
                                        [&] { return disassemble(compilation.file, compilation.raw); });
  disassembling.add_option("file", compilation.file, "A case, or with --stage a shader binary")->required();
  add_raw_shader_flags(disassembling, compilation.raw);

  CLI::App& timing = add_command(app, "bench", "Time warm draws and the daemon's cache hits",
                                 [&] { return bench(daemon, request, corpus, threads); });
  timing.add_option("--threads", threads, "Threads that draw at once")->check(CLI::Range(1U, kMostJobs));

  for (CLI::App* command : {&replaying, &running, &checking, &counting, &timing})
    add_corpus_flags(*command, corpus);
  for (CLI::App* command : {&compiling, &replaying, &running, &checking, &reducing, &counting, &timing})
    add_request_flags(*command, request);
  for (CLI::App* command : {&compiling, &linking, &replaying, &running, &checking, &reducing, &counting}) {
    command->add_flag("--no-cache", daemon.no_cache, "Bypass every cache");
  }
  for (CLI::App* command : {&compiling, &replaying}) {
    command->add_flag("--verify-ir", request.verify_ir, "Check the IR after each pass");
  }

  CLI::App& showing =
      add_command(app, "status", "Show workers, queue and caches", [&] { return status(daemon, json); });
  add_command(app, "stop", "Drain the daemon, and wait for it to end", [&] { return stop(daemon); });
  CLI::App& workers = *app.add_subcommand("workers", "Look after the workers")->require_subcommand(1);
  CLI::App& restarting = add_command(workers, "restart", "Replace one worker, or all",
                                     [&] { return restart_workers(daemon, worker, json); });
  restarting.add_option("id", worker, "As status shows it");
  CLI::App& quarantine =
      *app.add_subcommand("quarantine", "Requests that killed workers")->require_subcommand(1);
  CLI::App& listing =
      add_command(quarantine, "list", "Show them", [&] { return list_quarantine(daemon, json); });
  CLI::App& clearing = add_command(quarantine, "clear", "Let one, or all, be tried again",
                                   [&] { return clear_quarantine(daemon, entry, json); });
  clearing.add_option("id", entry, "As list shows it");
  for (CLI::App* command : {&showing, &restarting, &listing, &clearing}) {
    command->add_flag("--json", json, "Print JSON");
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) refuse_unknown_command(app);
    return app.exit(error) == 0 ? Exit::Ok : Exit::BadInput;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Fatal(Exit::BadInput, "cannot write the output");
  return exit;
}

}  // namespace
}  // namespace shaderd::cli

int main(int argc, char** argv) {
  using namespace shaderd::cli;
  try {
    return static_cast<int>(dispatch(argc, argv));
  } catch (const std::exception& error) {
    fmt::print(stderr, "shaderctl: {}\n", printable(error.what()));
    const auto* fatal = dynamic_cast<const Fatal*>(&error);
    return static_cast<int>(fatal != nullptr ? fatal->code : Exit::BadInput);
  }
}
