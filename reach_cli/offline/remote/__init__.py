"""The remote registry from outside a server: pushing, pulling, and shadowing its traffic."""
