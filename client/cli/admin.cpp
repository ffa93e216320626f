#include <fmt/core.h>

#include "cli/json.h"
#include "cli/session.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::cli {
namespace {

template <typename Response, typename Request>
Response ask(const Session& session, wire::Method method, const Request& request) {
  Response response;
  const std::optional<Error> error = session.connection().call(method, request, response, session.deadline());
  if (!error) return response;
  throw Fatal(error->code == ErrorCode::InvalidRequest ? Exit::BadInput : Verdict(*error).exit(),
              error->message);
}

Exit print_json(const google::protobuf::Message& message) {
  fmt::print("{}\n", json_line(message));
  return Exit::Ok;
}

void print_cache(const char* name, const v1::CacheStatus& cache) {
  if (!cache.enabled()) return fmt::print("{} cache: off\n", name);
  constexpr double kMebibyte = 1 << 20;
  fmt::print(
      "{} cache: {} entries, {:.1f} of {:.0f} MiB; {} hits, {} misses, {} inserts, {} evictions, {} oversize",
      name, cache.entries(), static_cast<double>(cache.bytes()) / kMebibyte,
      static_cast<double>(cache.capacity_bytes()) / kMebibyte, cache.hits(), cache.misses(), cache.inserts(),
      cache.evictions(), cache.oversize());
  if (cache.damaged() != 0) fmt::print(", {} damaged", cache.damaged());
  if (cache.write_failures() != 0) fmt::print(", {} not written", cache.write_failures());
  fmt::print("\n");
}

}  // namespace

Exit status(const DaemonFlags& daemon, bool json) {
  const auto status = ask<v1::StatusResponse>(Session(daemon), wire::Method::Status, v1::StatusRequest());
  if (json) return print_json(status);

  fmt::print("shaderd {}, pid {}, build {}\n", printable(status.version()), status.pid(),
             printable(status.build_id()));
  constexpr const char* kRow = "{:>6} {:>8}  {:<11} {:>8} {:>8}  {}\n";
  fmt::print(kRow, "worker", "pid", "state", "restarts", "jobs", "last failure");
  for (const v1::WorkerStatus& worker : status.workers()) {
    const auto* state = v1::WorkerState_descriptor()->FindValueByNumber(worker.state());
    fmt::print(kRow, worker.id(), worker.pid(), state != nullptr ? word_for(*state) : "unknown",
               worker.restarts(), worker.jobs(), printable(worker.last_failure()));
  }
  const v1::QueueStatus& queue = status.queue();
  fmt::print(
      "Queue: {} of {} waiting, {} running; {} completed, {} shared, {} retried, {} refused, {} cancelled, "
      "{} expired\n",
      queue.waiting(), queue.capacity(), queue.running(), queue.completed(), queue.shared(), queue.retried(),
      queue.refused(), queue.cancelled(), queue.expired());
  print_cache("Memory", status.memory_cache());
  print_cache("Disk", status.disk_cache());
  fmt::print("Quarantined: {}\n", status.quarantined());
  return Exit::Ok;
}

Exit stop(DaemonFlags daemon) {
  daemon.may_start = false;
  const Session session(daemon);
  const library::Deadline deadline = session.deadline();
  library::LocalLink* const link = session.connection().local();
  const std::filesystem::path socket = link != nullptr ? value_or_exit(link->connect(deadline)) : "";
  ask<v1::StopResponse>(session, wire::Method::Stop, v1::StopRequest());
  if (link == nullptr) return Exit::Ok;

  // It holds the lock until it has drained. A game may start its successor at once.
  os::FileLock lock(socket.string() + ".lock");
  for (bool has_left_socket = false; !lock.try_lock();
       std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    const bool is_live = os::is_live(socket);
    if (is_live && has_left_socket) break;
    has_left_socket = !is_live;
    if (library::Clock::now() > deadline) throw Fatal(Exit::NoDaemon, "the daemon is still draining");
  }
  return Exit::Ok;
}

Exit restart_workers(const DaemonFlags& daemon, std::optional<uint32_t> id, bool json) {
  v1::RestartWorkersRequest request;
  if (id) request.set_id(*id);
  const auto response =
      ask<v1::RestartWorkersResponse>(Session(daemon), wire::Method::RestartWorkers, request);
  if (json) return print_json(response);
  fmt::print("Restarted {}; the build is {} {}\n", response.restarted(),
             response.build_changed() ? "now" : "still", printable(response.build_id()));
  return Exit::Ok;
}

Exit list_quarantine(const DaemonFlags& daemon, bool json) {
  const auto response = ask<v1::ListQuarantineResponse>(Session(daemon), wire::Method::ListQuarantine,
                                                        v1::ListQuarantineRequest());
  if (json) return print_json(response);
  if (response.entries().empty()) fmt::print("Nothing is quarantined\n");
  for (const v1::QuarantineEntry& entry : response.entries()) {
    const std::string line = fmt::format("{}  {} (step {}, pass {})  {}", entry.id(), entry.cause(),
                                         entry.step(), entry.pass(), entry.case_path());
    fmt::print("{}\n", printable(line));
  }
  return Exit::Ok;
}

Exit clear_quarantine(const DaemonFlags& daemon, const std::string& id, bool json) {
  v1::ClearQuarantineRequest request;
  request.set_id(id);
  const auto response =
      ask<v1::ClearQuarantineResponse>(Session(daemon), wire::Method::ClearQuarantine, request);
  if (json) return print_json(response);
  fmt::print("Cleared {}\n", response.cleared());
  return Exit::Ok;
}

}  // namespace shaderd::cli
