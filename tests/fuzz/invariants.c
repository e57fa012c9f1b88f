// SPDX-License-Identifier: GPL-2.0
#include "core/events/events.h"
#include "core/events/ratios.h"
#include "debugfs/command.h"
#include "invariants.h"

void violated(const char *condition, const char *file, int line, const char *input)
{
	fprintf(stderr, "%s:%d: not true: %s\ninput: %s\n", file, line, condition, input);
	abort();
}

static bool is_printable(const char *text)
{
	const char *c = text;

	while (*c >= ' ' && *c <= '~')
		c++;
	return c != text && !*c;
}

static bool has_cause(int ret, const struct kpmc_error *error)
{
	return ret < 0 && is_printable(error->text);
}

static void check_event(const struct kpmc_events *events, unsigned int i, const char *text)
{
	const struct kpmc_event *event = &events->event[i];
	struct perf_event_attr attr;

	require(is_printable(event->name) && !strpbrk(event->name, " \"\\"), text);
	require(kpmc_events_find(events, event->name) == i, text);

	kpmc_event_attr(event, &attr);
	require(attr.exclude_guest || strchr(text, 'G'), text);
	require(!attr.exclude_guest || !attr.exclude_host, text);
	require(!attr.exclude_user || !attr.exclude_kernel || !attr.exclude_hv, text);
}

static void check_events(const char *text, enum kpmc_vendor vendor)
{
	struct kpmc_events events, again;
	struct kpmc_error error = {};
	struct kpmc_ratios ratios;
	int ret = kpmc_events_parse(&events, text, vendor, &error);
	unsigned int i;

	if (ret)
		return require(has_cause(ret, &error), text);

	require(events.nr >= 1 && events.nr <= KPMC_MAX_EVENTS, text);
	require(!kpmc_events_parse(&again, events.text, vendor, &error), text);
	require(!memcmp(&events, &again, sizeof(events)), text);
	for (i = 0; i < events.nr; i++)
		check_event(&events, i, text);

	kpmc_ratios_find(&ratios, &events);
	for (i = 0; i < ratios.nr; i++)
		require(ratios.ratio[i].num < events.nr && ratios.ratio[i].den < events.nr &&
			ratios.ratio[i].num != ratios.ratio[i].den, text);
}

static bool is_word(const char *word, const char *text)
{
	return *word && !strpbrk(word, " \t\r\n#") && strstr(text, word);
}

/* @line is a copy of @text, with no byte to spare. */
static void check_command(char *line, size_t size, const char *text)
{
	static const struct kpmc_command command = { "any", "WORDS", 1, KPMC_MAX_ARGUMENTS };
	char *word, *rest, *argv[KPMC_MAX_ARGUMENTS + 1], **argument;
	struct kpmc_error error = {};
	int ret = kpmc_command_split(line, size, &word, &rest, &error);
	u64 number;

	require(!ret == (size <= KPMC_MAX_LINE && strcspn(text, "\r\n") == size), text);
	if (!ret && !word)
		return;
	ret = ret ?: kpmc_command_arguments(&command, rest, argv, &error);
	if (ret)
		return require(has_cause(ret, &error), text);

	require(is_word(word, text), text);
	for (argument = argv; *argument; argument++) {
		require(is_word(*argument, text), text);
		ret = kpmc_parse_number(*argument, "it", 1, 1000, &number, &error);
		require(ret ? has_cause(ret, &error) : number && number <= 1000, text);
	}
}

int check_input(const u8 *data, size_t size)
{
	char *text = calloc(size + 1, 1), *line = malloc(size + 1);

	memcpy(text, data, size);
	memcpy(line, data, size);
	check_events(text, size % (KPMC_VENDOR_ARM + 1));
	check_command(line, size, text);
	free(line);
	free(text);
	return 0;
}
