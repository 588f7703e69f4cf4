/* A process's open files, from what the kernel has in memory. */
#pragma once

#include "proctop/model/entity.h"

/* -E2BIG where there are more than are listed. */
int open_files_read(int process_fd, struct entity_list *list);
