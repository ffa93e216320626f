#include "worker/sandbox.h"

#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <system_error>

#include "common/os/child.h"

namespace shaderd::worker {
namespace {

void check(int result) {
  if (result < 0)
    throw std::system_error(-result, std::generic_category(), "cannot enter the seccomp sandbox");
}

}  // namespace

void enter_sandbox() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_KILL_PROCESS),
                                                                 seccomp_release);
  const auto allow = [&](std::initializer_list<int> calls,
                         std::initializer_list<scmp_arg_cmp> conditions = {}) {
    for (const int call : calls) {
      check(
          seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, call, conditions.size(), conditions.begin()));
    }
  };
  const auto first_is = [](int value) {
    return scmp_arg_cmp{0, SCMP_CMP_EQ, static_cast<scmp_datum_t>(value)};
  };

  allow({SCMP_SYS(recvfrom), SCMP_SYS(sendmsg)}, {first_is(os::parent().socket.get())});
  allow({SCMP_SYS(write), SCMP_SYS(writev)}, {first_is(STDERR_FILENO)});

  const scmp_arg_cmp not_executable{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0};
  const scmp_arg_cmp anonymous{3, SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS, MAP_ANONYMOUS};
  allow({SCMP_SYS(mmap)}, {not_executable, anonymous});
  allow({SCMP_SYS(mprotect)}, {not_executable});
  allow({SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(madvise)});
  allow({SCMP_SYS(getcpu)});  // for mimalloc, where there are several NUMA nodes

  // What the C and C++ libraries use for clocks, one-time initialisation, hash seeds and qsort.
  allow({SCMP_SYS(clock_gettime), SCMP_SYS(gettimeofday), SCMP_SYS(futex), SCMP_SYS(sched_yield),
         SCMP_SYS(getrandom), SCMP_SYS(sysinfo), SCMP_SYS(restart_syscall)});

  // So that abort() reports itself as SIGABRT.
  allow({SCMP_SYS(tgkill)}, {first_is(getpid())});
  allow({SCMP_SYS(getpid), SCMP_SYS(gettid), SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask),
         SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack), SCMP_SYS(exit), SCMP_SYS(exit_group)});

  check(seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_TSYNC, 1));  // every thread
  check(seccomp_load(filter.get()));
}

}  // namespace shaderd::worker
