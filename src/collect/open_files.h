/* A process's open files, from what the kernel has in memory. */
#pragma once

#include "proctop/model/item.h"

/* -E2BIG where there are more than are listed. */
int open_files_read(int process_fd, struct item_list *list);
