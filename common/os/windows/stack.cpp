#include "common/os/stack.h"

#include <exception>
#include <new>

#include "common/os/windows/system.h"

namespace shaderd::os {
namespace {

struct Errand {
  const std::function<void()>& work;
  void* caller;
  std::exception_ptr thrown;
};

void WINAPI run_errand(void* argument) {
  Errand& errand = *static_cast<Errand*>(argument);
  try {
    errand.work();
  } catch (...) {
    errand.thrown = std::current_exception();
  }
  SwitchToFiber(errand.caller);
}

// The one that this thread runs now. It is null until the thread has been made a fibre.
thread_local void* current_fibre = nullptr;

}  // namespace

void call_on_stack(size_t bytes, const std::function<void()>& work) {
  if (current_fibre == nullptr)
    current_fibre = check(ConvertThreadToFiberEx(nullptr, FIBER_FLAG_FLOAT_SWITCH), "make a fibre");
  Errand errand{work, current_fibre};
  void* const callee = CreateFiberEx(0, bytes, FIBER_FLAG_FLOAT_SWITCH, run_errand, &errand);
  if (callee == nullptr) throw std::bad_alloc();
  SwitchToFiber(current_fibre = callee);
  current_fibre = errand.caller;
  DeleteFiber(callee);
  if (errand.thrown) std::rethrow_exception(errand.thrown);
}

// It stays on the first thread, whose CPU time the parent counts.
void continue_on_stack(size_t bytes, const std::function<void()>& work) { call_on_stack(bytes, work); }

}  // namespace shaderd::os
