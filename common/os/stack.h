#pragma once

#include <cstddef>
#include <functional>

namespace shaderd::os {

// Runs `work` on this thread, but on a stack of its own. What it throws is passed on.
void call_on_stack(size_t bytes, const std::function<void()>& work);

// Runs the rest of a program on a stack of that size, whose overflow is a crash. `work` must not throw.
void continue_on_stack(size_t bytes, const std::function<void()>& work);

}  // namespace shaderd::os
