"""A module for each family of tasks. `suite.catalogue` lists them."""
