// SPDX-License-Identifier: GPL-2.0
/*
 * Events given by their vendor's numbers.
 */
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "core/events/causes.h"
#include "core/events/names.h"
#include "core/events/raw.h"

#define INTEL	BIT(KPMC_VENDOR_INTEL)
#define AMD	BIT(KPMC_VENDOR_AMD)
#define ARM	BIT(KPMC_VENDOR_ARM)
#define OTHER	BIT(KPMC_VENDOR_OTHER)
#define ALL	(INTEL | AMD | ARM | OTHER)

/* What each PMU driver shows in its "format" folder in sysfs. */
static const struct field {
	const char *name;
	unsigned int vendors;
	u64 bits;
	unsigned int word;	/* 0 for config, 1 for config1, 2 for config2 */
} fields[] = {
	{ "event",	INTEL,		GENMASK_ULL(7, 0) },
	{ "event",	AMD,		GENMASK_ULL(7, 0) | GENMASK_ULL(35, 32) },
	{ "event",	ARM,		GENMASK_ULL(15, 0) },
	{ "event",	OTHER,		U64_MAX },
	{ "umask",	INTEL,		GENMASK_ULL(15, 8) | KPMC_INTEL_UMASK2 },
	{ "umask",	AMD,		GENMASK_ULL(15, 8) },
	{ "edge",	INTEL | AMD,	BIT_ULL(18) },
	{ "any",	INTEL,		BIT_ULL(21) },
	{ "inv",	INTEL | AMD,	BIT_ULL(23) },
	{ "cmask",	INTEL | AMD,	GENMASK_ULL(31, 24) },
	{ "eq",		INTEL,		KPMC_INTEL_EQ },
	{ "config",	ALL,		U64_MAX },
	{ "config1",	ALL,		U64_MAX, 1 },
	{ "config2",	ALL,		U64_MAX, 2 },
};

const char *kpmc_raw_find(const char *text, const char *stops)
{
	bool quoted = false;

	for (; *text && (quoted || !strchr(stops, *text)); text++)
		quoted ^= *text == '\'';
	return text;
}

char *kpmc_raw_cut(char **text, const char *stops)
{
	char *start = *text, *end = start + (kpmc_raw_find(start, stops) - start);

	*text = *end ? end + 1 : NULL;
	*end = '\0';
	return start;
}

bool kpmc_raw_parse_hex(struct kpmc_event *event, const char *text)
{
	if (text[0] != 'r' || !isxdigit(text[1]) || kstrtou64(text + 1, 16, &event->config))
		return false;
	event->type = PERF_TYPE_RAW;
	return true;
}

/* Spread @value over @bits of @config, lowest first. Returns false if it does not fit. */
static bool deposit(u64 *config, u64 bits, u64 value)
{
	*config &= ~bits;
	for (; bits; bits &= bits - 1, value >>= 1)
		if (value & 1)
			*config |= bits & -bits;
	return !value;
}

int kpmc_raw_parse_field(struct kpmc_parser *parser, u64 *config, u64 bits, const char *key,
			 const char *value)
{
	u64 number = 1;

	/* As in perf, a leading 0 does not mean octal. */
	if (value && kstrtou64(value, strncasecmp(value, "0x", 2) ? 10 : 16, &number))
		return kpmc_fail(parser->error, -EINVAL, "%.96s: '%.32s' is not a number",
				 parser->spec, value);
	if (!deposit(config, bits, number))
		return kpmc_fail(parser->error, -ERANGE, "%.96s: %#llx does not fit in '%s'",
				 parser->spec, number, key);
	return 0;
}

int kpmc_raw_parse_numbered(struct kpmc_parser *parser, struct kpmc_event *event, u64 type,
			    const char *config)
{
	if (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE && type != PERF_TYPE_RAW)
		return kpmc_causes_refuse(parser, "give the PMU by name, as PMU/config=N/");
	event->type = type;
	return kpmc_raw_parse_field(parser, &event->config, U64_MAX, "config", config);
}

static bool copy_name(char *to, size_t size, const char *name, const char *punctuation)
{
	const char *c;

	for (c = name; *c; c++)
		if (!isascii(*c) || (!isalnum(*c) && !strchr(punctuation, *c)))
			return false;
	return strscpy(to, name, size) > 0;
}

static int parse_name(struct kpmc_parser *parser, struct kpmc_event *event, char *value)
{
	size_t length = value ? strlen(value) : 0;

	if (length > 1 && value[0] == '\'' && value[length - 1] == '\'') {
		value[length - 1] = '\0';
		value++;
	}
	if (length && copy_name(event->name, sizeof(event->name), value, "_.:=-,/"))
		return 0;
	return kpmc_fail(parser->error, -EINVAL,
			 "%.96s: a name is 1 to %d letters, digits or _.:=-, and in '' also , or /",
			 parser->spec, KPMC_EVENT_NAME_SIZE - 1);
}

/* What a term has given. An event is one whole, or any number of fields. */
enum { TERM_NAME, TERM_FIELD, TERM_WHOLE, NR_TERM_KINDS };

/* Returns the kind of @term, or an error. */
static int parse_term(struct kpmc_parser *parser, struct kpmc_event *event, char *term, bool first)
{
	u64 *words[] = { &event->config, &event->config1, &event->config2 };
	char *value = term, *key = strsep(&value, "=");
	const char *advice = parser->advice;
	const struct field *field;
	int ret;

	if (!strcmp(key, "name"))
		return parse_name(parser, event, value) ?: TERM_NAME;

	ret = kpmc_causes_check(parser, KPMC_PART_TERM, key);
	if (!ret && parser->look_up)
		ret = parser->look_up(parser, event, key, value);
	if (ret)
		return ret < 0 ? ret : TERM_FIELD;

	for (field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		if (strcmp(key, field->name))
			continue;
		if (field->vendors & BIT(parser->vendor))
			return kpmc_raw_parse_field(parser, words[field->word], field->bits, key,
						    value) ?: TERM_FIELD;
		/* It is another vendor's, so looking further would not help. */
		advice = NULL;
	}

	/* A raw number sets all of config, so fields can only come after it. */
	if (!value && kpmc_raw_parse_hex(event, key))
		return first ? TERM_FIELD : TERM_WHOLE;
	if (!value && kpmc_names_parse(event, key) && event->type != KPMC_TYPE_TIME)
		return TERM_WHOLE;
	return kpmc_fail(parser->error, -EINVAL, "%.96s: %s '%.32s'%s", parser->spec,
			 advice ? "unknown name or term" : "this processor has no term", key,
			 advice ?: "");
}

int kpmc_raw_parse_terms(struct kpmc_parser *parser, struct kpmc_event *event, const char *pmu,
			 char *terms)
{
	unsigned int nr[NR_TERM_KINDS] = {};
	int ret = 0;

	if (pmu) {
		event->type = PERF_TYPE_RAW;
		ret = kpmc_causes_check(parser, KPMC_PART_PMU, pmu);
		if (!ret && parser->look_up)
			ret = parser->look_up(parser, event, pmu, NULL);
		if (ret < 0)
			return ret;
	}
	if (!pmu || ret)
		nr[event->type == PERF_TYPE_RAW ? TERM_FIELD : TERM_WHOLE]++;
	else if (strcmp(pmu, "cpu") && !copy_name(event->pmu, sizeof(event->pmu), pmu, "_.=-"))
		return kpmc_fail(parser->error, -EINVAL, "%.96s: '%.32s' is not the name of a PMU",
				 parser->spec, pmu);

	for (terms = *terms ? terms : NULL; terms; nr[ret]++) {
		ret = parse_term(parser, event, kpmc_raw_cut(&terms, ","), !nr[TERM_FIELD]);
		if (ret < 0)
			return ret;
	}

	if (nr[TERM_WHOLE] + !!nr[TERM_FIELD] == 1)
		return 0;
	/* With terms that give no event, what looked like a PMU was meant as one. */
	if (event->pmu[0] && !nr[TERM_WHOLE])
		return kpmc_names_refuse(parser, pmu);
	return kpmc_causes_refuse(parser, "give either one event's name or its numbers");
}
