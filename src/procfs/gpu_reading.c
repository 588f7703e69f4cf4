#include <stdlib.h>
#include <string.h>

#include "proctop/procfs/gpu_files.h"

struct gpu_device *gpu_reading_add(struct gpu_reading *reading, struct span name)
{
	struct gpu_device device = { 0 };

	span_copy(name, device.name, sizeof device.name);
	if (reading->devices.count == GPU_LIMIT || !ARRAY_PUSH(&reading->devices, device))
		return NULL;
	return &reading->devices.items[reading->devices.count - 1];
}

struct gpu_client *gpu_reading_find_client(const struct gpu_reading *reading, size_t device,
					   pid_t pid)
{
	for (size_t i = reading->clients.count; i--;)
		if (reading->clients.items[i].pid == pid &&
		    reading->clients.items[i].device == device)
			return &reading->clients.items[i];
	return NULL;
}

struct gpu_client *gpu_reading_client(struct gpu_reading *reading, size_t device, pid_t pid)
{
	struct gpu_client *known = gpu_reading_find_client(reading, device, pid);
	const struct gpu_client client = { .pid = pid, .device = (unsigned)device };

	if (known || reading->clients.count == GPU_CLIENT_LIMIT ||
	    !ARRAY_PUSH(&reading->clients, client))
		return known;
	return &reading->clients.items[reading->clients.count - 1];
}

size_t gpu_reading_place(const struct gpu_reading *reading, const char *name)
{
	size_t place = 0;

	while (place < reading->devices.count &&
	       strcmp(reading->devices.items[place].name, name) != 0)
		place++;
	return place;
}

bool gpu_reading_copy(struct gpu_reading *to, const struct gpu_reading *from)
{
	bool has_room = true;

	to->trouble = from->trouble;
	to->devices.count = to->clients.count = 0;
	for (size_t i = 0; i < from->devices.count && has_room; i++)
		has_room = ARRAY_PUSH(&to->devices, from->devices.items[i]);
	for (size_t i = 0; i < from->clients.count && has_room; i++)
		has_room = ARRAY_PUSH(&to->clients, from->clients.items[i]);
	return has_room;
}

void gpu_reading_free(struct gpu_reading *reading)
{
	free(reading->devices.items);
	free(reading->clients.items);
	*reading = (struct gpu_reading){ 0 };
}
