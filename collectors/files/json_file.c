#include <stdio.h>

#include "collectors/files/json_file.h"

cJSON *
json_file_parse(struct file *f, const char **text)
{
	const char *p = *text;
	cJSON *root;

	/* "[INFO] ..." is not a list. */
	while (*(p += strcspn(p, "[{")) != '\0' &&
	    strchr("{}[]\"'", p[1 + strspn(p + 1, " \t\r\n")]) == NULL)
		p++;
	if ((root = python_literal_parse(p, text, f->err)) != NULL)
		return root;
	file_error(f, "line %zu: %s", text_line_of(f->text.at, *text), f->err->text);
	return NULL;
}

/* Through its digits, so that 0.0701 ms is 70,100 ns exactly, and halves round up. */
uint64_t
json_file_amount(const cJSON *value, int shift)
{
	char digits[40] = "";
	const char *text = cJSON_IsString(value) ? value->valuestring : digits, *end;
	int64_t n;

	if (cJSON_IsNumber(value))
		snprintf(digits, sizeof(digits), "%.15g", value->valuedouble);
	end = parse_decimal(text, shift, true, &n);
	return end != NULL && *end == '\0' && n >= 0 ? (uint64_t)n : UNKNOWN;
}
