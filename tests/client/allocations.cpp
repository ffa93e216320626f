// Counts allocations underneath operator new, so that a C library's show too.

#include <cstddef>

namespace {
thread_local size_t count = 0;
}

namespace shaderd::client::test {
size_t allocations() { return count; }
}  // namespace shaderd::client::test

#pragma GCC visibility push(default)
extern "C" {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

void __sanitizer_malloc_hook(const volatile void*, size_t) { ++count; }

#else

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t items, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

void* malloc(size_t size) { return ++count, __libc_malloc(size); }
void* calloc(size_t items, size_t size) { return ++count, __libc_calloc(items, size); }
void* realloc(void* block, size_t size) { return ++count, __libc_realloc(block, size); }
void* aligned_alloc(size_t alignment, size_t size) { return ++count, __libc_memalign(alignment, size); }

#endif
}
#pragma GCC visibility pop
