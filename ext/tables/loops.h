/* The loops that gain from vector instructions. kernels.h includes this once for each instruction set,
 * with KERNEL(name) and TARGET defined. Every set does the same arithmetic in the same order. */

/* Arrow buffers need not be aligned, hence memcpy. */
#define WIDEN(type)                                                                    \
    for (int64_t i = 0; i < count; i++) {                                              \
        type value;                                                                    \
        memcpy(&value, (const char *)data + (start + i) * sizeof value, sizeof value); \
        out[i] = (double)value;                                                        \
    }                                                                                  \
    break

TARGET static void KERNEL(widen)(char format, const void *data, int64_t start, int64_t count,
                                 double *RESTRICT out)
{
    switch (format) {
    case 'c': WIDEN(int8_t);
    case 'C': WIDEN(uint8_t);
    case 's': WIDEN(int16_t);
    case 'S': WIDEN(uint16_t);
    case 'i': WIDEN(int32_t);
    case 'I': WIDEN(uint32_t);
    case 'l': WIDEN(int64_t);
    case 'L': WIDEN(uint64_t);
    case 'f': WIDEN(float);
    case 'g': WIDEN(double);
    case 'b':
        for (int64_t first = 0; first < count; first += 64) {
            int64_t rows = count - first < 64 ? count - first : 64;
            uint64_t word = bits_at(data, start + first, rows);
            for (uint64_t i = 0; i < (uint64_t)rows; i++)
                out[first + i] = (word >> i) & 1 ? 1.0 : 0.0;
        }
    }
}

#undef WIDEN

TARGET static void KERNEL(divide)(double *values, double divisor, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        values[i] /= divisor;
}

TARGET static void KERNEL(fill_nulls)(double *RESTRICT values, const uint8_t *validity, int64_t start,
                                      const double *fallback, int64_t count)
{
    for (int64_t first = 0; first < count; first += 64) {
        int64_t rows = count - first < 64 ? count - first : 64;
        uint64_t word = bits_at(validity, start + first, rows);
        for (uint64_t i = 0; i < (uint64_t)rows; i++) {
            double value = values[first + i], other = fallback[first + i];
            values[first + i] = (word >> i) & 1 ? value : other;
        }
    }
}

TARGET static int KERNEL(all_within)(const double *values, double most, int64_t count, const void *upcoming)
{
    int64_t lanes[LINE] = {0}, good = 0, i = 0;
    for (; i + LINE <= count; i += LINE) {
        prefetch(past(upcoming, i * sizeof *values));
        ROLLED for (int lane = 0; lane < LINE; lane++)
            lanes[lane] += (values[i + lane] >= 0.0) & (values[i + lane] <= most);
    }
    for (; i < count; i++)
        good += (values[i] >= 0.0) & (values[i] <= most);
    for (int lane = 0; lane < LINE; lane++)
        good += lanes[lane];
    return good == count;
}

TARGET static int KERNEL(none_above)(const double *parts, const double *wholes, double slack, int64_t count)
{
    int64_t above = 0;
    for (int64_t i = 0; i < count; i++)
        above += parts[i] > wholes[i] * slack;
    return above == 0;
}

/* Separate running sums let the compiler use vectors without reordering any addition. */
TARGET static double KERNEL(sum)(const double *values, int64_t count)
{
    enum { LANES = 32 };
    double lanes[LANES] = {0}, total = 0.0;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += values[i + lane];
    for (int width = LANES / 2; width; width /= 2)
        for (int lane = 0; lane < width; lane++)
            lanes[lane] += lanes[lane + width];
    for (; i < count; i++)
        total += values[i];
    return total + lanes[0];
}

TARGET static uint64_t KERNEL(sum_counts)(const uint64_t *counts, int64_t count)
{
    uint64_t lanes[LINE] = {0}, total = 0;
    int64_t i = 0;
    for (; i + LINE <= count; i += LINE) {
        prefetch(past(counts + i, LEAD));
        ROLLED for (int lane = 0; lane < LINE; lane++)
            lanes[lane] += counts[i + lane];
    }
    for (; i < count; i++)
        total += counts[i];
    for (int lane = 0; lane < LINE; lane++)
        total += lanes[lane];
    return total;
}

TARGET static void KERNEL(score)(const ScoreInputs *inputs, int64_t count, double *RESTRICT out)
{
    const ScoreInputs in = *inputs;
    for (int64_t i = 0; i < count; i++) {
        double answered = in.decayed_attempts[i] + in.decayed_unanswered[i] - in.discounted_attempts[i];
        double settled = answered > 0.0 ? answered : 0.0;
        double reward = in.decayed_successes[i] - in.quality_weight * in.decayed_shortfall[i]
                        - in.discounted_successes[i];
        double rate = reward / settled;
        /* Picks in flight are visits, as in Liu et al., "Watch the Unobserved", 2020. */
        double visits = settled + in.in_flight[i] > 1.0 ? settled + in.in_flight[i] : 1.0;
        double scaled = (settled > 0.0 ? rate : in.neutral_prior) * visits;
        double tries = in.attempts[i] + in.unanswered[i] + in.in_flight[i];
        double score = uct(settled == visits ? reward : scaled, in.bonus[i], visits);
        out[i] = (tries < in.minimum_attempts ? INFINITY : score) - in.penalty[i];
    }
}

/* In one loop, the loads, conversions and checks all happen while the divider is busy. */
TARGET static int KERNEL(score_counts)(const uint64_t *attempts, const uint64_t *successes, uint64_t most,
                                       double bonus, double minimum_attempts, int64_t count,
                                       double *RESTRICT out)
{
    uint64_t lanes[LINE] = {0}, signs = 0;
    int64_t i = 0;
    for (; i + LINE <= count; i += LINE) {
        prefetch(past(attempts + i, LEAD));
        prefetch(past(successes + i, LEAD));
        prefetch(past(out + i, LEAD));
        ROLLED for (int lane = 0; lane < LINE; lane++) {
            out[i + lane] = uct_of_counts(attempts[i + lane], successes[i + lane], bonus, minimum_attempts);
            lanes[lane] |= signs_of_counts(attempts[i + lane], successes[i + lane], most);
        }
    }
    for (; i < count; i++) {
        out[i] = uct_of_counts(attempts[i], successes[i], bonus, minimum_attempts);
        signs |= signs_of_counts(attempts[i], successes[i], most);
    }
    for (int lane = 0; lane < LINE; lane++)
        signs |= lanes[lane];
    return !(signs >> 63);
}

static const Kernels KERNEL(kernels) = {
    KERNEL(widen), KERNEL(divide), KERNEL(fill_nulls), KERNEL(all_within), KERNEL(none_above),
    KERNEL(sum), KERNEL(sum_counts), KERNEL(score), KERNEL(score_counts),
};

#undef KERNEL
#undef TARGET
