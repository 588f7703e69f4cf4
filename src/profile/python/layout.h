/* Where each 64-bit CPython keeps the members that lead from its runtime to a line of source. */
#pragma once

#include <stdint.h>

enum {
	PYTHON_OLDEST = 9, /* these are minor versions of Python 3 */
	PYTHON_FIRST_PUBLISHING = 13,
	PYTHON_NEWEST = 14,

	/* The start of _Py_DebugOffsets, which begins the runtime where offsets are published. */
	PUBLISHED_VERSION = 8,
	PUBLISHED_FREE_THREADED = 16,

	/* Values of FRAME_OWNER. From the second on, a frame only marks an entry from C. */
	OWNER_GENERATOR = 1,
	OWNER_FIRST_SHIM = 3,
	/* The bits of CODE_FLAGS for generators and coroutines. */
	CODE_RESUMABLE = 0x2a0,
};

/* The highest value of FRAME_OWNER: 3.12 has one kind of shim, and 3.14 two. */
static inline unsigned last_owner_of(unsigned minor)
{
	return OWNER_FIRST_SHIM - 1U + (minor >= 12 ? 1U : 0U) + (minor >= 14 ? 1U : 0U);
}

#define PUBLISHED_COOKIE "xdebugpy"

enum python_member {
	RUNTIME_INTERPRETERS,
	INTERPRETER_NEXT,
	INTERPRETER_THREADS,
	THREAD_NEXT,
	THREAD_FRAME, /* in 3.11 and 3.12, the _PyCFrame */
	THREAD_PTHREAD,
	THREAD_NATIVE_ID, /* from 3.11 */
	FRAME_PREVIOUS,
	FRAME_CODE,
	FRAME_INSTRUCTION, /* a pointer; before 3.11, an int */
	FRAME_OWNER,	   /* from 3.11 */
	CODE_FILE,
	CODE_NAME, /* from 3.11, with its class */
	CODE_FIRST_LINE,
	CODE_LINE_TABLE,
	CODE_INSTRUCTIONS, /* from 3.11 */
	OBJECT_TYPE,
	OBJECT_LENGTH, /* of bytes; from 3.11 of code too */
	BYTES_DATA,
	STRING_LENGTH,
	STRING_STATE,
	STRING_ASCII_DATA,
	PUBLISHED_MEMBER_COUNT,

	CFRAME_FRAME = PUBLISHED_MEMBER_COUNT, /* in 3.11 and 3.12 */
	CODE_FLAGS,			       /* before 3.11 */
	OBJECT_REFERENCES,		       /* before 3.11 */
	FRAME_IS_ENTRY,			       /* in 3.11: C has called it */
	STRING_WIDE_GAP,		       /* from ASCII data to that of other strings */
	PYTHON_MEMBER_COUNT,
};

struct python_layout {
	uint16_t at[PYTHON_MEMBER_COUNT];
};

/* Where offsets are published, those members have their offset's place in _Py_DebugOffsets. */
struct python_layout python_layout_of(unsigned minor);
