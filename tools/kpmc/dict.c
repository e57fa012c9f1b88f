// SPDX-License-Identifier: GPL-2.0
/* Dictionaries, sets and lists. dict.h describes each function. */
#include <math.h>
#include <stdlib.h>

#include "dict.h"

void dict_set(json_t *dict, const char *key, json_t *value)
{
	if (json_object_set_new_nocheck(dict, key, value))
		must(NULL);
}

void list_push(json_t *list, json_t *value)
{
	if (json_array_append_new(list, value))
		must(NULL);
}

void dict_mark(json_t *set, const char *key)
{
	dict_set(set, key, json_true());
}

json_t *dict_child(json_t *dict, const char *key)
{
	if (!json_object_get(dict, key))
		dict_set(dict, key, json_object());
	return json_object_get(dict, key);
}

const char *dict_text(json_t *dict, const char *key)
{
	return json_string_value(json_object_get(dict, key));
}

s64 dict_integer(json_t *dict, const char *key)
{
	return json_integer_value(json_object_get(dict, key));
}

void list_take(json_t *list, char *text)
{
	if (text)
		list_push(list, text_json(text));
	free(text);
}

bool list_has(json_t *list, const char *text)
{
	json_t *item;
	size_t i;

	json_array_foreach(list, i, item)
		if (same(json_string_value(item), text))
			return true;
	return false;
}

json_t *real_json(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

/* JSON cannot hold text that is not UTF-8; its odd bytes become '?'. */
json_t *text_json(const char *text)
{
	json_t *json = text ? json_string(text) : json_null();
	char *ascii;

	if (json)
		return json;
	ascii = xstrdup(text);
	for (char *c = ascii; *c; c++)
		if (*c & 0x80)
			*c = '?';
	json = json_string(ascii);
	free(ascii);
	return json;
}
