/* TCP traffic in an interval. A counter comes as a rate, and TRAFFIC_CONNECTIONS as it stands. */
#pragma once

#include "proctop/derive/interval.h"

/* Why a list that is read on demand cannot be used, or else its own status. */
enum status list_status(const struct interval *interval, enum list_id id);

/* Whether anything is known of the process's sockets. */
enum status traffic_status(const struct interval *interval, const struct task *process);
struct value traffic_of_process(const struct interval *interval, const struct member *process,
				enum traffic_field field);
/* Of the entity at that index of LIST_TRAFFIC. */
struct value traffic_of_entity(const struct interval *interval, size_t index,
			       enum traffic_field field);
/* What the interfaces carried beyond the payload of this namespace's TCP. */
struct value traffic_beyond_tcp(const struct interval *interval, enum traffic_field field);

/* Pairs an entity of LIST_SOCKETS with its former self. */
struct member socket_member(const struct interval *interval, size_t index);
/* Per second. A connection that opened within the interval began at zero. */
struct value socket_rate(const struct member *socket, enum socket_field field);
/* 1 where the socket had more to send than its receiver took, for most of the interval; else 0. */
struct value socket_is_held_back(const struct member *socket);
