/*
 * A temporary directory tree, such as a made-up /proc. Whatever goes wrong fails the test.
 * Paths are printf formats, relative to the root; missing parents are made.
 */
#pragma once

#include <limits.h>

#include "proctop/base/span.h"

struct tree {
	char root[PATH_MAX];
	int fd; /* of the root */
};

#define TREE_PATH(position) __attribute__((format(printf, position, (position) + 1)))

struct tree *tree_new(void);
/* Removes the tree and all in it. */
void tree_free(struct tree *tree);

/* The same two as cmocka fixtures: *state is the tree. */
int tree_setup(void **state);
int tree_teardown(void **state);

/* These replace what was at the path in one step, so that another thread never sees half. */
TREE_PATH(3) void tree_write(const struct tree *tree, const char *content, const char *path, ...);
TREE_PATH(3)
void tree_write_span(const struct tree *tree, struct span bytes, const char *path, ...);
TREE_PATH(3) void tree_symlink(const struct tree *tree, const char *target, const char *path, ...);
TREE_PATH(2) void tree_fifo(const struct tree *tree, const char *path, ...);

TREE_PATH(2) void tree_mkdir(const struct tree *tree, const char *path, ...);
/* A file, or a directory and all in it. */
TREE_PATH(2) void tree_remove(const struct tree *tree, const char *path, ...);
