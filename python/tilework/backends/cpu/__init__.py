"""The CPU back end."""

from tilework.backends.cpu.factory import CpuBackend

__all__ = ["CpuBackend"]
