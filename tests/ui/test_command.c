/* The program and the script of a command line, and what is left of it in little room. */
#include <string.h>

#include "proctop/base/array.h"
#include "proctop/base/buffer.h"
#include "support/random.h"
#include "support/test.h"
#include "ui/state/command.h"

#define JAVA "/usr/lib/jvm/java-17/bin/java"

/* The names are in <>, and a gap is "~ ". */
static const char *shown(const char *line, const char *name, int cells)
{
	static char text[512];
	struct command command = command_split(span_of(line), name);

	command_shorten(&command, cells, CHARSET_ASCII);
	text[0] = '\0';
	for (enum command_part part = 0; part < COMMAND_PART_COUNT; part++) {
		const bool is_name = (part == COMMAND_PROGRAM || part == COMMAND_SCRIPT) &&
				     command.parts[part].length;

		string_append(text, sizeof text, "%s%.*s%s%s", is_name ? "<" : "",
			      SPAN_ARG(command.parts[part]), is_name ? ">" : "",
			      part == COMMAND_OPTIONS && command.has_gap ? "~ " : "");
	}
	return text;
}

static void test_names_are_found(void **state)
{
	static const char *const cases[][3] = {
		{ "/usr/bin/sleep /a/b", "sleep", "/usr/bin/<sleep> /a/b" },
		{ "build/solver", "solver", "build/<solver>" },
		{ "sshd: ann@pts/0", "sshd", "<sshd:> ann@pts/0" },
		{ "[kworker/0:1]", "kworker/0:1", "<[kworker/0:1]>" },
		{ "/opt/My App/my app --in /x/y", "my app", "/opt/My App/<my app> --in /x/y" },
		{ "/bin/cp a/cp b", "cp", "/bin/<cp> a/cp b" },
		{ "/bin/python3.12 -u -W ignore a/train.py x", "python3.12",
		  "/bin/<python3.12> -u -W ignore a/<train.py> x" },
		{ "python -m torch.distributed.run", "python",
		  "<python> -m <torch.distributed.run>" },
		{ "python -uc print(1)", "python", "<python> -uc print(1)" },
		{ "python - x", "python", "<python> - x" },
		{ "/bin/bash -euo pipefail ./job.sh", "job.sh",
		  "/bin/<bash> -euo pipefail ./<job.sh>" },
		{ "bash -lc make all", "bash", "<bash> -lc make all" },
		{ "R --no-echo --file=/a/fit.R --args 1", "R",
		  "<R> --no-echo --file=/a/<fit.R> --args 1" },
		{ "java @opts -jar /a/app.jar", "java", "<java> @opts -jar /a/<app.jar>" },
		{ "java -cp a.jar org.x.Main 1", "java", "<java> -cp a.jar org.x.<Main> 1" },
		{ "", "", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(shown(cases[i][0], cases[i][1], 200), cases[i][2]);
}

static void test_folders_go_first_and_then_options(void **state)
{
	const char *line = JAVA " -Xmx8g -Dlog=/var/log/app -jar /opt/app.jar -v";
	const int whole = (int)strlen(line);

	(void)state;
	assert_non_null(strstr(shown(line, "java", whole), "/bin/<java>"));
	assert_string_equal(shown(line, "java", whole - 1),
			    "<java> -Xmx8g -Dlog=/var/log/app -jar /opt/<app.jar> -v");
	assert_string_equal(shown(line, "java", 46),
			    "<java> -Xmx8g -Dlog=/var/log/app -jar <app.jar> -v");
	assert_string_equal(shown(line, "java", 23), "<java> -Xmx8g~ <app.jar> -v");
	assert_string_equal(shown(line, "java", 12), "<java> <app.jar> -v");
}

static void test_any_line_keeps_its_names_in_sight(void **state)
{
	static const char *const pieces[] = { "/",   " ",  " ",	  "java",    "python3",
					      "-cp", "-c", "a.B", "-",	     "--file=",
					      "[",   "x",  ".",	  "\xc3\xa9" };
	uint64_t seed = 15;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		const int cells = (int)random_below(&seed, 40);
		char line[256] = "";
		int up_to_script = 0;

		for (unsigned count = random_below(&seed, 14); count; count--)
			string_append(line, sizeof line, "%s",
				      pieces[random_below(&seed, ARRAY_SIZE(pieces))]);

		struct command command = command_split(span_of(line), "x");
		const char *at = line;
		for (enum command_part part = 0; part < COMMAND_PART_COUNT; part++) {
			assert_ptr_equal(command.parts[part].at, at);
			at += command.parts[part].length;
		}
		assert_ptr_equal(at, line + strlen(line));

		const int names = utf8_cells(command.parts[COMMAND_PROGRAM], CHARSET_ASCII) + 1 +
				  utf8_cells(command.parts[COMMAND_SCRIPT], CHARSET_ASCII);
		command_shorten(&command, cells, CHARSET_ASCII);
		for (enum command_part part = 0; part <= COMMAND_SCRIPT; part++)
			up_to_script += utf8_cells(command.parts[part], CHARSET_ASCII);
		assert_true(up_to_script + 2 * command.has_gap <= MAX(cells, names));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names_are_found),
		cmocka_unit_test(test_folders_go_first_and_then_options),
		cmocka_unit_test(test_any_line_keeps_its_names_in_sight),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
