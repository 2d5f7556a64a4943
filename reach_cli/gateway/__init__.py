"""The turn pipeline and its stages."""
