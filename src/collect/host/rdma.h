/* The ports of RDMA adapters: InfiniBand, Omni-Path, RoCE, iWARP and EFA. */
#pragma once

#include "proctop/model/entity.h"

/* Adds an entity for each. Fails only for lack of memory or descriptors. */
int rdma_read(int root_fd, struct entity_list *list);
