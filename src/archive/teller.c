#include "teller.h"

#include "proctop/base/array.h"
#include "proctop/base/clock.h"
#include "proctop/base/error.h"
#include "proctop/base/file.h"

#define QUIET_NS (500 * NS_PER_MS)
#define UPDATE_NS (200 * NS_PER_MS)

enum {
	PROGRESS_CELLS = 48
};

void teller_start(struct teller *teller, int fd, bool shows_progress)
{
	*teller = (struct teller){ fd, shows_progress, false, clock_now_ns() + QUIET_NS };
}

bool teller_is_due(const struct teller *teller)
{
	return teller->shows_progress && clock_now_ns() >= teller->due_ns;
}

static void overwrite(const struct teller *teller, const char *text)
{
	char line[PROGRESS_CELLS + 3];

	string_printf(line, sizeof line, "%-*.*s\r", PROGRESS_CELLS, PROGRESS_CELLS, text);
	file_write(teller->fd, span_of(line));
}

void teller_progress(struct teller *teller, const char *what, double share)
{
	char text[PROGRESS_CELLS + 1];

	string_printf(text, sizeof text, "proctop: reading %s", what);
	if (share >= 0)
		string_append(text, sizeof text, " (%d%%)", (int)(MIN(share, 1) * 100));
	overwrite(teller, text);
	teller->has_line = true;
	teller->due_ns = clock_now_ns() + UPDATE_NS;
}

void teller_clear(struct teller *teller)
{
	if (teller->has_line)
		overwrite(teller, "");
	teller->has_line = false;
}

void teller_say(struct teller *teller, struct span lines)
{
	while (lines.length) {
		const struct span words = span_cut(&lines, '\n');

		teller_clear(teller);
		error_say(teller->fd, "%.*s", SPAN_ARG(words));
	}
}
