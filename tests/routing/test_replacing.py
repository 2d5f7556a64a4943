import gc
import weakref

from reach_cli.lint.load import load_registry
from reach_cli.routing.build import build_router


def test_a_router_that_is_let_go_frees_its_model_without_a_collection(project):
    """A server may never run a full collection, and gets a new router with each edit."""
    root = project({"agents/a.yaml": {"name": "a", "capabilities": ["a.x"], "examples": ["hi"]}})
    gc.disable()
    try:
        router = build_router(load_registry(root), model="none")
        router.route("hello there")
        model = weakref.ref(router.semantic)
        del router
        assert model() is None
    finally:
        gc.enable()
