/* FUZZ_TARGET names the target; without it they are listed. FUZZ_SEEDS is a folder to fill. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "archive/format/wire.h"
#include "fuzz.h"
#include "proctop/base/file.h"
#include "proctop/base/utf8.h"

static const struct fuzz_target *const targets[] = {
	&fuzz_proc,	  &fuzz_events,	   &fuzz_hosts,	  &fuzz_times,
	&fuzz_config,	  &fuzz_orders,	   &fuzz_stream,  &fuzz_snapshots,
	&fuzz_replay,	  &fuzz_perf_data, &fuzz_jit_map, &fuzz_eh_frame,
	&fuzz_slurm_conf, &fuzz_step,	   &fuzz_python,  &fuzz_sent_profile,
};

/* libFuzzer passes nothing from one call to the next. */
static const struct fuzz_target *chosen;
static struct fuzz_bench bench;

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

bool fuzz_seed_from(const char *const *seeds, size_t index, struct buffer *out)
{
	if (seeds[index])
		buffer_add(out, seeds[index]);
	return seeds[index] != NULL;
}

struct span fuzz_take(struct span *input, size_t count)
{
	const struct span taken = { input->at, MIN(count, input->length) };

	*input = (struct span){ input->at + taken.length, input->length - taken.length };
	return taken;
}

uint64_t fuzz_take_number(struct span *input, size_t size)
{
	const struct span bytes = fuzz_take(input, size);

	return wire_load(bytes.at, bytes.length);
}

void fuzz_check_message(const char *message)
{
	assert_true(message[0] && utf8_is_valid(span_of(message)));
	assert_null(strpbrk(message, "\n\r\033"));
}

static void write_seeds(const char *folder)
{
	struct buffer seed = { 0 };
	char path[PATH_MAX];

	for (size_t i = 0; chosen->seed(i, &seed); i++) {
		const int fd = open(string_printf(path, sizeof path, "%s/seed-%zu", folder, i),
				    O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

		assert_int_equal(file_write(fd, buffer_span(&seed)), 0);
		file_close(fd);
		buffer_clear(&seed);
	}
	buffer_free(&seed);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	static void *kernel;
	const char *name = getenv("FUZZ_TARGET");
	const char *folder = getenv("FUZZ_SEEDS");

	(void)argc;
	(void)argv;
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		if (!name)
			puts(targets[i]->name);
		else if (strcmp(name, targets[i]->name) == 0)
			chosen = targets[i];
	}
	if (!chosen && name)
		(void)fprintf(stderr, "there is no target '%s'\n", name);
	if (!chosen)
		exit(name ? 2 : 0);
	tzset();
	fake_setup(&kernel);
	bench.perf = fake_boot(kernel, FAKE_HYBRID);
	bench.tree = ((struct fake_kernel *)kernel)->tree;
	if (folder)
		write_seeds(folder);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	chosen->take(&bench, (struct span){ (const char *)data, size });
	return 0;
}
