#include "proctop/base/units.h"

#include <math.h>
#include <string.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "proctop/base/clock.h"

#define LABEL(label, ...) (string_printf((label).text, sizeof((label).text), __VA_ARGS__), (label))

static const char *const memory_unit_names[] = { "auto", "k", "m", "g", "t", "p" };
static const char *const prefixes[] = { "", "K", "M", "G", "T", "P", "E" };

struct label units_fixed(double number, bool has_decimal, const char *suffix)
{
	const double steps = has_decimal ? number * 10 : number;
	char digits[20];
	size_t first = sizeof digits;
	struct label label;

	/* The product may have been rounded to a half, or away from one. */
	if (signbit(steps) || !(steps < 1e9) || fabs(steps - floor(steps) - 0.5) < 1e-6)
		return LABEL(label, "%.*f%s", has_decimal, number, suffix);

	uint64_t rest = (uint64_t)(steps + 0.5);
	if (has_decimal) {
		digits[--first] = (char)('0' + rest % 10);
		digits[--first] = '.';
		rest /= 10;
	}
	do
		digits[--first] = (char)('0' + rest % 10);
	while (rest /= 10);
	memcpy(label.text, digits + first, sizeof digits - first);
	span_copy(span_of(suffix), label.text + sizeof digits - first,
		  sizeof label.text - (sizeof digits - first));
	return label;
}

static struct label scaled(double number, double step, const char *plain_suffix)
{
	size_t power = 0;

	if (number == 0)
		return (struct label){ "0" };
	for (; fabs(number) >= 999.5 && power + 1 < ARRAY_SIZE(prefixes); power++)
		number /= step;

	const bool whole = fabs(number) >= 9.95 || (!power && number == floor(number));
	return units_fixed(number, !whole, power ? prefixes[power] : plain_suffix);
}

struct label units_bytes(double bytes, enum memory_unit unit)
{
	if (unit == MEMORY_UNIT_AUTO || bytes == 0)
		return scaled(round(bytes), 1024, "B");
	return units_fixed(ldexp(bytes, -10 * (int)unit), unit != MEMORY_UNIT_KIB, prefixes[unit]);
}

struct label units_count(double count)
{
	return scaled(count, 1000, "");
}

struct label units_percent(double percent)
{
	return units_fixed(percent, percent < 999.95, "");
}

struct label units_duration(double duration_s)
{
	const long long whole = (long long)CLAMP(duration_s, 0, 1e15);
	struct label label;

	if (duration_s <= 0)
		return LABEL(label, "0s");
	if (duration_s < 0.0009995)
		return LABEL(label, "%.0fus", duration_s * 1e6);
	if (duration_s < 0.9995)
		return LABEL(label, "%.*fms", duration_s < 0.00995 ? 1 : 0, duration_s * 1e3);
	if (whole < 60)
		return LABEL(label, "%llds", MAX(whole, 1));
	if (whole < 3600)
		return LABEL(label, "%lldm%02llds", whole / 60, whole % 60);
	if (whole < 86400)
		return LABEL(label, "%lldh%02lldm", whole / 3600, whole / 60 % 60);
	if (whole < 100LL * 86400)
		return LABEL(label, "%lldd%02lldh", whole / 86400, whole / 3600 % 24);
	return LABEL(label, "%lldd", whole / 86400);
}

struct label units_cpu_time(double time_s)
{
	struct label label;

	if (time_s >= 3600)
		return units_duration(time_s);

	/* In binary, 2.03 * 100 falls just short of 203. */
	const int hundredths = (int)(time_s * 100 + 1e-8);
	return LABEL(label, "%d:%02d.%02d", hundredths / 6000, hundredths / 100 % 60,
		     hundredths % 100);
}

struct label units_delay(int64_t delay_ns)
{
	struct label label;

	return LABEL(label, "%.9gs", seconds(delay_ns));
}

const char *units_memory_unit_name(enum memory_unit unit)
{
	return memory_unit_names[unit];
}
