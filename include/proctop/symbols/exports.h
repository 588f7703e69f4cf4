/* Where the variables and functions that a binary exports are, once it is loaded. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Sets the offset of each name that the file defines, from the start of its first mapping.
 * -ENOEXEC for what is no 64-bit ELF file; -ENOSYS without libelf. May block.
 */
int exports_find(int dir_fd, const char *path, const char *const *names, uint64_t *offsets,
		 size_t count);
