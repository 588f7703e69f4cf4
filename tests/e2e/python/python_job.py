"""python_job.py busy [SECONDS] | stuck | mixed: programs with known Python stacks, for 3.9 and later.

Each prints one line once it is under way. That of `stuck` is JSON: the stack of each thread.
"""

import ast
import difflib
import hashlib
import json
import os
import sys
import threading
import time

PR_SET_DUMPABLE = 4
BLOCK = bytes(1 << 18)


def heavy(until):
    while time.thread_time() < until:
        for _ in range(2000):
            pass


def hashing(until):
    while time.thread_time() < until:
        hashlib.sha512(BLOCK)  # the native line


def größe(until):
    while time.thread_time() < until:
        yield sum(range(5000))


def light(until):
    for _ in größe(until):
        pass


def start_sleeper(sleep, *arguments):
    """Returns once the thread sleeps: on a busy machine it can stay runnable for long."""
    folders = []
    threading.Thread(target=lambda: (folders.append(os.path.realpath("/proc/thread-self")),
                                     sleep(*arguments)), daemon=True).start()
    while True:
        time.sleep(0.001)
        if folders:
            with open(f"{folders[0]}/stat", "rb") as stat:
                if b") S " in stat.read():  # not for the GIL, which the read has let go
                    return


def busy(seconds="1e9"):
    """60% of its CPU time is in heavy, 25% in hashing and 15% in light."""
    start_sleeper(time.sleep, 1e6)
    start_sleeper(threading.Event().wait)
    print("busy", flush=True)
    while time.thread_time() < float(seconds):
        for function, share in [(heavy, 0.60), (hashing, 0.25), (light, 0.15)]:
            function(time.thread_time() + 0.02 * share)


def fibonacci(number):
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def mixed():
    """The standard library's own code, whose calls are short, and a deep recursion."""
    with open(difflib.__file__, encoding="utf-8") as source:
        text = source.read()
    tree = ast.parse(text)
    print("mixed", flush=True)
    while True:
        ast.unparse(tree)
        difflib.SequenceMatcher(None, text[:6000], text[3000:9000]).ratio()
        fibonacci(25)


class Worker:
    def __init__(self, lock):
        for _ in self.計算(lock):
            pass

    def 計算(self, lock):
        yield max(
            [1],
            key=lambda _: lock.acquire(),
        )


def frames_of(frame):
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        yield f"{name} ({os.path.basename(code.co_filename)}:{frame.f_lineno})"
        frame = frame.f_back


def tell(stacks, frame):
    stacks[threading.get_native_id()] = list(frames_of(frame))
    print(json.dumps(stacks), flush=True)


def stuck():
    """A line of input moves the main thread on."""
    lock = threading.Lock()
    lock.acquire()
    worker = threading.Thread(target=Worker, args=[lock], daemon=True)
    worker.start()
    while sys._current_frames()[worker.ident].f_code.co_name != "<lambda>":
        time.sleep(0.001)
    stacks = {worker.native_id: list(frames_of(sys._current_frames()[worker.ident]))}
    _ = tell(stacks, sys._getframe()), os.read(0, 100)
    _ = tell(stacks, sys._getframe()), os.read(0, 100)


if __name__ == "__main__":
    if os.environ.get("NOT_DUMPABLE"):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0)
    globals()[sys.argv[1]](*sys.argv[2:])
