"""The report's sections, a module for each family of figures."""
