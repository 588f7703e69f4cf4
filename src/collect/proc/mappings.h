/* Where a process's memory is: by mapped file, heap, stacks and anonymous. */
#pragma once

#include "proctop/model/entity.h"

/* May hang on the process's mmap lock. */
int mappings_read(int process_fd, struct entity_list *list);
