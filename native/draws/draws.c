#include "random_bits.h"

#include "draws.h"

/* xoshiro128++ (Blackman and Vigna 2021), with a generator in each lane. */
typedef struct {
    uints words[4];
} Stream;

/* Its authors advise filling the state by SplitMix64. */
static Stream stream_of(uint64_t seed) {
    uint64_t state[2 * LANES];
    for (int k = 0; k < 2 * LANES; k++) {
        uint64_t z = seed += 0x9e3779b97f4a7c15;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        state[k] = z ^ z >> 31;
    }
    Stream stream;
    memcpy(&stream, state, sizeof stream);
    return stream;
}

INLINE uints random_words(Stream *stream) {
    uints *s = stream->words;
    const uints bits = rotate(s[0] + s[3], 7) + s[0], shifted = s[1] << 9;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotate(s[3], 11);
    return bits;
}

/* Never 0 or 1. */
INLINE floats uniform(Stream *stream) {
    return (__builtin_convertvector((ints)(random_words(stream) >> 9), floats) + 0.5f) * 0x1p-23f;
}

INLINE void two_normals(Stream *stream, floats normals[2]) {
    const uints length = random_words(stream), angle = random_words(stream);
    box_muller(length, angle, normals, normals + 1);
}

/* Marsaglia and Tsang (2000), for shapes of at least 1. Lanes try again until all have a draw. */
INLINE floats gamma_of(floats shape, Stream *stream) {
    const floats d = shape - 1.f / 3, c = 1 / square_root(9 * d);
    floats draws = {0}, normals[2];
    int tries = 0;
    do {
        if (tries % 2 == 0) two_normals(stream, normals);
        const floats x = normals[tries++ % 2], root = 1 + c * x, v = root * root * root;
        const floats bound = x * x / 2 + d * (1 - v + logarithm(v));
        const ints accepted = (v > 0) & (logarithm(uniform(stream)) < bound);
        draws = where((draws == 0) & accepted, d * v, draws);
    } while (sum_lanes(where(draws == 0, splat(1), splat(0))) > 0);
    return draws;
}

INLINE void store_within(float *to, int64_t room, floats x) {
    if (room >= LANES) store(to, x);
    else memcpy(to, &x, room * sizeof(float));
}

void draw_uniforms(uint64_t seed, int64_t count, float *draws) {
    Stream stream = stream_of(seed);
    for (int64_t at = 0; at < count; at += LANES)
        store_within(draws + at, count - at, uniform(&stream));
}

void draw_normals(uint64_t seed, int64_t count, float *draws) {
    Stream stream = stream_of(seed);
    floats normals[2];
    for (int64_t at = 0; at < count; at += LANES) {
        if (at / LANES % 2 == 0) two_normals(&stream, normals);
        store_within(draws + at, count - at, normals[at / LANES % 2]);
    }
}

void draw_chi_squares(uint64_t seed, int64_t count, float df, const uint8_t *extra, float *draws) {
    Stream stream = stream_of(seed);
    for (int64_t at = 0; at < count; at++) draws[at] = (df + extra[at]) / 2;
    for (int64_t at = 0; at < count; at += LANES) {
        floats shape = splat(1);
        if (count - at >= LANES) shape = load(draws + at);
        else memcpy(&shape, draws + at, (count - at) * sizeof(float));
        store_within(draws + at, count - at, 2 * gamma_of(shape, &stream));
    }
}
