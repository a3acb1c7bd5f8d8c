#include <math.h>
#include <stdio.h>

#include "core/base/units.h"

static const struct scale scales[] = { { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };

/* `digits` significant ones, but never fewer than the whole part has. */
static struct figure
significant(double x, int digits, const char *unit)
{
	struct figure f;
	int decimals = digits - 1;

	for (double limit = 10; decimals > 0 && fabs(x) >= limit - 0.5 / pow(10, decimals);
	     limit *= 10)
		decimals--;
	snprintf(f.text, sizeof(f.text), fabs(x) < 1e15 ? "%.*f%s" : "%.*e%s", decimals, x, unit);
	return f;
}

struct figure
figure_time(double ns, int digits)
{
	size_t i = 0;

	if (isnan(ns))
		return (struct figure){ "-" };
	while (i + 1 < COUNT(scales) && fabs(ns) / scales[i].ns >= 999.5)
		i++;
	if (fabs(ns) >= 1e13)
		return significant(ns / 3.6e12, digits, "h");
	return significant(ns / scales[i].ns, i == 0 ? 1 : digits, scales[i].name);
}

struct figure
figure_count(double n)
{
	static const char *const units[] = { "", "k", "M", "G", "T", "P", "E" };
	size_t i = 0;

	if (isnan(n))
		return (struct figure){ "-" };
	if (n > 0 && n < 0.005)
		return (struct figure){ "<0.01" };
	if (n < 99999.5)
		return significant(n, n == round(n) ? 1 : 3, "");
	for (; i + 1 < COUNT(units) && n >= 999.5; i++)
		n /= 1000;
	return significant(n, 3, units[i]);
}

struct figure
figure_bytes(double bytes)
{
	static const char *const units[] = { " B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB" };
	size_t i = 0;

	if (isnan(bytes))
		return (struct figure){ "-" };
	for (; i + 1 < COUNT(units) && bytes >= 999.5; i++)
		bytes /= 1024;
	return significant(bytes, i == 0 ? 1 : 3, units[i]);
}

struct figure
figure_scaled(double ns, struct scale scale, bool sign)
{
	double x = ns / scale.ns, size = fabs(x);
	struct figure f = { "-" };

	if (!isnan(x))
		snprintf(f.text, sizeof(f.text), sign ? "%+.*f" : "%.*f",
		    size >= 9999.5		 ? 0 :
			size > 0 && size < 0.995 ? 2 :
						   1,
		    fmax(-1e30, fmin(x, 1e30)));
	return f;
}

struct figure
figure_index(const char *before, uint64_t index, const char *after)
{
	struct figure f = { "" };

	if (index != UNKNOWN)
		snprintf(f.text, sizeof(f.text), "%s%ju%s", before, (uintmax_t)index, after);
	return f;
}

struct scale
scale_for(double ns)
{
	size_t i = 0;

	while (i + 1 < COUNT(scales) && !(ns / scales[i].ns < (i == 2 ? 20000 : 2000)))
		i++;
	return scales[isnan(ns) ? 2 : i];
}
