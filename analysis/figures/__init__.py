"""Figures for papers. Each module turns tables into `Chart`s."""
