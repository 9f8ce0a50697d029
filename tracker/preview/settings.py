"""The `[preview]` table of the config file."""

from msgspec import Struct

DEFAULT_PORT = 5572
DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"


class PreviewSettings(Struct, frozen=True, forbid_unknown_fields=True):
    address: str | None = None  # HOST:PORT on loopback; None means no preview
    origins: tuple[str, ...] = ()  # the user's own pages, which may read /stream
    open: bool = False  # open the page in the default browser
