/* Pages of the hugetlb pool, which the kernel counts in neither RSS nor PSS. */
#pragma once

#include "proctop/query/query.h"

/* Whether a process on any of the nodes can have some. */
bool hugetlb_is_in_use(const struct query *query);
/* What the row's processes map. A page that several of them share counts once. */
struct value hugetlb_of_row(const struct interval *interval, const struct row *row);
/* The row's PSS with that. Where PSS is denied, huge pages alone give a partial figure. */
struct value hugetlb_added_to(struct value pss, const struct interval *interval,
			      const struct row *row);
