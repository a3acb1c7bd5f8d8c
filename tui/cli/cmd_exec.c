/* `optop exec`: becomes the command, set up to be watched later. */
#include "collectors/live/launch/launch.h"
#include "tui/cli/commands.h"
#include "tui/report/print.h"

int
cmd_exec(struct options *o, struct error *err)
{
	if (hooks_check(err) == -1)
		print_line(stderr, "optop: %s", err->text);
	return launch_exec(&o->target, err);
}
