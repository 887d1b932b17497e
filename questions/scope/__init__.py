"""Turn what a person typed into commits, lanes, configs and tests."""
