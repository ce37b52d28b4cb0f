"""The numbers behind the tables and figures."""
