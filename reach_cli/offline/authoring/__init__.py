"""Writes new project files: the starter, and agents from logs and from other tools' files."""
