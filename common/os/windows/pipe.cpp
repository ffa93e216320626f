#include "common/os/windows/pipe.h"

#include <algorithm>

namespace shaderd::os {

// By the event, not the OVERLAPPED: the system sets that last, and could otherwise set it for the next one.
bool Operation::has_finished(const Handle& file) {
  if (!outcome_ && WaitForSingleObject(event(), 0) == WAIT_OBJECT_0) {
    Outcome& outcome = outcome_.emplace();
    if (!GetOverlappedResult(file.get(), &overlapped_, &outcome.bytes, FALSE)) outcome.error = GetLastError();
  }
  return outcome_.has_value();
}

Operation::Outcome Operation::take() {
  started_ = false;
  return std::exchange(outcome_, std::nullopt).value();
}

void Operation::cancel(const Handle& file) {
  if (started_ && !outcome_) {
    CancelIoEx(file.get(), &overlapped_);
    WaitForSingleObject(event(), INFINITE);
  }
  started_ = false;
  outcome_.reset();
}

// Returns whether there is a file by now.
bool Pipe::connect() {
  if (dial_) {
    bool is_busy = false;
    file_ = dial_(is_busy);
    if (!is_busy) dial_ = nullptr;
  }
  return static_cast<bool>(file_);
}

// Or has come to its end. If not, a read is under way.
bool Pipe::has_input() {
  while (unread_.empty() && !is_at_end_) {
    if (!read_.is_started())
      read_.start([&](OVERLAPPED* how) {
        return ReadFile(file_.get(), incoming_.data(), kBufferBytes, nullptr, how);
      });
    if (!read_.has_finished(file_)) return false;
    const Operation::Outcome read = read_.take();
    unread_ = {incoming_.data(), read.bytes};
    // A read is aborted when the thread that started it ends.
    is_at_end_ = read.error != ERROR_SUCCESS && read.error != ERROR_OPERATION_ABORTED;
  }
  return true;
}

Endpoint::Outlook Pipe::look(bool for_input, bool for_room) {
  const std::scoped_lock lock(mutex_);
  if (!connect()) return dial_ ? Outlook{.milliseconds = 1} : Outlook{.input = true};
  Outlook outlook{.input = for_input && has_input(),
                  .room = for_room && (!write_.is_started() || write_.has_finished(file_))};
  if (for_input) outlook.add(read_.event());
  if (for_room) outlook.add(write_.event());
  return outlook;
}

// Bytes count as sent once their write has finished, so that closing the pipe then cannot lose them.
std::optional<size_t> Pipe::send(std::string_view head, std::string_view rest) {
  const std::scoped_lock lock(mutex_);
  if (!connect()) return dial_ ? std::optional<size_t>(0) : std::nullopt;
  if (!write_.is_started()) {
    outgoing_ = head.substr(0, kBufferBytes);
    outgoing_ += rest.substr(0, kBufferBytes - outgoing_.size());
    write_.start([&](OVERLAPPED* how) {
      return WriteFile(file_.get(), outgoing_.data(), static_cast<DWORD>(outgoing_.size()), nullptr, how);
    });
  }
  if (!write_.has_finished(file_)) return 0;
  const Operation::Outcome written = write_.take();
  if (written.error == ERROR_SUCCESS) return written.bytes;
  // The other end may have a part of an aborted write, so nothing can follow it.
  if (written.error == ERROR_OPERATION_ABORTED) close();
  return std::nullopt;
}

std::optional<size_t> Pipe::receive(std::span<char> out, bool only_peek) {
  const std::scoped_lock lock(mutex_);
  if (!connect()) return dial_ ? std::optional<size_t>(0) : std::nullopt;
  if (!has_input()) return 0;
  if (unread_.empty()) return std::nullopt;
  const size_t size = std::min(out.size(), unread_.size());
  std::copy_n(unread_.begin(), size, out.begin());
  if (!only_peek) unread_ = unread_.subspan(size);
  return size;
}

void Pipe::hang_up() {
  const std::scoped_lock lock(mutex_);
  close();
}

void Pipe::close() {
  read_.cancel(file_);
  write_.cancel(file_);
  file_ = Handle();
  dial_ = nullptr;
}

}  // namespace shaderd::os
