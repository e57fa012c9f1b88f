// SPDX-License-Identifier: GPL-2.0
/* Fields of a JSON file, with errors that say which one is wrong and how. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "model/field.h"

void field_fail(struct reader *rd, const char *fmt, ...)
{
	char cause[512];
	va_list args;

	if (rd->error)
		return;
	va_start(args, fmt);
	vsnprintf(cause, sizeof(cause), fmt, args);
	va_end(args);
	rd->error = rd->context ? xasprintf("%s: %s", rd->context, cause) : xstrdup(cause);
}

static json_t *get(json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

json_t *field_optional(struct reader *rd, json_t *object, const char *key, json_type type)
{
	json_t *value = get(object, key);

	if (!value || json_typeof(value) == type)
		return value;
	field_fail(rd, "\"%s\" is not %s", key,
		   type == JSON_OBJECT ? "an object" : type == JSON_ARRAY ? "a list" : "a string");
	return NULL;
}

json_t *field_required(struct reader *rd, json_t *object, const char *key, json_type type)
{
	if (!get(object, key))
		field_fail(rd, "\"%s\" is missing", key);
	return field_optional(rd, object, key, type);
}

const char *field_text(struct reader *rd, json_t *object, const char *key)
{
	return json_string_value(field_optional(rd, object, key, JSON_STRING));
}

/* Never NULL. */
const char *field_name(struct reader *rd, json_t *object)
{
	return json_string_value(field_required(rd, object, "name", JSON_STRING)) ?: "";
}

/* Takes 1e+17 and 5.0 too: jq and spreadsheets write whole numbers so. */
s64 value_integer(struct reader *rd, json_t *value, const char *what)
{
	double real = json_real_value(value);

	if (json_is_integer(value))
		return json_integer_value(value);
	if (json_is_real(value) && real == floor(real) && fabs(real) < 0x1p63)
		return real;
	field_fail(rd, "\"%s\" is %s", what, value ? "not a whole number below 2^63" : "missing");
	return 0;
}

s64 value_count(struct reader *rd, json_t *value, const char *what)
{
	s64 count = value_integer(rd, value, what);

	if (count >= 0)
		return count;
	field_fail(rd, "\"%s\" is negative", what);
	return 0;
}

s64 field_count(struct reader *rd, json_t *object, const char *key, s64 absent)
{
	return get(object, key) ? value_count(rd, get(object, key), key) : absent;
}

/* NAN if absent. */
double field_real(struct reader *rd, json_t *object, const char *key)
{
	json_t *value = get(object, key);

	if (json_is_number(value))
		return json_number_value(value);
	if (value)
		field_fail(rd, "\"%s\" is not a number", key);
	return NAN;
}
