"""Simulation-based calibration, with one simulator for each design."""
