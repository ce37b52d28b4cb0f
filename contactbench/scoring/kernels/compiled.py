"""How the scoring kernels are compiled."""

from contactbench.compiled import compiled

# Adds in the order written, so equal pixels give exactly equal sums and ranks keep their ties.
kernel = compiled(error_model="numpy")

# Free to regroup sums, which lets them use vector instructions. NaN keeps its meaning.
summing_kernel = compiled(error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
