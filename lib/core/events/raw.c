// SPDX-License-Identifier: GPL-2.0
/*
 * Events given by their vendor's numbers.
 */
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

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
	bool in_config1;
} fields[] = {
	{ "event",	INTEL,		GENMASK_ULL(7, 0) },
	{ "event",	AMD,		GENMASK_ULL(7, 0) | GENMASK_ULL(35, 32) },
	{ "event",	ARM,		GENMASK_ULL(15, 0) },
	{ "event",	OTHER,		U64_MAX },
	{ "umask",	INTEL | AMD,	GENMASK_ULL(15, 8) },
	{ "edge",	INTEL | AMD,	BIT_ULL(18) },
	{ "any",	INTEL,		BIT_ULL(21) },
	{ "inv",	INTEL | AMD,	BIT_ULL(23) },
	{ "cmask",	INTEL | AMD,	GENMASK_ULL(31, 24) },
	{ "config",	ALL,		U64_MAX },
	{ "config1",	ALL,		U64_MAX, true },
};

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

static bool copy_name(char *to, size_t size, const char *name)
{
	const char *c;

	for (c = name; *c; c++)
		if (!isascii(*c) || (!isalnum(*c) && !strchr("_.:=-", *c)))
			return false;
	return strscpy(to, name, size) > 0;
}

static const struct field *find_field(const char *name, enum kpmc_vendor vendor)
{
	const struct field *field;

	for (field = fields; field < fields + ARRAY_SIZE(fields); field++)
		if (!strcmp(name, field->name) && (field->vendors & BIT(vendor)))
			return field;
	return NULL;
}

/* Without a @value, the field is a flag to set. */
static int parse_field(struct kpmc_event *event, const struct field *field, const char *value,
		       const char *spec, struct kpmc_error *error)
{
	u64 number = 1;

	/* As in perf, a leading 0 does not mean octal. */
	if (value && kstrtou64(value, strncasecmp(value, "0x", 2) ? 10 : 16, &number))
		return kpmc_fail(error, -EINVAL, "%.96s: '%.32s' is not a number", spec, value);
	if (!deposit(field->in_config1 ? &event->config1 : &event->config, field->bits, number))
		return kpmc_fail(error, -ERANGE, "%.96s: %#llx does not fit in '%s'", spec, number,
				 field->name);
	return 0;
}

static int parse_name(struct kpmc_event *event, const char *value, const char *spec,
		      struct kpmc_error *error)
{
	if (value && copy_name(event->name, sizeof(event->name), value))
		return 0;
	return kpmc_fail(error, -EINVAL, "%.96s: a name is 1 to %d letters, digits or _.:=-", spec,
			 KPMC_EVENT_NAME_SIZE - 1);
}

/* "cycles" or "r412e" as a term. Time belongs to no PMU. */
static bool parse_whole(struct kpmc_event *event, char *term)
{
	return kpmc_raw_parse_hex(event, term) ||
	       (kpmc_names_parse(event, term) && event->type != KPMC_TYPE_TIME);
}

int kpmc_raw_parse_terms(struct kpmc_event *event, const char *pmu, char *terms,
			 enum kpmc_vendor vendor, const char *spec, struct kpmc_error *error)
{
	unsigned int nr_fields = 0, nr_wholes = 0;
	int ret = 0;

	if (strcmp(pmu, "cpu") && !copy_name(event->pmu, sizeof(event->pmu), pmu))
		return kpmc_fail(error, -EINVAL, "%.96s: '%.32s' is not the name of a PMU", spec,
				 pmu);

	event->type = PERF_TYPE_RAW;
	while (terms && !ret) {
		char *value = strsep(&terms, ",");
		char *key = strsep(&value, "=");
		const struct field *field = find_field(key, vendor);

		if (field) {
			ret = parse_field(event, field, value, spec, error);
			nr_fields++;
		} else if (!strcmp(key, "name")) {
			ret = parse_name(event, value, spec, error);
		} else if (!value && parse_whole(event, key)) {
			nr_wholes++;
		} else {
			ret = kpmc_fail(error, -EINVAL, "%.96s: this processor has no term '%.32s'",
					spec, key);
		}
	}

	if (!ret && nr_wholes + !!nr_fields != 1)
		return kpmc_fail(error, -EINVAL,
				 "%.96s: give either one event's name or its numbers", spec);
	return ret;
}
