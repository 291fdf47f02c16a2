"""Commands in processes of their own, without the seconds that importing torch takes each time."""

import multiprocessing
import os
import runpy
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["torch_mvc.app.cli", "torch_mvc.tables", "matplotlib.figure"])


def forked(folder, *arguments, **environment):
    """Like `helpers.python`, for a script or `-m module`, with the package already imported."""
    arguments = [str(each) for each in arguments]
    with TemporaryDirectory() as name:
        streams = [Path(name, "stdout"), Path(name, "stderr")]
        job = folder, arguments, os.environ | environment, streams
        process = FORKS.Process(target=_run, args=job)
        process.start()
        process.join()
        texts = (path.read_text(encoding="utf-8") for path in streams)
        return CompletedProcess(arguments, process.exitcode, *texts)


def _run(folder, arguments, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    for descriptor, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = arguments
        sys.path.insert(0, str(Path(arguments[0]).resolve().parent))
        runpy.run_path(arguments[0], run_name="__main__")
