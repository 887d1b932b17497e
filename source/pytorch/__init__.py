"""PyTorch's ways of making and skipping tests."""
