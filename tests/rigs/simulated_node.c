/*
 * An agent on a made-up node (support/made_node.h), for tests and benchmarks of many nodes.
 *
 * usage: simulated_node NAME PROCESSES BUSY_PERCENT SKEW_SECONDS [FAULT]
 *
 * FAULT is deaf (it answers no demand), stuck (it repeats its sample number) or chatty (it amends
 * its sample without end).
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/clock.h"
#include "proctop/base/thread.h"
#include "proctop/remote/agent.h"
#include "support/made_node.h"

struct simulation {
	struct source source;
	struct made_node node;
	struct snapshot *last;
	uint64_t serial;
	int64_t time_ns;
	bool sample_is_wanted;
	const char *fault;
};

static struct simulation *simulation_of(struct source *source)
{
	return CONTAINER_OF(source, struct simulation, source);
}

static bool has_fault(const struct simulation *simulation, const char *fault)
{
	return simulation->fault && strcmp(simulation->fault, fault) == 0;
}

static void advance(struct source *source)
{
	simulation_of(source)->sample_is_wanted = true;
	wakeup_signal(source->ready_fd);
}

static int demand(struct source *source, const struct demand *wanted, uint64_t serial)
{
	(void)wanted; /* everything is known already */
	simulation_of(source)->serial = serial;
	wakeup_signal(source->ready_fd);
	return 0;
}

static int take(struct source *source, struct snapshot **snapshot)
{
	struct simulation *simulation = simulation_of(source);
	const bool is_new = simulation->sample_is_wanted &&
			    !(simulation->last && has_fault(simulation, "stuck"));

	wakeup_clear(source->ready_fd);
	if (!is_new && !simulation->last)
		return -EAGAIN;
	if (is_new)
		simulation->time_ns = clock_now_ns();
	*snapshot = made_node_sample(&simulation->node, simulation->time_ns, simulation->last);
	(*snapshot)->sample -= !is_new;
	(*snapshot)->demand_serial = has_fault(simulation, "deaf") ? 0 : simulation->serial;
	snapshot_drop(simulation->last);
	simulation->last = snapshot_hold(*snapshot);
	simulation->sample_is_wanted = false;
	if (has_fault(simulation, "chatty"))
		wakeup_signal(source->ready_fd);
	return 0;
}

static struct event_list *count_nothing(struct agent_options *options, const char *names)
{
	(void)options;
	(void)names;
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct source_ops ops = { .advance = advance, .demand = demand, .take = take };
	struct agent_options options = { STDIN_FILENO, STDOUT_FILENO, AGENT_PATIENCE_NS,
					 count_nothing };
	struct error error;

	if (argc != 5 && argc != 6)
		return 2;

	struct simulation simulation = {
		.source = { .ops = &ops, .ready_fd = wakeup_open() },
		.node = { .name = argv[1],
			  .processes = strtoul(argv[2], NULL, 10),
			  .busy_percent = (int)strtol(argv[3], NULL, 10),
			  .uid = 1000,
			  .skew_ns = strtol(argv[4], NULL, 10) * NS_PER_S },
		.fault = argv[5],
	};
	const int result = agent_serve(&simulation.source, &options, &error);
	snapshot_drop(simulation.last);
	return result < 0;
}
