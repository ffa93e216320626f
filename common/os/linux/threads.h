#pragma once

#include <pthread.h>

namespace shaderd::os {

// For the threads that start from now on. Otherwise it follows the limit on the main thread's stack.
inline void set_thread_stack_size(size_t bytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

}  // namespace shaderd::os
