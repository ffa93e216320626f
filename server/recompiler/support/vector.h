#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace shaderd {

template <typename T>
constexpr size_t kBytesOf = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer

// Each pass owns its tables, so a compilation makes some two hundred that are small and soon gone. From
// malloc they are a quarter of a small shader's time. This hands out the thread's last freed block of the
// size instead.
template <typename T>
struct RecyclingAllocator {
  using value_type = T;

  RecyclingAllocator() = default;
  template <typename Other>
  RecyclingAllocator(const RecyclingAllocator<Other>& /*other*/) {}
  bool operator==(const RecyclingAllocator&) const = default;

  static T* allocate(size_t count);
  static void deallocate(T* items, size_t count);
};

template <typename T>
struct Vector : std::vector<T, RecyclingAllocator<T>> {
  using std::vector<T, RecyclingAllocator<T>>::vector;

  // Skips the smallest sizes, and keeps growing out of line so that the rest is inlined.
  void push_back(T item) {
    if (this->size() == this->capacity()) grow();
    if (this->size() == this->capacity()) __builtin_unreachable();
    this->emplace_back(std::move(item));
  }

 private:
  [[gnu::noinline]] void grow() { this->reserve(2 * this->size() + 1 + 127 / kBytesOf<T>); }
};

// List n holds blocks of 2^n bytes, linked by their first word. A sanitizer has to see every block freed.
inline constinit thread_local std::array<void*, SHADERD_SANITIZED ? 0 : 16> free_blocks{};

constexpr size_t size_class(size_t bytes) { return std::bit_width((bytes - 1) | 63); }

template <typename T>
T* RecyclingAllocator<T>::allocate(size_t count) {
  const size_t list = size_class(count * kBytesOf<T>);
  if (list >= free_blocks.size()) return static_cast<T*>(::operator new(count* kBytesOf<T>));
  void*& first = free_blocks[list];
  return static_cast<T*>(first ? std::exchange(first, *static_cast<void**>(first))
                               : ::operator new (size_t{1} << list));
}

template <typename T>
void RecyclingAllocator<T>::deallocate(T* items, size_t count) {
  const size_t list = size_class(count * kBytesOf<T>);
  if (list >= free_blocks.size()) return ::operator delete(items);
  new (items) void*(std::exchange(free_blocks[list], items));
}

}  // namespace shaderd
