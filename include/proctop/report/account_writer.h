/* Writes an account as a page, as data or as text. */
#pragma once

#include "proctop/base/buffer.h"
#include "proctop/query/account.h"

enum account_format {
	ACCOUNT_TEXT,
	ACCOUNT_HTML,
	ACCOUNT_JSON,
};

/* By the end of the file's name. */
enum account_format account_format_of(const char *path);
void account_write(const struct account_result *result, enum account_format format,
		   struct buffer *out);
