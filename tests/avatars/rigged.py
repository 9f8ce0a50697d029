"""The real `facewire` command, with two stand-in cameras and a guided calibration of a second a step.

Camera 0 shows one face and camera 2 two. Each opening is noted in the file that CAMERA_LOG names.
"""

import os
import sys
from pathlib import Path

PROGRAM = [sys.executable, __file__]


def _main():
    sys.path[0] = str(Path(__file__).resolve().parents[2])
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import cv2
    import numpy as np

    from tests.service.fake_camera import FakeCamera
    from tracker import cli
    from tracker.capture import devices, v4l2
    from tracker.model.file import shipped_path
    from tracker.service import guide

    real = cv2.VideoCapture
    picture = cv2.resize(real(str(shipped_path("demo.mp4"))).read()[1], (320, 240), interpolation=cv2.INTER_AREA)
    cameras = {0: FakeCamera(picture), 2: FakeCamera(np.hstack([picture, picture[:, ::-1]]))}
    for camera in cameras.values():
        camera.real_rate = 30

    def open_camera(device, *arguments):
        if device not in cameras:
            return real(device, *arguments) if isinstance(device, str) else real()
        with Path(os.environ.get("CAMERA_LOG", os.devnull)).open("a") as log:
            print(device, file=log)
        return cameras[device](device, *arguments)

    def describe(device):
        modes = [v4l2.Mode("YUYV", 640, 480, (30,)), v4l2.Mode("MJPG", 1280, 720, (60, 30))]
        if device.name not in (names := {"video0": "Desk <b>camera", "video2": "Wide camera"}):
            raise FileNotFoundError
        return v4l2.Camera(names[device.name], modes)

    devices.SYSTEM = "linux"
    cv2.VideoCapture, v4l2.describe = open_camera, describe
    v4l2.list_devices = lambda: [Path("/dev/video0"), Path("/dev/video2")]
    v4l2.stable_paths = lambda device: []
    guide.STEPS = tuple(step._replace(seconds=1) for step in guide.STEPS)
    cli.main()


if __name__ == "__main__":
    _main()
