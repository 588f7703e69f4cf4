/* Host lists, as typed and as saved. */
#include <stdlib.h>
#include <string.h>

#include "proctop/base/buffer.h"
#include "proctop/remote/targets.h"
#include "support/random.h"
#include "support/test.h"

#define BYTES(literal) ((struct span){ literal, sizeof(literal) - 1 })

/* The names with blanks between them, or the message. */
static struct error outcome(struct span text, bool is_file)
{
	target_array targets = { 0 };
	struct error said = { "" };
	const int result = is_file ? targets_add_file(&targets, text, "nodes", &said)
				   : targets_add_list(&targets, text, 0, &said);

	for (size_t i = 0; result == 0 && i < targets.count; i++)
		string_append(said.text, sizeof said.text, "%s%s", i ? " " : "",
			      targets.items[i].name);
	free(targets.items);
	return said;
}

static void ranges_expand_as_in_slurm(void **state)
{
	static const char *const cases[][2] = {
		{ "n[01-03],gpu3", "n01 n02 n03 gpu3" },
		{ "n[8-11]", "n8 n9 n10 n11" },
		{ "n[098-100,7, 9]", "n098 n099 n100 n7 n9" },
		{ "r[1-2]n[1,3].ib", "r1n1.ib r1n3.ib r2n1.ib r2n3.ib" },
		{ "b, a b,,A", "b a" },
		{ "me@10.0.0.[1-2],fe80::1%eth0", "me@10.0.0.1 me@10.0.0.2 fe80::1%eth0" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct error said = outcome(span_of(cases[i][0]), false);

		assert_string_equal(said.text, cases[i][1]);
	}
}

static void what_is_no_name_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "-oProxyCommand", "an option" },
		{ "me@-x", "an option" },
		{ "a$(b)", "use letters" },
		{ "a`b`", "use letters" },
		{ "a]", "use letters" },
		{ "n[1-", "write it as in" },
		{ "n[]", "write it as in" },
		{ "n[3-1]", "write it as in" },
		{ "n[a-c]", "write it as in" },
		{ "n[1-]", "write it as in" },
		{ "n1:22", "colon" },
		{ "n1:4:ib0", "colon" },
		{ "./nodes", "@FILE" },
		{ "n1,2", "a number alone" },
		{ "me@", "USER@HOST" },
		{ " , ", "no host is named" },
		{ "n[0-999999999]", "more than 4096" },
		{ "a[1-99]b[1-99]", "more than 4096" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct error said = outcome(span_of(cases[i][0]), false);

		if (!strstr(said.text, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], said.text);
	}
}

static void files_are_read_however_they_were_saved(void **state)
{
	const struct span files[] = {
		BYTES("n1\nn2"),
		BYTES("\xEF\xBB\xBFn1\r\nn2\r\n\x1A"),
		BYTES("n1\rn2\r"),
		BYTES("# rack 1; it's new\n\n  n1\t# caf\xE9\n\xC2\xA0n2 \n\n"),
		BYTES("n1 slots=4 max_slots=8\nn1\nn2 slots=4\n"),
		BYTES("\"n1\",\n\"n2\";\n"),
		BYTES("\xFF\xFEn\0[\0001\0-\0002\0]\0\r\0\n\0"),
		BYTES("\xFE\xFF\0n\0001\0\n\0n\0002"),
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const struct error said = outcome(files[i], true);

		assert_string_equal(said.text, "n1 n2");
	}
}

static void files_of_mpis_and_schedulers_give_their_hosts(void **state)
{
	static const char *const files[] = {
		/* MPICH, Intel MPI and MVAPICH */
		"n1:4\nn2:4 binding=user:0,2 ifhn=n2-ib\n",
		"n1:2 binding=domain=socket;cell=core\nn2:16\nn1:2\n",
		"n1:2:mlx5_0\n\"n[1-2]:4\"\n",
		"n1:4,n2:4",
		/* Open MPI */
		"// np=4 was too few\nn1 slots = 4\nn2 slots= 4 max-slots =8 // spare\n",
		"rank 0=n1 slot=0:0-1\nrank 1 = n2 slot=1\n",
		/* Grid Engine */
		"n1 16 all.q@n1.lan UNDEFINED\nn2 16 all.q@n2.lan 0,0:0,1\n",
		"n1 2 n1.q <NULL>\nn2 1 n2.q 0\n",
		/* Torque */
		"n1 bigmem rack3\nn2:ts fast np=16 gpus=2 ib\n",
		/* LSF */
		"n1 4 n2 4\n",
		"n1 0,1 0 1\nn2 2-3\n",
		"n1 n2 slots=4\n",
	};
	const struct error addresses = outcome(BYTES("10.0.0.1:4\n2001:0::4\nme@n1:2\n"), true);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const struct error said = outcome(span_of(files[i]), true);

		if (strcmp(said.text, "n1 n2") != 0)
			fail_msg("%s: %s", files[i], said.text);
	}
	assert_string_equal(addresses.text, "10.0.0.1 2001:0::4 me@n1");
}

static void what_a_file_leaves_in_doubt_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "n1:2222", "a port" },
		{ "n1:", "colon" },
		{ "n01 02", "a number alone" },
		{ "n1,2", "a number alone" },
		{ "n1\n^n2", "the hosts themselves" },
		{ "rank 0=+n0 slot=0", "the hosts themselves" },
		{ "slots=4", "use letters" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct error said = outcome(span_of(cases[i][0]), true);

		if (!strstr(said.text, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], said.text);
	}
}

static void a_fault_in_a_file_names_its_line(void **state)
{
	const struct error bad = outcome(BYTES("n1\r\n\r\nn[2\r\n"), true);
	const struct error empty = outcome(BYTES("# none yet\n"), true);

	(void)state;
	assert_non_null(strstr(bad.text, "nodes:3: 'n[2'"));
	assert_non_null(strstr(empty.text, "nodes names no host"));
}

static void no_input_gives_a_name_that_a_shell_would_act_on(void **state)
{
	static const char alphabet[] = "aab12[[]]--,,@: =\n#;$'\"\0\xFF\xFE";
	uint64_t seed = 1;
	size_t names = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		target_array targets = { 0 };
		struct error error;
		char text[10] = "";
		const size_t length = random_below(&seed, sizeof text + 1);

		for (size_t i = 0; i < length; i++)
			text[i] = alphabet[random_below(&seed, sizeof alphabet - 1)];
		targets_add_file(&targets, (struct span){ text, length }, "nodes", &error);
		for (size_t i = 0; i < targets.count; i++, names++) {
			const char *name = targets.items[i].name;

			assert_true(name[0] && name[0] != '-' &&
				    !name[strspn(name, "ab0123456789-@:")]);
		}
		free(targets.items);
	}
	assert_true(names > 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranges_expand_as_in_slurm),
		cmocka_unit_test(what_is_no_name_is_refused),
		cmocka_unit_test(files_are_read_however_they_were_saved),
		cmocka_unit_test(files_of_mpis_and_schedulers_give_their_hosts),
		cmocka_unit_test(what_a_file_leaves_in_doubt_is_refused),
		cmocka_unit_test(a_fault_in_a_file_names_its_line),
		cmocka_unit_test(no_input_gives_a_name_that_a_shell_would_act_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
