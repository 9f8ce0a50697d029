"""Limits on what users may ask for. Each is far above real use, and checked before the work starts."""

MAX_FACES = 32
MAX_PICTURE_SIDE = 16384
MAX_PICTURE_PIXELS = 2**27
MAX_PICTURE_FILE_BYTES = 2**30
MAX_SETTINGS_BYTES = 2**20  # config files, profiles and key files
