"""Gets a registry's semantic model from the cache, or fits it."""

from reach_cli.config.registry import Registry
from reach_cli.core.encoder import NO_MODEL, Encoder
from reach_cli.routing.parallel import CORES
from reach_cli.routing.progress import Progress
from reach_cli.routing.semantic.cache import keep_fitted, read_fitted
from reach_cli.routing.semantic.corpus import read_corpus
from reach_cli.routing.semantic.model import SemanticModel

# Below this many lessons, BLAS threads mostly wait for each other.
_WORTH_THREADS = 4000


def load_model(
    registry: Registry, encoder: Encoder | None, progress: Progress, *, cache: bool
) -> SemanticModel | None:
    """None for a registry with nothing to learn from."""
    corpus = read_corpus(registry)
    if not corpus.columns:
        return None
    key = f"{encoder.identity if encoder else NO_MODEL}-{corpus.digest()}"
    arrays = read_fitted(key) if cache else None
    if arrays is None:
        from threadpoolctl import threadpool_limits

        from reach_cli.routing.encoders.stored import encode_examples
        from reach_cli.routing.semantic.fit import fit_model

        vectors = encode_examples(encoder, corpus.texts, progress) if encoder else None
        with threadpool_limits(CORES if len(corpus.lessons) > _WORTH_THREADS else 1, "blas"):
            arrays = fit_model(corpus, vectors, progress)
        if cache:
            keep_fitted(key, arrays)
    return SemanticModel(corpus, arrays, encoder, registry.settings.routing.semantic.top_k)
