#pragma once

#include <list>
#include <vector>

#include "cli/session.h"
#include "vulkan/case_runner.h"

namespace shaderd::cli {

// A daemon, and the Vulkan device that runs what it compiles.
class DeviceRunner {
 public:
  struct Resolved {
    std::list<CaseDraw> draws;  // which own the results
    std::vector<const shaderd_result*> results;
  };

  // Throws Fatal if either is missing.
  DeviceRunner(const DaemonFlags& daemon, const RequestFlags& flags, const RunFlags& run_flags);

  // Draws each of the case's requests through the library, and adds it to the report.
  Resolved resolve(const v1::Case& test, CaseReport& report) const;
  // Resolves and runs it, and does so again while its tables miss keys. Nothing if a request fails.
  std::optional<vulkan::RunReport> run(const v1::Case& test, CaseReport& report);
  vulkan::Device& device() { return device_; }

 private:
  const RequestFlags& flags_;
  const Features without_;
  const Session session_;
  vulkan::Device device_;
};

}  // namespace shaderd::cli
