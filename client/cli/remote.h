#pragma once

#include <memory>
#include <string>

#include "library/transport.h"

namespace shaderd::cli {

// A daemon's TCP listener, and the PEM text for mutual TLS.
struct Remote {
  std::string address;
  std::string authority_certificate;
  std::string certificate;
  std::string key;
};

// Makes calls through gRPC.
std::shared_ptr<library::Transport> transport_to(const Remote& remote);

}  // namespace shaderd::cli
