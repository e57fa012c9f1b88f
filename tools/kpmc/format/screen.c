// SPDX-License-Identifier: GPL-2.0
/* The full-screen view of "kpmc top". */
#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/live.h"
#include "format/text.h"

#define TABLE_TOP	2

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

/* Curses would wrap, so clip at the edge; bytes are never fewer than columns. */
static void put(int y, int x, const char *text)
{
	if (x < COLS)
		mvaddnstr(y, x, text, x + text_width(text) <= COLS ? -1 : COLS - x);
}

/* A number is shown whole or not at all. Returns where the next cell starts. */
static int put_cell(int y, int x, const struct column *c, const char *text)
{
	if (c->is_text)
		put(y, x, text);
	else if (x + c->width <= COLS)
		put(y, x + table_padding(c, text), text);
	return x + c->width + 2;
}

static int table_width(const struct table *t, size_t hidden, size_t last)
{
	int width = t->columns[0].width;

	for (size_t c = 1 + hidden; c <= last; c++)
		width += 2 + t->columns[c].width;
	return width;
}

/* A NULL @line is the titles. */
static void put_line(int y, const struct table *t, const struct line *line, size_t hidden,
		     size_t marked)
{
	int x = 0;

	for (size_t c = 0; c < t->nr_columns; c += c ? 1 : 1 + hidden) {
		const struct column *column = &t->columns[c];

		if (!line)
			attrset(c == marked ? A_BOLD | A_REVERSE : A_BOLD);
		x = put_cell(y, x, column, line ? line->cells[c].text : column->title);
	}
	attrset(A_NORMAL);
}

static void draw_histogram(const struct live *l, const struct line *line, int top, int height)
{
	const struct row *r = line->data;
	size_t e = r->latency ? 0 : l->view.event;
	const struct measure *m = &r->measures[e];
	char *event = text_printable(view_unit(row_event(l->interval, r, e)));
	char *title = xasprintf(" %s: %s per call ", line->cells[0].text, event);
	struct table t = {};

	mvhline(top, 0, '-', COLS);
	put(top, 2, title);
	if (m->measured && r->calls) {
		view_histogram(&t, m, height - 2);
		put_line(top + 1, &t, NULL, 0, t.nr_columns);
		for (size_t i = 0; i < t.nr_lines; i++)
			put_line(top + 2 + i, &t, &t.lines[i], 0, 0);
	} else {
		put(top + 1, 2, r->calls ? "n/a" : "no calls in this interval");
	}
	table_free(&t);
	free(title);
	free(event);
}

static void draw_table(struct screen *s, size_t height)
{
	const struct live *l = s->live;
	const struct table *t = &l->table;
	size_t hidden = 0;	/* columns after the first that give way to the sorted one */

	if (s->first + height > t->nr_lines)
		s->first = t->nr_lines > height ? t->nr_lines - height : 0;
	if (s->selected < s->first)
		s->first = s->selected;
	if (s->selected >= s->first + height)
		s->first = s->selected - height + 1;
	while (l->sort < t->nr_columns && hidden + 1 < l->sort &&
	       table_width(t, hidden, l->sort) > COLS)
		hidden++;

	put_line(TABLE_TOP - 1, t, NULL, hidden, l->sort);
	for (size_t i = 0; i < height && s->first + i < t->nr_lines; i++)
		put_line(TABLE_TOP + i, t, &t->lines[s->first + i], hidden, 0);
	if (t->nr_lines)
		mvchgat(TABLE_TOP + s->selected - s->first, 0, -1, A_REVERSE, 0, NULL);
	else
		put(TABLE_TOP, 0, l->tasks ? "No tasks: they need 'tasks on', and no GLOB." :
					     "No regions.");
}

static void draw(struct screen *s)
{
	const struct live *l = s->live;
	int room = LINES - TABLE_TOP - 1, histogram = 0;
	char *title = text_printable(l->table.title);

	if (!l->tasks && l->table.nr_lines && room >= 9)
		histogram = room / 2 < 18 ? room / 2 : 18;
	erase();
	append(&title, ", every %.3g s%s", (double)l->delay_ns / NSEC_PER_SEC,
	       s->paused ? " PAUSED" : "");
	if (!l->tasks && (l->latencies || profile_has_latencies(l->interval)))
		append(&title, "; l: %s", l->latencies ? "others" : "latencies");
	put(0, 0, title);
	if (room > 0) {
		draw_table(s, room - histogram);
		put(LINES - 1, 0,
		    "up/down select  left/right sort  r reverse  e event  t tasks  p pause  q quit");
	}
	if (histogram)
		draw_histogram(l, &l->table.lines[s->selected], LINES - 1 - histogram, histogram);
	refresh();
	free(title);
}

static char *line_name(const struct line *line)
{
	const struct row *r = line->data;

	return xasprintf("%lld %s", r->pid, line->cells[0].text);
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
