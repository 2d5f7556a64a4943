import gc
import weakref

from reach_cli.lint.load import load_registry
from reach_cli.routing.build import build_router
from tests.routing.test_local_models import write_model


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


def test_routers_share_the_encoder_that_is_in_use(project, own_cache):
    root = project({"agents/a.yaml": {"name": "a", "capabilities": ["a.x"], "examples": ["hi"]}})
    write_model(root / "model", "bert")
    old, new = (build_router(load_registry(root), model=str(root / "model")) for _ in range(2))
    assert new.semantic.encoder is old.semantic.encoder
