# The quantizer.
