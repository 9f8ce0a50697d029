"""How the daemon starts, stops, lasts and takes abuse. docs/service.md has the figures."""
