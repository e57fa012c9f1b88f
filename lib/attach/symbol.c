// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the functions that a command's patterns mean, in one pass over kallsyms.
 *
 * One function can have several symbols. The compiler makes copies of it, such as
 * NAME.isra.0, and a system call has a further entry for 32-bit programs. Several functions
 * can also have one name. Probes are set by address, which tells those apart.
 */
#include <linux/kallsyms.h>
#include <linux/list_sort.h>
#include <linux/slab.h>

#include "attach/symbol.h"

/* What the entries of the system call sys_NAME have before that name. */
#define NATIVE_PREFIX (IS_ENABLED(CONFIG_ARM64) ? "__arm64_" : "__x64_")

static const char * const syscall_prefixes[] = {
#if defined(CONFIG_ARM64)
	NATIVE_PREFIX, "__arm64_compat_",
#elif defined(CONFIG_X86_64)
	NATIVE_PREFIX, "__ia32_", "__ia32_compat_", "__x64_compat_",
#endif
	NULL
};

struct search {
	struct kpmc_patterns *patterns;
	struct list_head *symbols;
	unsigned int room;		/* for more symbols */
};

/* How a pattern matches a line of kallsyms. If several do, the highest rank counts. */
struct match {
	struct kpmc_pattern *pattern;
	const char *function;		/* points into the line's name */
	size_t length;
	enum { NO_MATCH, GLOB_COPY, GLOB, NAMED, NAMED_COPY } rank;
};

/* The sys_NAME at the end of a system call's entry, or NULL for any other @name. */
static const char *kpmc_syscall_name(const char *name)
{
	const char * const *prefix;

	for (prefix = syscall_prefixes; *prefix && name[0] == '_'; prefix++) {
		size_t length = str_has_prefix(name, *prefix);

		if (length && str_has_prefix(name + length, "sys_"))
			return name + length;
	}
	return NULL;
}

/* The compiler moves a function's unlikely blocks to NAME.cold, which is jumped to. */
static bool kpmc_is_fragment(const char *name)
{
	return strstr(name, ".cold");
}

/* What the tools put into the code: an assembler's marks, and the padding before a function. */
static bool kpmc_is_marker(const char *name)
{
	return name[0] == '$' || name[0] == '.' || str_has_prefix(name, "__pfx_") ||
	       str_has_prefix(name, "__cfi_");
}

/*
 * A driver's private copy of kpmc does not count as kpmc's own. The handlers never
 * call it, so it is as safe to probe as the rest of that driver.
 */
static bool kpmc_is_own(const char *module, const char *name)
{
	if (IS_ENABLED(CONFIG_KPMC) && !strcmp(module, KPMC_VMLINUX))
		return str_has_prefix(name, "kpmc_") || str_has_prefix(name, "__kpmc_");
	return !strcmp(module, KBUILD_MODNAME);
}

/* The symbol @entry, of the function that the first @length bytes of @function name. */
static struct kpmc_symbol *kpmc_symbol_create(const char *module, const char *entry,
					      const char *function, size_t length)
{
	size_t size = strlen(entry) + 1;
	struct kpmc_symbol *symbol = kzalloc(sizeof(*symbol) + size + length + 1, GFP_KERNEL);

	if (!symbol)
		return NULL;
	INIT_LIST_HEAD(&symbol->node);
	strscpy(symbol->module, module, sizeof(symbol->module));
	memcpy(symbol->entry, entry, size);
	memcpy(symbol->entry + size, function, length);
	symbol->function = symbol->entry + size;
	if (length >= KPMC_FUNCTION_SIZE)
		kpmc_symbol_refuse(symbol, -ENAMETOOLONG, "...: its name is over %d bytes",
				   KPMC_FUNCTION_SIZE - 1);
	return symbol;
}

/* @dot is the first in the line's name, and @syscall the short form of that. Both may be NULL. */
static struct match kpmc_search_try(struct kpmc_pattern *pattern, const struct kpmc_line *line,
				    char *dot, const char *syscall)
{
	struct match match = { .pattern = pattern, .function = line->name };

	if (syscall && str_has_prefix(pattern->function, "sys_"))
		match.function = syscall;

	/* A copy stands for its function, unless only its whole name matches. */
	if (dot)
		*dot = '\0';
	if (kpmc_pattern_matches(pattern, line->module, match.function)) {
		match.rank = pattern->is_glob ? GLOB : NAMED;
		match.length = strlen(match.function);
	}
	if (dot)
		*dot = '.';
	if (dot && !match.rank && kpmc_pattern_matches(pattern, line->module, match.function)) {
		match.rank = pattern->is_glob ? GLOB_COPY : NAMED_COPY;
		match.length = strlen(match.function);
	}
	return match;
}

static int kpmc_search_visit(struct kpmc_line *line, void *data)
{
	const char *syscall = kpmc_syscall_name(line->name);
	char *dot = strchr(line->name, '.');
	struct match match, best = {};
	struct kpmc_pattern *pattern;
	struct kpmc_symbol *symbol;
	struct search *s = data;

	kpmc_for_each_pattern(pattern, s->patterns) {
		/* A command may have hundreds of patterns, so rule most of them out quickly. */
		if (pattern->initial && pattern->initial != line->name[0] && !syscall)
			continue;
		match = kpmc_search_try(pattern, line, dot, syscall);
		if (!match.rank)
			continue;

		if (!line->is_code || kpmc_is_marker(line->name)) {
			pattern->matched_data |= !match.function[match.length];
		} else if (kpmc_is_own(line->module, line->name)) {
			pattern->matched_own = true;
		} else if (!kpmc_is_fragment(line->name)) {
			pattern->matched = true;
			if (match.rank > best.rank)
				best = match;
		}
	}
	if (!best.rank)
		return 0;

	if (!s->room--)
		return -E2BIG;
	symbol = kpmc_symbol_create(line->module, line->name, best.function, best.length);
	if (!symbol)
		return -ENOMEM;
	list_add_tail(&symbol->node, s->symbols);
	symbol->named = best.pattern->is_glob ? NULL : best.pattern;
	/* PowerPC enters a function behind its address, where only a name leads kprobes. */
	return IS_ENABLED(CONFIG_PPC64) ? 0 : kstrtoul(line->address, 16, &symbol->address);
}

static int kpmc_search_check_matched(const struct kpmc_pattern *pattern, struct kpmc_error *error)
{
	const char *name = pattern->function;

	if (pattern->matched)
		return 0;
	if (pattern->is_glob)
		return kpmc_pattern_fail(pattern, pattern->matched_own ?
					 "matches only kpmc's own functions" :
					 "matches no function; is the module loaded?", error);
	if (kpmc_is_fragment(name))
		return kpmc_fail(error, -EINVAL,
				 "%.128s is a part of a function, and is never called", name);
	if (pattern->matched_own)
		return kpmc_fail(error, -EINVAL, "%.128s is one of kpmc's own functions", name);
	if (pattern->matched_data)
		return kpmc_fail(error, -EINVAL, "%.128s is not a function", name);
	return kpmc_fail(error, -ENOENT,
			 "%.96s: no such function in %s; it is unknown, inlined or not loaded",
			 name, pattern->module ?: "the kernel or a module");
}

void kpmc_symbol_free(struct kpmc_symbol *symbol)
{
	list_del(&symbol->node);
	kfree(symbol);
}

void kpmc_symbols_free(struct list_head *symbols)
{
	struct kpmc_symbol *symbol, *next;

	list_for_each_entry_safe(symbol, next, symbols, node)
		kpmc_symbol_free(symbol);
}

static int kpmc_symbols_compare(void *unused, const struct list_head *first,
				const struct list_head *second)
{
	const struct kpmc_symbol *a = list_entry(first, struct kpmc_symbol, node);
	const struct kpmc_symbol *b = list_entry(second, struct kpmc_symbol, node);
	int order = strcmp(a->function, b->function);

	if (!order)
		order = strcmp(a->module, b->module);
	return order ? order : a->address > b->address;
}

/* Whether @symbol is the function itself: no copy, and no entry for 32-bit programs. */
static bool kpmc_symbol_is_original(const struct kpmc_symbol *symbol)
{
	const char *syscall = kpmc_syscall_name(symbol->entry);

	if (syscall && syscall - symbol->entry != str_has_prefix(symbol->entry, NATIVE_PREFIX))
		return false;
	return !strchr(symbol->entry, '.');
}

/*
 * Whether @symbol belongs to the function from @leader up to it. A function's symbols lie
 * together in its object file, so the next function starts where a name comes again.
 */
static bool kpmc_symbol_joins(struct kpmc_symbol *symbol, struct kpmc_symbol *leader)
{
	struct kpmc_symbol *other;

	if (strcmp(symbol->function, leader->function) || strcmp(symbol->module, leader->module))
		return false;

	for (other = leader; other != symbol; other = list_next_entry(other, node)) {
		if (strcmp(other->entry, symbol->entry))
			continue;
		/* Given only a name, kprobes would take the first symbol for both. */
		if (!symbol->address) {
			kpmc_symbol_refuse(other, -ENOTUNIQ,
					   " is ambiguous: %s has several, and %s", other->module,
					   "kernel.kptr_restrict hides their addresses");
			symbol->refusal = other->refusal;
			symbol->cause = other->cause;
		}
		return false;
	}
	return true;
}

void kpmc_symbols_group(struct list_head *symbols)
{
	struct kpmc_symbol *symbol, *next, *leader = NULL;

	list_sort(NULL, symbols, kpmc_symbols_compare);
	list_for_each_entry_safe(symbol, next, symbols, node) {
		if (!leader || !kpmc_symbol_joins(symbol, leader)) {
			if (leader && !strcmp(leader->function, symbol->function)) {
				leader->has_namesake = true;
				symbol->has_namesake = true;
			}
		} else if (kpmc_symbol_is_original(symbol) && !kpmc_symbol_is_original(leader)) {
			list_move_tail(&symbol->node, &leader->node);
			symbol->has_namesake = leader->has_namesake;
			leader->is_leader = false;
		} else {
			continue;
		}
		leader = symbol;
		leader->is_leader = true;
	}
}

int kpmc_symbols_find(struct kpmc_patterns *patterns, struct list_head *symbols,
		      unsigned int limit, struct kpmc_error *error)
{
	struct search s = { patterns, symbols, limit };
	struct kpmc_pattern *pattern;
	int ret;

	ret = kpmc_kallsyms_walk(kpmc_search_visit, &s);
	if (ret == -E2BIG)
		return ret;
	if (ret)
		return kpmc_fail(error, ret, "cannot read /proc/kallsyms (%pe)", ERR_PTR(ret));

	kpmc_for_each_pattern(pattern, patterns) {
		ret = kpmc_search_check_matched(pattern, error);
		if (ret)
			return ret;
	}
	kpmc_symbols_group(symbols);
	return 0;
}

struct kpmc_symbol *kpmc_symbol_at(unsigned long address)
{
	char *rest, *name = kmalloc(KSYM_SYMBOL_LEN, GFP_KERNEL);
	struct kpmc_symbol *symbol = NULL;
	const char *function, *module;
	unsigned long offset;

	if (!name)
		return ERR_PTR(-ENOMEM);

	/* This gives "NAME+0xOFFSET/0xSIZE", and for a module " [MODULE]" after that. */
	sprint_symbol(name, address);
	rest = name;
	strsep(&rest, "+");
	if (!rest || kstrtoul(strsep(&rest, "/"), 16, &offset))
		goto free;
	strsep(&rest, "[");
	module = rest ? strsep(&rest, "]") : KPMC_VMLINUX;
	if (kpmc_is_own(module, name) || kpmc_is_fragment(name))
		goto free;

	function = kpmc_syscall_name(name) ?: name;
	symbol = kpmc_symbol_create(module, name, function, strcspn(function, "."));
	if (!symbol)
		symbol = ERR_PTR(-ENOMEM);
	else if (!IS_ENABLED(CONFIG_PPC64))
		symbol->address = address - offset;
free:
	kfree(name);
	return symbol;
}

bool kpmc_symbol_is_part(const struct kpmc_symbol *symbol)
{
	return strstr(symbol->entry, ".part.") && !strchr(symbol->function, '.');
}

bool kpmc_symbol_is_syscall(const struct kpmc_symbol *symbol)
{
	return kpmc_syscall_name(symbol->entry) && !strchr(symbol->entry, '.');
}

bool kpmc_symbols_equal(const struct kpmc_symbol *a, const struct kpmc_symbol *b)
{
	if (a->address && b->address)
		return a->address == b->address;
	return !strcmp(a->entry, b->entry) && !strcmp(a->module, b->module);
}

int kpmc_symbol_aim(const struct kpmc_symbol *symbol, struct kprobe *kprobe)
{
	unsigned long address = symbol->address;
	struct kpmc_symbol *now;
	bool is_there;

	if (!address) {
		if (!strcmp(symbol->module, KPMC_VMLINUX))
			kprobe->symbol_name = kstrdup(symbol->entry, GFP_KERNEL);
		else
			kprobe->symbol_name = kasprintf(GFP_KERNEL, "%s:%s", symbol->module,
							symbol->entry);
		return kprobe->symbol_name ? 0 : -ENOMEM;
	}

	/* A module that was on its way out may have made room for another by now. */
	now = kpmc_symbol_at(address);
	if (IS_ERR(now))
		return PTR_ERR(now);
	is_there = now && now->address == address && !strcmp(now->module, symbol->module);
	kfree(now);

	kprobe->addr = (kprobe_opcode_t *)address;
	return is_there ? 0 : -EINVAL;
}
