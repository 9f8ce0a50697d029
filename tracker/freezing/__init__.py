"""What PyInstaller must pack for a program that uses Facewire. It finds the hook through an entry point."""

from pathlib import Path


def hook_folders() -> list[str]:
    return [str(Path(__file__).parent)]
