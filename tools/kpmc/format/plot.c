// SPDX-License-Identifier: GPL-2.0
/* Plots as inline SVG. */
#include <math.h>

#include "format/plot.h"
#include "format/text.h"

#define WIDTH	420
#define HEIGHT	190
#define LEFT	56
#define RIGHT	(WIDTH - 22)
#define TOP	34
#define BOTTOM	(HEIGHT - 24)

struct axis {
	double low, high;	/* values */
	double from, to;	/* pixels */
	bool log;		/* of 1 + the value, so that 0 has a place */
};

static double place(const struct axis *a, double value)
{
	double part = (value - a->low) / (a->high - a->low);

	if (a->log)
		part = (log1p(value) - log1p(a->low)) / (log1p(a->high) - log1p(a->low));
	return a->from + (a->to - a->from) * fmin(fmax(part, 0), 1);
}

/* The least of 1, 2, 5, 10, 20... (and 0.5, 0.2...) that is not below @value. */
static double round_up(double value)
{
	double decade = pow(10, floor(log10(value))), lead = value / decade;

	return decade * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
}

static void begin(FILE *out, const char *description)
{
	fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">",
		WIDTH, HEIGHT, description);
}

static void x_tick(FILE *out, const struct axis *x, double value, const char *unit)
{
	fprintf(out, "<path class=\"axis\" d=\"M%.1f %dv4\"/>", place(x, value), BOTTOM);
	fprintf(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s%s</text>",
		place(x, value), BOTTOM + 19, figure_short(value).s, unit);
}

static void x_axis(FILE *out, const struct axis *x, double least_step, const char *unit)
{
	double step = fmax(round_up((x->high - x->low) / 7), least_step), last = -WIDTH;

	fprintf(out, "<path class=\"axis\" d=\"M%.0f %dH%.0f\"/>", x->from, BOTTOM, x->to);
	if (!x->log || x->high < 8 * x->low) {
		for (int i = 0; i < 8 && (ceil(x->low / step) + i) * step <= x->high; i++)
			x_tick(out, x, (ceil(x->low / step) + i) * step, unit);
		return;
	}
	for (double v = round_up(fmax(x->low, 1)); v <= x->high; v = round_up(1.5 * v)) {
		if (place(x, v) - last < 46)
			continue;
		last = place(x, v);
		x_tick(out, x, v, unit);
	}
}

static void marker(FILE *out, const struct axis *x, const char *name, s64 value, int y)
{
	double at = place(x, value + 0.5);
	bool left = at > WIDTH - 130;

	if (value == NONE)
		return;
	fprintf(out, "<path class=\"mark\" d=\"M%.1f %dV%d\"/>", at, y - 12, BOTTOM);
	fprintf(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">%s %lld</text>",
		at + (left ? -4 : 4), y, left ? "end" : "start", name, value);
}

static double bucket_width(const struct axis *x, const struct bucket *b)
{
	return fmax(place(x, b->high + 1.0) - place(x, b->low), 0.000001);
}

/* On a log scale. Buckets differ in width, so a bar's area is its share of the calls. */
void plot_distribution(FILE *out, const struct measure *m)
{
	const struct bucket *b, *first = m->histogram.buckets, *end = first + m->histogram.nr;
	struct axis x = { first->low / 1.15, end[-1].high * 1.15 + 2, 22, RIGHT, true };
	double peak = 0;

	for (b = first; b < end; b++)
		peak = fmax(peak, b->count / bucket_width(&x, b));
	begin(out, "histogram");
	fputs("<path class=\"bar\" d=\"", out);
	for (b = first; b < end; b++) {
		double width = bucket_width(&x, b);
		double height = b->count / width / peak * (BOTTOM - TOP);

		/* A single slow call stays visible. */
		fprintf(out, "M%.1f %dv-%.1fh%.1fV%dz", place(&x, b->low), BOTTOM,
			fmax(height, 1.5), fmax(width, 1), BOTTOM);
	}
	fputs("\"/>", out);
	x_axis(out, &x, 1, "");
	marker(out, &x, "p50", m->p50, 13);
	marker(out, &x, "p99", m->p99, 29);
	fputs("</svg>", out);
}

/* @x ascends; a NAN in @y is a gap. The scale starts at zero, so noise looks like noise. */
void plot_course(FILE *out, const double *x, const double *y, size_t n, const char *x_unit)
{
	struct axis across = { 0, fmax(x[n - 1], 0.001), LEFT, RIGHT, false };
	struct axis up = { 0, 0, BOTTOM, TOP - 22, false };
	double step;

	for (size_t i = 0; i < n; i++)
		up.high = fmax(up.high, y[i]);
	step = round_up(up.high > 0 ? up.high / 4 : 1);
	up.high = step * fmax(ceil(up.high / step), 1);

	begin(out, "line chart");
	for (int i = 0; i <= lround(up.high / step); i++) {
		double at = place(&up, i * step);

		fprintf(out, "<path class=\"grid\" d=\"M%d %.1fH%d\"/>", LEFT, at, RIGHT);
		fprintf(out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>",
			LEFT - 6, at + 5, figure_short(i * step).s);
	}
	x_axis(out, &across, *x_unit ? 0 : 1, x_unit);
	fputs("<path class=\"line\" d=\"", out);
	for (size_t i = 0; i < n; i++) {
		bool joined = i && !isnan(y[i - 1]);

		if (!isnan(y[i]))
			fprintf(out, "%c%.1f %.1f", joined ? 'L' : 'M', place(&across, x[i]),
				place(&up, y[i]));
	}
	fputs("\"/>", out);
	/* A point that has no neighbours makes no line. */
	for (size_t i = 0; i < n; i++)
		if (!isnan(y[i]) && (!i || isnan(y[i - 1])) && (i == n - 1 || isnan(y[i + 1])))
			fprintf(out, "<circle class=\"bar\" cx=\"%.1f\" cy=\"%.1f\" r=\"4\"/>",
				place(&across, x[i]), place(&up, y[i]));
	fputs("</svg>", out);
}
