#include "paths.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/base/file.h"

struct build_id_text build_id_text(const struct build_id *id)
{
	struct build_id_text text = { "" };

	for (size_t i = 0; i < id->length; i++)
		string_append(text.digits, sizeof text.digits, "%02x", id->bytes[i]);
	return text;
}

struct build_id build_id_in_notes(struct span notes)
{
	Elf32_Nhdr note;

	for (uint64_t at = 0; at + sizeof note <= notes.length;) {
		memcpy(&note, notes.at + at, sizeof note);

		const uint64_t name_at = at + sizeof note;
		const uint64_t id_at =
			name_at + roundup((uint64_t)note.n_namesz, sizeof(Elf32_Word));
		at = id_at + roundup((uint64_t)note.n_descsz, sizeof(Elf32_Word));
		if (at <= notes.length && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof "GNU" &&
		    !memcmp(notes.at + name_at, "GNU", sizeof "GNU"))
			return build_id_of((struct span){ notes.at + id_at, note.n_descsz });
	}
	return (struct build_id){ 0 };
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
