#include "common/wire/frames.h"

#include <algorithm>
#include <cstring>

#include "common/wire/protocol.h"

namespace shaderd::wire {

static_assert(sizeof(FrameHeader) == 16);

uint32_t timeout_ms_until(os::Deadline deadline) {
  const int64_t left = std::chrono::ceil<std::chrono::milliseconds>(deadline - os::Clock::now()).count();
  return left > UINT32_MAX ? 0 : static_cast<uint32_t>(std::max<int64_t>(left, 1));
}

bool FrameReader::fill(const os::Socket& socket) {
  if (end_ == capacity_) {
    const size_t held = end_ - begin_;
    const size_t capacity = std::max(kLeastBytes, 2 * held);
    auto buffer = std::make_unique_for_overwrite<char[]>(capacity);
    std::copy_n(buffer_.get() + begin_, held, buffer.get());
    buffer_ = std::move(buffer);
    capacity_ = capacity;
    begin_ = 0;
    end_ = held;
  }
  const std::optional<size_t> received = os::receive_some(socket, {&buffer_[end_], capacity_ - end_});
  end_ += received.value_or(0);
  return received.has_value();
}

std::optional<Frame> FrameReader::next() {
  if (is_between_frames()) {
    begin_ = end_ = 0;
    if (capacity_ > kKeptBytes) *this = {};
    return std::nullopt;
  }
  if (static_cast<uint8_t>(buffer_[begin_]) != kFrameFormat)
    throw MalformedFrame("a frame has an unknown format");
  FrameHeader header;
  if (end_ - begin_ < sizeof header) return std::nullopt;
  std::memcpy(&header, &buffer_[begin_], sizeof header);
  if (header.size > kMessageBytes) throw MalformedFrame("a frame is past the limit of a message");
  if (end_ - begin_ < sizeof header + header.size) return std::nullopt;
  const char* const message = buffer_.get() + begin_ + sizeof header;
  begin_ += sizeof header + header.size;
  return Frame{header, {message, header.size}};
}

void FrameWriter::push(FrameHeader header, std::shared_ptr<const std::string> message) {
  header.size = message ? static_cast<uint32_t>(message->size()) : 0;
  frames_.push_back({header, std::move(message)});
  bytes_ += sizeof header + header.size;
}

bool FrameWriter::flush(const os::Socket& socket) {
  while (!frames_.empty()) {
    const auto& [header, message] = frames_.front();
    const std::string_view head(reinterpret_cast<const char*>(&header), sizeof header);
    const std::string_view rest = message ? *message : std::string_view();
    const size_t of_head = std::min(sent_, head.size());
    const std::optional<size_t> sent =
        os::send_some(socket, head.substr(of_head), rest.substr(sent_ - of_head));
    if (!sent) return false;
    bytes_ -= *sent;
    sent_ += *sent;
    if (sent_ < head.size() + rest.size()) break;
    sent_ = 0;
    frames_.pop_front();
  }
  return true;
}

}  // namespace shaderd::wire
