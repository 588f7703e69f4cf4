/* The files of --report. Each is replaced whole, by a thread of its own. */
#pragma once

#include "app/setup/settings.h"
#include "proctop/base/work_queue.h"
#include "proctop/query/account.h"

struct report_file {
	char path[PATH_MAX];
	int fd; /* of a pipe or the like, which gets only the last report; otherwise -1 */
};

/* All zeros is none. */
struct report_files {
	size_t count;
	struct report_file all[REPORT_FILE_LIMIT];
	struct work_queue *queue;
	struct error failure; /* of a last report */
};

int report_files_open(struct report_files *files, const struct settings *settings,
		      struct task_place place, struct error *error);
/* Whether the disk has yet to take an earlier report. */
bool report_files_are_behind(struct report_files *files);
int report_files_add(struct report_files *files, const struct account_result *result, bool is_last);
/* Waits for all that was added. */
int report_files_close(struct report_files *files, struct error *error);
