#include "kept_files.h"

#include <unistd.h>

#include "proctop/base/array.h"
#include "proctop/base/file.h"

enum {
	/* Each holds a page of kernel memory. */
	MOST_KEPT = 4096,
	/* Below this limit, counters need the descriptors more. */
	LEAST_LIMIT = 4096,
	/* A short-lived process would not pay its descriptors back. */
	STREAK_TO_KEEP = 2,
	SAMPLES_TO_EXPIRE = 4,
};

size_t kept_files_share(size_t descriptor_limit)
{
	return descriptor_limit < LEAST_LIMIT ? 0 : MIN(descriptor_limit / 4, MOST_KEPT);
}

int kept_files_take(struct keeper *keeper, struct kept_files *files, enum kept_file file)
{
	int *slot = file == KEPT_NEVER ? NULL : &files->fds[file];

	if (!slot || !*slot)
		return -1;

	const int fd = *slot;
	*slot = 0;
	keeper->room++;
	return fd;
}

void kept_files_offer(struct keeper *keeper, struct kept_files *files, enum kept_file file, int fd)
{
	int *slot = file == KEPT_NEVER ? NULL : &files->fds[file];

	if (files->read_in != keeper->sample && files->samples_read < STREAK_TO_KEEP)
		files->samples_read++;
	files->read_in = keeper->sample;
	if (!slot || !fd || !keeper->room || files->samples_read < STREAK_TO_KEEP) {
		close(fd);
		return;
	}
	*slot = fd;
	keeper->room--;
}

struct loan kept_files_lend(struct keeper *keeper, struct kept_files *files, enum kept_file file)
{
	const int fd = kept_files_take(keeper, files, file);

	if (file == KEPT_NEVER || !keeper->room || files->samples_read < STREAK_TO_KEEP)
		return (struct loan){ KEPT_NEVER, fd };
	keeper->room--;
	return (struct loan){ file, fd };
}

void loan_conclude(struct loan *loan, int result)
{
	if (result == 0 && loan->file != KEPT_NEVER)
		return;
	file_close(loan->fd);
	loan->fd = -1;
}

void kept_files_settle(struct keeper *keeper, struct kept_files *files, struct loan *loan)
{
	keeper->room += loan->file != KEPT_NEVER;
	if (files && loan->fd >= 0)
		kept_files_offer(keeper, files, loan->file, loan->fd);
	else
		file_close(loan->fd);
	loan->fd = -1;
}

void kept_files_expire(struct keeper *keeper, struct kept_files *files)
{
	if (files->samples_read && (uint16_t)(keeper->sample - files->read_in) > SAMPLES_TO_EXPIRE)
		kept_files_close(keeper, files);
}

void kept_files_close(struct keeper *keeper, struct kept_files *files)
{
	for (size_t i = 0; i < KEPT_FILE_COUNT; i++) {
		if (files->fds[i]) {
			close(files->fds[i]);
			keeper->room++;
		}
	}
	*files = (struct kept_files){ 0 };
}
