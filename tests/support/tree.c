#include "tree.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proctop/base/buffer.h"
#include "proctop/base/file.h"
#include "test.h"

/* Where a file is made before it is moved into place. */
static const char draft[] = ".draft";

#define FORMAT_PATH(out, format)                                                   \
	do {                                                                       \
		va_list arguments;                                                 \
		va_start(arguments, format);                                       \
		const int length = vsnprintf(out, sizeof(out), format, arguments); \
		va_end(arguments);                                                 \
		assert_in_range(length, 1, sizeof(out) - 1);                       \
	} while (0)

static void check(int result, const char *path)
{
	if (result < 0)
		fail_msg("%s: %s", path, strerror(errno));
}

static void make_directory(const struct tree *tree, const char *path)
{
	if (mkdirat(tree->fd, path, 0755) && errno != EEXIST)
		check(-1, path);
}

static void make_parents(const struct tree *tree, char *path)
{
	for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		make_directory(tree, path);
		*slash = '/';
	}
}

static void place_draft(const struct tree *tree, char *path)
{
	make_parents(tree, path);
	check(renameat(tree->fd, draft, tree->fd, path), path);
}

static void write_file(const struct tree *tree, struct span bytes, char *path)
{
	const int fd = openat(tree->fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	check(fd, path);
	assert_int_equal(file_write(fd, bytes), 0);
	close(fd);
	place_draft(tree, path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status;
	(void)kind;
	(void)walk;
	return remove(path);
}

static void remove_all(const char *path)
{
	check(nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS), path);
}

struct tree *tree_new(void)
{
	const char *parent = getenv("TMPDIR");
	struct tree *tree = malloc(sizeof *tree);

	assert_non_null(tree);
	string_printf(tree->root, sizeof tree->root, "%s/proctop-test-XXXXXX",
		      parent && *parent ? parent : "/tmp");
	check(mkdtemp(tree->root) ? 0 : -1, tree->root);
	tree->fd = file_open_dir(AT_FDCWD, tree->root);
	check(tree->fd, tree->root);
	return tree;
}

void tree_free(struct tree *tree)
{
	close(tree->fd);
	remove_all(tree->root);
	free(tree);
}

int tree_setup(void **state)
{
	*state = tree_new();
	return 0;
}

int tree_teardown(void **state)
{
	tree_free(*state);
	return 0;
}

void tree_write(const struct tree *tree, const char *content, const char *path, ...)
{
	char name[PATH_MAX];

	FORMAT_PATH(name, path);
	write_file(tree, span_of(content), name);
}

void tree_write_span(const struct tree *tree, struct span bytes, const char *path, ...)
{
	char name[PATH_MAX];

	FORMAT_PATH(name, path);
	write_file(tree, bytes, name);
}

void tree_symlink(const struct tree *tree, const char *target, const char *path, ...)
{
	char name[PATH_MAX];

	FORMAT_PATH(name, path);
	check(symlinkat(target, tree->fd, draft), name);
	place_draft(tree, name);
}

void tree_fifo(const struct tree *tree, const char *path, ...)
{
	char name[PATH_MAX];

	FORMAT_PATH(name, path);
	check(mkfifoat(tree->fd, draft, 0644), name);
	place_draft(tree, name);
}

void tree_mkdir(const struct tree *tree, const char *path, ...)
{
	char name[PATH_MAX];

	FORMAT_PATH(name, path);
	make_parents(tree, name);
	make_directory(tree, name);
}

void tree_remove(const struct tree *tree, const char *path, ...)
{
	char name[PATH_MAX];
	char full[2 * PATH_MAX];

	FORMAT_PATH(name, path);
	remove_all(string_printf(full, sizeof full, "%s/%s", tree->root, name));
}
