// SPDX-License-Identifier: GPL-2.0
/*
 * The grammar of an event list, which is perf's:
 *
 *	LIST	ITEM[,ITEM]...
 *	ITEM	EVENT | [LABEL]{EVENT[,EVENT]...}[:MODIFIERS]
 *	EVENT	WHOLE[:MODIFIERS] | WHOLE/TERMS/[:][MODIFIERS] | PMU/TERMS/[:][MODIFIERS]
 *	WHOLE	NAME | rHEX | TYPE:CONFIG
 *
 * kpmc counts all events of a list at once, so a group only lends its modifiers
 * to its members.
 */
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "core/events/causes.h"
#include "core/events/names.h"
#include "core/events/parser.h"
#include "core/events/raw.h"

/* Leaves out the blanks at the ends of @text, around its commas and inside its braces. */
int kpmc_parser_start(struct kpmc_parser *parser, char *copy, const char *text)
{
	size_t n = 0;

	parser->rest = copy;
	for (text = skip_spaces(text); *text; text++) {
		if (isspace(*text)) {
			text = skip_spaces(text);
			if (!*text)
				break;
			if (!strchr(",}", *text) && !strchr(",{", copy[n - 1]))
				return kpmc_fail(parser->error, -EINVAL,
						 "a comma is missing before '%.32s'", text);
		}
		if (n == KPMC_EVENTS_TEXT_SIZE - 1)
			return kpmc_fail(parser->error, -E2BIG, "the event list is over %zu bytes",
					 n);
		copy[n++] = *text;
	}
	return 0;
}

/* Commas between a pair of slashes separate terms, not events. */
static const char *kpmc_parser_find_end(const char *text)
{
	for (;;) {
		text = kpmc_raw_find(text, "/,{}");
		if (*text != '/')
			return text;
		text = kpmc_raw_find(text + 1, "/");
		if (*text)
			text++;
	}
}

int kpmc_parser_next(struct kpmc_parser *parser)
{
	const char *text = parser->rest, *end = kpmc_parser_find_end(text), *shared = "";
	int length, shared_length = 0;

	parser->position++;
	if (*end == '{' && !parser->group_end) {
		parser->group_end = strchr(end, '}');
		if (parser->group_end) {
			text = end + 1;
			end = kpmc_parser_find_end(text);
		}
	}
	if (parser->group_end && parser->group_end[1] == ':') {
		shared = parser->group_end + 1;
		shared_length = strchrnul(shared, ',') - shared;
	}

	length = end - text;
	if (end == parser->group_end) {
		end += 1 + shared_length;
		parser->group_end = NULL;
	}
	if (*end && *end != ',')
		return kpmc_fail(parser->error, -EINVAL,
				 "%.96s: a group is {A,B} or {A,B}:MODIFIERS", parser->rest);
	if (!length)
		return kpmc_fail(parser->error, -EINVAL, "event %u of the list is empty",
				 parser->position);
	if (snprintf(parser->spec, KPMC_SPEC_SIZE, "%.*s%.*s", length, text, shared_length,
		     shared) >= KPMC_SPEC_SIZE)
		return kpmc_fail(parser->error, -E2BIG, "%.32s...: an event is at most %d bytes",
				 text, KPMC_SPEC_SIZE - 1);
	parser->rest = *end ? end + 1 : NULL;
	return 0;
}

static int kpmc_parser_read_modifiers(struct kpmc_parser *parser, struct kpmc_event *event,
				      const char *text)
{
	static const char letters[] = KPMC_MODIFIERS;

	if (event->type == KPMC_TYPE_TIME)
		return kpmc_causes_refuse(parser, "time takes no modifier");
	if (parser->spec[strlen(parser->spec) - 1] == ':')
		return kpmc_causes_refuse(parser, "no modifier after the colon");

	for (; *text; text++) {
		const char *letter = strchr(letters, *text);
		char word[2] = { *text };

		if (!letter)
			return kpmc_causes_check(parser, KPMC_PART_MODIFIER, word) ?:
			       kpmc_fail(parser->error, -EINVAL,
					 "%.96s: unknown modifier '%c'; there are u, k, h, G and H",
					 parser->spec, *text);
		event->modifiers |= BIT(letter - letters) & (KPMC_MOD_LEVELS | KPMC_MOD_WORLDS);
	}
	return 0;
}

/* Reads @head, what precedes any slash. Leaves it at the modifiers, or NULL if it has none. */
static int kpmc_parser_read_head(struct kpmc_parser *parser, struct kpmc_event *event, char **head,
				 bool has_terms)
{
	char *name = strsep(head, ":");
	int ret = kpmc_causes_check(parser, KPMC_PART_EVENT, name);
	u64 type;

	if (ret)
		return ret;
	if (*head && !kstrtou64(name, 10, &type))
		return kpmc_raw_parse_numbered(parser, event, type, strsep(head, ":"));
	if (kpmc_raw_parse_hex(event, name) || kpmc_names_parse(event, name)) {
		/* The event is called as perf lists it, whatever case it was written in. */
		memcpy(parser->spec, name, strlen(name));
		return 0;
	}
	if (*head && (*head)[strspn(*head, KPMC_PERF_MODIFIERS)] && !isupper(name[0]))
		return kpmc_fail(parser->error, -EINVAL,
				 "%.96s: looks like a tracepoint, not a counter of the core%s",
				 parser->spec, parser->advice);
	return has_terms && !*head ? -ENOENT : kpmc_names_refuse(parser, name);
}

int kpmc_parser_read(struct kpmc_parser *parser, struct kpmc_event *event)
{
	char buffer[KPMC_SPEC_SIZE], *rest = buffer, *modifiers, *terms;
	int ret;

	if (strpbrk(parser->spec, "*?"))
		return kpmc_causes_refuse(parser, "a list takes no wildcard; name each event");

	strscpy(buffer, parser->spec, sizeof(buffer));
	modifiers = strsep(&rest, "/");
	ret = kpmc_parser_read_head(parser, event, &modifiers, rest);
	if (!ret && modifiers)
		ret = kpmc_parser_read_modifiers(parser, event, modifiers);
	if (!rest || (ret && ret != -ENOENT))
		return ret;

	terms = kpmc_raw_cut(&rest, "/");
	if (!rest)
		return kpmc_causes_refuse(parser, "the closing / is missing");

	/* A head that is no event is the name of a PMU. */
	ret = kpmc_raw_parse_terms(parser, event, ret ? buffer : NULL, terms);
	return ret || !*rest ? ret : kpmc_parser_read_modifiers(parser, event, rest);
}
