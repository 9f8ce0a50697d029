"""Tracking many files on all cores, with the output in input order."""

import gc
import logging
import queue
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

lazy from tqdm import tqdm

from tracker.capture.kinds import is_take
from tracker.config.profiles import Profile
from tracker.config.settings import Settings
from tracker.errors import BadInput
from tracker.files import is_stream
from tracker.offline.destinations import Job, create, plan_jobs
from tracker.offline.inputs import Input, list_inputs
from tracker.offline.options import EACH_NAME, STANDARD_OUTPUT, Options
from tracker.offline.records import ANIMATIONS, AnimationFile, Kind, NothingToWrite, RecordFile, TableFile, kind_of
from tracker.offline.table import Layout
from tracker.offline.tracking import FileTracker, Reading, Tracked, layout_of_take, read_take
from tracker.tuning import Tuning
lazy from tracker.offline.overlay import OverlayPicture, OverlayVideo, lines_of, open_overlay

log = logging.getLogger(__name__)


_SPOOL_BYTES = 2**21  # a file's records wait for their turn in memory up to here, and then on disk
_MAX_DECODE_THREADS = 8
_USUAL = Options()

type _Overlay = OverlayVideo | OverlayPicture  # named in a record, they would be loaded


def track_files(
    arguments: Sequence[str],
    output: Path | None,
    overlay: Path | None,
    settings: Settings,
    cores: int,
    options: Options = _USUAL,
) -> None:
    """`output` may be STANDARD_OUTPUT. No file is touched unless all that goes into it succeeds."""
    kind = kind_of(output, options)
    profile = Profile(options.save_profile) if options.save_profile else None
    jobs = plan_jobs(list_inputs(arguments), output, overlay)
    inputs = [item for job in jobs for item in job.inputs]
    _check(jobs, inputs, kind, options)
    total = sum(item.frames for item in inputs) if all(item.frames for item in inputs) else None
    if total and overlay and not options.live:  # a video is then decoded again, to be drawn on
        total += sum(item.frames for item in inputs if item.frames > 1)
    workers = min(cores, len(jobs) if overlay else len(inputs))
    trackers = _make_trackers(settings, options, workers) if not all(is_take(item.path) for item in inputs) else []
    gc.freeze()
    gc.enable()
    is_watched = sys.stderr.isatty() and not (output is STANDARD_OUTPUT and sys.stdout.isatty())
    with _progress_bar(total) if is_watched else nullcontext(lambda: None) as count_frame:
        batch = _Batch(settings, options, kind, trackers, count_frame, cores // workers)
        if len(jobs) == 1:
            batch.run(jobs[0], workers)
        else:
            batch.in_order(batch.run_or_skip, jobs, workers, lambda _: None)
    if not batch.counts:
        raise BadInput("none of the files gave anything to write; see the warnings above")
    if profile:
        if trackers[0].calibration is None:
            raise BadInput(f"{inputs[0].source} shows no face to make a profile of; give a file that does")
        profile.store(trackers[0].calibration)
        log.info("saved the rest in %s as profile '%s'", inputs[0].source, profile.name)
    if output is not STANDARD_OUTPUT and (names := [str(path) for path in (output, overlay) if path]):
        frames, with_face = map(sum, zip(*batch.counts, strict=True))
        log.info("wrote %s: a face in %d of %d frames", " and ".join(names), with_face, frames)


@contextmanager
def _progress_bar(total: int | None) -> Iterator[Callable[[], object]]:
    tqdm.set_lock(threading.RLock())  # its own would start a process
    with tqdm(total=total, unit=" frames", leave=False) as bar:
        yield bar.update


def _check(jobs: list[Job], inputs: list[Input], kind: Kind | None, options: Options) -> None:
    if kind in ANIMATIONS and len(jobs) < len(inputs):
        raise BadInput(f"an animation holds one take; give one input, or put {EACH_NAME} in the output's name")
    if options.save_profile and len(inputs) > 1:
        raise BadInput("a profile is made from one file; give only that")
    if flag := "--rest" if options.rest else "--save-profile" if options.save_profile else None:
        if options.live:
            raise BadInput(f"{flag} needs the whole file, which --live does not use; leave one of them out")
        if take := next((item for item in inputs if is_take(item.path)), None):
            raise BadInput(f"{take.source} has its rest taken out already; give {flag} the video")


def _make_trackers(settings: Settings, options: Options, count: int) -> list[FileTracker]:
    crowded = threading.Lock()
    return [FileTracker(settings, options, crowded) for _ in range(count)]


class _Sinks(NamedTuple):
    """Where one job's results go."""

    records: RecordFile | None
    overlay: _Overlay | None
    scratch_folder: str | None
    counts: list[tuple[int, int]]  # of each input: frames, and frames with a face


class _Batch:
    def __init__(
        self,
        settings: Settings,
        options: Options,
        kind: Kind | None,
        trackers: list[FileTracker],
        count_frame: Callable[[], object],
        cores_each: int,
    ) -> None:
        self._settings, self._options, self._kind, self._count_frame = settings, options, kind, count_frame
        self._trackers, self._idle = trackers, queue.SimpleQueue[FileTracker]()
        for tracker in trackers:
            self._idle.put(tracker)
        # One thread more than cores keeps them busy while a frame is tracked.
        self._decode_threads = min(cores_each + 1, _MAX_DECODE_THREADS) if cores_each > 1 else 1
        self._cancelled = False
        self.counts: list[tuple[int, int]] = []  # of each job: frames, and frames with a face

    def run(self, job: Job, workers: int = 1) -> None:
        with ExitStack() as stack:
            records, overlay = self._open_records(job, stack), self._open_overlay(job, stack)
            sinks = _Sinks(records, overlay, _scratch_folder(job), [])
            if records and workers > 1:
                self.in_order(partial(self._spool, sinks), job.inputs, workers, partial(_copy, records))
            else:
                for item in job.inputs:
                    self._track(sinks, item, records.write if records else None)
            frames, with_face = map(sum, zip(*sinks.counts, strict=True))
            if self._cancelled or not (frames or (records and records.reader_left)):
                raise NothingToWrite("none of the files could be read; save them again as JPEG, PNG or H.264 MP4")
            if records:
                records.finish()
        self.counts.append((frames, with_face))

    def run_or_skip(self, job: Job) -> None:
        try:
            self.run(job)
        except NothingToWrite as error:
            if not self._cancelled:
                log.warning("skipped %s: %s", job.inputs[0].source, error)

    def in_order[Task, Outcome](
        self, work: Callable[[Task], Outcome], tasks: Sequence[Task], workers: int, take: Callable[[Outcome], None]
    ) -> None:
        pending: deque[Future[Outcome]] = deque()
        with ThreadPoolExecutor(workers) as pool:
            try:
                for task in tasks:
                    pending.append(pool.submit(work, task))
                    if len(pending) >= min(8 * workers, workers + 128):
                        take(pending.popleft().result())
                while pending:
                    take(pending.popleft().result())
            except BaseException:
                self._cancelled = True
                pool.shutdown(cancel_futures=True)
                raise

    def _is_wanted(self, sinks: _Sinks) -> bool:
        """A reader that has had enough, as `head` does, ends the work unless there is an overlay to finish."""
        return not self._cancelled and bool(sinks.overlay or not (sinks.records and sinks.records.reader_left))

    def _track(self, sinks: _Sinks, item: Input, write: Callable[[bytes], object] | None) -> None:
        def carry_on() -> bool:
            self._count_frame()
            return self._is_wanted(sinks)

        records, overlay, frames, with_face = sinks.records, sinks.overlay, 0, 0
        motion_only = self._kind in ANIMATIONS and not overlay
        how = Reading(self._decode_threads, bool(overlay), motion_only, sinks.scratch_folder, carry_on)
        with self._results(item, how) as unread:
            while self._is_wanted(sinks) and (tracked := next(unread, None)):
                if records and write:
                    write(records.encode(tracked.result, item.source, tracked.time_s))
                if overlay:
                    overlay.add(tracked, None if frames else item)
                frames, with_face = frames + 1, with_face + bool(tracked.result.faces)
        sinks.counts.append((frames, with_face))

    def _spool(self, sinks: _Sinks, item: Input) -> IO[bytes]:
        spool = tempfile.SpooledTemporaryFile(_SPOOL_BYTES, dir=sinks.scratch_folder)  # noqa: SIM115
        self._track(sinks, item, spool.write)
        return spool

    @contextmanager
    def _results(self, item: Input, how: Reading) -> Iterator[Generator[Tracked]]:
        with ExitStack() as stack:
            if is_take(item.path):
                results = read_take(item, Tuning.of(self._settings), self._settings.mirror, how)
            else:
                stack.callback(self._idle.put, tracker := self._idle.get())
                results = tracker.track(item, how)
            yield stack.enter_context(closing(results))

    def _open_records(self, job: Job, stack: ExitStack) -> RecordFile | None:
        if job.output is None or self._kind is None:
            return None
        is_printed = job.output is STANDARD_OUTPUT
        # Unbuffered, so that closing it has nothing left to write to a reader that has gone.
        target = 1 if is_printed else create(job.output, stack)
        file = stack.enter_context(open(target, "wb", 0, closefd=not is_printed))  # noqa: SIM115
        name = "standard output" if is_printed else job.output
        if self._kind == "table":
            return TableFile(file, name, self._layout(job.inputs), self._options)
        if self._kind in ANIMATIONS:
            return AnimationFile(file, name, self._kind, self._options.rate, self._settings.outputs)
        return RecordFile(file, name)

    def _layout(self, inputs: list[Input]) -> Layout:
        layouts = (
            layout_of_take(item, self._settings.mirror) if is_take(item.path) else self._trackers[0].layout
            for item in inputs
        )
        return next(filter(None, layouts), Layout(0, 0, 0))

    def _open_overlay(self, job: Job, stack: ExitStack) -> _Overlay | None:
        if job.overlay is None:
            return None
        overlay = open_overlay(create(job.overlay, stack), job.overlay, job.inputs, lines_of(self._settings.model))
        stack.push(overlay)
        return overlay


def _scratch_folder(job: Job) -> str | None:
    """Beside an output, as the system's temporary folder may be in memory."""
    files = (path for path in (job.output, job.overlay) if path and path is not STANDARD_OUTPUT and not is_stream(path))
    return next((str(path.parent) for path in files), None)


def _copy(records: RecordFile, spool: IO[bytes]) -> None:
    with spool:
        spool.seek(0)
        while data := spool.read(_SPOOL_BYTES):
            records.write(data)
