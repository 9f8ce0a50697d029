"""The shipped models and the demo clip; installed as ``facewire_models``."""
