"""Scores to statistics, tables, figures and the report."""
