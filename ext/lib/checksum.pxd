# CRC-32, as in zlib. A call to zlib through Python would cost more than the work on a short message.

from libc.stdint cimport uint32_t


cdef extern from *:
    """
    static uint32_t crc_tables[8][256];

    static void prepare_crc32(void) {
        for (uint32_t byte = 0; byte < 256; byte++) {
            uint32_t crc = byte;
            for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
            crc_tables[0][byte] = crc;
        }
        for (int k = 1; k < 8; k++)
            for (int byte = 0; byte < 256; byte++)
                crc_tables[k][byte] = crc_tables[k - 1][byte] >> 8 ^ crc_tables[0][crc_tables[k - 1][byte] & 255];
    }

    /* Eight bytes at a step (Kounavis and Berry, 2005). */
    static inline uint32_t crc32_of(const void* data, size_t size, uint32_t start) {
        const unsigned char* at = (const unsigned char*)data;
        uint32_t crc = ~start;
        for (; size >= 8; size -= 8, at += 8) {
            uint32_t next = 0;
            for (int k = 0; k < 8; k++) next ^= crc_tables[7 - k][at[k] ^ (k < 4 ? crc >> 8 * k & 255 : 0)];
            crc = next;
        }
        for (; size; size--, at++) crc = crc >> 8 ^ crc_tables[0][(crc ^ *at) & 255];
        return ~crc;
    }
    """
    void prepare_crc32() noexcept nogil  # once, when a module that uses it is imported
    uint32_t crc32_of(const void* data, size_t size, uint32_t start) noexcept nogil
