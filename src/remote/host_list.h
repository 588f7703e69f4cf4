/* What the reader of host files needs of that of host lists. */
#pragma once

#include "proctop/remote/targets.h"

#define HOST_BLANKS " \t\r\n"
/* With the quotes that a spreadsheet adds. */
#define HOST_SEPARATORS HOST_BLANKS ",\""

/* Takes up to the next of the separators outside brackets, and drops that. It may be empty. */
struct span host_list_cut(struct span *rest, const char *separators);
/* Whether its colons are those of an IPv6 address. */
bool host_is_ipv6(struct span name);
