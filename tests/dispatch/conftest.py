from tests.support.dispatching import desk, outbound
from tests.support.scripted_server import closed_url, scripted

__all__ = ["closed_url", "desk", "outbound", "scripted"]
