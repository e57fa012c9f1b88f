// SPDX-License-Identifier: GPL-2.0
/*
 * One CSV record for each row and event. The columns are the same whatever was
 * measured, except that three are added at the end if any call left the CPU.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "format/format.h"
#include "format/omitted.h"
#include "format/text.h"

/* Spaces and invisible characters, which a spreadsheet may skip at the start of a cell. */
static bool is_blank(int code)
{
	return text_is_control(code) || (code >= 0x2000 && code <= 0x200f) ||
	       wcschr(L" \u00a0\u1680\u180e\u2028\u2029\u202f\u205f\u2060\u3000\ufeff", code);
}

/* Some spreadsheets also take the full-width forms of the four signs. */
static bool is_formula(const char *s)
{
	while (*s) {
		int code = text_next(&s);

		if (!is_blank(code))
			return wcschr(L"=+-@\uff1d\uff0b\uff0d\uff20", code);
	}
	return false;
}

/* A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text. */
static void put_text(FILE *out, const char *s)
{
	char *text = text_distinct(s ?: "");
	bool quote = strpbrk(text, ",;\"");

	fputs(quote ? ",\"" : ",", out);
	if (s && is_formula(s))
		fputc('\'', out);
	for (const char *c = text; *c; c++) {
		if (*c == '"')
			fputc('"', out);
		fputc(*c, out);
	}
	if (quote)
		fputc('"', out);
	free(text);
}

static void put_count(FILE *out, s64 count)
{
	fputc(',', out);
	if (count != NONE)
		fprintf(out, "%lld", count);
}

static void put_real(FILE *out, double value)
{
	fputc(',', out);
	if (isfinite(value))
		fprintf(out, "%.10g", value);
}

static void put_row(FILE *out, const struct row *r, const char *event, size_t e)
{
	static const char * const kinds[] = {
		[ROW_REGION] = "region", [ROW_TASK] = "task", [ROW_VM] = "vm",
	};
	const struct measure *m = &r->measures[e];
	bool region = r->kind == ROW_REGION, known = m->measured && r->calls;

	fputs(kinds[r->kind], out);
	put_text(out, r->name);
	put_text(out, r->core_type);
	put_count(out, r->pid);
	put_count(out, NONE);
	put_text(out, event);
	put_count(out, region ? r->sample : NONE);
	put_count(out, r->kind == ROW_VM ? NONE : r->calls);
	put_count(out, region ? r->ops : NONE);
	put_count(out, r->kind == ROW_VM ? NONE : row_dropped(r));
	put_count(out, row_sum(r, e));
	put_real(out, row_per(r, e, r->ops));
	put_real(out, NAN);
	put_real(out, row_per(r, e, r->calls));
	put_count(out, known ? m->min : NONE);
	put_count(out, known ? m->p50 : NONE);
	put_count(out, known ? m->p99 : NONE);
	put_count(out, known ? m->max : NONE);
	put_count(out, m->measured ? m->floor : NONE);
	put_count(out, region ? r->bytes : NONE);
	put_real(out, row_per(r, e, r->bytes));
	put_text(out, r->instance);
	put_text(out, r->stage);
	put_count(out, region ? r->total : NONE);
	put_count(out, region ? r->latency : NONE);
	put_real(out, NAN);
	put_count(out, row_self(r, e));
}

/* Which calls the row's figures leave out, beside those that were dropped or not sampled. */
static void put_omitted(FILE *out, const struct row *r, json_t *gaps)
{
	char *filter = filter_text(&r->filter);

	put_text(out, filter);
	put_text(out, r->below);
	put_count(out, r->kind == ROW_REGION ? r->clean : NONE);
	put_count(out, omitted_count_gaps(gaps, r));
	free(filter);
}

static void put_off_cpu(FILE *out, const struct row *r)
{
	bool known = r->kind == ROW_REGION && !r->off_cpu.unknown;

	put_count(out, known ? r->off_cpu.calls : NONE);
	put_count(out, known ? r->off_cpu.sum : NONE);
	put_count(out, known && !r->off_cpu.max_is_bound ? r->off_cpu.max : NONE);
}

static void put_bench(FILE *out, const struct bench *b, const struct bench_measure *m)
{
	fputs("benchmark", out);
	put_text(out, b->name);
	fputs(",,", out);
	put_count(out, b->cpus);
	put_text(out, m->event);
	fputs(",,,,,", out);
	put_real(out, m->median);
	put_real(out, m->spread);
	fputs(",,,,,,,,,,,,", out);
	put_real(out, m->mean);
	fputs(",,,,,", out);
}

void format_csv(FILE *out, const struct view *v)
{
	const struct profile *p = v->profile;
	json_t *gaps = omitted_index_gaps(p);
	bool waits = profile_has_waits(p);

	fputs("kind,name,core_type,pid,cpus,event,sample,calls,ops,dropped,", out);
	fputs("sum,per_op,spread,per_call,min,p50,p99,max,floor,", out);
	fputs("bytes,per_byte,instance,stage,total,latency,mean,self,filter,below,clean,gaps", out);
	fputs(waits ? ",off_cpu_calls,off_cpu_sum,off_cpu_max\n" : "\n", out);
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		for (size_t e = 0; e < row_nr_events(p, r); e++) {
			put_row(out, r, row_event(p, r, e), e);
			put_omitted(out, r, gaps);
			if (waits)
				put_off_cpu(out, r);
			fputc('\n', out);
		}
	}
	for (struct bench *b = p->benches; b != benches_end(p); b++) {
		for (size_t e = 0; e < b->nr_measures; e++) {
			put_bench(out, b, &b->measures[e]);
			fputs(waits ? ",,,\n" : "\n", out);
		}
	}
	json_decref(gaps);
}
