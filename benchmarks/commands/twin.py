"""Calls a command's Python twin in each folder given, and prints the seconds that each took."""

import json
import os
import sys
import time

NAMES = {"demos record": "record_demos", "demos check": "check_demos"}

if __name__ == "__main__":
    (command, positional, named), *folders = json.loads(sys.argv[1]), *sys.argv[2:]
    for folder in folders:
        os.chdir(folder)
        began = time.perf_counter()
        import secondhand

        getattr(secondhand, NAMES.get(command, command.replace(" ", "_")))(*positional, **named)
        print(time.perf_counter() - began)
