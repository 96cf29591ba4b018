"""The report: one HTML file, with its styles, script and data inside."""
