#include "layout.h"

#include "proctop/base/array.h"

/* tests/e2e/python/check_layout.c.in holds each column to that version's headers. */
/* clang-format off */
static const uint16_t offsets[PYTHON_MEMBER_COUNT][PYTHON_NEWEST - PYTHON_OLDEST + 1] = {
	/*                         in the object           in _Py_DebugOffsets */
	/*                         3.9  3.10 3.11 3.12     3.13 3.14 */
	[RUNTIME_INTERPRETERS] = {  32,  32,  40,  40,      40,  40 },
	[INTERPRETER_NEXT]     = {   0,   0,   0,   0,      64,  64 },
	[INTERPRETER_THREADS]  = {   8,   8,  16,  72,      72,  72 },
	[THREAD_NEXT]          = {   8,   8,   8,   8,     168, 192 },
	[THREAD_FRAME]         = {  24,  24,  56,  56,     184, 208 },
	[THREAD_PTHREAD]       = { 176, 176, 152, 136,     192, 216 },
	[THREAD_NATIVE_ID]     = {   0,   0, 160, 144,     200, 224 },
	[FRAME_PREVIOUS]       = {  24,  24,  48,   8,     232, 256 },
	[FRAME_CODE]           = {  32,  32,  32,   0,     240, 264 },
	[FRAME_INSTRUCTION]    = { 104,  96,  56,  56,     248, 272 },
	[FRAME_OWNER]          = {   0,   0,  69,  70,     264, 288 },
	[CODE_FILE]            = { 104, 104, 112, 112,     280, 320 },
	[CODE_NAME]            = { 112, 112, 128, 128,     296, 336 },
	[CODE_FIRST_LINE]      = {  40,  40,  72,  68,     312, 352 },
	[CODE_LINE_TABLE]      = { 120, 120, 136, 136,     304, 344 },
	[CODE_INSTRUCTIONS]    = {   0,   0, 184, 192,     344, 384 },
	[OBJECT_TYPE]          = {   8,   8,   8,   8,     360, 408 },
	[OBJECT_LENGTH]        = {  16,  16,  16,  16,     520, 600 },
	[BYTES_DATA]           = {  32,  32,  32,  32,     528, 608 },
	[STRING_LENGTH]        = {  16,  16,  16,  16,     552, 632 },
	[STRING_STATE]         = {  32,  32,  32,  32,     544, 624 },
	[STRING_ASCII_DATA]    = {  48,  48,  48,  40,     560, 640 },
	/* No version publishes these. */
	[CFRAME_FRAME]         = {   0,   0,   8,   0,       0,   0 },
	[CODE_FLAGS]           = {  36,  36,   0,   0,       0,   0 },
	[OBJECT_REFERENCES]    = {   0,   0,   0,   0,       0,   0 },
	[FRAME_IS_ENTRY]       = {   0,   0,  68,   0,       0,   0 },
	[STRING_WIDE_GAP]      = {  24,  24,  24,  16,      16,  16 },
};
/* clang-format on */

struct python_layout python_layout_of(unsigned minor)
{
	struct python_layout layout;

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		layout.at[i] = offsets[i][minor - PYTHON_OLDEST];
	return layout;
}
