"""Prometheus metrics and the health endpoint."""

import os
import socket
import socketserver
from collections.abc import Iterable, Iterator
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, disable_created_metrics, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tracker.errors import FacewireError
from tracker.net.address import parse_address, why_not_bound
from tracker.service.loop import TrackingLoop

DEFAULT_PORT = 9570

_BUCKETS = (0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0)
_HEALTHY = ("tracking", "searching", "paused")
_STATES = (*_HEALTHY, "no_source", "starting", "hung")


class Timings:
    def __init__(self, registry: CollectorRegistry) -> None:
        common: dict[str, Any] = {"namespace": "facewire", "buckets": _BUCKETS, "registry": registry}
        stages = Histogram("stage_seconds", "Time that a frame spent in each stage.", ["stage"], **common)
        self._histograms = {stage: stages.labels(stage) for stage in ("decode", "search", "fit", "publish")}
        self._histograms["latency"] = Histogram("capture_to_publish_seconds", "Age of a frame when sent.", **common)

    def observe(self, **seconds: float) -> None:
        for name, value in seconds.items():
            if value > 0:  # most frames need no search
                self._histograms[name].observe(value)


class MetricsServer(socketserver.ThreadingMixIn, WSGIServer):
    """Has no thread while idle: call `handle_request` when its socket is readable."""

    allow_reuse_address = os.name != "nt"  # there it would let two daemons share the port
    daemon_threads = True
    block_on_close = False
    timeout = 0

    def __init__(self, address: str, loop: TrackingLoop) -> None:
        where = parse_address(address, DEFAULT_PORT)
        self.address_family = socket.AF_INET6 if ":" in where.host else socket.AF_INET
        try:
            super().__init__(where, _QuietHandler)
        except OSError as error:
            cause = why_not_bound(error)
            raise FacewireError(f"cannot listen on {where}: {cause}; choose another with --metrics") from None
        self.url = f"http://{where._replace(port=self.server_port)}/metrics"
        disable_created_metrics()
        registry = CollectorRegistry()
        registry.register(_LoopCollector(loop))
        ProcessCollector(namespace="facewire", registry=registry)
        self.timings = Timings(registry)
        self._loop, self._metrics = loop, make_wsgi_app(registry)
        self.set_app(self._route)

    def server_bind(self) -> None:
        socketserver.TCPServer.server_bind(self)  # HTTPServer's would look the host up in DNS
        self.server_name, self.server_port = self.socket.getsockname()[:2]
        self.setup_environ()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up or falls silent is no news."""

    def _route(self, environ: dict[str, Any], respond: Any) -> Iterable[bytes]:
        path, state = environ["PATH_INFO"].rstrip("/"), self._loop.state
        if path == "/metrics":
            return self._metrics(environ, respond)
        if path in ("/health", "/healthz"):
            status, text = "200 OK" if state in _HEALTHY else "503 Service Unavailable", state
        else:
            status, text = "404 Not Found", "see /metrics and /health"
        respond(status, [("Content-Type", "text/plain")])
        return [f"{text}\n".encode()]


class _QuietHandler(WSGIRequestHandler):
    timeout = 5

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _LoopCollector(Collector):
    """Reads the loop's own counters when scraped, so that they cost a frame nothing."""

    def __init__(self, loop: TrackingLoop) -> None:
        self._loop = loop

    def collect(self) -> Iterator[Metric]:
        loop, counts, last = self._loop, self._loop.source.counts, self._loop.last
        for name, meaning, count in (
            ("frames_captured", "Frames that the source delivered.", counts.captured),
            ("frames_tracked", "Frames that went through the tracker.", loop.tracked),
            ("frames_dropped", "Frames that were damaged, or replaced by a newer one.", counts.dropped),
            ("face_losses", "Times that a followed face was lost.", loop.losses),
            ("reconnects", "Attempts to open the source again.", counts.reconnects),
        ):
            yield CounterMetricFamily(f"facewire_{name}", meaning, count)
        yield GaugeMetricFamily("facewire_faces", "Faces in the last frame.", len(last.faces) if last else 0)
        errors = CounterMetricFamily(
            "facewire_send_errors", "Avatar packets that could not be sent.", labels=["output"]
        )
        for output, count in dict(loop.senders.errors if loop.senders else {}).items():
            errors.add_metric([output], count)
        yield errors
        states = GaugeMetricFamily("facewire_state", "1 for the state that the daemon is in.", labels=["state"])
        current = loop.state
        for state in _STATES:
            states.add_metric([state], state == current)
        yield states
