"""Compiles graphs into models, and plans their runs."""
