"""Programs on the real clock: live.py NAME. A comment names each line that tests seek."""

import asyncio
import gc
import http.server
import logging
import os
import queue
import socket
import sys
import threading
import time
import urllib.request

import simgpu as gpu
import webdataset


class Model:
    def __init__(self):
        self.größe()

    def größe(self):
        gpu.launch("forward", 2)
        gpu.item()  # item


def batches(count):
    for _ in range(count):
        time.sleep(0.03)  # loader
        yield


def sleepy_loader():
    for _ in batches(25):  # loop
        Model()  # model


def slow_workers():
    for _ in webdataset.prefetch(batches(40)):  # prefetch
        gpu.launch("forward", 10)
        gpu.item()


def garbage():
    kept = [[index] for index in range(400_000)]
    for _ in range(25):
        gc.collect()  # collect
        Model()
    return kept


def logs():
    class Slow(logging.Handler):
        def emit(self, record):
            gpu.compute(20)  # emit

    logging.getLogger().addHandler(Slow())
    for _ in range(25):
        logging.warning("a step")
        Model()


def small_kernels():
    for _ in range(4000):
        gpu.compute(0.1)  # dispatch
        gpu.launch("tiny", 0.005)


def web_server():
    """Its requests come at even intervals, and each gets a thread."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            gpu.attach()
            gpu.launch("decode", 20)
            gpu.item()
            self.send_response(200)
            self.end_headers()

    def ask():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(6):
            time.sleep(0.2)
            opener.open(f"http://127.0.0.1:{server.server_port}").close()
        server.shutdown()

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=ask).start()
    server.serve_forever()


def event_loop():
    async def serve():
        for pause in (0.1, 0.5, 0.2, 0.4, 0.15):
            await asyncio.sleep(pause)
            gpu.launch("decode", 100)
            gpu.item()

    asyncio.run(serve())


def requests(pauses=(0.2,) * 6):
    """A socket on which they come at even intervals."""
    inbox, outbox = socket.socketpair()

    def ask():
        for pause in pauses:
            time.sleep(pause)
            outbox.send(b"x")
        outbox.close()

    threading.Thread(target=ask).start()
    return inbox


def decode():
    gpu.launch("decode", 20)
    gpu.item()


def bare_socket():
    inbox = requests()
    while inbox.recv(1):
        decode()


def worker_behind_a_socket():
    def work():
        gpu.attach()
        while jobs.get():
            decode()

    jobs = queue.Queue()
    threading.Thread(target=work).start()
    inbox = requests()
    while job := inbox.recv(1):
        jobs.put(job)
    jobs.put(None)


def loads_from_a_socket():
    def load_batch():
        return inbox.recv(1)  # remote

    inbox = requests()
    while load_batch():
        decode()


def downloads():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(0.2)
            self.send_response(200)
            self.end_headers()

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(6):
        opener.open(f"http://127.0.0.1:{server.server_port}").close()  # download
        decode()


def automatic_garbage():
    def litter():
        return [[index] for index in range(20_000)]

    def more_litter():
        return [[index] for index in range(20_000)]

    kept = []
    gc.set_threshold(700, 1, 1)
    for _ in range(25):
        kept.append((litter(), more_litter()))
        Model()


def hangs():
    def leave():
        time.sleep(1.5)
        os._exit(0)

    threading.Thread(target=leave).start()
    gpu.launch("stuck", 1e7)
    gpu.sync()  # stuck


def falls_silent():
    """Prints how often the sampler wakes in two seconds."""

    def wakes():
        for task in os.listdir("/proc/self/task"):
            with open(f"/proc/self/task/{task}/status") as file:
                status = dict(line.split(":", 1) for line in file)
            if status["Name"].strip() == "gputime-sample":
                return int(status["voluntary_ctxt_switches"])
        raise LookupError

    Model()
    time.sleep(3)
    before = wakes()
    time.sleep(2)
    print(wakes() - before)


globals()[sys.argv[1]]()
