// Owning C++17 handles over registers.h, which documents every call. Each throws Error.

#ifndef SHADERD_REGISTERS_HPP
#define SHADERD_REGISTERS_HPP

#include "shaderd/registers.h"
#include "shaderd/shaderd.hpp"

namespace shaderd::client {

class Header {
 public:
  Header(const void* bytes, size_t size, uint64_t address = 0)
      : handle_(detail::create<shaderd_header>(shaderd_header_parse, bytes, size, address)) {}

  // `memory` is as in read_from.
  template <typename Memory>
  static Header read(Memory& memory, uint64_t address) {
    return Header(detail::create<shaderd_header>(shaderd_header_read, detail::read<Memory>,
                                                 detail::context_of(memory), address));
  }

  const shaderd_header* operator->() const noexcept { return get(); }
  const shaderd_header* get() const noexcept { return handle_.get(); }

 private:
  explicit Header(shaderd_header* header) : handle_(header) {}

  detail::Handle<shaderd_header, shaderd_header_free> handle_;
};

template <typename Memory>
uint32_t code_size(Memory& memory, uint64_t address) {
  uint32_t bytes = 0;
  detail::call(shaderd_code_size, detail::read<Memory>, detail::context_of(memory), address, &bytes);
  return bytes;
}

class Registers {
 public:
  Registers() : handle_(detail::create<shaderd_registers>(shaderd_registers_create)) {}

  void write(uint32_t space, uint32_t offset, uint32_t value) { write(space, offset, &value, 1); }
  void write(uint32_t space, uint32_t first_offset, const uint32_t* values, size_t count) {
    detail::call(shaderd_registers_write, get(), space, first_offset, values, count);
  }
  void write_pairs(uint32_t space, const shaderd_register* pairs, size_t count) {
    detail::call(shaderd_registers_write_pairs, get(), space, pairs, count);
  }

  void load(const Header& header) { detail::call(shaderd_registers_load, get(), header.get()); }
  void link(const shaderd_header* geometry, const Header& pixel) {
    detail::call(shaderd_registers_link, get(), geometry, pixel.get());
  }

  // Add the code and the host to it.
  shaderd_shader_info describe(uint32_t program, const shaderd_header* header = nullptr,
                               const shaderd_variant* previous = nullptr) {
    auto info = make<shaderd_shader_info>();
    detail::call(shaderd_registers_describe, get(), program, header, previous, &info);
    return info;
  }

  void fill(uint32_t program, shaderd_draw& draw) const {
    detail::call(shaderd_registers_fill_draw, get(), program, &draw);
  }

  shaderd_registers* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<shaderd_registers, shaderd_registers_destroy> handle_;
};

class ShaderTable {
 public:
  // `memory` is as in read_from, and must outlive the table.
  template <typename Memory>
  ShaderTable(const Client& client, Memory& memory,
              shaderd_shader_table_options options = make<shaderd_shader_table_options>()) {
    options.read = detail::read<Memory>;
    options.read_context = detail::context_of(memory);
    handle_.reset(detail::create<shaderd_shader_table>(shaderd_shader_table_create, client.get(), &options));
  }

  void add(const Header& header) { detail::call(shaderd_shader_table_add, get(), header.get()); }
  void forget(uint64_t address, uint64_t size) noexcept { shaderd_shader_table_forget(get(), address, size); }
  void prepare(const Registers& registers, uint32_t program) {
    detail::call(shaderd_shader_table_prepare, get(), registers.get(), program);
  }

  shaderd_shader* find(const Registers& registers, uint32_t program, uint32_t flags = 0,
                       const shaderd_variant* previous = nullptr, const shaderd_variant* next = nullptr) {
    return detail::create<shaderd_shader>(shaderd_shader_table_find, get(), registers.get(), program, flags,
                                          previous, next);
  }

  shaderd_shader_table* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<shaderd_shader_table, shaderd_shader_table_destroy> handle_;
};

}  // namespace shaderd::client

#endif
