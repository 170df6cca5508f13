"""
A `python` that starts at once: each command is a fork of a server that has already imported the libraries.

Importing them takes seconds, and the docs have dozens of commands. The server does not import semsum.
"""

import json
import os
import runpy
import signal
import socket
import sys
import threading
from importlib import import_module

PRELOADED = (
    "transformers.pipelines",
    "transformers.trainer_seq2seq",
    "transformers.models.bart.modeling_bart",
    "accelerate.commands.launch",
    "torch._dynamo",
    "datasets",
)


def call(address, arguments):
    """Runs `python ARGUMENTS` on this process's streams, and returns its exit code."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"."], [0, 1, 2])
        connection.sendall(json.dumps([arguments, os.getcwd(), dict(os.environ)]).encode() + b"\n")
        return int(connection.recv(8) or 1)


def serve(address, executable):
    for name in PRELOADED:
        import_module(name)
    sys.executable = executable  # so that the commands' own subprocesses are quick too
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        print("ready", flush=True)
        while True:
            connection, _ = server.accept()
            if os.fork() == 0:
                break
            connection.close()
    _, streams, *_ = socket.recv_fds(connection, 1, 3)
    request = json.loads(connection.makefile().readline())
    if (worker := os.fork()) == 0:
        connection.close()
        return run(streams, *request)

    def stop_with_the_caller():
        connection.recv(1)
        if not finished.is_set():
            os.kill(worker, signal.SIGKILL)

    finished = threading.Event()
    threading.Thread(target=stop_with_the_caller, daemon=True).start()
    _, status = os.waitpid(worker, 0)
    finished.set()
    connection.sendall(b"%d" % abs(os.waitstatus_to_exitcode(status)))
    os._exit(0)


def run(streams, arguments, folder, environment):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    first, *rest = arguments[1:] if arguments[0] == "-u" else arguments
    start = folder if first.startswith("-") else os.path.dirname(os.path.abspath(first))
    sys.path[:1] = [start, *filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))]
    sys.argv = rest if first.startswith("-") else [first, *rest]
    if first == "-m":
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        exec(rest[0], {"__name__": "__main__"})
    else:
        runpy.run_path(first, run_name="__main__")


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(*sys.argv[2:])
    else:
        sys.exit(call(sys.argv[2], sys.argv[3:]))
