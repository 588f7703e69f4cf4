/* Bounded reads and whole writes, without stdio. Failures are negative errnos. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proctop/base/buffer.h"
#include "proctop/base/span.h"

int file_open(int dir_fd, const char *path);
int file_open_dir(int dir_fd, const char *path);
/* Takes a negative errno too, and does nothing with it. */
void file_close(int fd);

/* Replaces `into` with the file, or with its first `limit` bytes and returns -EFBIG. */
int file_read(int dir_fd, const char *path, size_t limit, struct buffer *into);
int file_read_open(int fd, size_t limit, struct buffer *into);

/* The same for a file that the kernel hands over in one piece; it saves the read that finds the
 * end. */
int file_read_record(int dir_fd, const char *path, size_t limit, struct buffer *into);
/* The same from a descriptor that was just opened, and from one that was read before. */
int file_read_open_record(int fd, size_t limit, struct buffer *into);
int file_reread_record(int fd, size_t limit, struct buffer *into);

/* A short file, such as one of sysfs, as a string without the blanks around it. */
int file_read_value(int dir_fd, const char *path, char *out, size_t size);
int file_read_number(int dir_fd, const char *path, int64_t *number);

int file_write(int fd, struct span bytes);

/* Reads a file of any size line by line, in fixed memory. Overlong lines are cut. */
struct line_reader {
	int fd;
	struct span unread;
	bool in_long_line;
	char bytes[16384];
};

int line_reader_open(struct line_reader *reader, int dir_fd, const char *path);
/* 1 and the next line, which lasts until the next call; 0 at the end; or a negative errno. */
int line_reader_next(struct line_reader *reader, struct span *line);
void line_reader_close(struct line_reader *reader);
