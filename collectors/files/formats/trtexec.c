/* TensorRT's trtexec: --exportProfile gives layers, and --exportTimes gives runs. */
#include "collectors/files/json_file.h"

static uint64_t
milliseconds(const cJSON *object, const char *key)
{
	return json_file_amount(cJSON_GetObjectItemCaseSensitive(object, key), 6);
}

static void
read_layer(struct file *f, const cJSON *layer, const char *name, uint64_t count)
{
	uint64_t ns = milliseconds(layer, "timeMs"), mean_ns = milliseconds(layer, "averageMs"),
		 median_ns = milliseconds(layer, "medianMs");
	struct stats stats = stats_of_tally((struct tally){ count, ns, ns });

	stats.stated_ns[STATED_MEAN] = count == UNKNOWN && mean_ns != UNKNOWN ? mean_ns : 0;
	stats.stated_ns[STATED_P50] = median_ns != UNKNOWN ? median_ns : 0;
	file_add_stats(f, (struct key){ name, "gpu" }, &stats);
}

static int
trtexec_whole(struct file *f, const char *text, size_t size)
{
	cJSON *root = json_file_parse(f, &text);
	uint64_t count = UNKNOWN, index = 0;

	(void)size;
	if (root == NULL)
		return -1;
	for (const cJSON *item = root->child; item != NULL; item = item->next) {
		const char *name =
		    cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(item, "name"));
		struct run run = file_bare_run(index, milliseconds(item, "latencyMs"));

		if (cJSON_HasObjectItem(item, "count"))
			count = json_file_amount(cJSON_GetObjectItem(item, "count"), 0);
		if (name != NULL)
			read_layer(f, item, name, count);
		f->warmed_up |= run.duration_ns != UNKNOWN;
		if (run.duration_ns != UNKNOWN && index++ >= f->warmup) {
			run.start_ns = milliseconds(item, "startH2dMs");
			series_add_run(file_series(f, "inference"), &run, NULL);
		}
	}
	file_set_engine(f, "TensorRT");
	cJSON_Delete(root);
	return 0;
}

const struct file_format trtexec_format = { "trtexec JSON",
	(const char *const[]){ "timeMs", "latencyMs", NULL }, .whole = trtexec_whole };
