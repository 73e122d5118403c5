#!/usr/bin/env python3
"""An alarm on the real clock. Put the calls to your own system in place of the timer."""

import sys
from threading import Timer


def say(line: str) -> None:
    print(line, flush=True)


def main() -> None:
    timer: Timer | None = None
    say("@ready reset")
    for line in sys.stdin:
        event = line.strip()
        if timer:
            timer.cancel()
        if event == "set":
            timer = Timer(0.3, say, ["ring"])
            timer.daemon = True
            timer.start()
        elif event == "@reset":
            say("@ready reset")


if __name__ == "__main__":
    main()
