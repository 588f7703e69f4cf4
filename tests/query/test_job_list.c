/* Job lists as the schedulers' tools print them, and the processes that they take in. */
#include <string.h>

#include "proctop/model/job.h"
#include "proctop/query/job_list.h"
#include "support/test.h"

#define POD "1b4e28ba-2fa1-11d2-883f-b9a761bde3fb"
#define CONTAINER "3f2a9c3f2a9c3f2a9cbeef"

/* Each goes by its letter below. */
static const struct {
	char letter;
	enum job_kind kind;
	const char *job, *id, *step;
} processes[] = {
	{ 'a', JOB_SLURM, "200_4", "205", "0" },
	{ 'b', JOB_SLURM, "200_5", "206", "batch" },
	{ 'c', JOB_SLURM, "200_41", "200", "0" },
	{ 'd', JOB_SLURM, "42+0", "42", "0" },
	{ 'e', JOB_SLURM, "42+1", "43", "0" },
	{ 'f', JOB_SLURM, "51", "51", "0+1" },
	{ 'g', JOB_SLURM, "s5K1KKYAYG5D00", "s5K1KKYAYG5D00", "10" },
	{ 'h', JOB_PBS, "123[4]", "123[4]", "" },
	{ 'i', JOB_HTCONDOR, "slot1_10", "slot1_10", "" },
	{ 'j', JOB_FLUX, "fPY66riwfnP", "fPY66riwfnP", "" },
	{ 'k', JOB_KUBERNETES, POD, POD, CONTAINER },
	{ 'l', JOB_STRAY, "", "", "" },
	{ 'm', JOB_NONE, "", "", "" },
};

static void set_text(struct task *draft, enum task_text which, const char *text)
{
	if (text[0])
		assert_true(text_update(&draft->texts[which], span_of(text)) >= 0);
}

static void assert_takes(const char *text, const char *letters)
{
	struct job_list *list = NULL;
	struct error error;
	char taken[ARRAY_SIZE(processes) + 1] = "";

	if (job_list_add(&list, text, &error) < 0)
		fail_msg("%s", error.text);
	for (size_t i = 0; i < ARRAY_SIZE(processes); i++) {
		struct task draft;

		task_init(&draft, (struct task_id){ .pid = 1 });
		task_set(&draft, FIELD_JOB_KIND, processes[i].kind);
		task_set_status(&draft, FROM_JOB, STATUS_OK, 1);
		set_text(&draft, TEXT_JOB, processes[i].job);
		set_text(&draft, TEXT_JOB_ID, processes[i].id);
		set_text(&draft, TEXT_STEP, processes[i].step);
		if (job_list_has(list, &draft))
			string_append(taken, sizeof taken, "%c", processes[i].letter);
		task_clear(&draft);
	}
	job_list_free(list);
	if (strcmp(taken, letters) != 0)
		fail_msg("'%.80s' takes '%s', not '%s'", text, taken, letters);
}

static void assert_refused(const char *text, const char *cause)
{
	struct job_list *list = NULL;
	struct error error;

	assert_true(job_list_add(&list, text, &error) < 0);
	job_list_free(list);
	if (!strstr(error.text, cause))
		fail_msg("'%s': %s", text, error.text);
}

static void separators_and_headings(void **state)
{
	static const char *const lists[] = {
		"205,206",
		"205 206",
		"205\n206\n",
		"205, 206",
		"205,206,",
		"\t205\r\n206\r\n",
		"205;alpha 206",
		"  JOBID\n  200_4\n  200_5\n",
		"JobID \n------------ \n205 \n206.batch \n",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		assert_takes(lists[i], "ab");
}

static void arrays(void **state)
{
	(void)state;
	assert_takes("200", "abc");
	assert_takes("200_*", "abc");
	assert_takes("200_4", "a");
	assert_takes("200_[4-5]", "ab");
	assert_takes("200_[4, 41],51", "acf");
	assert_takes("200_[1-9%2]", "ab");
	assert_takes("200_[1-99:2]", "bc");
	assert_takes("200_[0-3,5-4000000:9%10]", "bc");
	assert_takes("200_[4-5].batch", "b");
	assert_takes("20_[0-99],2000_[0-99],205_[0-9],42_[0-1]", "");
	assert_takes("123[]", "h");
	assert_takes("123[2-4]", "h");
	assert_takes("123[4].pbs-serve*", "h");
	assert_takes("123[5]", "");
}

static void heterogeneous_jobs_and_steps(void **state)
{
	(void)state;
	assert_takes("42", "de");
	assert_takes("42.0", "de");
	assert_takes("42+0", "d");
	assert_takes("42+1.0", "e");
	assert_takes("43", "e");
	assert_takes("50+1", "f");
	assert_takes("204+1,41+1", "");
	assert_takes("51.0", "f");
	assert_takes("51.0+1", "f");
	assert_takes("51.0+0", "");
}

static void other_systems(void **state)
{
	(void)state;
	assert_takes("s5K1KKYAYG5D00.10", "g");
	assert_takes("S5klkkyayg5dOo", "g");
	assert_takes("s5K1KKYAYG5D00.1", "");
	assert_takes("slot1_10@n1.example.org", "i");
	assert_takes("slot1", "");
	assert_takes("ƒPY66riwfnP", "j");
	assert_takes("1b4e28ba-2f", "k");
	assert_takes("3f2a9c", "k");
	assert_takes(POD "." CONTAINER, "k");
	assert_takes("3f2a9c0,1b4e28bb", "");
	assert_takes("stray", "l");
}

static void a_refusal_names_its_cause(void **state)
{
	(void)state;
	assert_refused(" ,\n", "names no job");
	assert_refused("JOBID\n", "names no job");
	assert_refused("200_[1-9,1\n205", "'200_[1-9,1' is cut off");
	assert_refused("200_[1,3,...]", "cut off");
	assert_refused("4711.bat+", "cut off");
	assert_refused("200_[9-1]", "rising order");
	assert_refused("200_[1-9:0]", "FIRST-LAST:STEP");
	assert_refused("3c2a", "six characters");
	assert_refused("Submitted batch job 4711", "'Submitted' is not");
	assert_refused("4711-4715", "is not a job's id");
	assert_refused("200_", "is not a job's id");
	assert_refused("200_[%2]", "is not a job's id");
	assert_refused("200_99999999999999999999999", "is not a job's id");
	assert_refused("42.", "is not a job's id");
}

static void a_long_list(void **state)
{
	struct buffer text = { 0 };

	(void)state;
	for (int i = 20000; i >= 5; i--)
		buffer_printf(&text, "200_%d\n", i);
	assert_takes(buffer_string(&text), "bc");
	buffer_free(&text);
}

static void squeue_is_asked_for_whole_jobs(void **state)
{
	struct job_list *list = NULL;
	struct buffer text = { 0 };
	struct error error;

	(void)state;
	assert_int_equal(job_list_add(&list, "7.0 7.batch 42+1", &error), 0);
	assert_int_equal(job_list_add(&list, "200_[1-3,5-9] 300_[4]", &error), 0);
	job_list_print_jobs(list, &text);
	assert_string_equal(buffer_string(&text), "200,300_4,42+1,7");
	assert_true(job_list_may_name(list, "200_5", "9") && job_list_may_name(list, "7", "7"));
	assert_false(job_list_may_name(list, "200_4", "9") ||
		     job_list_may_name(list, "42+0", "42"));
	assert_int_equal(job_list_count(list), 5);
	assert_string_equal(job_list_id(list, 3), "200_[1-3,5-9]");
	buffer_free(&text);
	job_list_free(list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(separators_and_headings),	  cmocka_unit_test(arrays),
		cmocka_unit_test(heterogeneous_jobs_and_steps),	  cmocka_unit_test(other_systems),
		cmocka_unit_test(a_refusal_names_its_cause),	  cmocka_unit_test(a_long_list),
		cmocka_unit_test(squeue_is_asked_for_whole_jobs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
