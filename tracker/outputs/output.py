"""What a `facewire.outputs` entry point must provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from tracker.outputs.motion import Motion
from tracker.outputs.settings import OutputSettings


class Output(ABC):
    """A UDP protocol. Encoding touches no socket and no clock."""

    default_port: ClassVar[int]

    def __init__(self, settings: OutputSettings) -> None:
        self.settings = settings

    @abstractmethod
    def encode(self, motion: Motion) -> Sequence[bytes]:
        """Return the datagrams for one moment, which may be none."""

    def caller(self) -> str | None:
        """Return the IP address of a receiver that has just asked for the stream, if the protocol has a handshake."""
        return None

    def close(self) -> None:
        """Release whatever the constructor took."""
        return None
