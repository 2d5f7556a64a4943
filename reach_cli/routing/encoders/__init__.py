"""Turns texts into vectors: a local BERT-family model, or an embeddings endpoint."""
