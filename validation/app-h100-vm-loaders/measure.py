"""Times the pieces of PyTorch's input and checkpoint paths on tmpfs, where only software limits them."""

import mmap
import multiprocessing
import os
import statistics
import tempfile
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy
import safetensors.torch
import torch
from torch.utils.data import DataLoader, Dataset

MIB = 1 << 20
SAMPLE = 146_600_628
SHARD = 2 << 30


def report(test: str, workers: int, size: int, work: Callable[[], object], runs: int = 3) -> None:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    print(f"{test},{workers},{size},{statistics.median(times):.5g},{min(times):.5g},{max(times):.5g}", flush=True)


def shard() -> dict[str, torch.Tensor]:
    return {f"layer{index}": torch.ones(32 * MIB, dtype=torch.bfloat16) for index in range(SHARD // (64 * MIB))}


def rank(folder: Path, index: int, gate: "multiprocessing.synchronize.Barrier") -> None:
    torch.set_num_threads(1)
    state, file = shard(), folder / f"rank{index}.pt"
    gate.wait()
    torch.save(state, file)
    gate.wait()
    gate.wait()
    state = torch.load(file)
    gate.wait()
    file.unlink()


def checkpoints(folder: Path) -> None:
    """Ranks that save and load from host memory, as MLPerf Storage's do."""
    for count in (1, 4, 8):
        gate = multiprocessing.Barrier(count + 1)
        ranks = [multiprocessing.Process(target=rank, args=(folder, index, gate)) for index in range(count)]
        for process in ranks:
            process.start()
        for test in ("torch.save-host", "torch.load-host"):
            gate.wait()
            report(test, count, SHARD * count, gate.wait, runs=1)
        for process in ranks:
            process.join()


class Samples(Dataset[numpy.ndarray]):  # type: ignore[misc, unused-ignore]  # PyTorch need not be installed.
    """Reads a file for each sample, if it has one, and passes on a small array, as DLIO does."""

    def __init__(self, file: Path | None, count: int, passed: int) -> None:
        self.file, self.count, self.array = file, count, numpy.ones(passed, dtype=numpy.uint8)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> numpy.ndarray:
        if self.file:
            numpy.load(self.file)["x"]
        return self.array


def loaders(folder: Path) -> None:
    file = folder / "sample.npz"
    data = numpy.random.default_rng(0).integers(0, 255, SAMPLE, dtype=numpy.uint8)
    numpy.savez(file, x=data)
    report("crc32", 1, SAMPLE, lambda: zlib.crc32(data.data))
    report("numpy.load", 1, SAMPLE, lambda: numpy.load(file)["x"])
    report("read-new-buffer", 1, SAMPLE, file.read_bytes)
    with file.open("rb", buffering=0) as opened:
        report("read-same-buffer", 1, SAMPLE, lambda: os.preadv(opened.fileno(), [data.data], 0))
        report("mmap-touch", 1, SAMPLE, lambda: mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ)[::4096])
    for workers in (1, 4, 8, 14):
        loader = DataLoader(Samples(file, 28 * workers, 2 * MIB), 7, num_workers=workers, persistent_workers=True)
        report("dataloader-npz", workers, 28 * workers * SAMPLE, lambda loader=loader: sum(1 for _ in loader))  # type: ignore[misc]
    for test, passed, batch in (("batches-tiny", 16, 1), ("batches-7x2MiB", 2 * MIB, 7), ("batches-400x150kB", 150_528, 400)):
        loader = DataLoader(Samples(None, 200 * batch, passed), batch, num_workers=8, persistent_workers=True)
        report(test, 8, 200 * batch * passed, lambda loader=loader: sum(1 for _ in loader))  # type: ignore[misc]
    small = [folder / f"small{index}" for index in range(5000)]
    for path in small:
        path.write_bytes(bytes(50_000))
    report("small-files", 1, 5000 * 50_000, lambda: sum(len(path.read_bytes()) for path in small))
    report("small-files-to-gpu", 1, 5000 * 50_000, lambda: [torch.from_numpy(numpy.fromfile(path, "u1")).cuda() for path in small])


def models(folder: Path) -> None:
    state, file = {name: tensor.cuda() for name, tensor in shard().items()}, folder / "model"
    report("safetensors-save", 1, SHARD, lambda: safetensors.torch.save_file(state, file))
    report("safetensors-load", 1, SHARD, lambda: safetensors.torch.load_file(file, device="cuda"))
    report("torch.save-gpu", 1, SHARD, lambda: torch.save(state, file))
    report("torch.load-gpu", 1, SHARD, lambda: torch.load(file, map_location="cuda"))


if __name__ == "__main__":
    print("test,workers,bytes,seconds,min_s,max_s")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        for part in (checkpoints, loaders, models):
            part(Path(name))
