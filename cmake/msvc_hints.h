#pragma once

// The two hints to the optimiser that the recompiler gives by GCC's names.

#include <xmmintrin.h>

#define __builtin_prefetch(address) _mm_prefetch((const char*)(address), _MM_HINT_T0)
#define __builtin_unreachable() __assume(0)
