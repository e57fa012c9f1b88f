// SPDX-License-Identifier: GPL-2.0
/* The full-screen view of "kpmc top". */
#include <curses.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/drops.h"
#include "format/text.h"
#include "top/fit.h"
#include "top/live.h"

#define TABLE_TOP	2
/* How many warnings name the rows that dropped many spans. */
#define WARNED_ROWS	2

struct screen {
	struct live *live;
	size_t selected, first;	/* lines of the table */
	char *selected_name;	/* keeps the selection on its row as the order changes */
	bool paused;
};

static void leave_screen(void)
{
	if (!isendwin())
		endwin();
}

/* Curses would wrap, so leave out the words that do not fit. */
static void put(int y, int x, const char *text)
{
	char *fitting = text_take_line(&text, COLS - x);

	if (x < COLS)
		mvaddstr(y, x, fitting);
	free(fitting);
}

/* A cell is shown whole or not at all. A NULL @line is the titles. */
static void put_line(int y, const struct table *t, const struct line *line, size_t marked)
{
	int x = 0;

	for (size_t c = 0; c < t->nr_columns; c++) {
		const struct column *column = &t->columns[c];
		const char *text = line ? line->cells[c].text : column->title;

		if (column->hidden)
			continue;
		if (x + (column->is_text ? text_width(text) : column->width) > COLS)
			break;
		/* Outside a UTF-8 locale, curses spells a name wider than it was measured. */
		move(y, x ? x - 1 : 0);
		clrtoeol();
		if (!line)
			attrset(c == marked ? A_BOLD | A_REVERSE : A_BOLD);
		put(y, x + (column->is_text ? 0 : table_padding(column, text)), text);
		x += column->width + table_gap(t);
	}
	attrset(A_NORMAL);
}

/* The bars are the last column. Scale them all, since clipping would make the long ones equal. */
static void fit_bars(struct table *t)
{
	size_t last = t->nr_columns - 1;
	int room = COLS, longest = t->columns[last].width;

	for (size_t c = 0; c < last; c++)
		room -= t->columns[c].width + table_gap(t);
	for (size_t l = 0; l < t->nr_lines && room > 0 && room < longest; l++) {
		char *bar = t->lines[l].cells[last].text;

		bar[(strlen(bar) * room + longest - 1) / longest] = '\0';
	}
}

/* It has room for the row's name and filter, which the table may have shortened. */
static void put_histogram_title(int y, const struct live *l, const struct row *r, size_t event)
{
	char *label = row_label(r), *filter = filter_text(&r->filter), *printable;

	append(&label, ": %s per call", view_unit(row_event(l->interval, r, event)));
	drops_remark(&label, r);
	append(&label, "%s%s ", filter ? ", " : "", filter ?: "");
	printable = text_printable(label);
	mvhline(y, 0, '-', COLS);
	mvaddch(y, 2, ' ');
	put(y, 3, printable);
	free(printable);
	free(filter);
	free(label);
}

static void draw_histogram(const struct live *l, const struct row *r, int top, int height)
{
	size_t e = r->latency ? 0 : l->view.event;
	const struct measure *m = &r->measures[e];
	struct table t = {};

	put_histogram_title(top, l, r, e);
	if (m->measured && r->calls) {
		view_histogram(&t, m, height - 2);
		fit_bars(&t);
		put_line(top + 1, &t, NULL, t.nr_columns);
		for (size_t i = 0; i < t.nr_lines; i++)
			put_line(top + 2 + i, &t, &t.lines[i], 0);
	} else {
		put(top + 1, 2, r->calls ? "n/a" : "no calls were recorded in this interval");
	}
	table_free(&t);
}

static void draw_table(struct screen *s, size_t height)
{
	const struct live *l = s->live;
	const struct table *t = &l->table;

	if (s->first + height > t->nr_lines)
		s->first = t->nr_lines > height ? t->nr_lines - height : 0;
	if (s->selected < s->first)
		s->first = s->selected;
	if (s->selected >= s->first + height)
		s->first = s->selected - height + 1;

	put_line(TABLE_TOP - 1, t, NULL, l->sort);
	for (size_t i = 0; i < height && s->first + i < t->nr_lines; i++) {
		const struct line *line = &t->lines[s->first + i];

		attrset(row_dropped_many(line->data) ? A_BOLD : A_NORMAL);
		put_line(TABLE_TOP + i, t, line, 0);
	}
	if (t->nr_lines)
		mvchgat(TABLE_TOP + s->selected - s->first, 0, -1, A_REVERSE, 0, NULL);
	else
		put(TABLE_TOP, 0, l->tasks ? "No tasks: they need 'tasks on', and no GLOB." :
					     "No regions.");
}

/* They end above the line @bottom, and take at most @room lines. Returns how many. */
static int draw_warnings(const struct live *l, int bottom, int room)
{
	json_t *lines = live_warnings(l, WARNED_ROWS);
	int nr = fmin(json_array_size(lines), room);

	attrset(A_BOLD);
	for (int i = 0; i < nr; i++)
		put(bottom - nr + i, 0, json_string_value(json_array_get(lines, i)));
	attrset(A_NORMAL);
	json_decref(lines);
	return nr;
}

static void draw_title(const struct screen *s)
{
	struct live *l = s->live;
	char *state = xasprintf(", every %.4g s%s", (double)l->delay_ns / NSEC_PER_SEC,
				s->paused ? " PAUSED" : "");
	char *title;

	if (!l->tasks && (l->latencies || profile_has_latencies(l->interval)))
		append(&state, "; l: %s", l->latencies ? "others" : "latencies");
	if (l->hidden)
		append(&state, "; %zu column%s hidden", l->hidden, l->hidden == 1 ? "" : "s");
	fit_title(&l->table, fmax(COLS - text_width(state), COLS / 2));
	title = xasprintf("%s%s", l->table.title, state);
	put(0, 0, title);
	free(title);
	free(state);
}

static void draw(struct screen *s)
{
	struct live *l = s->live;
	int room = LINES - TABLE_TOP - 1, histogram = 0;

	if (l->width != COLS) {
		l->width = COLS;
		live_tabulate(l);
	}
	if (!l->tasks && l->table.nr_lines && room >= 9)
		histogram = room / 2 < 18 ? room / 2 : 18;
	room -= histogram;
	erase();
	draw_title(s);
	if (room > 0) {
		draw_table(s, room - draw_warnings(l, TABLE_TOP + room, room / 2));
		put(LINES - 1, 0,
		    "up/down select  left/right sort  r reverse  e event  t tasks  p pause  q quit");
	}
	if (histogram)
		draw_histogram(l, l->table.lines[s->selected].data, TABLE_TOP + room, histogram);
	refresh();
}

static char *line_name(const struct line *line)
{
	const struct row *r = line->data;

	return xasprintf("%lld %s %s", r->pid, r->core_type ?: "", r->name);
}

static void select_line(struct screen *s, long line)
{
	const struct table *t = &s->live->table;

	if (line >= (long)t->nr_lines)
		line = (long)t->nr_lines - 1;
	s->selected = line > 0 ? line : 0;
	free(s->selected_name);
	s->selected_name = t->nr_lines ? line_name(&t->lines[s->selected]) : NULL;
}

/* Until the user picks a row, the selection stays on the top line. */
static void find_selection(struct screen *s)
{
	const struct table *t = &s->live->table;

	s->selected = 0;
	for (size_t i = 0; s->selected_name && i < t->nr_lines; i++) {
		char *name = line_name(&t->lines[i]);

		if (same(name, s->selected_name))
			s->selected = i;
		free(name);
	}
}

/* One step past the last column is the profile's order, which keeps stages with their region. */
static void step_sort(struct live *l, bool right)
{
	size_t stops = l->table.nr_columns + 1;

	l->sort_title = NULL;
	if (l->sort >= stops)
		l->sort = stops - 1;
	l->sort = (l->sort + (right ? 1 : stops - 1)) % stops;
}

static bool move_selection(struct screen *s, int key)
{
	long line = s->selected;

	if (key == KEY_UP || key == 'k')
		line--;
	else if (key == KEY_DOWN || key == 'j')
		line++;
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		line += key == KEY_NPAGE ? LINES / 2 : -LINES / 2;
	else if (key == KEY_HOME || key == KEY_END)
		line = key == KEY_END ? s->live->table.nr_lines : 0;
	else
		return false;
	select_line(s, line);
	return true;
}

static void press(struct screen *s, int key)
{
	struct live *l = s->live;

	if (move_selection(s, key))
		return;
	if (key == KEY_LEFT || key == '<' || key == KEY_RIGHT || key == '>')
		step_sort(l, key == KEY_RIGHT || key == '>');
	else if (key == 'r')
		l->reverse = !l->reverse;
	else if (key == 'e')
		l->view.event++;
	else if (key == 't')
		l->tasks = !l->tasks;
	else if (key == 'l')
		l->latencies = !l->latencies;
	else if (key == 'p' || key == ' ')
		s->paused = !s->paused;
	live_tabulate(l);
	find_selection(s);
}

static bool hung_up(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };

	return poll(&input, 1, 0) > 0;
}

/* Runs until the user quits, or for so many @updates if that is not 0. */
void screen_run(struct live *l, s64 updates)
{
	SCREEN *terminal = newterm(NULL, stdout, stdin);
	struct screen s = { .live = l };
	s64 due = now_ns() + l->delay_ns;
	int key;

	if (!terminal)
		die("the terminal type '%s' is unknown; set TERM, or use --batch",
		    getenv("TERM") ?: "");
	if (!l->tasks && !l->table.nr_lines && profile_has_latencies(l->interval))
		press(&s, 'l');
	before_message = leave_screen;
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	curs_set(0);
	do {
		if (now_ns() >= due) {
			if (!s.paused)
				live_advance(l);
			find_selection(&s);
			due = now_ns() + l->delay_ns;
			if (!s.paused && updates && !--updates)
				break;
		}
		draw(&s);
		timeout(due > now_ns() ? (due - now_ns()) / 1000000 + 1 : 0);
		key = getch();
		if (key != ERR)
			press(&s, key);
	} while (key != 'q' && !hung_up());
	endwin();
	before_message = NULL;
	delscreen(terminal);
	free(s.selected_name);
}
