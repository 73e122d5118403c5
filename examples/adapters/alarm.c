/* An alarm on the virtual clock, where time passes only on `@wait`. */

#include <stdio.h>
#include <string.h>

int main(void) {
    char line[256];
    long long left = -1; /* nanoseconds until it rings, or -1 */
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("@ready virtual");
    while (fgets(line, sizeof line, stdin)) {
        double seconds;
        if (sscanf(line, "@wait %lf", &seconds) == 1) {
            long long wait = (long long)(seconds * 1e9 + 0.5);
            if (left >= 0 && left <= wait) {
                printf("@after %lld.%09lld ring\n", left / 1000000000, left % 1000000000);
                left = -1;
            } else {
                left -= left >= 0 ? wait : 0;
                puts("@idle");
            }
        } else {
            left = strcmp(line, "set\n") == 0 ? 300000000 : -1;
            puts("@ok");
        }
    }
    return 0;
}
