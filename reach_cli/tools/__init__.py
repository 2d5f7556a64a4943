"""Outside operations that agents may use."""
