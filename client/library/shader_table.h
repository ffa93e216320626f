#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "library/callback_memory.h"
#include "library/handles.h"
#include "library/register_file.h"

namespace shaderd::library {

// Shaders by their code's address and the state that registers give them. Each function throws Error;
// registers.h says what they do.
class ShaderTable {
 public:
  ShaderTable(std::shared_ptr<Client> client, const shaderd_shader_table_options& options);
  ShaderTable(const ShaderTable&) = delete;

  void add(const shaderd_header& header);
  void forget(uint64_t address, uint64_t size);
  void prepare(const RegisterFile& registers, uint32_t program);
  shaderd_shader* find(const RegisterFile& registers, uint32_t program, uint32_t flags,
                       const shaderd_variant* previous, const shaderd_variant* next);

 private:
  // Of one binary. Past this many, the one used least recently goes.
  static constexpr size_t kMostStates = 1024;

  // All that a shader is registered with. Its pointers lead to `wanted_`, so equal states have equal bytes.
  struct State {
    shaderd_shader_info info;
    StageStates stages;
    shaderd_linkage next_stage_reads;
  };
  using Words = std::shared_ptr<const std::vector<uint32_t>>;
  struct Registered {
    State state;
    Words back;  // so that no other code takes its address
    std::shared_ptr<shaderd_shader> shader;
  };
  struct Binary {
    Words code;
    bool jumps_to_back_half = false;
    // Of a binary that was added. Only its type, scratch size and direct slots are set.
    std::optional<shaderd_header> header;
    std::vector<uint16_t> direct_slots;
    std::vector<std::unique_ptr<Registered>> states;  // the one used last comes first
  };

  Binary read_binary(uint64_t address, uint32_t bytes) const;
  Binary& binary_at(uint64_t address);
  void want(const RegisterFile& registers, uint32_t program, uint32_t flags, const Binary& binary,
            const shaderd_variant* previous);
  const std::shared_ptr<shaderd_shader>& select(const RegisterFile& registers, uint32_t program,
                                                uint32_t flags, const shaderd_variant* previous,
                                                const shaderd_variant* next);

  const std::shared_ptr<Client> client_;
  const CallbackMemory memory_;
  const shaderd_shader_table_options options_;
  std::optional<shaderd_target> target_;
  std::array<std::optional<shaderd_binding_layout>, hardware::kPrograms.size()> layouts_;

  std::mutex mutex_;
  std::map<uint64_t, Binary> binaries_;
  std::array<std::shared_ptr<shaderd_shader>, hardware::kPrograms.size()> last_found_;
  State wanted_;
  std::vector<uint32_t> code_now_;
};

}  // namespace shaderd::library

struct shaderd_shader_table : shaderd::library::ShaderTable {
  using ShaderTable::ShaderTable;
};
