"""Driving the marking page."""

from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect

from facewire_lab.mark.album import Album
from facewire_lab.mark.server import make_app
from facewire_train.annotations import read_points
from tracker.net.address import Address
from tracker.preview.web import LocalServer


def serve(folder, port=0):
    return LocalServer(make_app(Album(folder)), Address("127.0.0.1", port))


@contextmanager
def opened(tab, folder, port=0):
    with serve(folder, port) as server:
        tab.goto(server.url)
        expect(tab.locator("#name")).not_to_be_empty()  # before this, the note is empty too
        expect(tab.locator("#note")).not_to_have_text("Loading…")
        yield server


def place_of(tab, index):
    box = tab.locator("#points circle").nth(index).bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def zoom_of(tab):
    return float(tab.locator("#photo").get_attribute("width")) / 640


def drag(tab, index, by):
    start = place_of(tab, index)
    tab.mouse.move(*start)
    tab.mouse.down()
    tab.mouse.move(*start + by, steps=2)
    tab.mouse.up()


def saved(tab, path):
    expect(tab.locator("#saving")).to_have_text("All edits saved")
    return read_points(path, (640, 480), allow_missing=True)


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def add_point(tab):
    """Double-click above all the points."""
    expect(tab.locator("#saving")).to_have_text("All edits saved")
    box = tab.locator("#points").bounding_box()
    tab.mouse.dblclick(box["x"] + box["width"] / 2, box["y"] - 25)


def settled(tab):
    expect(tab.locator("#saving")).to_have_text("All edits saved")
    expect(tab.locator("#note")).not_to_have_text("Loading…")


def line_lengths(tab):
    """Return how many points each drawn line passes through."""
    return [line.count("L") + 1 for line in tab.locator("#contours").get_attribute("d").split("M")[1:]]
