"""The real pipeline against stand-in agents and a clock that can skip."""
