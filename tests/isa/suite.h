#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/request.h"
#include "tests/isa/inputs.h"

namespace shaderd::test {

// An instruction, run by both the recompiler and the interpreter, and the registers in which they must then
// agree.
//
// It finds, and must leave as they are:
//   v1 to v36   this thread's input record (see inputs.h); s62 to s97 hold one for the whole group
//   v37, v38    the thread's index in the dispatch and in its group, times 16
//   v39         the lane's index
//   s[8:11]     a raw V# over all checks' memory, s[12:13] its address, and s30 the offset of this check's
//   s14         the group's index
//   EXEC        full
// It may change v40 to v55, s16 to s57, VCC, SCC and M0. The observed VGPRs start with noise.
struct Check {
  std::string before;
  std::string instruction;
  std::string after;
  std::vector<std::string> observed;
  // If set, the check has 16 bytes a thread of its own, filled from this pool and compared afterwards.
  std::optional<Pool> memory;

  // Without _e32, _e64, _sdwa or _dpp.
  std::string mnemonic() const;
};

// Checks that can share a shader.
struct Suite {
  std::string name;
  // What the coverage table says that the suite shows about an opcode.
  std::string aspect;
  ShaderInfo shader;
  unsigned threads = kRecordCount;
  unsigned waves_per_group = 1;
  unsigned checks_per_shader = 64;
  Features without;
  std::vector<Check> checks;

  // Operands and suffixes that depend on the wave's size.
  std::string mask(unsigned sgpr) const { return registers('s', sgpr, shader.wave_size / 32); }
  std::string vcc() const { return shader.wave_size == 64 ? "vcc" : "vcc_lo"; }
  std::string exec() const { return shader.wave_size == 64 ? "exec" : "exec_lo"; }
  std::string bits() const { return "b" + std::to_string(shader.wave_size); }
  // Statements that turn some lanes off, and all of them on again.
  std::string thin_exec() const { return "v_cmpx_gt_i32 v35, v36\n"; }
  std::string fill_exec() const { return "s_mov_" + bits() + " " + exec() + ", -1\n"; }
};

// The SGPRs that hold operand `index` of the group's own input record.
std::string scalar_input(Pool pool, unsigned index);

std::vector<Suite> scalar_suites();
std::vector<Suite> vector_suites();
std::vector<Suite> lane_suites();
std::vector<Suite> memory_suites();

// One line for each check in which the device and the interpreter differ.
std::vector<std::string> run_suite(const Suite& suite);

}  // namespace shaderd::test
