#include "plain_terminal.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <term.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"

/* The compiled form is that of term(5). */
enum {
	MAGIC = 0432,
	ABSENT = 0xFFFF,
	FLAG_COUNT = 16,
	NUMBER_COUNT = 16,
	STRING_COUNT = 361,
};

/* clang-format off */
static const char *const flags[] = { "am", "xenl", "msgr" };
static const struct {
	const char *name;
	unsigned value;
} numbers[] = { { "cols", 80 }, { "lines", 24 }, { "colors", 8 }, { "pairs", 64 } };
static const char *const strings[][2] = {
	{ "bel", "\a" }, { "cr", "\r" }, { "ind", "\n" }, { "cud1", "\n" }, { "cub1", "\b" },
	{ "cuf1", "\033[C" }, { "cuu1", "\033[A" }, { "home", "\033[H" },
	{ "cup", "\033[%i%p1%d;%p2%dH" }, { "clear", "\033[H\033[J" }, { "ed", "\033[J" },
	{ "el", "\033[K" }, { "sgr0", "\033[m" }, { "bold", "\033[1m" }, { "dim", "\033[2m" },
	{ "rev", "\033[7m" }, { "setaf", "\033[3%p1%dm" }, { "setab", "\033[4%p1%dm" },
	{ "op", "\033[39;49m" }, { "civis", "\033[?25l" }, { "cnorm", "\033[?25h" },
	{ "smcup", "\033[?1049h" }, { "rmcup", "\033[?1049l" }, { "kbs", "\177" },
	{ "kmous", "\033[M" },
};
/* clang-format on */

static void add_short(struct buffer *out, size_t value)
{
	buffer_printf(out, "%02zx%02zx", value & 0xFF, value >> 8 & 0xFF);
}

static void add_string(struct buffer *out, const char *text)
{
	for (size_t i = 0; i <= strlen(text); i++)
		buffer_printf(out, "%02x", (unsigned char)text[i]);
}

static bool has_flag(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (strcmp(flags[i], name) == 0)
			return true;
	return false;
}

static unsigned number_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (strcmp(numbers[i].name, name) == 0)
			return numbers[i].value;
	return ABSENT;
}

/* For NULL, the size of the whole table. */
static size_t offset_of(const char *name)
{
	size_t offset = 0;

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		if (name && strcmp(strings[i][0], name) == 0)
			return offset;
		offset += strlen(strings[i][1]) + 1;
	}
	return name ? ABSENT : offset;
}

void plain_terminal_offer(void)
{
	const size_t header[] = { MAGIC,	sizeof PLAIN_TERMINAL, FLAG_COUNT,
				  NUMBER_COUNT, STRING_COUNT,	       offset_of(NULL) };
	struct buffer out = { 0 };

	buffer_add(&out, "hex:");
	for (size_t i = 0; i < ARRAY_SIZE(header); i++)
		add_short(&out, header[i]);
	add_string(&out, PLAIN_TERMINAL);
	for (size_t i = 0; i < FLAG_COUNT; i++)
		buffer_add(&out, has_flag(boolnames[i]) ? "01" : "00");
	if ((sizeof PLAIN_TERMINAL + FLAG_COUNT) % 2)
		buffer_add(&out, "00");
	for (size_t i = 0; i < NUMBER_COUNT; i++)
		add_short(&out, number_of(numnames[i]));
	for (size_t i = 0; i < STRING_COUNT; i++)
		add_short(&out, offset_of(strnames[i]));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		add_string(&out, strings[i][1]);
	if (!out.failed)
		setenv("TERMINFO", buffer_string(&out), 1);
	buffer_free(&out);
}
