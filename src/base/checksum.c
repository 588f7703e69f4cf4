#include "proctop/base/checksum.h"

/* What bits leave behind once they are shifted out. */
#define SHIFT_1(crc) ((crc) >> 1 ^ ((crc)&1U) * 0xEDB88320U)
#define SHIFT_4(crc) SHIFT_1(SHIFT_1(SHIFT_1(SHIFT_1(crc))))
#define FOUR(n) SHIFT_4(n), SHIFT_4((n) + 1), SHIFT_4((n) + 2), SHIFT_4((n) + 3)

uint32_t checksum_add(uint32_t earlier, struct span bytes)
{
	static const uint32_t of_high[16] = { FOUR(0U), FOUR(4U), FOUR(8U), FOUR(12U) };
	uint32_t of_low[16];
	uint32_t crc = ~earlier;

	/* The two halves of a byte are looked up side by side. */
	for (unsigned i = 0; i < 16; i++)
		of_low[i] = of_high[i] >> 4 ^ of_high[of_high[i] & 15];
	for (size_t i = 0; i < bytes.length; i++) {
		crc ^= (uint8_t)bytes.at[i];
		crc = crc >> 8 ^ of_high[crc >> 4 & 15] ^ of_low[crc & 15];
	}
	return ~crc;
}
