#include <stdio.h>

#include "collectors/files/json_file.h"
#include "collectors/files/parse.h"

/* The first bracket that opens an object or a list, or the end.  "[INFO] ..." is not a list. */
static const char *
find_value(const char *p)
{
	for (;; p++) {
		const char *inside;

		p += strcspn(p, "[{");
		if (*p == '\0')
			return p;
		inside = p + 1 + strspn(p + 1, " \t\r\n");
		if (*inside == '\0' || strchr("{}[]\"'", *inside) != NULL)
			return p;
	}
}

cJSON *
json_file_parse(struct file *f, const char **text)
{
	cJSON *root = python_literal_parse(find_value(*text), text, f->err);

	if (root == NULL)
		file_error(f, "line %zu: %s", text_line_of(f->text.at, *text), f->err->text);
	return root;
}

/* A number is read from its digits, so that 0.0701 ms is 70,100 ns exactly, and halves round up. */
uint64_t
json_file_amount(const cJSON *value, int shift)
{
	char digits[40] = "";
	const char *text = digits, *end;
	int64_t n;

	if (cJSON_IsString(value))
		text = value->valuestring;
	else if (cJSON_IsNumber(value))
		snprintf(digits, sizeof(digits), "%.15g", value->valuedouble);
	end = parse_decimal(text, shift, true, &n);
	if (end == NULL || *end != '\0' || n < 0)
		return UNKNOWN;
	return (uint64_t)n;
}
