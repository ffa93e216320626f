#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>

#include "common/wire/methods.h"
#include "daemon/engine.h"
#include "daemon/recompile.h"

namespace shaderd::daemon {

// A call as it has come through either door. The functions may be called on any thread, and never wait unless
// they say so. The call ends with a last reply or with end().
class IncomingCall {
 public:
  virtual ~IncomingCall() = default;

  virtual void reply(std::string message, bool last) = 0;
  virtual void end(const std::optional<Error>& failure) = 0;
  // Waits until the caller has taken most of what was sent. False if it has gone.
  virtual bool await_room() = 0;

  wire::Method method{};
  std::string connection;  // tells apart the callers that give no name
  Clock::time_point deadline = Clock::time_point::max();
  Resources resources = Resources::Included;
};

// Every method of the public services, whatever has carried the call.
class Dispatcher {
 public:
  // Gives a call up. It does no harm once the call has ended.
  using Cancel = std::function<void()>;

  // Returns once a worker is ready, or throws. `stop` asks for the daemon to drain.
  Dispatcher(const EngineOptions& options, std::function<void()> stop);

  // Whether start() may wait for the disk, a worker or the caller. If so, the call has ended when it returns.
  static bool may_block(wire::Method method);
  Cancel start(const std::shared_ptr<IncomingCall>& call, std::string_view request);

  // Ends every Watch, now and from now on.
  void end_watches();
  // Zero while there is a job or a Watch. Asking for the status does not count.
  Clock::duration idle_time();

  Engine& engine() { return engine_; }

 private:
  Cancel route(const std::shared_ptr<IncomingCall>& call, std::string_view request);
  Cancel cancellation_of(const std::shared_ptr<Waiter>& waiter);
  Cancel watch(const std::shared_ptr<IncomingCall>& call);
  void announce(const std::string& build_id);
  void note_activity();

  const std::function<void()> stop_;
  const std::filesystem::path program_;
  std::mutex mutex_;
  std::set<std::shared_ptr<IncomingCall>> watches_;
  std::string announcement_;
  bool has_ended_watches_ = false;
  Clock::time_point last_active_ = Clock::now();
  Engine engine_;  // last, since its threads use the rest
};

}  // namespace shaderd::daemon
