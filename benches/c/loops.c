// The plain C that a user would write for each model of benches/models/loops. It prints the number of results.
//   loops NAME
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static long collatz(void) {
    long count = 0;
    for (uint64_t n = 1; n < 5000000; n++) {
        int taken = 0;
        for (uint64_t x = n; x != 1; taken++) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
        count += taken > 300;
    }
    return count;
}

static int is_prime(uint32_t n) {
    for (uint32_t d = 2; d * d <= n; d++)
        if (n % d == 0) return 0;
    return 1;
}

static long twins(void) {
    long count = 0;
    for (uint32_t n = 2; n < 4000000; n++) count += is_prime(n) && is_prime(n + 2);
    return count;
}

static long ruin(void) {
    long count = 0;
    for (uint32_t seed = 0; seed < 1000000; seed++) {
        uint32_t state = seed * 2654435761u + 1;
        int purse = 20;
        for (int bet = 0; bet < 5000 && purse != 0 && purse != 40; bet++) {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            purse += state >> 31 ? 1 : -1;
        }
        count += purse == 40;
    }
    return count;
}

static long xtea(void) {
    long count = 0;
    for (uint32_t low = 0; low < 100000000; low++) {
        uint32_t key[4] = {low, 0x1234, 0x5678, 0x9abc}, v0 = 0, v1 = 0, total = 0;
        for (int round = 0; round < 32; round++) {
            v0 += (((v1 << 4) ^ (v1 >> 5)) + v1) ^ (total + key[total & 3]);
            total += 0x9E3779B9;
            v1 += (((v0 << 4) ^ (v0 >> 5)) + v0) ^ (total + key[(total >> 11) & 3]);
        }
        count += v0 >> 20 == 0;
    }
    return count;
}

static long rc4(void) {
    long count = 0;
    for (int key = 0; key < 2000000; key++) {
        uint8_t s[256], j = 0;
        for (int i = 0; i < 256; i++) s[i] = i;
        for (int i = 0; i < 256; i++) {
            j += s[i] + (key >> 8 * (i % 3));
            uint8_t held = s[i];
            s[i] = s[j];
            s[j] = held;
        }
        uint8_t a = s[1], b = s[a];
        s[1] = b;
        s[a] = a;
        count += s[(a + b) & 255] == 0;
    }
    return count;
}

static long pendulum(void) {
    long count = 0;
    for (int p = 0; p < 400; p++)
        for (int d = 0; d < 300; d++) {
            double kp = p / 8.0, kd = d / 16.0, angle = 0.5, speed = 0, total = 0;
            for (int tick = 0; tick < 400; tick++) {
                double push = -kp * angle - kd * speed;
                push = push < -8 ? -8 : push > 8 ? 8 : push;
                speed += (9.81 * sin(angle) + push) * 0.01;
                angle += speed * 0.01;
                total += angle * angle;
            }
            count += total < 15;
        }
    return count;
}

static long stock(void) {
    long count = 0;
    int demands[365];
    for (int day = 0; day < 365; day++) demands[day] = (day * day * 7 + day * 13) % 41;
    for (int least = 0; least < 1500; least++)
        for (int order = 1; order < 1500; order++) {
            int held = 100, total = 0;
            for (int day = 0; day < 365; day++) {
                if (held < demands[day]) {
                    total += 20 * (demands[day] - held);
                    held = 0;
                } else {
                    held -= demands[day];
                }
                if (held < least) {
                    held += order;
                    total += 300;
                }
                total += held;
            }
            count += total < 60000;
        }
    return count;
}

static long spread(void) {
    enum { POINTS = 400 };
    static double apart[POINTS][POINTS];
    for (int a = 0; a < POINTS; a++)
        for (int b = 0; b < POINTS; b++) {
            double lat_a = a * 37 % 120 / 50.0 - 1.2, lat_b = b * 37 % 120 / 50.0 - 1.2;
            double turn = (a * 91 % 314 - b * 91 % 314) / 50.0;
            double h = pow(sin((lat_a - lat_b) / 2), 2) + cos(lat_a) * cos(lat_b) * pow(sin(turn / 2), 2);
            apart[a][b] = 2 * atan2(sqrt(h), sqrt(1 - h));
        }
    long count = 0;
    for (int a = 0; a < POINTS; a++)
        for (int b = a + 1; b < POINTS; b++)
            for (int c = b + 1; c < POINTS; c++)
                for (int d = c + 1; d < POINTS; d++)
                    count += apart[a][b] + apart[a][c] + apart[b][c] + apart[a][d] + apart[b][d] + apart[c][d] > 11.8;
    return count;
}

static long dice(void) {
    long count = 0;
    for (uint64_t seed = 0; seed < 100000000; seed++) {
        uint64_t state = seed;
        int throws = 0;
        for (; throws < 100; throws++) {
            state = (state * 0x5DEECE66D + 11) & 0xFFFFFFFFFFFF;
            if ((uint32_t)(state >> 17) % 6 == 5) break;
        }
        count += throws == 100;
    }
    return count;
}

static long pattern(void) {
    static const uint32_t cards[12] = {17, 3, 40, 22, 9, 31, 5, 48, 12, 26, 7, 35};
    long count = 0;
    for (uint64_t seed = 0; seed < 1000000000; seed++) {
        uint64_t state = seed;
        int dealt = 0;
        for (; dealt < 12; dealt++) {
            state = state * 6364136223846793005u + 1442695040888963407u;
            if ((uint32_t)(state >> 33) % 52 != cards[dealt]) break;
        }
        count += dealt == 12;
    }
    return count;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        long (*count)(void);
    } jobs[] = {{"collatz", collatz},   {"twins", twins}, {"ruin", ruin},     {"xtea", xtea}, {"rc4", rc4},
                {"pendulum", pendulum}, {"stock", stock}, {"spread", spread}, {"dice", dice}, {"pattern", pattern}};
    for (size_t job = 0; argc == 2 && job < sizeof jobs / sizeof *jobs; job++)
        if (strcmp(argv[1], jobs[job].name) == 0) return printf("%ld\n", jobs[job].count()) < 0;
    fputs("name a model of benches/models/loops\n", stderr);
    return 2;
}
