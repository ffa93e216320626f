#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <utility>

#include "common/os/handle.h"

// What the daemon and shaderctl need of the system, and the library does not.
namespace shaderd::os {

// Empty if the user has none.
std::filesystem::path default_cache_directory();

size_t processor_count();
bool is_terminal(std::FILE* stream);

// Tells a file from another that takes its name later. It does not follow a link.
using FileId = std::pair<uint64_t, uint64_t>;
std::optional<FileId> id_of(const std::filesystem::path& path);

// Waits until no other process holds the directory's lock. Throws std::system_error.
Handle lock_directory(const std::filesystem::path& directory);

// Makes new files private, allows many connections, and gives threads stacks of a known size.
void prepare_to_serve();

// Drops the limits, the priority and the directory that came from whoever started this process.
void shed_inherited_state();

// If standard error is a file of that size, copies it to `copy` and empties it.
std::error_code rotate_standard_error(uint64_t bytes, const std::filesystem::path& copy);

// SIGTERM and Ctrl-C. Take them over before any thread starts.
void take_over_stop_requests();
void request_stop();
bool await_stop_request(std::chrono::seconds patience);

}  // namespace shaderd::os
