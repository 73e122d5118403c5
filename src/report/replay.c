/* Repeats a failure that tcsp found, on the line protocol.
 *
 *     cc -o replay replay.c && ./replay COMMAND ARGS...
 *
 * It exits with 1 if the system does just the same again, with 0 if it differs at the last step,
 * with 3 if it differs earlier, and with 2 on an error. It does not know the specification. */

#define _POSIX_C_SOURCE 200809L
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum kind { ACCEPTS, REFUSES, OUTPUTS, IS_SILENT, EXITS };

/* What the system did, and how many nanoseconds after the step before. */
struct step {
    enum kind kind;
    long long delay;
    const char *event;
};

/* The failure. */
static const char reason[] = "";
static const long long slack = 0LL;
static const struct step steps[] = {
    {IS_SILENT, 0LL, ""},
};

#define SECOND 1000000000LL
#define PATIENCE (10 * SECOND)

static pid_t child;
static FILE *to_system;
static int from_system, is_virtual, has_exited;
static char line[1 << 20];

static void finish(int status, const char *message, const char *detail) {
    printf("%s%s\n", message, detail);
    if (child > 0) kill(child, SIGTERM);
    exit(status);
}

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static void start(char **command) {
    int input[2], output[2];
    if (pipe(input) || pipe(output) || (child = fork()) < 0) finish(2, "cannot start ", *command);
    if (child == 0) {
        dup2(input[0], 0);
        dup2(output[1], 1);
        close(input[1]);
        execvp(*command, command);
        _exit(127);
    }
    close(input[0]);
    close(output[1]);
    signal(SIGPIPE, SIG_IGN);
    to_system = fdopen(input[1], "w");
    from_system = output[0];
}

/* The next line that holds a message, or NULL if none comes by the given time. */
static const char *next_line(long long until) {
    size_t length = 0;
    int quoted = 0, in_comment = 0;
    for (;;) {
        struct pollfd source = {from_system, POLLIN, 0};
        long long left = length ? PATIENCE : until - now();
        char letter;
        if (poll(&source, 1, left > 0 ? (int)(left / 1000000) : 0) == 0) {
            if (length || now() >= until) return NULL;
            continue;
        }
        if ((has_exited = read(from_system, &letter, 1) != 1)) return NULL;
        if (letter == '\n') {
            while (length && strchr(" \t\r", line[length - 1])) length--;
            line[length] = 0;
            if (length) return line;
            quoted = in_comment = 0;
        } else if (!quoted && letter == '-' && length && line[length - 1] == '-' && !in_comment) {
            in_comment = 1;
            length--;
        } else if (!in_comment && length + 1 < sizeof line && (length || !strchr(" \t", letter))) {
            quoted ^= letter == '"' && (!length || line[length - 1] != '\\');
            line[length++] = letter;
        }
    }
}

static const char *answer(void) {
    const char *text;
    fflush(to_system);
    text = next_line(now() + PATIENCE);
    if (!text && !has_exited) finish(2, "the system gives no answer", "");
    return text;
}

/* The first output within the wait, or NULL. `after` gets the time that has passed. */
static const char *await(long long wait, long long *after) {
    long long begun = now();
    const char *text;
    char *rest;
    double seconds;
    if (!is_virtual) {
        text = next_line(begun + wait);
        *after = now() - begun;
        return text;
    }
    fprintf(to_system, "@wait %lld.%09lld\n", wait / SECOND, wait % SECOND);
    text = answer();
    *after = wait;
    if (!text || strcmp(text, "@idle") == 0) return NULL;
    if (strncmp(text, "@after ", 7) != 0) return text;
    seconds = strtod(text + 7, &rest);
    if (*rest == '/') seconds /= strtod(rest + 1, &rest);
    *after = (long long)(seconds * SECOND + 0.5);
    return rest + strspn(rest, " \t");
}

/* Whether the system takes the step. Only the last output must keep its time. */
static int repeats(const struct step *step, int is_last) {
    long long after, margin = is_virtual ? 0 : slack;
    const char *text;
    switch (step->kind) {
    case OUTPUTS:
        text = await(is_last ? step->delay + margin : 2 * step->delay + SECOND, &after);
        if (text) printf("< %s\n", text);
        return text && strcmp(text, step->event) == 0 && (!is_last || after >= step->delay - margin);
    case IS_SILENT:
    case EXITS:
        text = await(step->delay + (step->kind == EXITS ? margin : 0), &after);
        if (text) printf("< %s\n", text);
        return !text && has_exited == (step->kind == EXITS);
    default:
        if ((text = await(step->delay, &after))) printf("< %s\n", text);
        if (text || has_exited) return 0;
        printf("> %s\n", step->event);
        fprintf(to_system, "%s\n", step->event);
        fflush(to_system);
        text = is_virtual ? answer() : step->kind == REFUSES || is_last ? await(slack, &after) : NULL;
        return (text && strncmp(text, "@refused", 8) == 0) == (step->kind == REFUSES);
    }
}

int main(int count, char **arguments) {
    size_t total = sizeof steps / sizeof *steps, index;
    const char *ready;
    if (count < 2) finish(2, "usage: replay COMMAND ARGS...", "");
    start(arguments + 1);
    ready = answer();
    if (!ready || strncmp(ready, "@ready", 6) != 0) finish(2, "the system did not write @ready", "");
    is_virtual = strstr(ready, "virtual") != NULL;
    for (index = 0; index < total; index++) {
        if (repeats(&steps[index], index + 1 == total)) continue;
        if (index + 1 == total) finish(0, "the failure is gone", "");
        finish(3, "the system went another way before the last step", "");
    }
    finish(1, "the failure repeats: ", reason);
}
