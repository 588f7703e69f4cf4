/* What a binary's unwind table says of one address: where the caller's registers are. */
#pragma once

#include "proctop/symbols/symbols.h"

/* Registers have DWARF's numbers. */
enum {
	X86_64_FRAME_POINTER = 6,
	X86_64_STACK_POINTER = 7,
	X86_64_RETURN_ADDRESS = 16,
	ARM64_FRAME_POINTER = 29,
	ARM64_RETURN_ADDRESS = 30,
	ARM64_STACK_POINTER = 31,
	/* The canonical frame address, which is the caller's stack pointer. */
	REGISTER_CFA = 32,
	REGISTER_COUNT,

	/* From the return address down: all of x86-64, and all that a call keeps on arm64. */
	FRAME_RULE_REGISTERS = 17,
};

/* The sum of a register and an offset, or the word that is stored there. */
struct register_rule {
	uint8_t target;
	uint8_t base;
	bool is_stored;
	int32_t offset;
};

enum frame_kind {
	FRAME_NO_TABLE, /* generated code, Go, a missing file, or a build without libdw */
	FRAME_UNLISTED, /* the binary's table has no usable rule for it */
	FRAME_CALLED,
	FRAME_SIGNAL, /* it returns to an instruction that was interrupted, and not after a call */
	FRAME_OUTERMOST,
};

struct frame_rule {
	enum frame_kind kind;
	bool has_frame_pointer; /* so a chain of frame pointers has its caller */
	bool saves_return_address;
	uint8_t count;
	int32_t cfa_addend; /* to what `cfa` gives */
	struct register_rule cfa;
	struct register_rule changed[FRAME_RULE_REGISTERS];
};

/* False in a build without libdw. */
bool symbols_can_unwind(void);

/* As symbols_find(), this may read the binary, and its answers are worth keeping. */
struct frame_rule symbols_frame_rule(struct symbols *symbols, struct binary *binary,
				     uint64_t file_offset);
