"""Studies, statistics, behaviour probes, figures and reports."""
