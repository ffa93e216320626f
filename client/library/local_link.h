#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <thread>
#include <vector>

#include "common/os/process.h"
#include "library/backlog.h"
#include "library/launcher.h"

namespace shaderd::library {

// The way to a daemon on this machine.
//
// Its one thread finds the daemon, checks versions, and keeps a line for the watch and for the calls in the
// background. It reconnects whenever it can, but starts a daemon only when a call needs one. A call that
// waits has a line to itself, on which its own thread sends and receives.
class LocalLink final : public Transport {
 public:
  using BuildListener = std::function<void(std::string_view build_id)>;

  LocalLink(LocalEndpoint endpoint, BuildListener on_build);
  ~LocalLink() override;

  // False in a child of the process that made it, where every call fails and it must not be destroyed.
  bool usable() const { return os::process_id() == process_; }
  bool connected() const;
  // Gives the socket on which the daemon was found.
  Result<std::filesystem::path> connect(Deadline deadline);
  // Why the last search for a daemon failed, if none has been found since. An old failure starts another.
  std::optional<Error> outage();

  Attempt attempt(const Call& call, const Receive& receive) override;
  void start(Backlog::Order order);
  void cancel(CallGroup& group) noexcept;

 private:
  // A daemon that has answered.
  struct Peer {
    std::filesystem::path socket;
    std::vector<std::unique_ptr<Line>> idle_lines;  // guarded by the mutex
  };
  struct Greeted {
    std::unique_ptr<Line> line;
    std::filesystem::path socket;
    std::filesystem::path program;
    std::string build_id;
  };
  class WaitingCall;

  Result<std::shared_ptr<Peer>> await_peer(Deadline deadline, const Ticket& ticket);
  void demand();
  void lose(const std::shared_ptr<Peer>& peer);

  // The rest runs on the thread.
  void keep_up();
  bool is_needed() const { return demanded_ || !backlog_.empty(); }
  void give_up(Error error) noexcept;
  Result<Greeted> find_daemon(bool may_start);
  Result<Greeted> greet(const std::filesystem::path& socket);
  void serve(Greeted daemon);
  bool receive_from(Line& line);
  bool wait(Line* line, Deadline until = Deadline::max());

  const LocalEndpoint endpoint_;
  const std::filesystem::path default_socket_;
  const BuildListener on_build_;
  const int process_ = os::process_id();
  const os::Event wake_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> demanded_ = false;
  std::atomic<bool> has_cancellations_ = false;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Peer> peer_;  // null while there is no daemon
  std::vector<const WaitingCall*> waiting_calls_;
  Backlog::Orders started_;
  std::optional<Error> failure_;
  Deadline failed_at_;
  uint64_t failures_ = 0;

  Backlog backlog_;
  std::thread thread_;
};

}  // namespace shaderd::library
