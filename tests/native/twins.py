"""The plain twin of what the kernels' generators share."""

import math


def box_muller(length, angle):
    """Two normals from two random words of 32 bits."""
    radius = math.sqrt(-2 * math.log((length // 2 + 0.5) / 2**31)) * (-1) ** (angle & 1)
    x = ((angle & ~3) - 2**32 * (angle >= 2**31)) / 2**31 * math.pi / 4
    pair = radius * math.cos(x), radius * math.sin(x)
    return pair[::-1] if angle & 2 else pair
