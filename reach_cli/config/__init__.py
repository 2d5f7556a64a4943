"""YAML with positions in, a frozen Registry out."""
