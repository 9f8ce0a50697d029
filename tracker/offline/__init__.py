"""Tracking files as fast as they decode, into JSON lines, CSV and overlay videos."""
