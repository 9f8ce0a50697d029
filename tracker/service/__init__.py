"""The daemon: its loop, its sockets and what a supervisor sees of it."""
