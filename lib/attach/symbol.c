// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the function that a name means, or the reason why there is none.
 *
 * Given a name, kprobes take the first symbol that has it, even if there are
 * several. No exported function can tell whether there are, so this file reads
 * /proc/kallsyms. It uses only the names there: the addresses may be hidden.
 */
#include <linux/fs.h>
#include <linux/kallsyms.h>
#include <linux/magic.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "attach/attach.h"

#define KALLSYMS	"/proc/kallsyms"

/* Lines are "ADDRESS TYPE NAME", and for a module "\t[MODULE]" after that. */
#define TYPE_COLUMN	(2 * sizeof(void *) + 1)
#define NAME_COLUMN	(TYPE_COLUMN + 2)

/* The entry point of the system call sys_NAME has this before its name. */
#define SYSCALL_PREFIX	(IS_ENABLED(CONFIG_ARM64) ? "__arm64_" : \
			 IS_ENABLED(CONFIG_X86_64) ? "__x64_" : "")

/* What /proc/kallsyms has said about one name so far. */
struct search {
	const struct kpmc_symbol *wanted;
	const char *name;		/* of its function, in the kernel */
	size_t length;			/* of that name */
	unsigned int nr_found;
	char found_in[2][MODULE_NAME_LEN];
	bool own;			/* kpmc has such a function */
	bool data;			/* something that is no function has the name */
	char clone[KPMC_FUNCTION_SIZE];	/* such as NAME.isra.0 */
	char text[8 * KSYM_NAME_LEN];
};

/* The compiler moves a function's unlikely blocks to NAME.cold, which is jumped to. */
static bool kpmc_attach_is_fragment(const char *name)
{
	return strstr(name, ".cold");
}

int kpmc_attach_parse(struct kpmc_symbol *symbol, const char *spec, struct kpmc_error *error)
{
	const char *colon = strchr(spec, ':'), *function = colon ? colon + 1 : spec;
	size_t length = colon ? colon - spec : 0;

	if (colon == spec || !*function || strpbrk(function, ":/"))
		return kpmc_fail(error, -EINVAL, "'%.128s' is not [MODULE:]FUNCTION", spec);
	if (length >= sizeof(symbol->module))
		return kpmc_fail(error, -ENAMETOOLONG,
				 "%.32s...: a module's name is at most %zu bytes",
				 spec, sizeof(symbol->module) - 1);
	if (strscpy(symbol->function, function, sizeof(symbol->function)) < 0)
		return kpmc_fail(error, -ENAMETOOLONG,
				 "%.32s...: a function's name is at most %d bytes",
				 function, KPMC_FUNCTION_SIZE - 1);

	strscpy(symbol->module, spec, length + 1);
	strreplace(symbol->module, '-', '_');
	return 0;
}

/*
 * A driver's private copy of kpmc does not count as kpmc's own. The handlers never
 * call it, so it is as safe to probe as the rest of that driver.
 */
static bool kpmc_attach_is_own(const char *module, const char *name)
{
	if (IS_ENABLED(CONFIG_KPMC) && !strcmp(module, KPMC_VMLINUX))
		return str_has_prefix(name, "kpmc_") || str_has_prefix(name, "__kpmc_");
	return !strcmp(module, KBUILD_MODNAME);
}

/* @name starts with the name that is wanted, and may go on. */
static void kpmc_attach_note_symbol(struct search *s, char type, const char *name,
				    const char *module)
{
	if (s->wanted->module[0] && strcmp(module, s->wanted->module))
		return;

	if (!strchr("tTwW", type)) {
		s->data |= !name[s->length];
	} else if (name[s->length]) {
		if (name[s->length] == '.' && !kpmc_attach_is_fragment(name) &&
		    !kpmc_attach_is_own(module, name))
			strscpy(s->clone, name, sizeof(s->clone));
	} else if (kpmc_attach_is_own(module, name)) {
		s->own = true;
	} else if (s->nr_found++ < ARRAY_SIZE(s->found_in)) {
		strscpy(s->found_in[s->nr_found - 1], module, MODULE_NAME_LEN);
	}
}

/* Returns where the unfinished last line starts. */
static char *kpmc_attach_scan_lines(struct search *s, char *line, char *end)
{
	char *newline, *rest, *name;

	for (; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
		*newline = '\0';
		if (newline - line < NAME_COLUMN ||
		    strncmp(line + NAME_COLUMN, s->name, s->length))
			continue;

		rest = line + NAME_COLUMN;
		name = strsep(&rest, "\t");
		strsep(&rest, "[");
		kpmc_attach_note_symbol(s, line[TYPE_COLUMN], name,
					strsep(&rest, "]") ?: KPMC_VMLINUX);
	}
	return line;
}

/* kernel_read() refuses a file that has no ->read_iter(), but this one is a seq_file. */
static int kpmc_attach_scan_file(struct search *s, struct file *file)
{
	struct iov_iter iter;
	struct kiocb kiocb;
	size_t kept = 0;
	ssize_t length;

	init_sync_kiocb(&kiocb, file);
	while (!fatal_signal_pending(current)) {
		struct kvec room = { s->text + kept, sizeof(s->text) - kept };
		char *end, *rest;

		iov_iter_kvec(&iter, ITER_DEST, &room, 1, room.iov_len);
		length = seq_read_iter(&kiocb, &iter);
		if (length <= 0)
			return length;

		end = s->text + kept + length;
		rest = kpmc_attach_scan_lines(s, s->text, end);
		kept = end - rest;
		memmove(s->text, rest, kept);
		cond_resched();
	}
	return -EINTR;
}

static int kpmc_attach_scan_kallsyms(struct search *s)
{
	struct file *file = filp_open(KALLSYMS, O_RDONLY | O_NONBLOCK, 0);
	int ret = -ENOENT;

	if (IS_ERR(file))
		return PTR_ERR(file);

	/* Containers mount other files over it. */
	if (file_inode(file)->i_sb->s_magic == PROC_SUPER_MAGIC &&
	    !strcmp(file_dentry(file)->d_name.name, kbasename(KALLSYMS)))
		ret = kpmc_attach_scan_file(s, file);
	filp_close(file, NULL);
	return ret;
}

static int kpmc_attach_check_found(const struct search *s, struct kpmc_error *error)
{
	const char *name = s->wanted->function, *module = s->wanted->module;

	if (s->nr_found == 1)
		return 0;
	if (s->nr_found && !strcmp(s->found_in[0], s->found_in[1]))
		return kpmc_fail(error, -ENOTUNIQ,
				 "%.128s is ambiguous: %s has several functions of that name",
				 name, s->found_in[0]);
	if (s->nr_found)
		return kpmc_fail(error, -ENOTUNIQ,
				 "%.96s is ambiguous: it is in %s and in %s; write MODULE:FUNCTION",
				 name, s->found_in[0], s->found_in[1]);
	if (s->own)
		return kpmc_fail(error, -EINVAL, "%.128s is one of kpmc's own functions", name);
	if (s->clone[0])
		return kpmc_fail(error, -ENOENT,
				 "%.80s: no such function, but the compiler made %.96s of it",
				 name, s->clone);
	if (s->data)
		return kpmc_fail(error, -EINVAL, "%.128s is not a function", name);
	return kpmc_fail(error, -ENOENT,
			 "%.96s: no such function in %s; it is unknown, inlined or not loaded",
			 name, module[0] ? module : "the kernel or a module");
}

/* Look for the name as it is given and, failing that, as that of a system call. */
static int kpmc_attach_search(struct search *s, struct kpmc_symbol *symbol)
{
	int ret;

	strscpy(symbol->entry, symbol->function, sizeof(symbol->entry));
	s->name = symbol->entry;
	s->length = strlen(s->name);
	ret = kpmc_attach_scan_kallsyms(s);
	if (ret || s->nr_found || !str_has_prefix(symbol->function, "sys_"))
		return ret;

	s->length = scnprintf(symbol->entry, sizeof(symbol->entry), "%s%s", SYSCALL_PREFIX,
			      symbol->function);
	return kpmc_attach_scan_kallsyms(s);
}

int kpmc_attach_resolve(struct kpmc_symbol *symbol, struct kpmc_error *error)
{
	struct search *s;
	int ret;

	if (kpmc_attach_is_fragment(symbol->function))
		return kpmc_fail(error, -EINVAL,
				 "%.128s is a part of a function, and is never called",
				 symbol->function);

	s = kzalloc(sizeof(*s), GFP_KERNEL);
	if (!s)
		return kpmc_fail(error, -ENOMEM, "%.128s: no memory to look it up (-ENOMEM)",
				 symbol->function);
	s->wanted = symbol;

	ret = kpmc_attach_search(s, symbol);
	if (ret)
		kpmc_fail(error, ret, "%.128s: cannot read " KALLSYMS " (%pe)", symbol->function,
			  ERR_PTR(ret));
	else
		ret = kpmc_attach_check_found(s, error);
	if (!ret) {
		strscpy(symbol->module, s->found_in[0], sizeof(symbol->module));
		strscpy(symbol->copy, s->clone, sizeof(symbol->copy));
	}
	kfree(s);
	return ret;
}

char *kpmc_attach_kprobe_name(const struct kpmc_symbol *symbol)
{
	if (!strcmp(symbol->module, KPMC_VMLINUX))
		return kstrdup(symbol->entry, GFP_KERNEL);
	return kasprintf(GFP_KERNEL, "%s:%s", symbol->module, symbol->entry);
}
