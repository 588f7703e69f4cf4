/* Directory listing through getdents64 into a fixed buffer: no allocation. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proctop/base/array.h"

struct dir {
	int fd;
	size_t next;
	size_t filled;
	_Alignas(uint64_t) char entries[16384];
};

int dir_open(struct dir *dir, int parent_fd, const char *path);
void dir_close(struct dir *dir);

/* 1 and the next name, which lasts until the next call; 0 at the end; or a negative errno. */
int dir_next(struct dir *dir, const char **name);

/* Replaces `numbers` with the names in a directory that are numbers, in rising order. */
int dir_list_numbers(int parent_fd, const char *path, int_array *numbers);
