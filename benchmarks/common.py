"""What the benchmarks share: arguments, timing, scoring and the report of goals."""

import argparse
import multiprocessing
import platform
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from torch_mvc.metrics import evaluate
from torch_mvc.output.usage import measuring
from torch_mvc.tables.papers import reported


def main(sections, description):
    """Run the sections named on the command line, or all. Each takes the device."""
    parser = argparse.ArgumentParser(description=description)
    names = {section.__name__: section for section in sections}
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(names)}")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", default=1, type=int, help="CPU threads, for peers too")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(names):
        parser.error(f"unknown section {unknown.pop()}")

    torch.set_num_threads(arguments.threads)
    hardware = torch.cuda.get_device_name() if arguments.device == "cuda" else platform.machine()
    print(f"{hardware}, {arguments.threads} CPU thread(s), torch {torch.__version__}")
    with threadpool_limits(arguments.threads):
        for name in arguments.sections or names:
            print(f"\n{name}: {names[name].__doc__}", flush=True)
            names[name](arguments.device)


def seconds(function, repeats=5, warm_up=True):
    """The median wall-clock time of `function`, including any work it leaves on the GPU."""
    times = []
    for _ in range(warm_up + repeats):
        start = time.perf_counter()
        function()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return float(np.median(times[warm_up:]))


def cost(function, device="cpu"):
    """Seconds for one call, and the GB by which it raised the peak of the GPU or this process."""
    with measuring(torch.device(device)) as usage:
        function()
    return usage.seconds, usage.peak_bytes / 1e9


def in_fresh_process(function, *arguments):
    """So that no memory is left over from earlier work."""
    context, threads = multiprocessing.get_context("spawn"), (torch.get_num_threads(),)
    with ProcessPoolExecutor(1, context, torch.set_num_threads, threads) as pool:
        return pool.submit(function, *arguments).result()


def mean_scores(model, data, n_seeds, names=("acc", "nmi")):
    """Mean scores in percent over the seeds 0, 1, ..."""
    model.set_params(n_clusters=data.n_classes, verbose=False)
    fits = (model.set_params(random_state=seed).fit_predict(data.views) for seed in range(n_seeds))
    scores = [evaluate(data.labels, labels) for labels in fits]
    return 100 * np.mean([[score[name] for name in names] for score in scores], axis=0)


def paper_scores(method, dataset):
    scores = reported()[method, dataset]
    return scores["acc"], scores["nmi"]


def pair(scores):
    return " / ".join(f"{score:5.2f}" for score in scores)


def verdict(met):
    return "met" if np.all(met) else "MISSED"
