"""CHESS (Galan et al. 2020): structural similarity of two windows of contact maps."""
