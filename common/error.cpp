#include "common/error.h"

namespace shaderd {

const char* name_of(ErrorCode code) {
  switch (code) {
  case ErrorCode::InvalidRequest: return "invalid_request";
  case ErrorCode::LimitExceeded: return "limit_exceeded";
  case ErrorCode::EmptyCode: return "empty_code";
  case ErrorCode::TruncatedCode: return "truncated_code";
  case ErrorCode::UnknownOpcode: return "unknown_opcode";
  case ErrorCode::InvalidOperand: return "invalid_operand";
  case ErrorCode::BranchOutOfRange: return "branch_out_of_range";
  case ErrorCode::Unsupported: return "unsupported";
  case ErrorCode::UnsupportedTarget: return "unsupported_target";
  case ErrorCode::MissingMemory: return "missing_memory";
  case ErrorCode::UnmappedMemory: return "unmapped_memory";
  case ErrorCode::InvalidSpirv: return "invalid_spirv";
  case ErrorCode::Internal: return "internal";
  case ErrorCode::WorkerFailed: return "worker_failed";
  case ErrorCode::Quarantined: return "quarantined";
  case ErrorCode::DeadlineExceeded: return "deadline_exceeded";
  case ErrorCode::Cancelled: return "cancelled";
  case ErrorCode::QueueFull: return "queue_full";
  case ErrorCode::Unavailable: return "unavailable";
  case ErrorCode::VersionMismatch: return "version_mismatch";
  case ErrorCode::CompileFailed: return "compile_failed";
  case ErrorCode::LinkFailed: return "link_failed";
  }
  return "internal";
}

}  // namespace shaderd
