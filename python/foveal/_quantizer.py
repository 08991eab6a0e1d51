"""The quantizer."""

__all__: list[str] = []
