#include "common/os/stack.h"

#include <ucontext.h>

#include <exception>
#include <memory>
#include <thread>

#include "common/os/linux/threads.h"

namespace shaderd::os {
namespace {

struct Errand {
  const std::function<void()>& work;
  std::exception_ptr thrown;
};
// makecontext cannot pass a pointer.
thread_local Errand* current_errand = nullptr;

void run_errand() {
  Errand& errand = *current_errand;
  try {
    errand.work();
  } catch (...) {
    errand.thrown = std::current_exception();
  }
}

}  // namespace

void call_on_stack(size_t bytes, const std::function<void()>& work) {
  const auto stack = std::make_unique_for_overwrite<char[]>(bytes);
  Errand errand{work};
  current_errand = &errand;
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = stack.get(), .ss_size = bytes};
  callee.uc_link = &caller;
  makecontext(&callee, run_errand, 0);
  swapcontext(&caller, &callee);
  current_errand = nullptr;
  if (errand.thrown) std::rethrow_exception(errand.thrown);
}

void continue_on_stack(size_t bytes, const std::function<void()>& work) {
  set_thread_stack_size(bytes);
  std::thread(work).join();
}

}  // namespace shaderd::os
