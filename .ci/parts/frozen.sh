# A program that uses the Python interface and the command line, frozen into one file by PyInstaller with no option.
version=3.14 # the newest for which conda-forge offers the shared library that PyInstaller needs
conda_python shared linux-64 python=$version libpython=$version
uv venv --quiet --python "$KEPT/python-shared/bin/python" venv
pins linux >pins.txt
uv pip install --quiet --python venv --requirements pins.txt pyinstaller
pip --python venv install --quiet --no-deps --ignore-requires-python "$WHEEL"
fit_to_python "$version" venv/lib/python"$version"/site-packages/{tracker,facewire_*}

cat >program.py <<'PROGRAM'
import sys

from tracker import Tracker
from tracker.cli import main

if sys.argv[1] != "picture":
    main()
import cv2

print(Tracker(model=sys.argv[3] or None).process(cv2.imread(sys.argv[2]), 0.0).primary.landmarks.shape)
PROGRAM
venv/bin/pyinstaller --log-level ERROR --onefile program.py
uv pip uninstall --quiet --python venv facewire # the program must stand alone

PYTHONPATH=$WORK/source venv/bin/python "$PARTS/frozen_program.py" dist/program
