"""One module per rule, named `r201_agent_name.py` after its code and name.

Its docstring is its page, in Markdown, with a summary as the first line. It has a `SEVERITY`, and
`check(registry)` yields Findings. Every command runs the error rules before it starts, so they are
quick, and whatever is slow to import is imported inside `check`. An error that reach can run
with sets `IGNORABLE`.
"""
