// SPDX-License-Identifier: GPL-2.0
/*
 * The slowest calls of a row. A call stays the JSON object that the kernel or a file gave,
 * and a total shares it with the row that it is of.
 */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "dict.h"
#include "model/instances.h"
#include "model/slowest.h"

/* 0 if the call has no such key. */
s64 call_number(json_t *call, const char *key)
{
	struct reader rd = {};
	s64 value = value_integer(&rd, json_object_get(call, key), key);

	free(rd.error);
	return value;
}

/* The count of a call, or of one of its inner parts. NAN if it was not measured. */
double call_cost(json_t *call, const char *event)
{
	json_t *value = json_object_get(json_object_get(call, "events"), event);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

/* Whether the call's @list, such as "hashed", has @key. */
bool call_lists(json_t *call, const char *list, const char *key)
{
	return list_has(json_object_get(call, list), key);
}

/* Without a type, an error code in the lower half of the register is taken for an int's. */
s64 call_return(json_t *call)
{
	s64 value = call_number(call, "return");

	if (json_is_true(json_object_get(call, "typed")) || call_lists(call, "hashed", "return"))
		return value;
	return value > UINT32_MAX - MAX_ERRNO && value <= UINT32_MAX ? (int32_t)value : value;
}

static void check_integers(struct reader *rd, json_t *object)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		if (!json_is_null(value))
			value_integer(rd, value, key);
}

void slowest_check(struct reader *rd, json_t *call)
{
	static const char * const counts[] = { "off_cpu", "time_ns", "cpu", "pid", "ops", "bytes" };
	json_t *item;
	size_t i;

	check_integers(rd, field_required(rd, call, "events", JSON_OBJECT));
	check_integers(rd, field_optional(rd, call, "args", JSON_OBJECT));
	for (i = 0; i < ARRAY_SIZE(counts); i++)
		field_count(rd, call, counts[i], 0);
	if (json_object_get(call, "return"))
		value_integer(rd, json_object_get(call, "return"), "return");
	field_text(rd, call, "comm");
	json_array_foreach(field_optional(rd, call, "stack", JSON_ARRAY), i, item)
		if (!json_is_string(item))
			field_fail(rd, "\"stack\" is not a list of names");
	json_array_foreach(field_optional(rd, call, "inner", JSON_ARRAY), i, item) {
		field_name(rd, item);
		field_count(rd, item, "calls", 0);
		check_integers(rd, field_required(rd, item, "events", JSON_OBJECT));
	}
}

/* The kernel has one list for all core types, and each of them has its own row here. */
bool slowest_ran_on(const struct profile *p, json_t *call, const char *core_type)
{
	json_t *type;
	size_t i;

	json_array_foreach(json_object_get(p->json, "core_types"), i, type)
		if (same(dict_text(type, "name"), core_type))
			return cpus_include(dict_text(type, "cpus"), call_number(call, "cpu"));
	return true;
}

void slowest_add(struct row *r, json_t *call)
{
	if (!r->slowest)
		r->slowest = json_array();
	list_push(r->slowest, json_incref(call));
}

struct ranked {
	json_t *call;
	double cost, wait;
	size_t position;
	bool waited_long;
};

static int by_cost(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->cost != b->cost)
		return a->cost < b->cost ? 1 : -1;
	return a->position < b->position ? -1 : 1;
}

static int by_wait(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->wait != b->wait)
		return a->wait < b->wait ? 1 : -1;
	return by_cost(a, b);
}

/* Keep the @count highest by the first event and the @count longest waits, the highest first. */
void slowest_trim(const struct profile *p, struct row *r, size_t count)
{
	json_t *all = r->slowest, *call;
	size_t nr = json_array_size(all), i;
	struct ranked *ranks;

	if (!nr)
		return;
	ranks = xcalloc(nr, sizeof(*ranks));
	json_array_foreach(all, i, call)
		ranks[i] = (struct ranked){ call, fmax(call_cost(call, row_event(p, r, 0)), -1),
					    call_number(call, "off_cpu"), i };
	qsort(ranks, nr, sizeof(*ranks), by_wait);
	for (i = 0; i < nr && i < count; i++)
		ranks[i].waited_long = ranks[i].wait > 0;
	qsort(ranks, nr, sizeof(*ranks), by_cost);

	r->slowest = NULL;
	for (i = 0; i < nr; i++)
		if (i < count || ranks[i].waited_long)
			slowest_add(r, ranks[i].call);
	json_decref(all);
	free(ranks);
}

/* In a snapshot, the kernel gives a total no calls. It gets as many as its parts have. */
void slowest_fill_totals(struct profile *p)
{
	size_t *counts = xcalloc(p->nr_rows, sizeof(*counts)), i;
	bool *had_calls = xcalloc(p->nr_rows, sizeof(*had_calls));
	json_t *call;

	for (i = 0; i < p->nr_rows; i++)
		had_calls[i] = p->rows[i].slowest;
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		struct row *total = r->slowest ? instances_find_total(p, r) : NULL;

		if (!total || !total->total || had_calls[total - p->rows])
			continue;
		json_array_foreach(r->slowest, i, call)
			slowest_add(total, call);
		if (i > counts[total - p->rows])
			counts[total - p->rows] = i;
	}
	for (i = 0; i < p->nr_rows; i++)
		if (counts[i])
			slowest_trim(p, &p->rows[i], counts[i]);
	free(had_calls);
	free(counts);
}

/* "low" has halves of kernel addresses, so no file may have it. */
json_t *slowest_for_file(const struct row *r)
{
	json_t *list = json_array(), *call;
	size_t i;

	json_array_foreach(r->slowest, i, call) {
		json_t *copy = json_copy(call);

		json_object_del(copy, "low");
		if (json_object_get(copy, "return"))
			dict_set(copy, "return", json_integer(call_return(call)));
		list_push(list, copy);
	}
	return list;
}
