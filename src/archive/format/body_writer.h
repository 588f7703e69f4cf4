/* Writes a frame's body, before compression. */
#pragma once

#include "cells.h"
#include "proctop/base/buffer.h"

/* The names of all tables and columns, with which a full frame starts. */
void body_write_schema(struct buffer *out);

/* Writes what turns `base`, which may be NULL, into `target`. Returns how many rows that adds. */
size_t body_write_changes(const struct snapshot *base, const struct snapshot *target,
			  const struct omissions *omissions, struct buffer *out);
