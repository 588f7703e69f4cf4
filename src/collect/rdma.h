/* The ports of RDMA adapters: InfiniBand, Omni-Path, RoCE, iWARP and EFA. */
#pragma once

#include "proctop/model/item.h"

/* Adds an item for each. Fails only for lack of memory or descriptors. */
int rdma_read(int root_fd, struct item_list *list);
