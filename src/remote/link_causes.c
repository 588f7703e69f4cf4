/* Why a node is given up, in words for the user. */
#include <string.h>
#include <sys/wait.h>

#include "link.h"
#include "proctop/base/clock.h"
#include "proctop/base/units.h"

enum {
	BANNER_LIMIT = 65536
};

/* A banner before the first frame does no harm. */
bool link_sends_garbage(const struct link *link, const struct loss *loss, struct error *cause)
{
	if (loss->newer_version)
		error_set(cause, "its proctop is newer than this one: update this one");
	else if (link->phase == LINK_WORKING && loss->bytes)
		error_set(cause, "sends garbage among its samples");
	else if (loss->bytes > BANNER_LIMIT)
		error_set(cause, "sends garbage: %s", loss->last_line);
	else
		return false;
	return true;
}

/* What it wrote on either stream in place of samples; "" if nothing. */
static const char *last_words(struct link *link)
{
	struct decoded decoded;

	decoder_end(link->decoder);
	while (decoder_next(link->decoder, &decoded) > 0)
		snapshot_drop(decoded.snapshot);

	const struct loss *loss = decoder_loss(link->decoder);
	return link->complaint.length ? link->complaint.text : loss->last_line;
}

void link_explain_end(struct link *link, int wait_status, struct error *cause)
{
	const char *words = last_words(link);

	if (WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == EXIT_NOT_FOUND &&
	    !strstr(words, LAUNCHER_SHELL_NAME))
		error_set(cause, "proctop was not found there: install it, or give --remote-path");
	else if (strstr(words, "Permission denied ("))
		error_set(cause, "ssh needs a key, since it cannot ask for a password: %s", words);
	else if (strstr(words, "Host key verification failed"))
		error_set(cause, "its host key is unknown or has changed: check it with ssh %s",
			  link->target.name);
	else if (strstr(words, "ssh: ") == words) /* the host's name goes without saying */
		error_set(cause, "ssh%s", strrchr(words, ':'));
	else if (link->host.now && !words[0])
		error_set(cause, "the connection was lost, or proctop was killed there");
	else if (words[0])
		error_set(cause, "%s", words);
	else
		error_set(cause, "the connection ended with no sample and no error message");
}

void link_explain_timeout(struct link *link, int64_t since_ns, int64_t timeout_ns,
			  struct error *cause)
{
	const char *words = link->phase == LINK_CONNECTING ? last_words(link) : "";
	const char *what = "no answer";

	if (link->phase == LINK_CONNECTING)
		what = "no connection";
	else if (link->sample_request.sent_ns > since_ns || !link->sample_request.sent_ns)
		what = link->unread_ns ? "has not read our request" : "no answer to a request";
	error_set(cause, "%s in %s%s%s", what, units_duration(seconds(timeout_ns)).text,
		  words[0] ? "; it said: " : "", words);
}
