"""`contactbench analyze`: from scores to tables, figures and the report."""
