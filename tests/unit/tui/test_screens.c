/*
 * Draws every view of a fixed profile, and compares it with the files in tests/screens.  After a
 * change that is meant, run this with UPDATE=1 and read the difference.
 */
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "tui/dashboard/app.h"

enum setting { RUNNING, STEADY, TWO_JOBS, AWKWARD, WAITING, FAILED, IDLE, PICKING, NO_JOB };

/* In `keys`, + lets the job turn slow and go on for a while. */
static const struct scene {
	const char *name;
	enum setting setting;
	const char *keys;
} scenes[] = {
	{ "ops", RUNNING, "+j" },
	{ "ops, steady", STEADY, "" },
	{ "ops of the best run", RUNNING, "+www" },
	{ "ops, filtered and sorted", RUNNING, "+\\mm,softmax,!back\n>>>" },
	{ "ops, searched", RUNNING, "/gelu" },
	{ "ops in [data]", RUNNING, "/data]\n\n" },
	{ "nodes", RUNNING, "t\n\n\n" },
	{ "inputs", RUNNING, "+tt" },
	{ "phases", RUNNING, "tttt" },
	{ "processes", TWO_JOBS, "p" },
	{ "detail", RUNNING, "+j\n" },
	{ "runs", RUNNING, "+2" },
	{ "calls", RUNNING, "3jjj" },
	{ "diff without a baseline", RUNNING, "4" },
	{ "diff", RUNNING, "b+4" },
	{ "log", RUNNING, "5" },
	{ "help", RUNNING, "?" },
	{ "quit", RUNNING, "q" },
	{ "awkward names, losses and a second device", AWKWARD, "d" },
	{ "no match", RUNNING, "\\nothing\n" },
	{ "waiting", WAITING, "" },
	{ "exited", FAILED, "" },
	{ "idle", IDLE, "" },
	{ "picker", PICKING, "" },
	{ "nothing instrumented", NO_JOB, "" },
};

struct stage {
	struct options options;
	struct app app;
	struct job job;
	struct canvas canvas;
};

static void
add_awkward_ops(struct profile *p, struct source *s)
{
	static const char *const names[] = { "esc\033[31m\tbell\a",
		"卷积_卷积_卷积_卷积_卷积_卷积_backward", "cafe\xcc\x81 \xff", "sgemm" };

	for (size_t i = 0; i < COUNT(names); i++) {
		size_t index = source_variant(s,
		    &(struct key){ text_of(&p->texts, names[i]),
			text_of(&p->texts, i < 3 ? "cpu" : "gpu"),
			.label = text_of(&p->texts, "train") });

		stats_record(&s->variants.at[index].counts.stats, 200 * MS + i, 200 * MS + i, 1);
	}
	s->lost[LOST_SPANS] = 12;
	s->host_time = true;
}

static void
set_up(struct stage *s, enum setting setting)
{
	struct app *app = &s->app;
	struct job other;

	*s = (struct stage){ .options = { .window = UNSET,
				 .group = UNSET,
				 .target.launch.output = OUTPUT_TO_LOG } };
	app_init(app, &s->options);
	app->watch.status = (struct status){ .live = true,
		.progress = -1,
		.child = 41872,
		.exit_status = -1,
		.log = setting <= STEADY ? "tests/samples/train.log" : NULL };
	if (setting == FAILED)
		app->watch.status = (struct status){
			.ended = true, .live = true, .progress = -1, .exit_status = 1
		};
	if (setting >= PICKING)
		app->view = VIEW_PICKER;
	for (uint64_t i = 0; setting == PICKING && i < 2; i++)
		*PUSH(app->census.entries) =
		    (struct entry){ 41872 + i, UNKNOWN, 90 * SECOND_NS, 700, 48000, "PyTorch 2.8.0",
			    i == 0 ? "python train.py" : "python serve.py --port 8000" };
	if (setting >= WAITING && setting != IDLE)
		return;
	job_start(&s->job, app->profile, "python train.py", 41872);
	job_run(&s->job, 70);
	app->watch.version++;
	if (setting == TWO_JOBS) {
		job_start(&other, app->profile, "python train.py", 41873);
		job_run(&other, 2);
	}
	if (setting == AWKWARD)
		add_awkward_ops(app->profile, s->job.source);
	app_refresh(app);
	for (int i = 0; setting == IDLE && i < 12; i++) {
		app->profile->marks.now_ns += SECOND_NS;
		app->watch.version++;
		window_advance(app->profile);
	}
	app->stale = true;
}

static void
draw(struct stage *s, int width, int height)
{
	s->app.now_ns += 2 * SECOND_NS;
	canvas_reset(&s->canvas, width, height);
	app_draw(&s->app, &s->canvas);
}

static void
tear_down(struct stage *s)
{
	app_free(&s->app);
	options_free(&s->options);
	free(s->canvas.cells);
}

static void
play_scene(const struct scene *scene, int width, int height, bool ascii, FILE *file)
{
	static struct stage s;

	set_up(&s, scene->setting);
	s.canvas.ascii = ascii;
	for (const char *key = scene->keys; draw(&s, width, height), *key != '\0'; key++)
		if ((s.job.slow = *key == '+')) {
			job_run(&s.job, 6);
			s.app.watch.version++;
			s.app.stale = true;
		} else {
			app_press(&s.app, (struct key_press){ (uint32_t)*key, 0, 0 });
		}
	fprintf(file, "==== %s\n", scene->name);
	canvas_print(&s.canvas, height, file);
	tear_down(&s);
}

static void
compare_scenes(const char *path, int width, int height, bool ascii)
{
	char *drawn, *expected = NULL, *line;
	size_t size, room = 0;
	FILE *file = open_memstream(&drawn, &size);

	for (size_t i = 0; i < COUNT(scenes); i++)
		play_scene(&scenes[i], width, height, ascii, file);
	fclose(file);
	if (getenv("UPDATE") != NULL && (file = fopen(path, "w")) != NULL) {
		fputs(drawn, file);
		fclose(file);
	}
	assert_non_null(file = fopen(path, "r"));
	for (line = drawn; getline(&expected, &room, file) > 0; line += strlen(expected))
		if (!text_starts(line, expected))
			fail_msg("%s has\n%sbut the screen has\n%.*s", path, expected,
			    (int)strcspn(line, "\n"), line);
	assert_string_equal(line, "");
	for (size_t i = 0; ascii && i < size; i++)
		assert_true((unsigned char)drawn[i] < 0x7f);
	fclose(file);
	free(expected);
	free(drawn);
}

TEST(every_view_at_80_by_24)
{
	compare_scenes("tests/screens/80x24.txt", 80, 24, false);
}

TEST(every_view_at_160_by_50)
{
	compare_scenes("tests/screens/160x50.txt", 160, 50, false);
}

TEST(every_view_in_ascii)
{
	compare_scenes("tests/screens/ascii.txt", 80, 24, true);
}

static struct key_press
random_press(uint64_t *seed)
{
	uint32_t key = bindings[random_below(seed, REQUESTS)]
			   .keys[random_below(seed, 4) == 0 ? random_below(seed, 5) : 0];

	if (key == K_NONE)
		key =
		    (uint32_t[]){ K_CLICK, K_ENTER, K_ESCAPE, 'a', 0x5377 }[random_below(seed, 5)];
	/* Saving has a test of its own, in a folder of its own. */
	return (struct key_press){ key == 's' || key == 'e' ? K_ENTER : key,
		(int)random_below(seed, 60), (int)random_below(seed, 200) };
}

TEST(random_keys_and_sizes_draw_only_printable_cells)
{
	static struct stage s;
	uint64_t seed = 1;

	for (enum setting setting = 0; setting <= NO_JOB; setting++) {
		set_up(&s, setting);
		for (int i = 0; i < 2500; i++) {
			uint64_t most = random_below(&seed, 3) == 0 ? 12 : 70;

			app_press(&s.app, random_press(&seed));
			if (s.job.source != NULL && random_below(&seed, 30) == 0) {
				job_run(&s.job, 1);
				s.app.stale = true;
			}
			draw(&s, 1 + (int)random_below(&seed, 3 * most),
			    1 + (int)random_below(&seed, most));
			for (int c = 0; c < s.canvas.width * s.canvas.height; c++)
				if (s.canvas.cells[c].code < ' ' &&
				    (s.canvas.cells[c].code != 0 || c % s.canvas.width == 0))
					fail_msg("cell %d of view %d is %u", c, s.app.view,
					    s.canvas.cells[c].code);
		}
		tear_down(&s);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_view_at_80_by_24),
		cmocka_unit_test(every_view_at_160_by_50), cmocka_unit_test(every_view_in_ascii),
		cmocka_unit_test(random_keys_and_sizes_draw_only_printable_cells) };

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
