/*
 * Adds the sockets' growth to the counters of their owners, and the rest to LIST_TRAFFIC. Owners
 * can be found after a table has come, so all is worked out anew from the counters before it.
 */
#pragma once

#include "socket_owners.h"

/* Of a process that has, or has had, a TCP or UDP socket. */
struct traffic_account {
	struct tcp_traffic before;
	uint8_t gaps_before;
	struct tcp_traffic now;
	bool falls_short;
	struct text *ports;
};

/* All zeros is an empty one. */
struct traffic_accounts {
	ARRAY_OF(struct traffic_account) all;
	struct entity_list *list_before;
	struct entity_list *list;
	int_array ports;
	struct buffer scratch;
};

/* After socket_owners_advance(): what has been posted is final. */
void traffic_accounts_advance(struct traffic_accounts *accounts);
/* Right after socket_owners_find(). Changes the processes' records, and replaces `list`. */
int traffic_accounts_post(struct traffic_accounts *accounts, struct provider_context *context,
			  const struct socket_tracker *tracker, const struct socket_owners *owners,
			  bool has_lost_closes);
void traffic_accounts_free(struct traffic_accounts *accounts);
