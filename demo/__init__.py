"""A small fake of GitHub and S3 with synthetic commits, for `parity demo`, the tests and the benchmarks."""
