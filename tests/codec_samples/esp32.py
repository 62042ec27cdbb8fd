import numpy as np

from radio_samples import esp32_line


def sample():
    values = np.random.default_rng(0).integers(-64, 64, (40, 128))
    variants = ("tool", "esp-csi", "esp-csi", "c5")
    return b"".join(esp32_line(variants[n % 4], values[n], 1000 * (n + 1)) for n in range(40))
