#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

// shaderctl's commands, and what their flags say.
namespace shaderd::cli {

// Where several apply, the highest counts.
enum class Exit : uint8_t { Ok, CaseFailed, BadInput, NoDaemon };

// Ends the command.
struct Fatal : std::runtime_error {
  Fatal(Exit exit, const std::string& message) : std::runtime_error(message), code(exit) {}
  Exit code;
};

struct DaemonFlags {
  std::filesystem::path socket;
  std::string address;
  std::filesystem::path tls_ca;
  std::filesystem::path tls_cert;
  std::filesystem::path tls_key;
  double timeout_seconds = 300;
  bool no_cache = false;
  bool may_start = true;  // the user's daemon
  std::filesystem::path record_directory;
};

// Options that are turned on in every request.
struct RequestFlags {
  bool optimise = false;
  bool skip_validation = false;
  bool fast_math = false;
  bool force_full_wave = false;
  bool keep_constant_loads = false;
  bool debug_info = false;
  uint32_t loop_limit = 0;
  std::string target;  // one of named_targets(), in place of the request's own
  bool verify_ir = false;
};

struct CorpusFlags {
  std::vector<std::filesystem::path> paths;
  bool json = false;
  bool progress = false;
  unsigned jobs = 1;
  std::pair<unsigned, unsigned> shard{1, 1};  // which, from 1, and of how many
  std::filesystem::path junit;
};

struct RunFlags {
  bool validate = false;
  std::filesystem::path pictures;
  std::vector<std::string> without;  // features
  uint32_t repeats = 0;              // zero: run once, untimed
  uint32_t span_ms = 600;            // a GPU that has been idle needs a while to reach its full clock
  bool interpret = false;
  std::optional<uint64_t> step_limit;
  // For `stats`.
  bool statistics = false;
  std::string amd_chip;
  std::filesystem::path listings;
};

enum class Change : uint8_t { Failure, Output, Size, Time };

struct BaselineFlags {
  std::vector<std::filesystem::path> compare;
  std::filesystem::path save;
  std::set<Change> fail_on{Change::Failure, Change::Output, Change::Size};
  bool allow_missing = false;
  double size_tolerance = 2;  // per cent
  double time_tolerance = 25;
};

// The state of a shader that comes as bare machine code.
struct RawShaderFlags {
  std::string stage;  // empty for a case file
  std::string chip = "gfx1013";
  uint32_t wave_size = 64;
  uint64_t address = 0;
  std::optional<uint32_t> float_mode;
  uint32_t scratch_bytes = 0;
  std::vector<uint32_t> user_data;
  uint32_t user_data_base = 0;
  std::vector<uint32_t> group_size{64, 1, 1};
  std::set<std::string> group_ids;
  bool group_size_sgpr = false;
  uint32_t lds_bytes = 0;
  std::vector<std::pair<uint64_t, std::string>> memory;  // an address and a file
  std::filesystem::path header;
  uint64_t header_address = 0;
  std::array<std::vector<std::pair<uint32_t, uint32_t>>, 3> registers;  // offsets and values, by space
  std::filesystem::path back;
  uint64_t back_address = 0;

  // Otherwise the state is a compute shader's, and comes from the flags that name its parts.
  bool from_registers() const {
    return stage != "compute" || !header.empty() || !back.empty() || registers != decltype(registers){};
  }
};

struct CompileFlags {
  std::filesystem::path file;
  std::filesystem::path output;
  std::set<std::string> dumps;
  std::filesystem::path save_case;
  RawShaderFlags raw;
};

struct ProgramFlags {
  using Settings = std::vector<std::pair<std::string, int32_t>>;

  std::vector<std::filesystem::path> files;
  std::filesystem::path output;  // empty: only compile each stage
  std::filesystem::path save_case;
  Settings attributes;
  Settings outputs;
  Settings output_indices;
  Settings uniforms;
  Settings limits;
  std::vector<std::string> feedback;
  bool separate_feedback = false;
  uint32_t set = 0;
  uint32_t first_binding = 0;
  bool remap_depth = false;
  bool optimise = false;
  bool essl = false;
  uint32_t essl_version = 320;
  std::vector<std::string> essl_extensions{"all"};
  Settings essl_image_formats;
  uint32_t essl_primitive_vertices = 3;
};

Exit program(const DaemonFlags&, const ProgramFlags&);
Exit compile(const DaemonFlags&, const RequestFlags&, const CompileFlags&);
Exit replay(DaemonFlags, const RequestFlags&, const CorpusFlags&, const BaselineFlags&);
Exit run(const DaemonFlags&, const RequestFlags&, const CorpusFlags&, const RunFlags&);
Exit stats(const DaemonFlags&, const RequestFlags&, const CorpusFlags&, RunFlags, const BaselineFlags&);
Exit check_corpus(const DaemonFlags&, const RequestFlags&, const CorpusFlags&, const RunFlags&, bool traces);
Exit reduce(const DaemonFlags&, const RequestFlags&, const RunFlags&, const std::filesystem::path& file,
            const std::filesystem::path& output);
Exit disassemble(const std::filesystem::path& file, const RawShaderFlags&);
Exit bench(const DaemonFlags&, const RequestFlags&, const CorpusFlags&, unsigned threads);

Exit status(const DaemonFlags&, bool json);
Exit stop(DaemonFlags);
Exit restart_workers(const DaemonFlags&, std::optional<uint32_t> id, bool json);
Exit list_quarantine(const DaemonFlags&, bool json);
Exit clear_quarantine(const DaemonFlags&, const std::string& id, bool json);

}  // namespace shaderd::cli
