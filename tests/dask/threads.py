"""Shards as threads, for more shards than the test cluster has workers."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from queue import SimpleQueue

from mgbdt.distributed.communicator import Communicator


class ThreadLink:
    def __init__(self, rank, queues):
        self.rank, self.queues, self.n_bytes = rank, queues, 0

    def send(self, rank, value):
        payload = pickle.dumps(value)
        self.n_bytes += len(payload)
        self.queues[self.rank, rank].put(payload)

    def receive(self, rank):
        return pickle.loads(self.queues[rank, self.rank].get(timeout=120))


def together(size, work):
    """The result of `work(comm, link)` for each rank."""
    queues = {pair: SimpleQueue() for pair in product(range(size), repeat=2)}

    def run(rank):
        link = ThreadLink(rank, queues)
        return work(Communicator(rank, size, link), link)

    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(run, range(size)))
