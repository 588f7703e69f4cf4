/* The file systems that hold files, each with one of its mounts. */
#pragma once

#include "proctop/base/array.h"
#include "proctop/base/span.h"

struct listed_mount {
	uint64_t id;
	uint64_t device;
	bool is_subtree; /* it shows only a part of the file system */
	bool is_local;	 /* statfs() asks no server */
	bool is_killable;
	char type[32];
	char *point; /* as the kernel has it, and not yet clean */
};

typedef ARRAY_OF(struct listed_mount) mount_list;

/* Fills an empty list, in rising order of device. It asks nothing of the file systems. */
int mount_list_read(int proc_fd, mount_list *list);
void mount_list_free(mount_list *list);
