"""Rows out to other systems: JUnit, CSV, Parquet and ClickHouse."""
