"""The sizes that tell one Akita network from another. The engines read these, and assume none."""

from dataclasses import dataclass

from contactbench.maps import Geometry

TOWER_TAPS = 5
"""The taps of the bottleneck, and of every tower layer but the first."""


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """A tower that pools DNA into bins, dilated blocks on those bins, and then on their pairs.

    A dilated block narrows its input to the inner channels, widens it again, and adds it on.
    """

    window_bins: int
    crop_bins: int
    """The bins that the map leaves out at each end of the window."""
    first_diagonal: int
    first_taps: int
    """The bases that the first convolution sees; an odd number."""
    tower_layers: int
    """Each halves the length, so these decide the size of a bin. At least two."""
    tower_channels: int
    dilations_1d: tuple[int, ...]
    inner_channels_1d: int
    bottleneck_channels: int
    has_distance_channel: bool
    """Whether the first 2D layer also sees |i - j|."""
    channels_2d: int
    dilations_2d: tuple[int, ...]
    inner_channels_2d: int
    n_outputs: int
    output_layer: str = "dense"
    """The name of the last layer in the weight file."""

    @property
    def bin_bp(self) -> int:
        """The size of a bin, which each tower layer doubles."""
        return int(2**self.tower_layers)

    @property
    def geometry(self) -> Geometry:
        """How the network's map lies in its window."""
        window_bp = self.window_bins * self.bin_bp
        return Geometry(window_bp, self.bin_bp, self.crop_bins, self.first_diagonal)

    def reach_bp(self, positions_a_layer: int = TOWER_TAPS // 2) -> int:
        """How many bp beyond its own a tower bin depends on.

        Each layer after the first looks `positions_a_layer` of its positions to either side.
        """
        return self.first_taps // 2 + positions_a_layer * (self.bin_bp - 2)

    def kernel_shapes_1d(self) -> list[tuple[int, ...]]:
        """(taps, in, out) of each 1D convolution, in order."""
        width, inner = self.tower_channels, self.inner_channels_1d
        return [
            (self.first_taps, 4, width),
            *[(TOWER_TAPS, width, width)] * (self.tower_layers - 1),
            *[(3, width, inner), (1, inner, width)] * len(self.dilations_1d),
            (TOWER_TAPS, width, self.bottleneck_channels),
        ]

    def kernel_shapes_2d(self) -> list[tuple[int, ...]]:
        """(taps, taps, in, out) of each 2D convolution, in order."""
        width, inner = self.channels_2d, self.inner_channels_2d
        inputs = self.bottleneck_channels + (1 if self.has_distance_channel else 0)
        return [
            (3, 3, inputs, width),
            *[(3, 3, width, inner), (1, 1, inner, width)] * len(self.dilations_2d),
        ]
