#include "proctop/base/dir.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proctop/base/file.h"

/* The kernel's struct linux_dirent64, which older C libraries do not declare. */
struct kernel_entry {
	uint64_t inode;
	int64_t offset;
	uint16_t size;
	uint8_t type;
	char name[];
};

int dir_open(struct dir *dir, int parent_fd, const char *path)
{
	dir->next = 0;
	dir->filled = 0;
	dir->fd = file_open_dir(parent_fd, path);
	return MIN(dir->fd, 0);
}

void dir_close(struct dir *dir)
{
	file_close(dir->fd);
	dir->fd = -1;
}

int dir_next(struct dir *dir, const char **name)
{
	do {
		if (dir->next == dir->filled) {
			const long filled =
				syscall(SYS_getdents64, dir->fd, dir->entries, sizeof dir->entries);

			if (filled <= 0)
				return filled < 0 ? -errno : 0;
			dir->next = 0;
			dir->filled = (size_t)filled;
		}

		const char *entry = dir->entries + dir->next;
		uint16_t size;

		memcpy(&size, entry + offsetof(struct kernel_entry, size), sizeof size);
		dir->next += size;
		*name = entry + offsetof(struct kernel_entry, name);
	} while (**name == '.' && (strcmp(*name, ".") == 0 || strcmp(*name, "..") == 0));
	return 1;
}

int dir_list_numbers(int parent_fd, const char *path, int_array *numbers)
{
	struct dir dir;
	const char *name = "";
	int result = dir_open(&dir, parent_fd, path);

	numbers->count = 0;
	while (result >= 0 && (result = dir_next(&dir, &name)) > 0) {
		uint64_t number;

		if (span_to_u64(span_of(name), &number) && number <= INT_MAX &&
		    !ARRAY_PUSH(numbers, (int)number))
			result = -ENOMEM;
	}
	dir_close(&dir);
	ARRAY_SORT(numbers, array_compare_ints);
	return result;
}
