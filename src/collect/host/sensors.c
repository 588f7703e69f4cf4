/*
 * The CPUs' temperature and clock speed. A read of either can interrupt a CPU, sleep for 20 ms or
 * hang in firmware. So they are read on the pool, every few seconds, and only a few of them.
 */
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "host.h"
#include "proctop/base/clock.h"
#include "proctop/base/dir.h"
#include "proctop/base/file.h"

#define READ_PERIOD_NS (5 * NS_PER_S)
#define SEARCH_PERIOD_NS (60 * NS_PER_S)

enum {
	THERMOMETER_LIMIT = 16, /* a node has one for each socket */
	PATH_SIZE = 96,
	/* A sensor that is not wired up gives 0 or worse, and recordings hold no negative metric.
	 */
	LEAST_CELSIUS = 1,
	MOST_CELSIUS = 200,
};

struct readings {
	struct value celsius;
	struct value mhz;
};

struct sensors {
	struct provider_context context;
	struct readings shown;
	uint64_t asked_in; /* the sample */
	int64_t due_ns;
	struct entity_list *cpus; /* as they were then */

	/* While `is_reading`, the rest belongs to the worker. */
	bool is_reading;
	struct work work;
	int busiest_cpu;
	struct readings fresh;
	int64_t search_due_ns;
	size_t thermometer_count;
	char thermometers[THERMOMETER_LIMIT][PATH_SIZE];
};

/* Only the CPUs' own sensors: asking a disk for its temperature can wake it. */
static const struct thermometer_class {
	const char *path;
	const char *name_file;
	struct {
		const char *name_start;
		const char *file;
	} kinds[4]; /* of each device, the first that it has */
} classes[] = {
	/* clang-format off */
	{ "sys/class/hwmon", "name", {
		{ "coretemp", "temp1_input" }, /* the package */
		{ "k10temp", "temp2_input" },  /* Tdie, on CPUs whose Tctl has an offset */
		{ "k10temp", "temp1_input" } } },
	/* Old kernels keep the files in the parent device. */
	{ "sys/class/hwmon", "device/name", {
		{ "coretemp", "device/temp1_input" }, { "k10temp", "device/temp1_input" } } },
	{ "sys/class/thermal", "type", {
		{ "x86_pkg_temp", "temp" }, { "cpu", "temp" }, { "soc", "temp" } } },
	/* clang-format on */
};

static struct sensors *sensors_of(struct provider_context *context)
{
	return CONTAINER_OF(context, struct sensors, context);
}

static void try_device(struct sensors *self, const struct thermometer_class *class,
		       const char *device)
{
	char *path = self->thermometers[self->thermometer_count];
	char name[32];

	string_printf(path, PATH_SIZE, "%s/%s/%s", class->path, device, class->name_file);
	if (file_read_value(self->context.root_fd, path, name, sizeof name) < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(class->kinds) && class->kinds[i].file; i++) {
		struct span rest = span_of(name);

		string_printf(path, PATH_SIZE, "%s/%s/%s", class->path, device,
			      class->kinds[i].file);
		if (span_strip_prefix(&rest, class->kinds[i].name_start) &&
		    faccessat(self->context.root_fd, path, F_OK, 0) == 0) {
			self->thermometer_count++;
			return;
		}
	}
}

static void find_thermometers(struct sensors *self)
{
	self->thermometer_count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(classes) && !self->thermometer_count; i++) {
		struct dir dir;
		const char *device;

		if (dir_open(&dir, self->context.root_fd, classes[i].path) < 0)
			continue;
		while (self->thermometer_count < THERMOMETER_LIMIT && dir_next(&dir, &device) > 0)
			try_device(self, &classes[i], device);
		dir_close(&dir);
	}
}

/* sysfs has millidegrees and kHz. */
static struct value read_thousandths(int root_fd, const char *path, double least, double most)
{
	int64_t number = 0;
	const int result = file_read_number(root_fd, path, &number);
	const double whole = round((double)number / 1000);

	if (result == 0 && whole >= least && whole <= most)
		return value_of(whole);
	return value_missing(error_is_denial(result) ? STATUS_DENIED : STATUS_UNSUPPORTED);
}

static struct value read_hottest(const struct sensors *self)
{
	struct value hottest = value_missing(STATUS_UNSUPPORTED);

	for (size_t i = 0; i < self->thermometer_count; i++) {
		const struct value next = read_thousandths(
			self->context.root_fd, self->thermometers[i], LEAST_CELSIUS, MOST_CELSIUS);

		if (!value_is_known(hottest) ||
		    (value_is_known(next) && next.number > hottest.number))
			hottest = next;
	}
	return hottest;
}

static void read_sensors(struct work *work)
{
	struct sensors *self = sensors_of(work->owner);
	const int64_t now_ns = self->context.now_ns();
	char path[PATH_SIZE];

	if (now_ns >= self->search_due_ns) {
		self->search_due_ns = now_ns + SEARCH_PERIOD_NS;
		find_thermometers(self);
	}
	self->fresh.celsius = read_hottest(self);
	string_printf(path, sizeof path, "sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq",
		      self->busiest_cpu);
	self->fresh.mhz = read_thousandths(self->context.root_fd, path, 1, 100000);
}

static void take_readings(struct work *work, struct provider_context *context)
{
	struct sensors *self = sensors_of(context);

	(void)work;
	self->shown = self->fresh;
	if (!value_is_known(self->shown.celsius) && !value_is_known(self->shown.mhz))
		self->due_ns = context->sample_ns + SEARCH_PERIOD_NS;
}

static void end_reading(struct work *work)
{
	sensors_of(work->owner)->is_reading = false;
}

static double busy_ticks(const struct entity *cpu)
{
	return cpu ? (double)cpu->fields[CPU_USER] + (double)cpu->fields[CPU_NICE] +
			       (double)cpu->fields[CPU_SYSTEM]
		   : 0;
}

/* Its clock is the one that work runs at. For an idle CPU, the kernel gives a nominal speed. */
static int busiest_cpu(const struct entity_list *now, const struct entity_list *before)
{
	double most = -1;
	int busiest = 0;

	for (size_t i = 0; now && i < now->all.count; i++) {
		const struct entity *cpu = &now->all.items[i];
		const double ticks = busy_ticks(cpu) - busy_ticks(entity_list_find(before, cpu, i));

		if (ticks > most) {
			most = ticks;
			busiest = cpu->number;
		}
	}
	return busiest;
}

static void sample(struct provider_context *context)
{
	static const struct work_ops ops = { read_sensors, take_readings, end_reading, false };
	struct sensors *self = sensors_of(context);
	struct entity_list *cpus = host_of(context)->lists[LIST_CPUS];

	if (self->is_reading || context->sample_ns < self->due_ns)
		return;
	/* The first sample cannot tell which CPU is busy. */
	if (context->sample > 1) {
		self->busiest_cpu = busiest_cpu(cpus, self->cpus);
		self->asked_in = context->sample;
		self->due_ns = context->sample_ns + READ_PERIOD_NS - context->demand->delay_ns / 2;
		self->is_reading = true;
		context_submit(context, &self->work, &ops);
	}
	entity_list_drop(self->cpus);
	self->cpus = entity_list_hold(cpus);
}

static struct value as_of_now(const struct sensors *self, struct value value)
{
	const bool is_of_this_sample = self->asked_in == self->context.sample;

	if (self->is_reading && atomic_load(&self->work.stuck))
		return value_missing(STATUS_BLOCKED);
	if (self->is_reading || !is_of_this_sample)
		value.status = status_worse(value.status, STATUS_STALE);
	return value;
}

static void publish(struct provider_context *context, struct snapshot *snapshot)
{
	const struct sensors *self = sensors_of(context);

	snapshot->system[SYSTEM_CPU_CELSIUS] = as_of_now(self, self->shown.celsius);
	snapshot->system[SYSTEM_CPU_MHZ] = as_of_now(self, self->shown.mhz);
}

static void open_sensors(struct provider_context *context, const struct live_options *options)
{
	struct readings *shown = &sensors_of(context)->shown;

	(void)options;
	shown->celsius = shown->mhz = value_missing(STATUS_PENDING);
}

static void close_sensors(struct provider_context *context)
{
	entity_list_drop(sensors_of(context)->cpus);
}

DEFINE_PROVIDER(sensors) = {
	.state_size = sizeof(struct sensors),
	.open = open_sensors,
	.sample = sample,
	.publish = publish,
	.close = close_sensors,
};
