/* Bounded reads and whole writes, without stdio. Failures are negative errnos. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proctop/base/buffer.h"
#include "proctop/base/span.h"

/* Whether it is "-", which stands for standard input or output. */
bool path_is_stream(const char *path);
/* Whether it is neither that nor empty. */
bool path_names_file(const char *path);

int file_open(int dir_fd, const char *path);
int file_open_dir(int dir_fd, const char *path);
/* Takes a negative errno too, and does nothing with it. */
void file_close(int fd);

/* Replaces `into` with the file, or with its first `limit` bytes and returns -EFBIG. */
int file_read(int dir_fd, const char *path, size_t limit, struct buffer *into);
int file_read_open(int fd, size_t limit, struct buffer *into);

/* The same for a file that the kernel hands over whole: no second read looks for its end. */
int file_read_record(int dir_fd, const char *path, size_t limit, struct buffer *into);
/*
 * The same through a descriptor that stays open, or -1. One that fails is opened anew: in /proc it
 * does once its process has ended, though another may have the PID by now.
 */
int file_read_kept_record(int *fd, int dir_fd, const char *path, size_t limit, struct buffer *into);
/* The same for a file that may come in pieces. */
int file_read_kept(int *fd, int dir_fd, const char *path, size_t limit, struct buffer *into);

/* A short file, such as one of sysfs, as a string without the blanks around it. */
int file_read_value(int dir_fd, const char *path, char *out, size_t size);
int file_read_number(int dir_fd, const char *path, int64_t *number);

int file_write(int fd, struct span bytes);
/* Whether it became readable in that time, or hung up. With -1, only a signal ends the wait. */
bool file_await(int fd, int timeout_ms);

/* Reads a file of any size line by line, in fixed memory. Overlong lines are cut. */
struct line_reader {
	int fd;
	struct span unread;
	bool in_long_line;
	char bytes[16384];
};

int line_reader_open(struct line_reader *reader, int dir_fd, const char *path);
/* The same from where an open descriptor stands. */
void line_reader_start(struct line_reader *reader, int fd);
/* 1 and the next line, which lasts until the next call; 0 at the end; or a negative errno. */
int line_reader_next(struct line_reader *reader, struct span *line);
void line_reader_close(struct line_reader *reader);
