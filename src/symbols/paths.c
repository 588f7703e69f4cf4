#include "paths.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "proctop/base/buffer.h"
#include "proctop/base/file.h"

struct build_id_text build_id_text(const struct build_id *id)
{
	struct build_id_text text = { "" };

	for (size_t i = 0; i < id->length; i++)
		string_append(text.digits, sizeof text.digits, "%02x", id->bytes[i]);
	return text;
}

/* Through the handle, so that it is the file that was examined, whatever the path leads to now. */
static int reopen(int handle, struct stat *status)
{
	char path[32];

	if (fstat(handle, status) < 0)
		return -errno;
	if (!S_ISREG(status->st_mode))
		return -EMEDIUMTYPE;
	string_printf(path, sizeof path, "/proc/self/fd/%d", handle);

	/* Without O_NONBLOCK, the owner's lease on the file would make us wait. */
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

int path_open(struct stat *status, int flags, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	const int length = vsnprintf(path, sizeof path, format, arguments);
	va_end(arguments);
	if (length < 0 || (size_t)length >= sizeof path)
		return -ENAMETOOLONG;

	const int handle = open(path, O_PATH | O_CLOEXEC | flags);
	if (handle < 0)
		return -errno;
	const int fd = reopen(handle, status);
	file_close(handle);
	return fd;
}
