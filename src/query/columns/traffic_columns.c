/* The columns of processes' TCP traffic. Their argument is a set of figures, which are added. */
#include "traffic_columns.h"

#include <string.h>

#include "proctop/derive/traffic.h"

#define FIGURE(name) (1 << TRAFFIC_##name)

MEASURE(traffic)
{
	struct value sum = value_of(0);

	for (enum traffic_field field = 0; field < TRAFFIC_FIGURE_COUNT; field++)
		if (argument >> field & 1)
			sum = value_plus(sum, traffic_of_process(interval, member, field));
	return sum;
}

static struct value text_or_none(const struct text *text)
{
	return text ? (struct value){ .text = text->chars } : value_missing(STATUS_NONE);
}

MEASURE(ports)
{
	const enum status status = traffic_status(interval, member->task);

	return status_is_known(status) ? text_or_none(member->task->texts[TEXT_PORTS])
				       : value_missing(status);
}

static struct value added_figures(const struct row_network *network, int figures)
{
	struct value sum = value_of(0);

	for (enum traffic_field field = 0; field < TRAFFIC_FIGURE_COUNT; field++)
		if (figures >> field & 1)
			sum = value_plus(sum, network->figures[field]);
	return sum;
}

bool network_row_value(const struct column *column, const struct row *row, struct value *value)
{
	const struct row_network *network = row->network;

	if (column->part.of == traffic && network->has_figures)
		*value = added_figures(network, column->part.argument);
	else if (column->part.of == ports && network->ports)
		*value = text_or_none(network->ports);
	else if (!network->explanation)
		return false;
	else if (strcmp(column->name, "name") == 0 || strcmp(column->name, "command") == 0)
		*value = (struct value){ .text = network->explanation };
	else
		*value = value_missing(STATUS_NONE);
	return true;
}

#define TRAFFIC(name, title, unit, width, figures, text)                               \
	{                                                                              \
		name, title, unit, width, TOTAL_SUM, COLUMN_OF_PROCESS, TRAFFIC_FILES, \
			{ traffic, figures }, .help = (text)                           \
	}

/* clang-format off */
static const struct column columns[] = {
	TRAFFIC("tcp_in", "IN/s", UNIT_BYTE_RATE, 6, FIGURE(IN),
		"Received over TCP, loopback included, without headers"),
	TRAFFIC("tcp_out", "OUT/s", UNIT_BYTE_RATE, 6, FIGURE(OUT),
		"Sent over TCP and acknowledged, loopback included, without headers"),
	TRAFFIC("tcp", "TCP/s", UNIT_BYTE_RATE, 6, FIGURE(IN) | FIGURE(OUT),
		"tcp_in plus tcp_out"),
	TRAFFIC("tcp_loopback", "LOOP/s", UNIT_BYTE_RATE, 6, FIGURE(LOOPBACK_IN) | FIGURE(LOOPBACK_OUT),
		"The part of tcp that stays on this node"),
	TRAFFIC("tcp_loopback_in", "LOOP-IN/s", UNIT_BYTE_RATE, 6, FIGURE(LOOPBACK_IN),
		"The part of tcp_in that comes from this node"),
	TRAFFIC("tcp_loopback_out", "LOOP-OUT/s", UNIT_BYTE_RATE, 6, FIGURE(LOOPBACK_OUT),
		"The part of tcp_out that goes to this node"),
	TRAFFIC("tcp_retransmits", "RETR/s", UNIT_RATE, 6, FIGURE(RETRANSMITS),
		"TCP segments sent again"),
	TRAFFIC("connections", "CONNS", UNIT_INTEGER, 5, FIGURE(CONNECTIONS),
		"Open TCP connections; one that processes share counts for one of them"),
	{ "ports", "PORTS", UNIT_TEXT, 5, TOTAL_SAME, COLUMN_OF_PROCESS, TRAFFIC_FILES, { ports, 0 },
	  .help = "The TCP and UDP ports on which it listens" },
};
/* clang-format on */

struct column_table traffic_columns(void)
{
	return (struct column_table){ columns, ARRAY_SIZE(columns) };
}
