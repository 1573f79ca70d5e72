/* Every product, with no, some and only missing calls, in one pass of markers and in several. */
#include "buffers.h"

#include "dosages.h"

static uint8_t *calls_of(size_t markers, size_t width, int kind) {
    return FILLED(uint8_t, markers * width, kind == 0 ? 0xaa : kind == 1 ? rand() : 0xff);
}

int main(void) {
    static const size_t depths[] = {2, 20, 2052};
    for (int kind = 0; kind < 3; kind++) {
        for (size_t width = 1; width < 20; width += 3) {
            size_t markers = 1 + rand() % 9;
            uint8_t *calls = calls_of(markers, width, kind);
            double *values = FILLED(double, 4 * markers, 1), *lines = FILLED(double, 4 * width, 0);
            add_by_line(calls, markers, width, values, lines);
            sum_by_marker(calls, markers, width, values, lines, FILLED(double, markers, 0));
        }
        for (size_t depth = 0; depth < COUNT(depths); depth++) {
            size_t markers = depths[depth], one = 64 << depth % 2, two = 192 - one;
            uint8_t *left = calls_of(markers, one, kind), *right = calls_of(markers, two, kind);
            double *means = FILLED(double, markers, 1), *out = FILLED(double, 16 * one * two, 0);
            if (add_called_products(left, one, right, two, markers, out) ||
                add_missing_products(left, one, right, two, markers, means, out))
                return 1;
        }
    }
}
