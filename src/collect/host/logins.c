/* How many logins the system has on record. */
#include <errno.h>
#include <string.h>
#include <utmp.h>

#include "host.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

#define UTMP_LIMIT ((size_t)16 << 20)

/* Where there is no utmp any more, systemd keeps a file for each session. */
static struct value count_sessions(int root_fd, struct buffer *scratch)
{
	struct dir sessions;
	struct value count = value_of(0);
	const char *name;
	const int result = dir_open(&sessions, root_fd, "run/systemd/sessions");

	if (result < 0)
		return result == -ENOENT ? count : value_missing(status_of_errno(result));
	/* A name with a dot is a FIFO or a draft. */
	while (dir_next(&sessions, &name) > 0)
		count.number += !strchr(name, '.') &&
				file_read(sessions.fd, name, UTMP_LIMIT, scratch) == 0 &&
				strstr(buffer_string(scratch), "\nCLASS=user");
	dir_close(&sessions);
	return count;
}

static struct value count_logins(int root_fd, struct buffer *scratch)
{
	const int result = file_read(root_fd, "run/utmp", UTMP_LIMIT, scratch);
	struct value count = value_of(0);
	struct utmp entry;

	if (result == -ENOENT)
		return count_sessions(root_fd, scratch);
	if (result < 0)
		return value_missing(status_of_errno(result));
	for (size_t at = 0; at + sizeof entry <= scratch->length; at += sizeof entry) {
		memcpy(&entry, scratch->bytes + at, sizeof entry);
		count.number += entry.ut_type == USER_PROCESS && entry.ut_user[0];
	}
	return count;
}

static void run_count(void *data, struct buffer *scratch)
{
	struct login_count *count = data;

	count->value = count_logins(count->root_fd, scratch);
}

static void finish_count(struct provider_context *context, const struct quick_read *read,
			 int result, struct span text)
{
	(void)read;
	(void)text;
	host_of(context)->system[SYSTEM_LOGINS] =
		result < 0 ? value_missing(STATUS_BLOCKED) : host_of(context)->logins.value;
}

void logins_read(struct host_reader *host)
{
	host->logins.root_fd = host->context.root_fd;
	context_read(&host->context,
		     (struct quick_read){ finish_count, .file = HOST_LOGINS, .call = run_count,
					  .data = &host->logins, .size = sizeof host->logins });
}
