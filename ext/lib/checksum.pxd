# CRC-32, as in zlib. A call to zlib through Python would cost more than the work on a short message.

from libc.stdint cimport uint32_t


cdef extern from *:
    """
    static uint32_t crc_tables[16][256];

    static void prepare_crc32(void) {
        for (uint32_t byte = 0; byte < 256; byte++) {
            uint32_t crc = byte;
            for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
            crc_tables[0][byte] = crc;
        }
        for (int k = 1; k < 16; k++)
            for (int byte = 0; byte < 256; byte++)
                crc_tables[k][byte] =
                    crc_tables[k - 1][byte] >> 8 ^ crc_tables[0][crc_tables[k - 1][byte] & 255];
    }

    /* What four bytes add when `after` more follow. It is written out, since -O2 doesn't unroll. */
    static inline uint32_t crc_of_word(const unsigned char* at, uint32_t crc, int after) {
        crc ^= (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
        return (crc_tables[after + 3][crc & 255] ^ crc_tables[after + 2][crc >> 8 & 255])
            ^ (crc_tables[after + 1][crc >> 16 & 255] ^ crc_tables[after][crc >> 24]);
    }

    /* Sixteen bytes at a step (Kounavis and Berry, 2005). */
    static inline uint32_t crc32_of(const void* data, size_t size, uint32_t start) {
        const unsigned char* at = (const unsigned char*)data;
        uint32_t crc = ~start;
        for (; size >= 16; size -= 16, at += 16) {
            uint32_t second_half = crc_of_word(at + 8, 0, 4) ^ crc_of_word(at + 12, 0, 0);
            crc = crc_of_word(at, crc, 12) ^ (crc_of_word(at + 4, 0, 8) ^ second_half);
        }
        for (; size >= 4; size -= 4, at += 4) crc = crc_of_word(at, crc, 0);
        for (; size; size--, at++) crc = crc >> 8 ^ crc_tables[0][(crc ^ *at) & 255];
        return ~crc;
    }
    """
    void prepare_crc32() noexcept nogil  # once, when a module that uses it is imported
    uint32_t crc32_of(const void* data, size_t size, uint32_t start) noexcept nogil
