// SPDX-License-Identifier: GPL-2.0
/*
 * Give the registers of kept calls the names, sizes and signs of their function's prototype,
 * from the running kernel's BTF. As for perf, SYSFS_PATH replaces /sys.
 */
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "dict.h"
#include "model/slowest.h"
#include "system/types.h"

#define KERNEL		"vmlinux"
/* In place of a prototype's ID: functions of that name have different ones. */
#define AMBIGUOUS	0

/* The types of the kernel, or of one module. */
struct unit {
	char *name;
	int copy;		/* a file in memory with a module's BTF, or -1 */
	struct btf *btf;
	json_t *prototypes;	/* their IDs by function; NULL until the BTF is parsed */
};

static struct unit *units;
static size_t nr_units;

static char *btf_path(const char *name)
{
	return xasprintf("%s/kernel/btf/%s", getenv("SYSFS_PATH") ?: "/sys", name);
}

/* Returns -1 if the module has no BTF. */
static int copy_btf(const char *module)
{
	char *path = btf_path(module), block[4096];
	int from = open(path, O_RDONLY | O_CLOEXEC), to;
	ssize_t n;

	free(path);
	if (from < 0)
		return -1;
	to = memfd_create("btf", MFD_CLOEXEC);
	do {
		n = read(from, block, sizeof(block));
	} while (n > 0 && write(to, block, n) == n);
	close(from);
	return to;
}

/* Other units may move. */
static struct unit *find_unit(const char *name)
{
	for (size_t i = 0; i < nr_units; i++)
		if (same(units[i].name, name))
			return &units[i];
	units = xgrow(units, nr_units, sizeof(*units));
	units[nr_units] = (struct unit){ xstrdup(name), same(name, KERNEL) ? -1 : copy_btf(name) };
	return &units[nr_units++];
}

/* A module's BTF goes when it unloads. Copy it now, and leave the costly parsing for later. */
void types_hold_module(const char *module)
{
	if (module)
		find_unit(module);
}

static struct unit *load_unit(const char *name)
{
	struct btf *base = same(name, KERNEL) ? NULL : load_unit(KERNEL)->btf;
	struct unit *u = find_unit(name);
	char *path;

	if (u->prototypes)
		return u;
	u->prototypes = json_object();
	if (!same(name, KERNEL) && (!base || u->copy < 0))
		return u;
	path = base ? xasprintf("/proc/self/fd/%d", u->copy) : btf_path(KERNEL);
	u->btf = btf__parse_raw_split(path, base);
	free(path);
	if (libbpf_get_error(u->btf)) {
		u->btf = NULL;
		return u;
	}

	for (__u32 id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(u->btf); id++) {
		const struct btf_type *t = btf__type_by_id(u->btf, id);
		const char *function = btf__name_by_offset(u->btf, t->name_off);
		json_t *known;

		if (!btf_is_func(t) || !function)
			continue;
		known = json_object_get(u->prototypes, function);
		dict_set(u->prototypes, function,
			 json_integer(known && json_integer_value(known) != t->type ? AMBIGUOUS :
										      t->type));
	}
	return u;
}

/* The type behind typedefs and qualifiers, if one register holds it. Otherwise NULL. */
static const struct btf_type *scalar(const struct btf *btf, __u32 id)
{
	int resolved = btf__resolve_type(btf, id);
	const struct btf_type *t = resolved < 0 ? NULL : btf__type_by_id(btf, resolved);

	if (!t || btf_is_ptr(t))
		return t;
	return (btf_is_int(t) || btf_is_any_enum(t)) && t->size && t->size <= 8 ? t : NULL;
}

/* The prototype of @prefix@name, if each of its values has one register. Otherwise NULL. */
static const struct btf_type *plain_prototype(const struct unit *u, const char *prefix,
					      const char *name)
{
	char *function = xasprintf("%s%s", prefix, name);
	__u32 id = dict_integer(u->prototypes, function);
	const struct btf_type *t = id == AMBIGUOUS ? NULL : btf__type_by_id(u->btf, id);

	free(function);
	if (!t || !btf_is_func_proto(t) || (t->type && !scalar(u->btf, t->type)))
		return NULL;
	for (int i = 0; i < btf_vlen(t); i++)
		if (btf_params(t)[i].type && !scalar(u->btf, btf_params(t)[i].type))
			return NULL;
	return t;
}

/* The prototype that the registers at the symbol @entry follow, or NULL if that is not certain. */
static const struct btf_type *find_prototype(const struct unit *u, const char *entry)
{
	const char *syscall = after(entry, "__x64_sys_");
	const struct btf_type *t;

	/* The compiler's copies, such as foo.isra.0, may take other arguments than foo. */
	if (strchr(entry, '.') || after(entry, "__ia32_") || after(entry, "__x64_compat_") ||
	    after(entry, "__arm64_compat_"))
		return NULL;
	if (!syscall)
		syscall = after(entry, "__arm64_sys_");
	if (!syscall)
		return plain_prototype(u, "", entry);
	t = plain_prototype(u, "__do_sys_", syscall);
	return t ? t : plain_prototype(u, "__se_sys_", syscall);
}

/* The kernel hashes its own addresses. This is for the other pointers, such as a user's. */
static s64 hash_pointer(__u64 value)
{
	static __u64 key;

	if (!key && getrandom(&key, sizeof(key), 0) != sizeof(key))
		return 0;
	value = (value ^ key) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 31) * (key | 1);
	return value >> 32;
}

/*
 * The value of @call's register @key as the type @t. If it is hashed, or too large for a signed
 * number, @name is added to the list of that in @typed.
 */
static json_t *convert(json_t *call, const char *key, const struct btf_type *t, json_t *typed,
		       const char *name)
{
	s64 value = call_number(same(key, "return") ? call : json_object_get(call, "args"), key);
	json_t *low = json_object_get(json_object_get(call, "low"), key);
	bool hashed = call_lists(call, "hashed", key);

	if (btf_is_ptr(t) && !hashed && (value > 0 || value < -MAX_ERRNO)) {
		value = hash_pointer(value);
		hashed = true;
	} else if (!btf_is_ptr(t) && hashed && low && t->size <= 4) {
		value = json_integer_value(low);
		hashed = false;
	}

	if (hashed) {
		list_push(json_object_get(typed, "hashed"), text_json(name));
	} else if (!btf_is_ptr(t)) {
		/* Older BTF gives an enum no sign, and C's are ints. */
		bool is_signed = btf_is_int(t) ? btf_int_encoding(t) & BTF_INT_SIGNED :
						 btf_kflag(t) || t->size == 4;
		int unused = 64 - 8 * t->size;
		__u64 bits = (__u64)value << unused;

		value = is_signed ? (s64)bits >> unused : (s64)(bits >> unused);
		if (!is_signed && value < 0)
			list_push(json_object_get(typed, "unsigned"), text_json(name));
	}
	return json_integer(value);
}

static void apply_prototype(json_t *call, const struct btf *btf, const struct btf_type *prototype)
{
	json_t *typed = must(json_pack("{s{},s[],s[],sb}", "args", "hashed", "unsigned",
				       "typed", true));

	for (int i = 0; i < btf_vlen(prototype); i++) {
		const struct btf_param *param = &btf_params(prototype)[i];
		const char *name = btf__name_by_offset(btf, param->name_off);
		char key[16];

		snprintf(key, sizeof(key), "arg%d", i);
		/* A system call without arguments is declared with one that is named so. */
		if (!param->type || same(name, "__unused") ||
		    !json_object_get(json_object_get(call, "args"), key))
			continue;
		if (!name || !*name)
			name = key;
		dict_set(json_object_get(typed, "args"), name,
			 convert(call, key, scalar(btf, param->type), typed, name));
	}
	if (prototype->type && json_object_get(call, "return"))
		dict_set(typed, "return",
			 convert(call, "return", scalar(btf, prototype->type), typed, "return"));
	if (!json_array_size(json_object_get(typed, "unsigned")))
		json_object_del(typed, "unsigned");
	json_object_del(call, "return");
	json_object_del(call, "low");
	json_object_update_new(call, typed);
}

static void free_units(void)
{
	for (size_t i = 0; i < nr_units; i++) {
		btf__free(units[i].btf);
		json_decref(units[i].prototypes);
		free(units[i].name);
		if (units[i].copy >= 0)
			close(units[i].copy);
	}
	free(units);
	units = NULL;
	nr_units = 0;
}

/* BTF may describe only one of a module's functions of one name. Their rows have an '@'. */
static bool has_namesake(const struct profile *p, const struct row *r)
{
	if (!strchr(r->name, '@'))
		return false;
	for (struct row *other = p->rows; other != rows_end(p); other++)
		if (same(other->function, r->function) && same(other->module, r->module) &&
		    !same(other->name, r->name))
			return true;
	return false;
}

/* @p must be of the running kernel. A call whose prototype is not known stays as it is. */
void types_apply(struct profile *p)
{
	json_t *call;
	size_t i;

	libbpf_set_print(NULL);
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (!r->module || has_namesake(p, r))
			continue;
		json_array_foreach(r->slowest, i, call) {
			const char *entry = dict_text(call, "entry");
			const struct btf_type *prototype;
			const struct unit *u;

			if (!entry || json_object_get(call, "typed"))
				continue;
			u = load_unit(r->module);
			prototype = find_prototype(u, entry);
			if (prototype)
				apply_prototype(call, u->btf, prototype);
		}
	}
	free_units();
}
