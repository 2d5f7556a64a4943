"""Limits on the size of input. The reference page is made from these docstrings."""

MIB = 1024 * 1024

YAML_BYTES = 32 * MIB
"""One YAML file. Past any limit on YAML the file is refused, with the place."""
YAML_LINES = 1_000_000
"""Lines in one YAML file."""
YAML_TEXT_CHARACTERS = 200_000
"""One text in YAML, such as a description or a prompt."""
YAML_DEPTH = 64
"""Levels of nesting in YAML."""
YAML_VALUES = 500_000
"""Values in one YAML file."""
YAML_DOCUMENTS = 5000
"""Documents in one YAML file."""
YAML_ALIAS_VALUES = 200_000
"""Values that a file's aliases expand to."""
PROJECT_FOLDERS = 2000
"""Folders searched for agent files."""

REQUEST_BYTES = 1 * MIB
"""A request's body, or a WebSocket message; 413 past it."""
HEADER_BYTES = 64 * 1024
"""A request's headers; 400 past it."""
REQUEST_SECONDS = 30
"""The time that a client has to send its request."""
JSON_DEPTH = 64
"""Levels of nesting in the JSON of a request, a reply or a log row."""
ID_CHARACTERS = 256
"""A session, user, tenant or caller."""
MESSAGE_FILES = 10
"""Files with one message."""
SESSION_BACKLOG = 1000
"""Turns waiting in one session; more are told to come back later."""
REMEMBERED_ENTRIES = 200
"""A session's facts, or a user's profile entries; the oldest give way."""
REMEMBERED_BYTES = 1 * MIB
"""A session's facts together; the oldest give way."""

REPLY_BYTES = 8 * MIB
"""The answer of an agent, model, tool or platform; past it the call fails."""
CALLS_AT_ONCE = 32
"""Actions or tool calls in one reply."""

MAIL_BYTES = 25 * MIB
"""How much of a mail is fetched."""
MAIL_TEXT_CHARACTERS = 100_000
"""How much of a mail's text is read."""
CHANNEL_REPLY_CHARACTERS = 100_000
"""A reply sent on a channel, over all of its parts."""

LOG_UNPACKED_BYTES = 1024 * MIB
"""A gzipped log, unpacked. A plain one may have any size."""
LOG_WORKBOOK_BYTES = 256 * MIB
"""An xlsx log, unpacked."""
LOG_WORKBOOK_RATIO = 100
"""How many times its own size an xlsx log may unpack to, once that is over 4 MiB."""
LOG_JSON_VALUE_BYTES = 32 * MIB
"""One value of a JSON log."""
LOG_ROW_BYTES = 1 * MIB
"""One row of a log."""
LOG_OPEN_SESSIONS = 200_000
"""Conversations that replay follows at once; it says so if it had to forget some."""
