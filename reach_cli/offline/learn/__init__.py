"""From labelled rows to examples and exclusions, kept only if unseen rows gain by them."""
