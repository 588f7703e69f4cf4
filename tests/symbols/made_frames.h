/* Makes unwind tables, byte by byte. */
#pragma once

#include <elf.h>

#include "symbols/unwind_table.h"

enum {
	MADE_FUNCTION = 0x1000,
	MADE_FUNCTION_BYTES = 64,
};

/* An .eh_frame with one function, in which an advance counts bytes and an offset counts words. */
void made_frames_section(struct buffer *out, uint16_t machine, struct span program);
/* From an ELF file that has that section. */
void made_frames_read(struct unwind_table *table, uint16_t machine, struct span section);
/* Asserts that whatever rules the section has are safe to apply. Returns their number. */
unsigned made_frames_check(uint16_t machine, struct span section);
