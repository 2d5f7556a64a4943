"""Checks on a registry, one file per rule."""
