"""The builder's layers, by family: plain functions over the core, which `Graph` has as methods."""
