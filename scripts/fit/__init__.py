"""Refits the CUDA cost model to a card; `make fit` runs it."""
