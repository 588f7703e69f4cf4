/* Drivers tell how busy a GPU was in the last moment. This makes counters of that. */
#include <errno.h>
#include <sys/socket.h>

#include "backend.h"
#include "proctop/base/clock.h"
#include "proctop/base/file.h"

/* NVIDIA's figures cover up to a second. The rest spares a poll between samples 1 s apart. */
#define LONGEST_GAP_NS (1200 * NS_PER_MS)
/* A sample waits so long for its answer. A slower poll is made just before it is asked for. */
#define QUICK_POLL_NS (10 * NS_PER_MS)

struct gpu_server {
	struct gpu_backend *backend;
	struct gpu_reading totals;
	bool is_told; /* those have been sent */
	int64_t polled_ns;
	int64_t cost_ns;
	int64_t asked_ns;
	int64_t period_ns; /* between the last two questions */
};

struct answer_head {
	uint32_t trouble;
	uint32_t devices;
	uint32_t clients;
};

/* A time that has missed a poll goes on counting, but is left out of the next answer. */
static void add_share(const struct gpu_server *server, struct gpu_figures *now,
		      const struct gpu_figures *before, unsigned field, int64_t elapsed_ns)
{
	const uint64_t share = figures_have(now, field) ? MIN(now->of[field], GPU_SHARE_WHOLE) : 0;

	now->of[field] =
		(before ? before->of[field] : 0) + share * (uint64_t)elapsed_ns / GPU_SHARE_WHOLE;
	if (before && !server->is_told && !figures_have(before, field))
		figures_unset(now, field);
}

static void add_energy(struct gpu_device *now, const struct gpu_device *before, int64_t elapsed_ns)
{
	const bool has_counter = figures_have(&now->figures, GPU_ENERGY);
	uint64_t drawn = (uint64_t)((double)now->figures.of[GPU_POWER] * seconds(elapsed_ns));

	now->energy_counter = has_counter ? now->figures.of[GPU_ENERGY] : 0;
	if (before && before->energy_counter && now->energy_counter >= before->energy_counter)
		drawn = now->energy_counter - before->energy_counter;
	now->figures.of[GPU_ENERGY] = before ? before->figures.of[GPU_ENERGY] + drawn : 0;
	if (figures_have(&now->figures, GPU_POWER))
		figures_add(&now->figures, GPU_ENERGY, 0);
}

static void add_device(const struct gpu_server *server, struct gpu_reading *reading, size_t place,
		       int64_t elapsed_ns)
{
	struct gpu_device *now = &reading->devices.items[place];
	const size_t old_place = gpu_reading_place(&server->totals, now->name);
	const struct gpu_device *before = old_place < server->totals.devices.count
						  ? &server->totals.devices.items[old_place]
						  : NULL;

	elapsed_ns = before ? elapsed_ns : 0;
	figures_set(&now->figures, GPU_WATCHED,
		    before ? before->figures.of[GPU_WATCHED] + (uint64_t)elapsed_ns : 0);
	for (unsigned field = GPU_BUSY; field <= GPU_TENSOR_BUSY; field++)
		add_share(server, &now->figures, before ? &before->figures : NULL, field,
			  elapsed_ns);
	add_energy(now, before, elapsed_ns);
	if (before && !server->is_told)
		now->figures.of[GPU_THROTTLE] |= before->figures.of[GPU_THROTTLE];
	for (size_t i = 0; i < reading->clients.count; i++) {
		struct gpu_client *client = &reading->clients.items[i];

		if (client->device != place)
			continue;

		const struct gpu_client *earlier =
			gpu_reading_find_client(&server->totals, old_place, client->pid);
		add_share(server, &client->figures, earlier ? &earlier->figures : NULL,
			  GPU_CLIENT_BUSY, elapsed_ns);
	}
}

static void poll_backend(struct gpu_server *server)
{
	struct gpu_reading reading = { 0 };
	/* Rounded, so that each share is a whole number of nanoseconds. */
	const int64_t now_ns = clock_now_ns() / GPU_SHARE_WHOLE * GPU_SHARE_WHOLE;

	server->backend->poll(server->backend, &reading);
	for (size_t i = 0; i < reading.devices.count; i++)
		add_device(server, &reading, i, now_ns - server->polled_ns);
	gpu_reading_free(&server->totals);
	server->totals = reading;
	server->is_told = false;
	server->polled_ns = now_ns;
	server->cost_ns = clock_now_ns() - now_ns;
}

/* How long before a question its poll may be made. */
static int64_t lead_ns(const struct gpu_server *server)
{
	return server->cost_ns < QUICK_POLL_NS
		       ? 0
		       : MIN(2 * server->cost_ns + QUICK_POLL_NS, server->period_ns / 2);
}

static int64_t next_poll_ns(const struct gpu_server *server)
{
	const int64_t early_ns = server->asked_ns + server->period_ns - lead_ns(server);
	/* However slow the driver is, it is left alone for half of the time. */
	const int64_t latest_ns = server->polled_ns + MAX(LONGEST_GAP_NS, 2 * server->cost_ns);

	return lead_ns(server) && early_ns > server->polled_ns + server->cost_ns
		       ? MIN(early_ns, latest_ns)
		       : latest_ns;
}

void gpu_serve(struct gpu_backend *backend, int fd)
{
	struct gpu_server server = { .backend = backend, .is_told = true };
	char question;

	for (;;) {
		if (!file_await(fd,
				server.polled_ns ? clock_ms_until(next_poll_ns(&server)) : -1)) {
			if (!server.totals.trouble)
				poll_backend(&server);
			server.polled_ns = server.totals.trouble ? 0 : server.polled_ns;
			continue;
		}
		if (recv(fd, &question, 1, 0) != 1)
			break;

		const int64_t now_ns = clock_now_ns();
		server.period_ns = server.asked_ns ? now_ns - server.asked_ns : 0;
		server.asked_ns = now_ns;
		if (!server.totals.trouble &&
		    (server.is_told || now_ns - server.polled_ns > 2 * lead_ns(&server)))
			poll_backend(&server);
		if (gpu_answer(fd, &server.totals) < 0 || server.totals.trouble)
			break;
		server.is_told = true;
	}
	gpu_reading_free(&server.totals);
}

static bool send_all(int fd, const void *bytes, size_t size)
{
	return !size || file_write(fd, (struct span){ bytes, size }) == 0;
}

static bool receive_all(int fd, void *bytes, size_t size)
{
	/* A stop signal cuts even MSG_WAITALL short. */
	for (size_t done = 0; done < size;) {
		const ssize_t length = recv(fd, (char *)bytes + done, size - done, 0);

		if (length <= 0)
			return false;
		done += (size_t)length;
	}
	return true;
}

int gpu_answer(int fd, const struct gpu_reading *reading)
{
	const struct answer_head head = { reading->trouble, (uint32_t)reading->devices.count,
					  (uint32_t)reading->clients.count };

	return send_all(fd, &head, sizeof head) &&
			       send_all(fd, reading->devices.items,
					head.devices * sizeof(struct gpu_device)) &&
			       send_all(fd, reading->clients.items,
					head.clients * sizeof(struct gpu_client))
		       ? 0
		       : -EPIPE;
}

/* The library may have overwritten anything in the helper. */
static bool is_sound(struct gpu_reading *reading)
{
	for (size_t i = 0; i < reading->devices.count; i++) {
		struct gpu_device *device = &reading->devices.items[i];

		device->name[sizeof device->name - 1] = device->model[sizeof device->model - 1] =
			'\0';
	}
	for (size_t i = 0; i < reading->clients.count; i++)
		if (reading->clients.items[i].device >= reading->devices.count)
			return false;
	return true;
}

int gpu_ask(int fd, struct gpu_reading *reading)
{
	struct answer_head head;

	/* A helper that cannot start has answered already, and gone. */
	(void)send(fd, "?", 1, MSG_NOSIGNAL);
	if (!receive_all(fd, &head, sizeof head) || head.trouble >= GPU_TROUBLE_COUNT ||
	    head.devices > GPU_LIMIT || head.clients > GPU_CLIENT_LIMIT)
		return -EPIPE;
	if (!ARRAY_RESERVE(&reading->devices, head.devices) ||
	    !ARRAY_RESERVE(&reading->clients, head.clients))
		return -ENOMEM;
	reading->trouble = (enum gpu_trouble)head.trouble;
	reading->devices.count = head.devices;
	reading->clients.count = head.clients;
	return receive_all(fd, reading->devices.items, head.devices * sizeof(struct gpu_device)) &&
			       receive_all(fd, reading->clients.items,
					   head.clients * sizeof(struct gpu_client)) &&
			       is_sound(reading)
		       ? 0
		       : -EPIPE;
}
