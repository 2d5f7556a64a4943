"""The model that learns from a registry which agent a text is for."""
