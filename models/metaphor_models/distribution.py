"""Divide work into bounded chunks, and among the processes of `torchrun` or `accelerate launch`."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

from metaphor_tasks.errors import MetaphorError


def iter_chunks[T](
    items: Iterable[T], get_size: Callable[[T], int], min_size: int
) -> Iterator[list[T]]:
    """Yield `items` in chunks. A chunk ends when its sum of `get_size` reaches `min_size`."""
    chunk: list[T] = []
    chunk_size = 0
    for item in items:
        chunk.append(item)
        chunk_size += get_size(item)
        if chunk_size >= min_size:
            yield chunk
            chunk, chunk_size = [], 0
    if chunk:
        yield chunk


@dataclass(frozen=True)
class ProcessGroup:
    """This process's `rank` among `size` processes. A process without a launcher has size 1."""

    rank: int = 0
    size: int = 1

    @classmethod
    def from_environment(cls) -> Self:
        """Return the group given by the environment variables `RANK` and `WORLD_SIZE`.

        Raise `MetaphorError` if `WORLD_SIZE` is over 1 and `MASTER_ADDR` or `MASTER_PORT` is unset.
        """
        if (size := int(os.environ.get("WORLD_SIZE", "1"))) <= 1:
            return cls()
        if not {"MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
            raise MetaphorError(
                f"WORLD_SIZE is {size}, but MASTER_ADDR or MASTER_PORT is not set. Start the "
                "processes with `torchrun` or `accelerate launch`, or unset WORLD_SIZE."
            )
        return cls(int(os.environ.get("RANK", "0")), size)

    @property
    def is_main(self) -> bool:
        """Whether this is the process of rank 0, which writes all output."""
        return self.rank == 0

    @contextmanager
    def connect(self) -> Iterator[None]:
        """Initialize the Gloo process group on entry and destroy it on exit, if `size > 1`."""
        if self.size == 1:
            yield
            return
        from torch import distributed

        # The timeout must exceed the time that one process takes for a very long document.
        distributed.init_process_group("gloo", timeout=timedelta(days=1))
        try:
            yield
        finally:
            distributed.destroy_process_group()

    def gather_values[T](self, value: T) -> list[T]:
        """Return the `value` of every process, in order of rank."""
        if self.size == 1:
            return [value]
        from torch import distributed

        values: list[Any] = [None] * self.size
        distributed.all_gather_object(values, value)
        return values
