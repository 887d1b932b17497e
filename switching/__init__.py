"""The ROCm scripts' CSVs: written, imported and reconciled."""
