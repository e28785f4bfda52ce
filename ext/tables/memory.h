/* Hints that hide the wait for memory. Where a platform has none, nothing but speed changes. */

#ifndef DRAFTPICK_MEMORY_H
#define DRAFTPICK_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
/* Without the empty asm, GCC drops calls to a function that does nothing but prefetch. */
#define prefetch(address) do { __builtin_prefetch(address); __asm__ __volatile__(""); } while (0)
#elif defined(_M_X64)
#include <xmmintrin.h>
#define prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define prefetch(address) ((void)(address))
#endif

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* A prefetch never faults, so its address may lie past the array, where adding to a pointer may not go. */
static inline const void *past(const void *start, size_t size)
{
    return (const void *)((uintptr_t)start + size);
}

/* Skips fewer than `alignment` bytes, which is a power of two. */
static inline void *align_up(void *address, size_t alignment)
{
    return (char *)address + ((0 - (uintptr_t)address) & (alignment - 1));
}

#endif
