"""A local warehouse of PyTorch's test results. The interface is the `parity` command and the SQL views."""

__version__ = "1.0.0"
__all__ = ["__version__"]
