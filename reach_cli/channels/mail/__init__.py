"""The parts of the email channel. They need the `email` extra."""

import re

ADDRESS = re.compile(r"[\w.!#$%&'*+/=^`{|}~-]+@[\w.-]+")
