/* Only for tui/draw/histogram_chart.c, which needs `struct area`. */
#include "core/base/units.h"
#include "tui/views/shared/area.h"
