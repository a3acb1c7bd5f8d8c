#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/formats/python_literal.h"
#include "core/base/text.h"

#define SPACES " \t\r\n"

struct parser {
	const char *at;
	int depth;
};

static cJSON *parse_value(struct parser *ps);

static cJSON *
string_of(const char *start, size_t size)
{
	char *text = xformat("%.*s", (int)size, start);
	cJSON *value = cJSON_CreateString(text);

	free(text);
	return value;
}

static cJSON *
parse_string(struct parser *ps)
{
	const char *start = ps->at, *p = start + 1;
	cJSON *value;
	char *out;

	while (*p != '\0' && *p != *start)
		p += 1 + (p[0] == '\\' && p[1] != '\0');
	if (*p == '\0')
		return NULL;
	ps->at = p + 1;
	if (*start == '"' &&
	    (value = cJSON_ParseWithLength(start, (size_t)(ps->at - start))) != NULL)
		return value;
	value = string_of(start + 1, (size_t)(p - start - 1));
	for (p = out = value->valuestring; (*out++ = *(p += *p == '\\')) != '\0';)
		p++;
	return value;
}

/* A number, a constant, or an object's own description such as <NDArray 2x2 @cpu(0)>. */
static cJSON *
parse_word(struct parser *ps)
{
	const char *start = ps->at;
	size_t size = *start == '<' ? strcspn(start, ">\n") : strcspn(start, ",:)]}" SPACES);
	char word[8] = "", *end;
	double number = strtod(start, &end);

	if (*start == '<' && start[size] == '>')
		return string_of(start, (size_t)((ps->at += size + 1) - start));
	if (size > 0 && end == start + size) {
		ps->at = end;
		return cJSON_CreateNumber(number);
	}
	for (size_t i = 0; i < size && i + 1 < sizeof(word); i++)
		word[i] = (char)tolower((unsigned char)start[i]);
	if (!text_is(word, "true") && !text_is(word, "false") && !text_is(word, "none") &&
	    !text_is(word, "null"))
		return NULL;
	ps->at += size;
	return *word == 'n' ? cJSON_CreateNull() : cJSON_CreateBool(*word == 't');
}

static bool
take(struct parser *ps, char c)
{
	ps->at += strspn(ps->at, SPACES);
	return *ps->at == c && ps->at++;
}

static bool
parse_item(struct parser *ps, cJSON *container)
{
	cJSON *key = NULL, *value = parse_value(ps);

	if (cJSON_IsObject(container)) {
		key = value;
		value = cJSON_IsString(key) && take(ps, ':') ? parse_value(ps) : NULL;
	}
	if (value != NULL && key != NULL)
		cJSON_AddItemToObject(container, key->valuestring, value);
	else if (value != NULL)
		cJSON_AddItemToArray(container, value);
	cJSON_Delete(key);
	return value != NULL;
}

static cJSON *
parse_value(struct parser *ps)
{
	char close = (char)(take(ps, '{') ? '}' : take(ps, '[') ? ']' : take(ps, '(') ? ')' : 0);
	cJSON *container;

	if (close == 0)
		return *ps->at == '"' || *ps->at == '\'' ? parse_string(ps) : parse_word(ps);
	if (++ps->depth > NESTING_MAX)
		return NULL;
	container = close == '}' ? cJSON_CreateObject() : cJSON_CreateArray();
	for (bool comma = true; !take(ps, close); comma = take(ps, ','))
		if (!comma || !parse_item(ps, container)) {
			cJSON_Delete(container);
			return NULL;
		}
	ps->depth--;
	return container;
}

cJSON *
python_literal_parse(const char *text, const char **end, struct error *err)
{
	struct parser ps = { text, 0 };
	cJSON *value = parse_value(&ps);

	if (value == NULL && ps.depth > NESTING_MAX)
		error_set(err, "JSON is nested deeper than the limit of %d", NESTING_MAX);
	else if (value == NULL && *ps.at == '\0')
		error_set(err, "it is cut short");
	else if (value == NULL)
		error_set(err, "cannot make sense of \"%.*s\"",
		    (int)strnlen(ps.at, strcspn(ps.at, "\r\n") < 20 ? strcspn(ps.at, "\r\n") : 20),
		    ps.at);
	if (end != NULL)
		*end = ps.at;
	return value;
}

static void
print_string(const char *string, char *text, size_t size)
{
	append(text, size, "'");
	for (size_t span; *string != '\0'; string += span) {
		span = 1 + strcspn(string + 1, "'\\");
		append(text, size, "%s%.*s", *string == '\'' || *string == '\\' ? "\\" : "",
		    (int)span, string);
	}
	append(text, size, "'");
}

void
python_literal_print(const cJSON *value, const char *comma, char *text, size_t size)
{
	const char *brackets = cJSON_IsObject(value) ? "{}" : "()";

	if (cJSON_IsString(value)) {
		print_string(value->valuestring, text, size);
	} else if (cJSON_IsNumber(value)) {
		append(text, size, "%.15g", value->valuedouble);
	} else if (cJSON_IsArray(value) || cJSON_IsObject(value)) {
		for (const cJSON *item = value->child; item != NULL && *brackets == '(';
		     item = item->next)
			brackets = cJSON_IsNumber(item) ? "()" : "[]";
		append(text, size, "%c", brackets[0]);
		for (const cJSON *item = value->child; item != NULL && strlen(text) + 1 < size;
		     item = item->next) {
			append(text, size, "%s", item != value->child ? comma : "");
			if (item->string != NULL && cJSON_IsObject(value)) {
				print_string(item->string, text, size);
				append(text, size, ": ");
			}
			python_literal_print(item, comma, text, size);
		}
		/* Python needs a comma to make a tuple of one; a list of inputs does not. */
		append(text, size,
		    *brackets == '(' && comma[1] == ' ' && cJSON_GetArraySize(value) == 1 ? ",%c" :
											    "%c",
		    brackets[1]);
	} else {
		append(text, size,
		    cJSON_IsNull(value)	    ? "None" :
			cJSON_IsTrue(value) ? "True" :
					      "False");
	}
}

/* The length of the first item of a list of inputs. */
static size_t
item_size(const char *text)
{
	const char *p = text;

	for (int depth = 0; *p != '\0' && (depth > 0 || *p != ','); p++) {
		if (*p == '\'' && strchr(p + 1, '\'') != NULL)
			p = strchr(p + 1, '\'');
		depth += (strchr("([{", *p) != NULL) - (strchr(")]}", *p) != NULL);
	}
	return (size_t)(p - text);
}

static cJSON *
literal_or_string(const char *text)
{
	struct error err;
	const char *end;
	cJSON *value = python_literal_parse(text, &end, &err);

	if (value != NULL && *end == '\0' && *text != '<')
		return value;
	cJSON_Delete(value);
	return cJSON_CreateString(text);
}

/* A string goes without its quotes where it reads back the same that way. */
static bool
is_plain(const cJSON *value)
{
	const char *string = cJSON_GetStringValue(value);
	cJSON *again = string != NULL ? literal_or_string(string) : NULL;
	bool plain = string != NULL && *string != '\0' && strpbrk(string, ",='") == NULL &&
	    cJSON_Compare(again, value, true);

	cJSON_Delete(again);
	return plain;
}

void
inputs_print(const cJSON *arguments, char *text, size_t size)
{
	*text = '\0';
	for (const cJSON *item = arguments->child; item != NULL && strlen(text) + 1 < size;
	     item = item->next) {
		append(text, size, "%s", item != arguments->child ? ", " : "");
		if (item->string != NULL && !text_starts(item->string, "args"))
			append(text, size, "%s=", item->string);
		if (is_plain(item))
			append(text, size, "%s", item->valuestring);
		else
			python_literal_print(item, ",", text, size);
	}
}

cJSON *
inputs_parse(const char *text)
{
	cJSON *arguments = cJSON_CreateObject();

	for (int position = 0; text != NULL && *(text += strspn(text, ", ")) != '\0';
	     text += item_size(text)) {
		char *item = xformat("%.*s", (int)item_size(text), text),
		     *value = item + strcspn(item, "=([{'<"), name[24];

		if (*value == '=') {
			*value = '\0';
			cJSON_AddItemToObject(arguments, item, literal_or_string(value + 1));
		} else {
			snprintf(name, sizeof(name), "args%d", position++);
			cJSON_AddItemToObject(arguments, name, literal_or_string(item));
		}
		free(item);
	}
	return arguments;
}
