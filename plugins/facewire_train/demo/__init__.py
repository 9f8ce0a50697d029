"""A synthetic face with known motion: the `demo` clip, and ground truth for tests and benchmarks."""

from facewire_train.demo.puppet import project, render
from facewire_train.demo.script import DEMO_SECONDS, REST_POSE, Act, demo_act

__all__ = ["DEMO_SECONDS", "REST_POSE", "Act", "demo_act", "project", "render"]
