"""What is made of CHESS results: corrected p-values, tests, clusters and figures."""
