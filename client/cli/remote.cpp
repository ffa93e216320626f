#include "cli/remote.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include "common/wire/protocol.h"

namespace shaderd::cli {
namespace {

Error error_of(const grpc::Status& status) {
  switch (status.error_code()) {
  case grpc::StatusCode::DEADLINE_EXCEEDED: return library::too_late();
  case grpc::StatusCode::CANCELLED:  // as a daemon that shuts down does with what it has not finished
  case grpc::StatusCode::UNAVAILABLE:
    return {ErrorCode::Unavailable, "the daemon does not answer: " + status.error_message()};
  case grpc::StatusCode::RESOURCE_EXHAUSTED: return {ErrorCode::LimitExceeded, status.error_message()};
  case grpc::StatusCode::UNIMPLEMENTED: return {ErrorCode::VersionMismatch, "the daemon lacks this call"};
  case grpc::StatusCode::NOT_FOUND:
  case grpc::StatusCode::INVALID_ARGUMENT: return {ErrorCode::InvalidRequest, status.error_message()};
  case grpc::StatusCode::FAILED_PRECONDITION: return {ErrorCode::WorkerFailed, status.error_message()};
  default: return {ErrorCode::Internal, status.error_message()};
  }
}

class GrpcTransport final : public library::Transport {
 public:
  explicit GrpcTransport(std::shared_ptr<grpc::Channel> channel) : stub_(std::move(channel)) {}

  // On the wire, a call with one reply is a stream of one.
  Attempt attempt(const library::Call& call, const Receive& receive) override {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + (call.deadline - library::Clock::now()));
    grpc::CompletionQueue queue;
    const auto succeeds = [&] {
      void* tag = nullptr;
      bool ok = false;
      return queue.Next(&tag, &ok) && ok;
    };
    const auto stream = stub_.PrepareCall(&context, wire::path_of(call.method), &queue);
    const grpc::Slice request(*call.request);
    stream->StartCall(this);
    if (succeeds()) {
      stream->WriteLast(grpc::ByteBuffer(&request, 1), {}, this);
      succeeds();
      for (grpc::ByteBuffer buffer; stream->Read(&buffer, this), succeeds();) {
        grpc::Slice reply;
        buffer.DumpToSingleSlice(&reply);
        receive({reinterpret_cast<const char*>(reply.begin()), reply.size()});
      }
    }
    grpc::Status status;
    stream->Finish(&status, this);
    succeeds();
    if (status.ok()) return {};
    const Error error = error_of(status);
    return {error, error.code == ErrorCode::Unavailable};
  }

 private:
  grpc::GenericStub stub_;
};

}  // namespace

std::shared_ptr<library::Transport> transport_to(const Remote& remote) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(wire::kMessageBytes);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A call's own repeats come sooner than gRPC would connect again.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  const auto tls = grpc::SslCredentials({remote.authority_certificate, remote.key, remote.certificate});
  return std::make_shared<GrpcTransport>(grpc::CreateCustomChannel(remote.address, tls, arguments));
}

}  // namespace shaderd::cli
