"""What can be said of Foveal's speed on Arm without the hardware. `make bench-arm` runs it."""
