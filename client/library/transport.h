#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/error.h"
#include "common/wire/methods.h"
#include "library/deadline.h"

// Calls to the daemon as bytes, whatever carries them.
namespace shaderd::library {

// Calls that are cancelled together.
struct CallGroup {
  std::atomic<uint64_t> cancellations{0};
};

// Tells whether a group has been cancelled since a call began.
class Ticket {
 public:
  explicit Ticket(const CallGroup* group = nullptr)
      : group_(group), seen_(group ? group->cancellations.load() : 0) {}

  bool cancelled() const { return group_ != nullptr && group_->cancellations != seen_; }

 private:
  const CallGroup* group_;
  uint64_t seen_;
};

struct Call {
  wire::Method method;
  std::shared_ptr<const std::string> request;
  Deadline deadline = Deadline::max();
  Ticket ticket{};
  bool with_resources = false;  // otherwise a RecompileResponse may lack them
};

// Daemons that one call may outlive, in case it is what kills them.
inline constexpr int kRepeats = 8;

inline Error cancelled() { return {ErrorCode::Cancelled, "the call was cancelled"}; }
inline Error too_late() {
  return {ErrorCode::DeadlineExceeded, "the daemon did not answer before the deadline"};
}
inline Error lost_daemon() { return {ErrorCode::Unavailable, "lost the daemon"}; }
inline Error bad_response(std::string_view cause) {
  return {ErrorCode::Internal, "the daemon's response is invalid: " + std::string(cause)};
}

// Hears how a call in the background goes, on the connection's thread.
class Listener {
 public:
  virtual ~Listener() = default;
  // If this throws, the call fails.
  virtual void receive(std::string_view reply, bool last) = 0;
  virtual void fail(Error error) noexcept = 0;
};

// A way to make a call and wait for it. Thread-safe.
class Transport {
 public:
  using Receive = std::function<void(std::string_view reply)>;

  struct Attempt {
    std::optional<Error> failure;
    bool daemon_left = false;  // so the next one may answer
  };

  virtual ~Transport() = default;
  virtual Attempt attempt(const Call& call, const Receive& receive) = 0;
};

}  // namespace shaderd::library
