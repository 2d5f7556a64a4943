"""Chat platforms, a file each. `channel.Channel` is what another package implements."""
