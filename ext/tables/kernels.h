/* Kernels over plain arrays, and the choice of instruction set. Nothing here knows of Python. */

#ifndef DRAFTPICK_KERNELS_H
#define DRAFTPICK_KERNELS_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "memory.h"

#define RESTRICT __restrict

/* A loop over a column takes a cache line's values at a time, and prefetches one line as it does. Asked for
 * all at once, a block's lines would stall the processor. */
enum { LINE = CACHE_LINE / 8, LEAD = 8192 /* bytes */ };

/* GCC would unroll a short loop first, and then fail to vectorise it. */
#if defined(__GNUC__) && !defined(__clang__)
#define ROLLED _Pragma("GCC unroll 1")
#else
#define ROLLED
#endif

/* Each array has a value for every row of a block. */
typedef struct {
    const double *attempts, *unanswered, *in_flight;
    const double *decayed_attempts, *decayed_successes, *decayed_unanswered, *decayed_shortfall;
    const double *discounted_attempts, *discounted_successes;
    const double *bonus;   /* c * sqrt(ln N_total) of the row's task type */
    const double *penalty; /* what time and cost take off */
    double quality_weight, neutral_prior, minimum_attempts;
} ScoreInputs;

typedef struct {
    /* Converts values of an Arrow format to doubles. */
    void (*widen)(char format, const void *data, int64_t start, int64_t count, double *out);
    void (*divide)(double *values, double divisor, int64_t count);
    void (*fill_nulls)(double *values, const uint8_t *validity, int64_t start, const double *fallback,
                       int64_t count);
    /* Whether all are from 0 to `most`, which NaN is not. Prefetches as many bytes from `upcoming` on. */
    int (*all_within)(const double *values, double most, int64_t count, const void *upcoming);
    int (*none_above)(const double *parts, const double *wholes, double slack, int64_t count);
    double (*sum)(const double *values, int64_t count);
    uint64_t (*sum_counts)(const uint64_t *counts, int64_t count);
    void (*score)(const ScoreInputs *inputs, int64_t count, double *out);
    /* `score` for rows of one task type with these two counts alone, and a `minimum_attempts` of at least 1.
     * Returns whether 0 <= successes <= attempts <= most in every row. */
    int (*score_counts)(const uint64_t *attempts, const uint64_t *successes, uint64_t most, double bonus,
                        double minimum_attempts, int64_t count, double *out);
} Kernels;

/* 1 to 64 bits of an Arrow bitmap, lowest first. Reads no byte that holds none of them. */
static inline uint64_t bits_at(const uint8_t *bitmap, int64_t start, int64_t count)
{
    const uint8_t *bytes = bitmap + start / 8;
    int64_t skipped = start % 8;
    uint64_t word = bytes[0] >> skipped;
    for (int64_t i = 1; 8 * i < skipped + count; i++)
        word |= (uint64_t)bytes[i] << (8 * i - skipped);
    return word;
}

/* Exact for counts under 2**52, and unlike a cast it has a vector form in every instruction set. */
static inline double count_as_double(uint64_t count)
{
    uint64_t bits = count | UINT64_C(0x4330000000000000);
    double shifted;
    memcpy(&shifted, &bits, sizeof shifted);
    return shifted - 4503599627370496.0;
}

/* UCT (Kocsis and Szepesvari, 2006): Q + K / sqrt(visits), for `visits` of at least 1 and a `reward` of
 * Q * visits. A common denominator saves a division, and the divider is what a score waits for. */
static inline double uct(double reward, double bonus, double visits)
{
    return (reward + bonus * sqrt(visits)) / visits;
}

static inline double uct_of_counts(uint64_t attempts, uint64_t successes, double bonus, double least)
{
    double tries = count_as_double(attempts), score = uct(count_as_double(successes), bonus, tries);
    return tries < least ? INFINITY : score;
}

/* The top bit is set unless 0 <= successes <= attempts <= most. */
static inline uint64_t signs_of_counts(uint64_t attempts, uint64_t successes, uint64_t most)
{
    return successes | (attempts - successes) | attempts | (most - attempts);
}

#define KERNEL(name) name##_baseline
#define TARGET
#include "loops.h"

#if defined(__GNUC__) && defined(__x86_64__)
#define HAS_DISPATCH

#define KERNEL(name) name##_avx2
#define TARGET __attribute__((target("avx2")))
#include "loops.h"

#define KERNEL(name) name##_avx512
#define TARGET __attribute__((target("avx512f,avx512dq")))
#include "loops.h"
#endif

/* NULL when this build or this processor lacks the instruction set. */
static const Kernels *kernels_named(const char *name)
{
#ifdef HAS_DISPATCH
    if (!strcmp(name, "avx512") && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        return &kernels_avx512;
    if (!strcmp(name, "avx2") && __builtin_cpu_supports("avx2"))
        return &kernels_avx2;
#endif
    return strcmp(name, "baseline") ? NULL : &kernels_baseline;
}

#endif
