// Owning C++17 handles over shaderd.h, which documents every call. Setting up throws Error; a draw never
// throws, and reports through its Result.

#ifndef SHADERD_SHADERD_HPP
#define SHADERD_SHADERD_HPP

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <type_traits>

#include "shaderd/capture.h"
#include "shaderd/catalogue.h"
#include "shaderd/graphics.h"

namespace shaderd::client {

// A zeroed input struct with its struct_size set.
template <typename Struct>
constexpr Struct make() {
  Struct value{};
  value.struct_size = sizeof(Struct);
  return value;
}

class Error : public std::runtime_error {
 public:
  Error(shaderd_status status, const char* message) : std::runtime_error(message), status_(status) {}
  shaderd_status status() const noexcept { return status_; }

 private:
  shaderd_status status_;
};

namespace detail {

template <auto destroy>
struct Deleter {
  template <typename T>
  void operator()(T* handle) const noexcept {
    destroy(handle);
  }
};

template <typename T, auto destroy>
using Handle = std::unique_ptr<T, Deleter<destroy>>;

template <typename Function, typename... Arguments>
shaderd_status call(Function function, Arguments... arguments) {
  shaderd_error* error = nullptr;
  const shaderd_status status = function(arguments..., &error);
  const Handle<shaderd_error, shaderd_error_free> owner(error);
  if (status > SHADERD_OK) throw Error(status, error ? error->message : shaderd_status_name(status));
  return status;
}

template <typename T, typename Function, typename... Arguments>
T* create(Function function, Arguments... arguments) {
  T* handle = nullptr;
  call(function, arguments..., &handle);
  return handle;
}

template <typename Memory>
void* context_of(Memory& memory) noexcept {
  return const_cast<void*>(static_cast<const void*>(&memory));
}

// Where the answer is a Boolean, memory that is not current cannot be read.
template <typename Memory, typename Answer = bool>
Answer read(void* context, uint64_t address, void* out, size_t size) {
  const auto answer = static_cast<Memory*>(context)->read(address, out, size);
  if constexpr (std::is_same_v<Answer, bool> && std::is_same_v<decltype(answer), const shaderd_read_status>) {
    return answer == SHADERD_READ_OK;
  } else {
    return answer;
  }
}

}  // namespace detail

// A view of one draw's outcome, valid until its resolver is next used.
class Result {
 public:
  explicit Result(const shaderd_result* result) noexcept : result_(result) {}

  explicit operator bool() const noexcept { return result_->status == SHADERD_OK; }
  bool pending() const noexcept { return result_->status == SHADERD_PENDING; }
  bool not_current() const noexcept { return result_->status == SHADERD_NOT_CURRENT; }
  shaderd_status status() const noexcept { return result_->status; }
  std::string_view message() const noexcept { return result_->error ? result_->error->message : ""; }

  const shaderd_variant& variant() const noexcept { return *result_->variant; }
  const shaderd_descriptor& descriptor(uint32_t index) const noexcept {
    return *shaderd_result_descriptor(result_, index);
  }

  uint32_t vertex_input_count() const noexcept {
    return variant().vertex ? variant().vertex->attribute_count : 0;
  }
  shaderd_vertex_input vertex_input(uint32_t attribute) const noexcept {
    auto input = make<shaderd_vertex_input>();
    shaderd_vertex_input_of(result_, attribute, &input);
    return input;
  }

  const shaderd_result& operator*() const noexcept { return *result_; }
  const shaderd_result* operator->() const noexcept { return result_; }

 private:
  const shaderd_result* result_;
};

class Client {
 public:
  explicit Client(const shaderd_client_options& options = make<shaderd_client_options>())
      : handle_(detail::create<shaderd_client>(shaderd_client_create, &options)) {}

  void connect(std::chrono::microseconds timeout = {}) const {
    detail::call(shaderd_client_connect, get(), static_cast<uint64_t>(timeout.count()));
  }

  // Returns how many variants were loaded.
  uint32_t preload(const shaderd_shader_info* like = nullptr, std::chrono::microseconds timeout = {}) const {
    uint32_t count = 0;
    detail::call(shaderd_client_preload, get(), like, static_cast<uint64_t>(timeout.count()), &count);
    return count;
  }

  void note(const shaderd_pipeline& pipeline) const {
    detail::call(shaderd_client_note_pipeline, get(), &pipeline);
  }

  // Null if there is none.
  shaderd_shader* next_compiled(std::chrono::microseconds wait = {}) const noexcept {
    return shaderd_client_next_compiled(get(), wait.count() > 0 ? static_cast<uint64_t>(wait.count()) : 0);
  }

  shaderd_statistics statistics() const noexcept {
    auto statistics = make<shaderd_statistics>();
    shaderd_client_statistics(get(), &statistics);
    return statistics;
  }

  shaderd_client* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<shaderd_client, shaderd_client_destroy> handle_;
};

class Catalogue {
 public:
  explicit Catalogue(const Client& client, const shaderd_target* target = nullptr,
                     std::chrono::microseconds timeout = {})
      : handle_(detail::create<shaderd_catalogue>(shaderd_catalogue_load, client.get(), target,
                                                  static_cast<uint64_t>(timeout.count()))) {}

  const shaderd_catalogue* operator->() const noexcept { return get(); }
  const shaderd_catalogue* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<shaderd_catalogue, shaderd_catalogue_free> handle_;
};

class Shader {
 public:
  Shader(const Client& client, const shaderd_shader_info& info)
      : handle_(detail::create<shaderd_shader>(shaderd_shader_register, client.get(), &info)) {}

  // Returns how many variants were loaded.
  uint32_t preload(std::chrono::microseconds timeout = {}) const {
    uint32_t count = 0;
    detail::call(shaderd_shader_preload, get(), static_cast<uint64_t>(timeout.count()), &count);
    return count;
  }

  void prepare() const { detail::call(shaderd_shader_prepare, get()); }
  void cancel() const noexcept { shaderd_shader_cancel(get()); }

  shaderd_shader* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<shaderd_shader, shaderd_shader_release> handle_;
};

class Resolver {
 public:
  explicit Resolver(const Client& client)
      : handle_(detail::create<shaderd_resolver>(shaderd_resolver_create, client.get())) {}

  Result resolve(const Shader& shader, const shaderd_draw& draw) noexcept {
    return resolve(shader.get(), draw);
  }
  Result resolve(shaderd_shader* shader, const shaderd_draw& draw) noexcept {
    return Result(shaderd_resolve(get(), shader, &draw));
  }

  void capture(const shaderd_capture_info& info, const char* path) {
    detail::call(shaderd_capture, get(), &info, path);
  }

  shaderd_resolver* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<shaderd_resolver, shaderd_resolver_destroy> handle_;
};

// Makes the draw read through memory.read(uint64_t address, void* out, size_t size), which returns whether
// all of the range is mapped, or else a shaderd_read_status.
template <typename Memory>
void read_from(Memory& memory, shaderd_draw& draw) noexcept {
  draw.read_context = detail::context_of(memory);
  if constexpr (std::is_same_v<decltype(memory.read(uint64_t{}, draw.read_context, size_t{})),
                               shaderd_read_status>) {
    draw.try_read = detail::read<Memory, shaderd_read_status>;
  } else {
    draw.read = detail::read<Memory>;
    draw.try_read = nullptr;
  }
}

}  // namespace shaderd::client

#endif
