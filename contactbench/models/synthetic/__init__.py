"""Made-up Hi-C maps with known partners, as in the CHESS paper's experiments."""
