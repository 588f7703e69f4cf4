#include "progress.h"

#include "proctop/base/array.h"
#include "proctop/base/clock.h"
#include "proctop/base/error.h"
#include "proctop/base/file.h"

#define QUIET_NS (500 * NS_PER_MS)
#define UPDATE_NS (200 * NS_PER_MS)

enum {
	PROGRESS_CELLS = 48
};

void progress_start(struct progress *progress, int fd, bool shows_progress)
{
	*progress = (struct progress){ fd, shows_progress, false, clock_now_ns() + QUIET_NS };
}

bool progress_is_due(const struct progress *progress)
{
	return progress->shows_progress && clock_now_ns() >= progress->due_ns;
}

static void overwrite(const struct progress *progress, const char *text)
{
	char line[PROGRESS_CELLS + 3];

	string_printf(line, sizeof line, "%-*.*s\r", PROGRESS_CELLS, PROGRESS_CELLS, text);
	file_write(progress->fd, span_of(line));
}

void progress_show(struct progress *progress, const char *what, double share)
{
	char text[PROGRESS_CELLS + 1];

	string_printf(text, sizeof text, "proctop: reading %s", what);
	if (share >= 0)
		string_append(text, sizeof text, " (%d%%)", (int)(MIN(share, 1) * 100));
	overwrite(progress, text);
	progress->has_line = true;
	progress->due_ns = clock_now_ns() + UPDATE_NS;
}

void progress_clear(struct progress *progress)
{
	if (progress->has_line)
		overwrite(progress, "");
	progress->has_line = false;
}

void progress_say(struct progress *progress, struct span lines)
{
	while (lines.length) {
		const struct span words = span_cut(&lines, '\n');

		progress_clear(progress);
		error_say(progress->fd, "%.*s", SPAN_ARG(words));
	}
}
